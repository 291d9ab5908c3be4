"""The static types of expressions, and the field accesses met on the way."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import Any

from tree_sitter import Node

from tropism.design.reliability.aspectj import typesystem as types
from tropism.design.reliability.aspectj.program import Found, Program
from tropism.design.reliability.aspectj.shadows import Place, Shadow, Signature
from tropism.design.reliability.aspectj.typesystem import STRING, UNSEEN, VOID, Type, known
from tropism.design.reliability.java import CLASSES
from tropism.design.reliability.outline import text_of

Locals = ChainMap[str, Type]

_LITERALS = {
    "string_literal": STRING,
    "character_literal": Type("char"),
    "null_literal": types.NULL,
    "true": types.BOOLEAN,
    "false": types.BOOLEAN,
}
_SCOPES = frozenset(["block", "for_statement", "switch_block", "try_with_resources_statement"])
_WITHOUT_CODE = frozenset(["break_statement", "continue_statement", "modifiers", "switch_label"])
_COMPARISONS = frozenset(["==", "!=", "<", ">", "<=", ">=", "&&", "||"])
_REFLECTION = re.compile(r"this(JoinPoint|(Enclosing)?JoinPointStaticPart)")


def part(node: Node, field: str) -> Any:
    """A node's child in a field, which the grammar may or may not promise."""
    return node.child_by_field_name(field)


def line_of(node: Node) -> int:
    """Where a node begins, counting from 1."""
    return node.start_point[0] + 1


