"""Java's classes and members as they are written, before any name is resolved."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from tropism.design.reliability.aspectj.masking import Clause, Masked
from tropism.design.reliability.java import CLASSES, OPERATIONS, members, package_of
from tropism.design.reliability.outline import text_of

FIELDS = ("field_declaration", "constant_declaration", "enum_constant")
ANNOTATIONS = ("annotation", "marker_annotation")
ADVICE = ("Before", "After", "AfterReturning", "AfterThrowing", "Around")
_CONSTANT = re.compile(
    rb'(?:"(?:[^"\\]|\\.)*"|\'.*\'|\b(?:\d[\w.]*|true|false|[\w.]*\b[A-Z_][A-Z_\d]*)\b)'
)
_PARENTS = ("superclass", "super_interfaces", "extends_interfaces")


class Source:
    """A file's package and imports. The `prefixes` complete a simple name."""

    def __init__(self, path: str, root: Node, masked: Masked) -> None:
        self.path, self.root, self.masked, self.package = path, root, masked, package_of(root)
        self.imports: dict[str, str] = {}
        self.prefixes = [self.package, "java.lang."]
        for node in root.named_children:
            if node.type == "import_declaration":
                name = "".join(text_of(node.named_children[0]).split())
                if node.named_children[-1].type == "asterisk":
                    self.prefixes.append(name + ".")
                else:
                    self.imports[name.rpartition(".")[2]] = name


class Parameter(NamedTuple):
    """A name, and its type as written."""

    name: str
    type: str


@dataclass(eq=False)
class Member:
    """A `method`, `constructor`, `field` or `advice`, whose types are read in `scope`.

    An aspect's inter-type member names the class that it joins in `host`.
    """

    kind: str
    name: str
    scope: "Class"
    line: int
    modifiers: frozenset[str] = frozenset()
    returns: str = "void"
    parameters: tuple[Parameter, ...] = ()
    throws: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, Node] = field(default_factory=dict)
    body: Node | None = None
    host: str = ""

    @property
    def varargs(self) -> bool:
        """Whether the last parameter takes any number of arguments."""
        return bool(self.parameters) and self.parameters[-1].type.endswith("...")

    @cached_property
    def constant(self) -> bool:
        """A final field that the compiler folds into its readers."""
        if self.kind != "field" or "final" not in self.modifiers or not self.body:
            return False
        simple = self.returns.islower() or self.returns.endswith("String")
        rest = _CONSTANT.sub(b"", self.body.text or b"")
        return simple and "[" not in self.returns and not re.search(rb"\w", rest)


