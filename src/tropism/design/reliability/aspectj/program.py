"""All classes of a program and of the standard library: names, supertypes and members."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tropism.core.files import read_bytes
from tropism.design.reliability.aspectj.declarations import Class, Member, Source
from tropism.design.reliability.aspectj.typesystem import (
    BOXES,
    MAYBE,
    NO,
    NULL,
    OBJECT,
    UNKNOWN,
    UNSEEN,
    YES,
    Type,
    Verdict,
    known,
    sure,
    widens,
)
from tropism.design.reliability.java import parse_java
from tropism.design.reliability.outline import text_of

_ANNOTATION = re.compile(r"@[\w.]+(?:\([^)]*\))?|\bfinal\b")
_TOKEN = re.compile(r"\.\.\.|[\w$]+|[<>,?\[.]")
_ABOVE_ARRAYS = ("java.lang.Object", "java.lang.Cloneable", "java.io.Serializable")


class Found(NamedTuple):
    """A member, and the supertype that has it, with its type arguments."""

    member: Member
    owner: Type


@cache
def _library() -> dict[str, str]:
    """Signatures of the standard library, listed by `scripts/reliability_jdk.py`."""
    return dict(json.loads(read_bytes(Path(__file__).with_name("jdk.json.gz"))))


class Program:
    """`classes` holds those of the sources, by dotted name."""

    def __init__(self) -> None:
        self.classes: dict[str, Class] = {}
        self.added_parents: dict[str, list[Type]] = {}
        self._standard: dict[str, Class] = {}
        self._ancestors: dict[Class, dict[str, Type]] = {}
        self.resolve = cache(self._resolve)
        self.members = cache(self._members)
        self._joinable = cache(self._can_join)

    def forget(self) -> None:
        """Drop what was worked out, since aspects have added supertypes or members."""
        self._ancestors.clear()
        self.members.cache_clear()

    def find(self, name: str) -> Class | None:
        """A class of the sources or of the standard library."""
        found = self.classes.get(name) or self._standard.get(name)
        if not found and name.startswith("java") and name in _library():
            root, _, masked = parse_java(name, _library()[name].encode())
            outer = self.find(name.rpartition(".")[0])
            found = Class(name, root.children[0], Source("", root, masked), outer)
            self._standard[name] = found
        return found

    def lookup(self, name: str, scope: Class) -> str | None:
        """The full name of what `scope` calls `name`, if an import or a declaration tells."""
        first, *rest = name.split(".")
        source, enclosing = scope.source, (each.name for each in scope.outwards())
        found = (
            next(filter(None, (self._member_class(each, first) for each in enclosing)), None)
            or source.imports.get(first)
            or next((each + first for each in source.prefixes if self.find(each + first)), None)
        )
        if not found:
            return name if self.find(name) else None
        for part in rest:
            found = self._member_class(found, part) or f"{found}.{part}"
        return found

    def _member_class(self, owner: str, name: str) -> str | None:
        names = (f"{each}.{name}" for each in self.ancestors(Type(owner)))
        return next(filter(self.find, names), None)

    def _resolve(self, written: str, scope: Class, member: Member | None = None) -> Type:
        """The type that a text names in a class, or in one of its members."""
        tokens = _TOKEN.findall(_ANNOTATION.sub("", written))[::-1]
        return self._parse(tokens, scope, member) if tokens and written != "var" else UNSEEN

    def _parse(self, tokens: list[str], scope: Class, member: Member | None) -> Type:
        """Take one type from the end of `tokens`, which run backwards."""

        def take(*wanted: str) -> str:
            return tokens.pop() if tokens and tokens[-1] in wanted else ""

        if take("?"):
            return self._parse(tokens, scope, member) if take("extends", "super") else OBJECT
        name, dimensions = tokens.pop() if tokens else "?", 0
        arguments: list[Type] = []
        while mark := take(".", "<"):
            if mark == "." and tokens:
                name, arguments = f"{name}.{tokens.pop()}", []
            while mark == "<" and tokens and not take(">"):
                arguments.append(self._parse(tokens, scope, member))
                take(",")
        while take("[", "..."):
            dimensions += 1
        if name in BOXES:
            return Type(name, (), dimensions)
        tables = [member.variables if member else {}]
        tables += [table for c in scope.outwards() for table in (c.variables, c.borrowed)]
        bound, seen = name, set()
        while bound not in seen and (table := next((t for t in tables if bound in t), None)):
            seen.add(bound)
            bound = table[bound].partition("<")[0].strip()
        full = self.lookup(bound, scope) or bound
        return Type(full, tuple(arguments), dimensions, name if seen else "")

    def type_of(self, declared: Class) -> Type:
        """The type of `this` in a class."""
        return Type(declared.name, tuple(self.resolve(v, declared) for v in declared.variables))

    def bindings(self, kind: Type) -> dict[str, Type]:
        """What a type gives for the variables of its class."""
        declared = self.find(kind.name)
        return dict(zip(declared.variables, kind.arguments, strict=False)) if declared else {}

    def ancestors(self, kind: Type) -> dict[str, Type]:
        """A type and all above it by name: superclasses before interfaces, and Object last."""
        declared = None if kind.dimensions else self.find(kind.name)
        if not declared:
            return {kind.name: kind} if not kind.dimensions else {OBJECT.name: OBJECT}
        if declared not in self._ancestors:
            # Stands in while the parents' own names are looked up, and ends a cycle.
            above = self._ancestors[declared] = {declared.name: Type(declared.name)}
            parents = [self._resolve(each, declared) for each in declared.parents]
            inherited = [self.ancestors(p) for p in parents + self.added_parents.get(kind.name, [])]
            for each in inherited:
                above.update({name: t for name, t in each.items() if name not in above})
            above[OBJECT.name] = above.pop(OBJECT.name, OBJECT)
        values = self.bindings(kind)
        above = self._ancestors[declared]
        if not values:
            return above
        return {name: each.bound(values) for name, each in above.items()} | {kind.name: kind}

    def complete(self, kind: Type) -> bool:
        """Whether every supertype is known."""
        return kind.primitive or all(map(self.find, self.ancestors(kind)))

    def subtype(self, kind: Type, parent: Type) -> Verdict:
        """Whether each value of `kind` is one of `parent`, without boxing."""
        if not known(kind) or not known(parent):
            return YES if parent.erased == OBJECT else UNKNOWN
        if kind.primitive or parent.primitive:
            return sure(kind.primitive and parent.primitive and widens(kind.name, parent.name))
        if kind == NULL or parent.erased == OBJECT:
            return YES
        if kind.dimensions and parent.dimensions:
            element, other = kind.nested(-1), parent.nested(-1)
            plain = element.primitive or other.primitive
            return sure(element.erased == other.erased) if plain else self.subtype(element, other)
        if kind.dimensions or parent.dimensions:
            return sure(parent.name in _ABOVE_ARRAYS and not parent.dimensions)
        above = self.ancestors(kind.erased)
        if parent.name in above or parent.name.rpartition(".")[2] in above:
            return YES
        # A library's class cannot extend one of ours.
        return NO if parent.name in self.classes or self.complete(kind) else UNKNOWN

    def instance(self, kind: Type, wanted: Type) -> Verdict:
        """Whether a value declared as `kind` is a `wanted`: MAYBE if a cast could tell."""
        if wanted.erased == OBJECT or kind.boxed().erased == wanted.boxed().erased:
            return YES
        up = self.subtype(kind, wanted)
        if up == YES or kind.primitive or wanted.primitive or not known(kind):
            return up
        down = self.subtype(wanted, kind)
        pair = [self.find(each.name) for each in (kind, wanted) if not each.dimensions]
        open_ended = len(pair) == 2 and self._joinable(pair[0], pair[1])
        return MAYBE if down == YES or open_ended else min(max(up, down), UNKNOWN)

    def _can_join(self, one: Class | None, other: Class | None) -> bool:
        """Whether a third class could be both: no method of theirs differs only in its result."""
        if not one or not other or not (one.interface or other.interface):
            return False
        return "final" not in one.modifiers | other.modifiers and not any(
            self.erasure(a) == self.erasure(b) and self.returns(a).erased != self.returns(b).erased
            for a in one.declared
            for b in other.named.get(a.name, ())
            if a.kind == b.kind == "method"
        )

    def _members(self, kind: Type, name: str) -> list[Found]:
        """The members so named that a type declares or inherits, nearest first."""
        above = list(self.ancestors(kind).values())[: 1 if name == "new" else None]
        classes = ((self.find(each.name), each) for each in above)
        return [Found(m, each) for c, each in classes if c for m in c.named.get(name, ())]

    def parameters(self, member: Member) -> tuple[Type, ...]:
        """A member's parameter types, as declared."""
        return tuple(self.resolve(each.type, member.scope, member) for each in member.parameters)

    def erasure(self, member: Member) -> list[Type]:
        """A member's parameter types at run time."""
        return [each.erased for each in self.parameters(member)]

    def returns(self, member: Member) -> Type:
        """A member's result, or a field's type, as declared."""
        return self.resolve(member.returns, member.scope, member)

    def thrown(self, member: Member) -> list[Type]:
        """The exceptions that a member declares."""
        return [self.resolve(each, member.scope, member) for each in member.throws]

    def annotations(self, bearer: Class | Member) -> list[Type]:
        """The annotations on a member or class, with those that the class inherits."""
        scope = bearer if isinstance(bearer, Class) else bearer.scope
        names = (text_of(each.child_by_field_name("name")) for each in bearer.annotations.values())
        found = [self.resolve(name, scope) for name in names]
        above = list(self.ancestors(Type(bearer.name)))[1:2] if bearer is scope else []
        for parent in filter(None, map(self.classes.get, above)):
            for each in [] if parent.interface else self.annotations(parent):
                marker = self.find(each.name)
                found += [each] if marker and "Inherited" in marker.annotations else []
        return found

    def seen_parameters(self, found: Found) -> list[Type]:
        """A member's parameter types, with its owner's type arguments filled in."""
        values = self.bindings(found.owner)
        return [each.bound(values) for each in self.parameters(found.member)]

    def overload(self, candidates: Sequence[Found], arguments: Sequence[Type]) -> Found | None:
        """The most specific that takes these arguments: as they are, boxed, or as varargs."""
        if len(candidates) == 1 and len(candidates[0].member.parameters) == len(arguments):
            return candidates[0]
        for boxing, spreading in ((False, False), (True, False), (True, True)):
            best: tuple[Verdict, list[Type], Found] | None = None
            for found in candidates:
                wanted = self.seen_parameters(found)
                if spreading and found.member.varargs:
                    wanted += [wanted.pop().nested(-1)] * (len(arguments) - len(wanted))
                if len(wanted) != len(arguments):
                    continue
                fit = min(self._accepts(arguments, wanted, boxing), default=YES)
                if fit and (not best or fit > best[0] or self._narrower(fit, wanted, *best[:2])):
                    best = fit, wanted, found
            if best:
                return best[2]
        return None

    def _narrower(
        self, fit: Verdict, one: list[Type], other_fit: Verdict, other: list[Type]
    ) -> bool:
        differ = [each.erased for each in one] != [each.erased for each in other]
        return fit == other_fit and differ and min(map(self.subtype, one, other)) == YES

    def _accepts(
        self, arguments: Sequence[Type], wanted: list[Type], boxing: bool
    ) -> Iterator[Verdict]:
        for given, each in zip(arguments, wanted, strict=True):
            if boxing:
                given = given.unboxed() if each.primitive else given.boxed()
            yield self.subtype(given, each) if known(given) else UNKNOWN

    def infer(self, formal: Type, actual: Type, values: dict[str, Type]) -> None:
        """Note in `values` what a `formal` type's variables must be, for it to be `actual`."""
        if not known(actual) or actual == NULL:
            return
        if formal.variable:
            values.setdefault(formal.variable, actual.nested(-formal.dimensions).boxed())
        elif formal.arguments and (seen := self.ancestors(actual).get(formal.name)):
            for inner, given in zip(formal.arguments, seen.arguments, strict=False):
                self.infer(inner, given, values)

    def function(self, kind: Type) -> Found | None:
        """The one abstract method of an interface that a lambda implements."""
        for each in self.ancestors(kind).values():
            declared = self.find(each.name)
            for member in declared.declared if declared else ():
                if "abstract" in member.modifiers and not self.members(OBJECT, member.name):
                    return Found(member, each)
        return None