class Walker:
    """Walks the code of one member. A method named for a kind of node gives that node's type.

    `enter(node, parent, walker)` takes over a local class, or the body of an anonymous one.
    """

    def __init__(
        self,
        program: Program,
        place: Place,
        names: Locals,
        emit: Callable[[Shadow], None],
        enter: Callable[[Node, str, "Walker"], Type],
    ) -> None:
        self.program, self.place, self.names = program, place, names
        self._emit, self._enter = emit, enter

    def walk(self, node: Node | None) -> Type:
        """The type of an expression; of a statement, nothing to rely on."""
        if node is None or (kind := node.type) in _WITHOUT_CODE:
            return UNSEEN
        if visit := getattr(self, f"_on_{kind}", None):
            found: Type = visit(node)
            return found
        if kind in _LITERALS:
            return _LITERALS[kind]
        if kind.endswith(("integer_literal", "point_literal")):
            ending, whole = text_of(node)[-1].lower(), "integer" in kind
            plain, marked = ("int", {"l": "long"}) if whole else ("double", {"f": "float"})
            return Type(marked.get(ending, plain))
        if kind in CLASSES:
            return self._enter(node, "", self)
        outer, last = self.names, UNSEEN
        if kind in _SCOPES:
            self.names = outer.new_child()
        for child in node.named_children[kind == "labeled_statement" :]:
            last = self.walk(child)
        self.names = outer
        passed_on = ("parenthesized_expression", "unary_expression")
        return last if kind in passed_on else UNSEEN

    def _type(self, written: str) -> Type:
        return self.program.resolve(written, self.place.within, self.place.member)

    def _shadow(self, kind: str, line: int, signature: Signature, *rest: Any) -> None:
        self._emit(Shadow(kind, line, self.place, signature, *rest))

    def value(self, node: Node | None, wanted: Type) -> Type:
        """`walk`, where the context asks for the `wanted` type."""
        return self.walk(node)

    # Names and fields

    def _holders(self, name: str) -> Iterator[Type]:
        """Where a member that is named without a receiver may be, nearest first."""
        source = self.place.within.source
        if self.place.this:
            yield self.place.this
        if self.place.code:
            yield self.place.code.holder
        yield from map(self.program.type_of, self.place.within.outwards())
        if name in source.imports:
            yield Type(source.imports[name].rpartition(".")[0])
        yield from (Type(prefix[:-1]) for prefix in source.prefixes[2:])

    def _field(self, holder: Type, name: str) -> Found | None:
        return next(
            (e for e in self.program.members(holder, name) if e.member.kind == "field"), None
        )

    def _access(self, signature: Signature, line: int, reads: bool, writes: bool) -> Type:
        found, target = signature.found, signature.holder
        kind = self.program.returns(found.member) if found else UNSEEN
        receiver = None if found and "static" in found.member.modifiers else target
        if reads and not (found and found.member.constant):
            self._shadow("field-get", line, signature, receiver, (), kind)
        if writes:
            self._shadow("field-set", line, signature, receiver, (kind,), VOID)
        return kind.bound(self.program.bindings(found.owner)) if found else UNSEEN

    def _on_identifier(self, node: Node, reads: bool = True, writes: bool = False) -> Type:
        name = text_of(node)
        if name in self.names:
            return self.names[name]
        for holder in self._holders(name):
            if found := self._field(holder, name):
                return self._access(Signature(name, holder, found), line_of(node), reads, writes)
        if _REFLECTION.fullmatch(name):
            return Type("org.aspectj.lang.JoinPoint" + ".StaticPart" * name.endswith("Part"))
        return UNSEEN

    def _receiver(self, node: Node) -> tuple[Type, bool]:
        """The type before a dot, and whether it is named as a class rather than by a value."""
        text = "".join(text_of(node).split()) if node.type in ("identifier", "field_access") else ""
        first, last = text.partition(".")[0], text.rpartition(".")[2]
        dotted = re.fullmatch(r"[\w$.]+", text) and first not in ("this", "super")
        free = dotted and first not in self.names and last not in ("this", "super")
        if free and not any(self._field(holder, first) for holder in self._holders(first)):
            full = self.program.lookup(text, self.place.within)
            # A library's class is told by the look of its name.
            if (full and self.program.find(full)) or (last[:1].isupper() and not last.isupper()):
                return Type(full or text), True
        return self.walk(node), False

    def _on_field_access(self, node: Node, reads: bool = True, writes: bool = False) -> Type:
        word = part(node, "field")
        name = text_of(word)
        if name == "this":
            return self._type(text_of(part(node, "object")))
        holder, _ = self._receiver(part(node, "object"))
        if holder.dimensions:
            return types.INT
        signature = Signature(name, holder, self._field(holder, name))
        return self._access(signature, line_of(word), reads, writes)

    def _store(self, node: Node, reads: bool) -> Type:
        if node.type == "identifier":
            return self._on_identifier(node, reads, writes=True)
        if node.type == "field_access":
            return self._on_field_access(node, reads, writes=True)
        return self.walk(node)

    def _on_assignment_expression(self, node: Node) -> Type:
        kind = self._store(part(node, "left"), reads=part(node, "operator").type != "=")
        self.value(part(node, "right"), kind)
        return kind

    def _on_update_expression(self, node: Node) -> Type:
        return self._store(node.named_children[0], reads=True)

    def _on_this(self, _: Node) -> Type:
        return self.place.this or UNSEEN

    def _on_super(self, node: Node) -> Type:
        return [*self.program.ancestors(self._on_this(node)).values(), UNSEEN][1]

    # Operators

    def _common(self, kinds: list[Type]) -> Type:
        """The nearest type above them all."""
        kinds = [each for each in kinds if each != types.NULL] or [types.NULL]
        if all(each.unboxed().name in types.NUMBERS for each in kinds):
            return max(
                (each.unboxed() for each in kinds), key=lambda t: types.NUMBERS.index(t.name)
            )
        above = [kinds[0], *self.program.ancestors(kinds[0]).values()]
        fits = (t for t in above if all(self.program.subtype(k, t) == types.YES for k in kinds))
        return next(fits, UNSEEN) if all(map(known, kinds)) else UNSEEN

    def _on_binary_expression(self, node: Node) -> Type:
        chain = []
        while node.type == "binary_expression":  # long sums nest deeper than Python may recurse
            chain.append(node)
            node = part(node, "left")
        kind = self.walk(node)
        for link in reversed(chain):
            operator, right = part(link, "operator").type, self.walk(part(link, "right"))
            if operator in _COMPARISONS or (kind.unboxed() == types.BOOLEAN and operator != "+"):
                kind = types.BOOLEAN
            elif operator == "+" and STRING in (kind, right):
                kind = STRING
            else:
                kind = self._common([types.INT, kind, *([] if operator[0] in "<>" else [right])])
        return kind

    def _on_ternary_expression(self, node: Node) -> Type:
        return self._common([self.walk(each) for each in node.named_children][1:])

    def _on_cast_expression(self, node: Node) -> Type:
        kind = self._type(text_of(part(node, "type")))
        self.value(part(node, "value"), kind)
        return kind

    def _on_array_access(self, node: Node) -> Type:
        self.walk(part(node, "index"))
        return self.walk(part(node, "array")).nested(-1)

    def _on_array_creation_expression(self, node: Node) -> Type:
        sizes = node.children_by_field_name("dimensions")
        for each in [*sizes, part(node, "value")]:
            self.walk(each)
        count = sum(mark.type == "[" for each in sizes for mark in each.children)
        return self._type(text_of(part(node, "type"))).nested(count)

    def _on_class_literal(self, node: Node) -> Type:
        return Type("java.lang.Class", (self._type(text_of(node.children[0])).boxed(),))
