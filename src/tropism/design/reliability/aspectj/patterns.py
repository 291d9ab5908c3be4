"""Type patterns and signature patterns, as tests."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from tropism.core.errors import InputError
from tropism.design.reliability.aspectj.declarations import Class, Member
from tropism.design.reliability.aspectj.grammar import Syntax
from tropism.design.reliability.aspectj.program import Program
from tropism.design.reliability.aspectj.shadows import Signature, signatures
from tropism.design.reliability.aspectj.typesystem import (
    BOXES,
    NO,
    UNKNOWN,
    UNSEEN,
    YES,
    Type,
    Verdict,
    known,
    sure,
)

Subject = TypeVar("Subject")
Test = Callable[[Subject], Verdict]
SignatureTest = Callable[[Signature, tuple[Type, ...]], Verdict]


def anything(_: object) -> Verdict:
    """The test that all pass."""
    return YES


def combine(operator: str, tests: Sequence[Test[Subject]]) -> Test[Subject]:
    """`both`, `either` or `negation` of tests, which run only until the answer is plain."""
    if operator == "negation":
        return lambda subject: tests[0](subject).negated()
    pick, start, end = (min, YES, NO) if operator == "both" else (max, NO, YES)

    def combined(subject: Subject) -> Verdict:
        verdict = start
        for test in tests:
            if (verdict := pick(verdict, test(subject))) == end:
                break
        return verdict

    return tests[0] if len(tests) == 1 else combined


def wildcard(name: str) -> str:
    """As a regular expression: `*` stays within a name, and `..` crosses packages.

    >>> bool(re.fullmatch(wildcard("shop..*Till"), "shop.front.desk.SmallTill"))
    True
    """
    if name.endswith(".."):
        return wildcard(name[:-2]) + r"(?:\.[^.]+)*"
    marks = {"..": r"\.(?:[^.]+\.)*", "*": "[^.]*"}
    return "".join(marks.get(part) or re.escape(part) for part in re.split(r"(\.\.|\*)", name))


def in_order(tests: Sequence[Test[Type] | None], kinds: Sequence[Type]) -> Verdict:
    """Whether the types pass the tests one by one, where None takes any number of them."""
    reached = [YES] + [NO] * len(kinds)
    for test in tests:
        if test is None:
            reached = [max(reached[: end + 1]) for end in range(len(reached))]
        else:
            steps = zip(reached, kinds, strict=False)
            reached = [NO, *(before and min(before, test(kind)) for before, kind in steps)]
    return reached[-1]


def member_name(signature: Syntax) -> tuple[str, str]:
    """The dotted type in a signature's name, if any, and the member's own name."""
    owner, _, name = str(signature.children[4]).removeprefix("$$").rpartition(".")
    return owner + "." * owner.endswith("."), name


class Patterns:
    """Reads patterns as written in `scope`. `aliases` are formals and type variables."""

    def __init__(self, program: Program, scope: Class, aliases: Mapping[str, Type]) -> None:
        self._program, self._scope, self._aliases = program, scope, aliases

    def exact(self, name: str) -> Type:
        """The type of a formal, or the one so named."""
        return self._aliases.get(name) or Type(self._program.lookup(name, self._scope) or name)

    def type(self, tree: Any) -> Test[Type]:
        """The test of a type pattern."""
        rule, parts = tree.data, tree.children
        if rule == "name":
            return cache(self._named(str(parts[0]), bool(parts[1]), len(parts) - 2))
        if rule == "below":
            return self._below(self.type(parts[0]))
        if rule == "varargs":
            element = self.type(parts[0])
            return lambda kind: element(kind.nested(-1)) if kind.dimensions else NO
        if rule == "marked":
            marks, rest = self.marks(parts[:-1]), self.type(parts[-1])
            return lambda kind: min(rest(kind), marks(self._program.find(kind.name)))
        return combine(rule, [self.type(each) for each in parts])

    def _named(self, name: str, below: bool, dimensions: int) -> Test[Type]:
        if name == "*" and not dimensions:
            return anything
        wild = "*" in name or ".." in name
        fits = self._wild(name) if wild else self._same(self.exact(name))
        if below and not wild:
            parent = self.exact(name)
            return lambda kind: (
                sure(kind.erased == parent)
                if kind.primitive
                else self._program.subtype(kind, parent.nested(dimensions))
            )
        fits = self._below(fits) if below else fits

        def test(kind: Type) -> Verdict:
            if not known(kind):
                return UNKNOWN
            return fits(Type(kind.name)) if kind.dimensions == dimensions else NO

        return test

    def _same(self, wanted: Type) -> Test[Type]:
        """A library's class that came in through `import a.*` is known by its simple name only."""
        simple = wanted.name.rpartition(".")[2]
        bare = wanted.name == simple and simple not in BOXES and not self._program.find(simple)

        def test(kind: Type) -> Verdict:
            if kind.name == wanted.name or self._program.find(kind.name):
                return sure(kind.name == wanted.name)
            return sure(kind.name == simple or (bare and kind.name.endswith("." + simple)))

        return test

    def _wild(self, name: str) -> Test[Type]:
        source, (first, _, rest) = self._scope.source, name.partition(".")
        prefixes = ["", *source.prefixes, *(f"{each.name}." for each in self._scope.outwards())]
        prefixes += [
            full.removesuffix(simple)
            for simple, full in source.imports.items()
            if re.fullmatch(wildcard(first), simple)
        ]
        fits = re.compile(f"(?:{'|'.join(map(re.escape, prefixes))}){wildcard(name)}").fullmatch
        takes_anonymous = rest.rpartition(".")[2] == "*" or name == "*"

        def test(kind: Type) -> Verdict:
            declared = self._program.find(kind.name)
            if declared and declared.anonymous and not takes_anonymous:
                return NO
            unplaced = not declared and "." not in kind.name and not kind.primitive
            return YES if fits(kind.name) else UNKNOWN if unplaced and rest else NO

        return test

    def _below(self, test: Test[Type]) -> Test[Type]:
        return lambda kind: max(map(test, self._program.ancestors(kind).values()))

    def marks(self, trees: Iterable[Any]) -> Test[Class | Member | None]:
        """The test of `@A !@B` on a class or member."""
        tests = []
        for sign, name in (each.children for each in trees):
            test = self.annotated(
                self._named(name, False, 0) if isinstance(name, str) else self.type(name)
            )
            tests.append(test if sign == "@" else combine("negation", [test]))
        return combine("both", tests)

    def annotated(self, fits: Test[Type]) -> Test[Class | Member | None]:
        """Whether a class or member bears an annotation that fits."""

        def test(bearer: Class | Member | None) -> Verdict:
            if bearer is None:
                return UNKNOWN
            return max(map(fits, self._program.annotations(bearer)), default=NO)

        return test

    def items(self, tree: Any, read: Callable[[Any], Test[Type]]) -> list[Test[Type] | None]:
        """The tests of a list, with None for `..`."""
        return (
            [None if each.data == "rest" else read(each) for each in tree.children] if tree else []
        )

    def signature(self, tree: Any) -> SignatureTest:
        """The test of a method, constructor or field pattern."""
        marked, listed, returned, declaring, _, parameters, thrown = tree.children
        dotted, name = member_name(tree)
        if (returned is None) != (name == "new"):
            raise InputError(f'the pattern for "{name}" needs a type, unless it is for "new"')
        program, called = self._program, re.compile(wildcard(name)).fullmatch
        owner = self.type(declaring) if declaring else self._named(dotted or "*", False, 0)
        returns = self.type(returned) if returned else anything
        takes = self.items(parameters.children[0], self.type) if parameters else []
        spread = _last_rule(parameters)
        words = {str(each.children[-1]): len(each.children) == 1 for each in listed.children}
        marks = self.marks(marked.children)
        throws = [self._thrown(each) for each in (thrown.children if thrown else ())]

        def declared(kind: Type, member: Member) -> Verdict:
            if spread not in ("rest", "*") and member.varargs != (spread == "varargs"):
                return NO
            kinds = program.erasure(member)
            return owner(kind.erased) and min(
                owner(kind.erased), returns(program.returns(member).erased), in_order(takes, kinds)
            )

        @cache
        def matches(signature: Signature, arguments: tuple[Type, ...]) -> Verdict:
            if not signature.found:
                return unseen(signature.holder, arguments)
            member = signature.found.member
            if any((word in member.modifiers) != wanted for word, wanted in words.items()):
                return NO
            every = (declared(*each) for each in signatures(program, signature))
            return min(max(every, default=NO), marks(member), *(test(member) for test in throws))

        def unseen(holder: Type, arguments: tuple[Type, ...]) -> Verdict:
            """Of a library's member only the name, the receiver and the arguments are known."""
            given = arguments if parameters else ()
            fitting = max(
                in_order(takes, given), min(in_order(takes, [UNSEEN] * len(given)), UNKNOWN)
            )
            plain = not marked.children and not throws and words in ({}, {"public": True})
            held = self._below(owner)(holder)
            return min(held, returns(UNSEEN), fitting, YES if plain else UNKNOWN)

        return lambda signature, arguments: (
            matches(signature, () if signature.found else arguments)
            if (signature.name == "new") == (name == "new") and called(signature.name)
            else NO
        )

    def _thrown(self, tree: Any) -> Test[Member]:
        while len(tree.children) == 1 and tree.data in ("either", "both"):
            tree = tree.children[0]
        if tree.data == "negation":
            return combine("negation", [self._thrown(tree.children[0])])
        fits = self.type(tree)
        return lambda member: max(map(fits, self._program.thrown(member)), default=NO)


def _last_rule(parameters: Any) -> str:
    """`rest`, `varargs` or `*` if a list of parameters ends so, since only these match varargs."""
    last = parameters.children[0].children[-1] if parameters and parameters.children[0] else None
    if last is None or last.data in ("rest", "varargs"):
        return str(last.data) if last else ""
    return "*" if list(last.scan_values(bool)) == ["*"] else ""