class Class:
    """A type declaration, or with `parent` the body of an anonymous class."""

    def __init__(
        self, name: str, node: Node, source: Source, outer: "Class | None", parent: str = ""
    ) -> None:
        self.name, self.node, self.source, self.outer = name, node, source, outer
        self.anonymous = bool(parent)
        word = node.child_by_field_name("name") or node
        self.line = word.start_point[0] + 1
        self.body = node if parent else node.child_by_field_name("body")
        self.interface = node.type in ("interface_declaration", "annotation_type_declaration")
        self.modifiers, self.annotations = _modifiers(node)
        self.variables = _variables(node)
        self.per = source.masked.aspects.get(word.end_byte)
        self.aspect = self.per is not None or "Aspect" in self.annotations
        self.clauses: list[Clause] = []
        self.borrowed: dict[str, str] = {}  # the type variables of the method around it
        listed = [each.named_children[-1] for each in node.named_children if each.type in _PARENTS]
        self.parents = [
            text_of(one)
            for each in listed
            for one in (each.named_children if each.type == "type_list" else [each])
        ]
        implied = {"enum_declaration": "java.lang.Enum", "record_declaration": "java.lang.Record"}
        if first := parent or implied.get(node.type):
            self.parents.insert(0, first)

    def outwards(self) -> Iterator["Class"]:
        """This class, then those around it."""
        current: Class | None = self
        while current:
            yield current
            current = current.outer

    @cached_property
    def declared(self) -> list[Member]:
        """Its members, with those that the language implies."""
        found = [member for node in members(self.body) for member in self._read(node)]
        public = frozenset(["public"])
        components = parameters_of(self.node)
        written = {(each.name, len(each.parameters)) for each in found}
        for name, kind in components:
            found.append(Member("field", name, self, self.line, frozenset(["private"]), kind))
            if (name, 0) not in written:
                found.append(Member("method", name, self, self.line, public, kind))
        if not self.interface and not any(m.kind == "constructor" and not m.host for m in found):
            access = self.modifiers & {"public", "protected", "private"}
            # ajc places a default constructor at the first initialiser that it runs.
            lines = [
                m.line
                for m in found
                if m.body and m.kind == "field" and not m.host and "static" not in m.modifiers
            ]
            line = min(lines, default=self.line)
            found.append(Member("constructor", "new", self, line, access, "void", components))
        shared = public | {"static"}
        if self.aspect:
            found.append(Member("method", "aspectOf", self, self.line, shared, self.name))
        if self.node.type == "enum_declaration":
            word = (Parameter("name", "java.lang.String"),)
            found.append(Member("method", "values", self, self.line, shared, self.name + "[]"))
            found.append(Member("method", "valueOf", self, self.line, shared, self.name, word))
        return found

    @cached_property
    def named(self) -> dict[str, list[Member]]:
        """Its own members by name. Aspects add theirs here."""
        table = defaultdict(list)
        for member in self.declared:
            if not member.host:
                table[member.name].append(member)
        return table

    def _read(self, node: Node) -> Iterator[Member]:
        if node.type not in OPERATIONS and node.type not in FIELDS:
            return
        modifiers, annotations = _modifiers(node)
        written = text_of(node.child_by_field_name("type"))
        if node.type in FIELDS[1:]:
            modifiers |= {"public", "static", "final"}
        elif self.interface and "private" not in modifiers:
            modifiers |= {"public"} if node.child_by_field_name("body") else {"public", "abstract"}
        for each in node.children_by_field_name("declarator") or [node]:
            word = each.child_by_field_name("name") or each
            renamed = self.source.masked.names.get(word.end_byte)
            host, _, name = (renamed or text_of(word)).rpartition(".")
            member = Member("field", name, self, word.start_point[0] + 1, modifiers)
            member.annotations, member.host = annotations, host
            member.returns = declared_type(written or self.name, each)
            if node.type in FIELDS:
                member.body = each.child_by_field_name("value") if written else node
            else:
                advice = bool(renamed and not host) or (
                    self.aspect and any(each in annotations for each in ADVICE)
                )
                self._sign(member, node, advice)
            yield member

    def _sign(self, member: Member, node: Node, advice: bool) -> None:
        member.kind = "advice" if advice else "method"
        member.body, member.variables = node.child_by_field_name("body"), _variables(node)
        compact = node.type == "compact_constructor_declaration"
        member.parameters = parameters_of(self.node if compact else node)
        thrown = (each for each in node.named_children if each.type == "throws")
        member.throws = tuple(text_of(one) for each in thrown for one in each.named_children)
        if "constructor" in node.type:
            member.kind, member.name, member.returns = "constructor", "new", "void"


def declared_type(written: str, declarator: Node) -> str:
    """A variable's type, with any brackets that follow its name."""
    return written + text_of(declarator.child_by_field_name("dimensions"))


def parameters_of(node: Node) -> tuple[Parameter, ...]:
    """Of a method, record or lambda. A type that is not written is empty."""
    listed, found = node.child_by_field_name("parameters"), []
    for each in (listed.named_children or [listed]) if listed else ():
        if each.type == "identifier":
            found.append(Parameter(text_of(each), ""))
        elif each.type == "formal_parameter":
            written = declared_type(text_of(each.child_by_field_name("type")), each)
            found.append(Parameter(text_of(each.child_by_field_name("name")), written))
        elif each.type == "spread_parameter":
            written = text_of(each.child_by_field_name("type"))
            found.append(Parameter(text_of(each.named_children[-1]), written + "..."))
    return tuple(found)


def _modifiers(node: Node) -> tuple[frozenset[str], dict[str, Node]]:
    """The keywords, and the annotations by simple name."""
    first = node.child(0)
    parts = first.children if first and first.type == "modifiers" else []
    return frozenset(text_of(each) for each in parts if each.type not in ANNOTATIONS), {
        text_of(each.child_by_field_name("name")).rpartition(".")[2]: each
        for each in parts
        if each.type in ANNOTATIONS
    }


def _variables(node: Node) -> dict[str, str]:
    """Each type variable's first bound."""
    listed, found = node.child_by_field_name("type_parameters"), {}
    for each in listed.named_children if listed else ():
        name, *bound = (part for part in each.named_children if part.type not in ANNOTATIONS)
        found[text_of(name)] = text_of(bound[0].named_children[0]) if bound else "java.lang.Object"
    return found


def classes_in(nodes: list[Node], source: Source, outer: Class | None = None) -> Iterator[Class]:
    """The classes among these declarations, each before its member classes."""
    for node in nodes:
        if node.type in CLASSES:
            prefix = f"{outer.name}." if outer else source.package
            found = Class(prefix + text_of(node.child_by_field_name("name")), node, source, outer)
            yield found
            yield from classes_in(members(found.body), source, found)
