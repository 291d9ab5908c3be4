"""Pointcuts as tests of shadows, for one concrete aspect."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from tropism.core.errors import InputError
from tropism.design.reliability.aspectj.aspects import Cut
from tropism.design.reliability.aspectj.declarations import Class
from tropism.design.reliability.aspectj.grammar import parse
from tropism.design.reliability.aspectj.patterns import (
    Patterns,
    Test,
    anything,
    combine,
    in_order,
    member_name,
)
from tropism.design.reliability.aspectj.program import Program
from tropism.design.reliability.aspectj.shadows import Shadow
from tropism.design.reliability.aspectj.typesystem import (
    MAYBE,
    NO,
    UNKNOWN,
    YES,
    Type,
    Verdict,
    sure,
)

KINDS = {
    "call": ("method-call", "constructor-call"),
    "execution": ("method-execution", "constructor-execution"),
    "get": ("field-get",),
    "set": ("field-set",),
    "handler": ("exception-handler",),
}
"""Other designators are named as their kind is."""

IN_CODE = ("call", "get", "set", "handler")
IN_SPRING = {
    "execution",
    "within",
    "this",
    "target",
    "args",
    "@annotation",
    "@within",
    "@target",
    "@args",
}
"""The designators that Spring knows, beside its own `bean`."""
ANY_CODE = frozenset([""])


class Pointcut(NamedTuple):
    """`test` picks only shadows in code with one of the `words`, and others if it `declares`."""

    test: Test[Shadow]
    words: frozenset[str] = ANY_CODE
    declares: bool = True


def _combined(operator: str, parts: list[Pointcut]) -> Pointcut:
    test, listed = combine(operator, [each.test for each in parts]), [each.words for each in parts]
    declares = [each.declares for each in parts]
    if operator == "both":
        return Pointcut(test, min(listed, key=lambda w: ("" in w, len(w))), all(declares))
    if operator == "either":
        return Pointcut(test, frozenset().union(*listed), any(declares))
    return Pointcut(test)


def _of_kind(word: str, test: Test[Shadow], clue: str = "") -> Pointcut:
    kinds, words = KINDS.get(word, (word,)), {clue} if word in IN_CODE else set()
    if word == "call" and any(clue in implied for implied in ("iterator", "hasNext", "next")):
        words.add("for")
    if clue == "new":
        words.add("enum")
    return Pointcut(
        lambda shadow: test(shadow) if shadow.kind in kinds else NO,
        frozenset(words),
        word == "set" or not words,
    )


class Binder:
    """Binds pointcuts for `aspect`, whose own named pointcuts override those that it inherits.

    `needs_ajc` turns true once a designator is met that Spring does not know.
    """

    def __init__(self, program: Program, aspect: Class, cuts: Callable[[Class], list[Cut]]) -> None:
        self._program, self._cuts = program, cuts
        self._lineage = program.ancestors(Type(aspect.name))
        self.needs_ajc = False
        self._open: list[Cut] = []
        self._bound: dict[tuple[Class, str], Pointcut] = {}

    def inherited(self, kind: str, of: Type | None = None) -> list[Cut]:
        """The cuts of a kind in the aspect (or in another type) and above it, nearest first."""
        names = self._program.ancestors(of) if of else self._lineage
        classes = filter(None, map(self._program.classes.get, names))
        return [cut for each in classes for cut in self._cuts(each) if cut.kind == kind]

    def advice(self, cut: Cut) -> Pointcut:
        """Where an advice applies: its pointcut, narrowed by its kind and the aspect's clause."""
        parts = [self._read(cut), Pointcut(lambda shadow: self._admits(cut, shadow))]
        for per in self.inherited("per")[:1]:
            narrowed = {"this": "this(*)", "target": "target(*)", "typewithin": per.text[4:]}
            parts += (
                [self._read(per._replace(text=narrowed[per.name]))] if per.name in narrowed else []
            )
        return _combined("both", parts)

    def _admits(self, cut: Cut, shadow: Shadow) -> Verdict:
        program, found = self._program, shadow.signature.found
        if shadow.result is None:
            return sure(cut.name == "before")
        if cut.name == "around" and shadow.kind in ("initialization", "preinitialization"):
            return NO
        if cut.returned:
            returns = not shadow.kind.endswith(("initialization", "constructor-execution", "-set"))
            wanted = program.resolve(cut.returned, cut.scope).bound(self._aliases(cut))
            return program.instance(shadow.result, wanted) if returns else NO
        if cut.thrown:
            wanted = program.resolve(cut.thrown, cut.scope)
            unchecked = (Type(f"java.lang.{name}") for name in ("RuntimeException", "Error"))
            if not any(program.instance(wanted, each) for each in unchecked):
                declared = program.thrown(found.member) if found else []
                verdicts = (program.subtype(each, wanted) for each in declared)
                return max(verdicts, default=NO if found else UNKNOWN)
        return YES

    def _aliases(self, cut: Cut) -> dict[str, Type]:
        values = self._program.bindings(self._lineage.get(cut.scope.name, Type("")))
        resolve = self._program.resolve
        return values | {k: resolve(v, cut.scope).bound(values) for k, v in cut.formals.items()}

    def _read(self, cut: Cut) -> Pointcut:
        if not cut.text.strip():
            return Pointcut(lambda _: NO, frozenset(), False)
        if cut in self._open:
            raise InputError(f'the pointcut "{cut.name}" refers to itself')
        self._open.append(cut)
        try:
            patterns = Patterns(self._program, cut.scope, self._aliases(cut))
            return self._bind(parse(cut.text), cut.scope, patterns)
        finally:
            self._open.pop()

    def _bind(self, tree: Any, scope: Class, patterns: Patterns) -> Pointcut:
        if tree.data in ("both", "either", "negation"):
            return _combined(tree.data, [self._bind(e, scope, patterns) for e in tree.children])
        if tree.data == "bean":
            wanted = str(tree.children[0]).partition("(")[2].strip(") \t\r\n")
            return Pointcut(lambda s: sure(any(fnmatchcase(x, wanted) for x in s.beans or ())))
        word, inner = str(tree.children[0]).rstrip("( \t\r\n"), tree.children[1]
        self.needs_ajc |= tree.data != "reference" and word not in IN_SPRING
        if tree.data == "reference":
            return self._reference(word, scope)
        if tree.data == "flow":
            return Pointcut(lambda _: MAYBE)
        if tree.data == "signed":
            return self._signed(word, inner, patterns)
        if tree.data == "typed":
            return self._typed(word, patterns.type(inner), patterns)
        return self._listed(word, inner, patterns)

    def _reference(self, written: str, scope: Class) -> Pointcut:
        owner, _, name = written.rpartition(".")
        if (scope, written) not in self._bound:
            homes = [self._program.resolve(owner, scope)] if owner else []
            homes = homes or [Type(each.name) for each in scope.outwards()]
            # An unqualified name may be overridden by the concrete aspect.
            tables = (
                self.inherited("pointcut", None if not owner and t.name in self._lineage else t)
                for t in homes
            )
            cut = next((cut for table in tables for cut in table if cut.name == name), None)
            if cut is None:
                raise InputError(f'there is no pointcut "{written}" in the sources')
            self._bound[scope, written] = self._read(cut)
        return self._bound[scope, written]

    def _signed(self, word: str, tree: Any, patterns: Patterns) -> Pointcut:
        fits = patterns.signature(tree)
        if word == "withincode":
            return Pointcut(lambda s: fits(s.place.code, ()) if s.place.code else NO)
        clue = max(member_name(tree)[1].split("*"), key=len)
        return _of_kind(word, lambda shadow: fits(shadow.signature, shadow.arguments), clue)

    def _typed(self, word: str, fits: Test[Type], patterns: Patterns) -> Pointcut:
        find, bears = self._program.find, cache(patterns.annotated(fits))
        if word == "within":
            inside = cache(lambda c: max(fits(Type(each.name)) for each in c.outwards()))
            return Pointcut(lambda shadow: inside(shadow.place.within))
        if word == "@within":
            return Pointcut(lambda shadow: bears(shadow.place.within))
        if word == "@withincode":
            return Pointcut(lambda shadow: bears(shadow.place.member) if shadow.place.code else NO)
        if word == "@annotation":

            def subject(shadow: Shadow) -> Verdict:
                name, holder, found = shadow.signature
                return bears(found.member if found else None if name else find(holder.name))

            return Pointcut(subject)
        if word in ("@this", "@target"):
            woven = self._object(word[1:], _may_be_annotated).test
            return Pointcut(
                lambda s: (
                    bears(find(s.target.name)) if s.beans is not None and s.target else woven(s)
                )
            )
        return _of_kind(word, lambda shadow: fits(shadow.signature.holder), "catch")

    def _listed(self, word: str, tree: Any, patterns: Patterns) -> Pointcut:
        if word == "if":
            written = "".join(tree.scan_values(bool)) if tree else ""
            return Pointcut(lambda _: {"true": YES, "false": NO}.get(written, MAYBE))
        if word == "adviceexecution":
            return _of_kind(word, anything)

        def instance(item: Any) -> Test[Type]:
            name, *rest = map(str, item.scan_values(bool))
            if name == "*":
                return anything
            if word == "@args":
                return _may_be_annotated
            wanted = patterns.exact(name).nested(sum(each[0] in "[" for each in rest))
            wanted = wanted.nested(1) if item.data == "varargs" else wanted
            return cache(lambda kind: self._program.instance(kind, wanted))

        tests = patterns.items(tree, instance)
        if word.endswith("args"):
            return Pointcut(lambda shadow: in_order(tests, shadow.arguments))
        if len(tests) != 1 or tests[0] is None:
            raise InputError(f"{word}(…) takes one type or name")
        return self._object(word, tests[0])

    def _object(self, word: str, fits: Test[Type]) -> Pointcut:
        def test(shadow: Shadow) -> Verdict:
            kind = shadow.place.this if word == "this" else shadow.target
            verdict = fits(kind) if kind else NO
            return NO if verdict == MAYBE and shadow.beans is not None else verdict

        return Pointcut(test)


def _may_be_annotated(kind: Type) -> Verdict:
    """An object's own class may bear an annotation that its declared type lacks."""
    return NO if kind.primitive else MAYBE
