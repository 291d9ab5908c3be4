"""The events from outside that a chart can tell apart in one state.

An event is tried, and the chart's probes of it are noted. They split each part of the event into
a few classes, of which one value each is tried in turn, until no new probe turns up. Any other
event then takes the way of one that was tried. Where a value is put to another use, there are no
such classes: likely values are guessed, and the search is in doubt.
"""

import json
import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise, product
from typing import Any

from tropism.design.machines.scxml.datamodel import SENDER_FIELDS, UNKNOWN_USE, Path, Probe
from tropism.design.machines.scxml.document import Node

MAX_STIMULI = 4096
"""Values of one event's data that are tried in one state."""
MAX_DEPTH = 8
"""Records within records, in an event's data."""
MAX_LITERALS = 12
"""Numbers, and strings, of the chart's own text that serve as guesses."""

Attempt = Callable[[str, str | None], Collection[Probe]]
"""Takes the step for an event's name and JSON data, and gives the probes of that event."""

_LITERAL = re.compile(r"""'([^'\\\n]*)'|"([^"\\\n]*)"|(?<![\w.])(\d{1,15}(?:\.\d+)?)""")
_SELDOM_PLAIN = re.compile(r"length|\d+|constructor|to[A-Z]\w+|valueOf|__\w+__")
"""Fields that strings or arrays have too, so that a record does not stand for all their values."""
_ORDERINGS = ("<", "<=", ">", ">=")


class Alphabet:
    """The names that may come from outside.

    They are those `given`, where `door.*` stands for `door` and all longer names. By default they
    are all names but those that the processor keeps for its own events.
    """

    def __init__(self, nodes: Sequence[Node], given: Sequence[str] | None) -> None:
        self._given = given
        tags = list(nodes[0].tag.walk())
        self._reserved = ["error.execution", "done.state"]
        if any(tag.name == "invoke" for tag in tags):
            self._reserved.append("done.invoke")
        if any(tag.name == "send" and {"target", "targetexpr"} & {*tag.attributes} for tag in tags):
            self._reserved.append("error.communication")
        code = [text for tag in tags for text in (*tag.expressions, tag.text)]
        found = [each for text in code for each in _LITERAL.findall(text)]
        self.strings = list(dict.fromkeys(a or b for a, b, number in found if not number))
        self.words = {part for each in self.strings for part in each.split(".")}
        self.numbers = sorted({_tidy(float(number)) for *_, number in found if number})

    def allows(self, name: str) -> bool:
        """Whether an event of this name may come."""
        if self._given is None:
            return bool(name) and not any(_begins(name, each) for each in self._reserved)
        return any(
            name == each or each == "*" or (each.endswith(".*") and _begins(name, each[:-2]))
            for each in self._given
        )

    def named(self, descriptors: Iterable[str]) -> list[str]:
        """The names that are given or that transitions have, as far as they may come."""
        given = [each.removesuffix(".*") for each in self._given or () if each not in ("", "*")]
        return list(dict.fromkeys([*given, *filter(self.allows, descriptors)]))


def _begins(name: str, descriptor: str) -> bool:
    return name == descriptor or name.startswith(f"{descriptor}.")


class Stimuli:
    """Tries the events of one state. `doubts` says why they may not stand for all."""

    def __init__(self, alphabet: Alphabet, attempt: Attempt) -> None:
        self._alphabet, self._attempt = alphabet, attempt
        self.doubts: dict[str, None] = {}

    def try_all(self, descriptors: Collection[str], *, unnamed: bool) -> None:
        """Try each name that transitions or code tell apart, and if asked an `unnamed` one."""
        alphabet = self._alphabet
        taken = alphabet.words.union(*(each.split(".") for each in descriptors))
        other = "other"
        while other in taken:
            other += "_"
        stems = [*alphabet.named(descriptors), *filter(alphabet.allows, [other] * unnamed)]
        names = list(stems)
        for name in names:
            met = self._try_data(name)
            read = {each.path[0] for each in met if each.operator != "read"}
            for field in sorted(read.intersection(SENDER_FIELDS)):
                self.doubts[f"the chart reads _event.{field} of an event from outside"] = None
            probes = [each for each in met if each.path[0] == "name"]
            longer = f"{name}.{other}"
            if not probes or not any(map(alphabet.allows, (longer, other))):
                continue
            found = [longer] if name in stems and name != other else []
            for probe in sorted(probes, key=repr):
                operand = json.loads(probe.operand)
                if probe.path != ("name",) or not _is_plain_name_test(probe.operator, operand):
                    if alphabet.allows(longer):
                        self._doubt(("name",))
                        found += self._guessed_names(name) if name in stems else []
                elif isinstance(operand, str):
                    found.append(operand)
            names += [x for x in dict.fromkeys(found) if x not in names and alphabet.allows(x)]
            if len(names) > MAX_STIMULI:
                self.doubts[f"the chart tells more than {MAX_STIMULI:,} names apart"] = None
                return

    def _guessed_names(self, stem: str) -> list[str]:
        alphabet = self._alphabet
        words = [each for each in alphabet.strings if re.fullmatch(r"[\w.:-]+", each)]
        parts = [*words[:MAX_LITERALS], *map(str, [*alphabet.numbers[:MAX_LITERALS], 1])]
        return [*words[:MAX_LITERALS], *(f"{stem}.{each.strip('.')}" for each in parts)]

    def _doubt(self, path: Path) -> None:
        reason = f"the chart uses _event.{'.'.join(path)} in a way that has too many cases to try"
        self.doubts[reason] = None

    def _try_data(self, name: str) -> set[Probe]:
        probes = set(self._attempt(name, None))
        tried: set[str | None] = {None}
        known: set[Probe] = set()
        while (of_data := {each for each in probes if each.path[0] == "data"}) != known:
            known = of_data
            for data in islice(self._values(("data",), known), MAX_STIMULI + 1):
                if len(tried) >= MAX_STIMULI:
                    self.doubts[f'"{name}" has more than {MAX_STIMULI:,} cases of data'] = None
                    return probes
                if data not in tried:
                    tried.add(data)
                    probes.update(self._attempt(name, data))
        return probes

    def _values(self, path: Path, probes: Collection[Probe]) -> Iterator[str | None]:
        """One JSON value, or None for an absent one, of each class that the probes tell apart."""
        depth = len(path)
        below = [each for each in probes if each.path[:depth] == path]
        fields = sorted({each.path[depth] for each in below if len(each.path) > depth})
        own = [each for each in below if each.path == path and each.operator != "read"]
        exact = [each for each in own if _has_classes(each)]
        guessing = len(exact) < len(own)
        if guessing or depth > MAX_DEPTH or any(map(_SELDOM_PLAIN.fullmatch, fields)):
            self._doubt(path)
            guessing = True
        if fields:  # reading a field of null throws, and of any other value does not
            exact += [Probe(model, path, "==") for model in {each.model for each in below}]
        values = _classes(frozenset(exact))
        yield values[0]
        if fields and depth <= MAX_DEPTH:
            choices = [list(islice(self._values((*path, f), below), MAX_STIMULI)) for f in fields]
            for chosen in product(*choices):
                pairs = zip(fields, chosen, strict=True)
                yield "{" + ",".join(f"{json.dumps(k)}:{v}" for k, v in pairs if v) + "}"
            yield '{"": 0}'  # it has none of the fields, and is not empty
        yield from values[1:]
        if guessing:
            yield from map(json.dumps, self._guesses(own))

    def _guesses(self, probes: Sequence[Probe]) -> list[Any]:
        operands = [json.loads(each.operand) for each in probes]
        numbers = [0, *self._alphabet.numbers[:MAX_LITERALS]]
        near = sorted({n + gap for n in numbers for gap in (-1, 0, 1)} | {2 * max(numbers) + 10})
        strings = [*self._alphabet.strings[:MAX_LITERALS], *(x for x in operands if x), "other"]
        return [*near, *strings, True, False, {}, [], [1]]


def _is_plain_name_test(operator: str, operand: Any) -> bool:
    if operator == "==":  # a name may be the numeral of a number
        return isinstance(operand, str | None)
    return operator in ("===", "read", "truth", "typeof")


def _has_classes(probe: Probe) -> bool:
    orders_text = probe.operator in _ORDERINGS and probe.operand.startswith('"')
    return probe.operator != UNKNOWN_USE and not orders_text


def _tidy(number: float) -> float:
    return int(number) if number % 1 == 0 and abs(number) < 2**53 else number


@lru_cache(maxsize=4096)
def _classes(probes: frozenset[Probe]) -> list[str | None]:
    """The plainest value of each class, beginning with the absent one.

    A comparison sees no more of a value than its type, its text and the number that it stands for.
    So the candidates are the numbers at, between and beyond the operands, the strings that spell
    those or are operands, and an array of each such string, which converts as any object can.
    """
    if not probes:
        return [None]
    operands = [json.loads(each.operand) for each in probes]
    marks = {0.0, 1.0}
    for operand in operands:
        for read in (float, lambda text: float(int(text, 0))):
            with suppress(TypeError, ValueError, OverflowError):
                marks.add(read(operand))
    ends = sorted(filter(math.isfinite, marks))
    whole = sorted({math.floor(each) + gap for each in ends for gap in (-1, 0, 1)}, key=abs)
    between = [low / 2 + high / 2 for low, high in pairwise(ends)]
    beyond = [math.nextafter(ends[0], -math.inf), math.nextafter(ends[-1], math.inf)]
    numbers = [_tidy(each) for each in (*whole, *ends, *between, *beyond) if math.isfinite(each)]
    strings = sorted(each for each in operands if isinstance(each, str))
    padding = " " * (1 + max(map(len, strings), default=0))
    spelt = [
        f"{pad}{each}" for pad in ("", padding) for each in (*numbers, "Infinity", "-Infinity")
    ]
    texts = [*strings, "other", f"other{padding}", "", *spelt]
    values: list[Any] = [*numbers, *texts, True, False, None, {}, [], *([each] for each in texts)]
    literals: list[str | None] = [None, *map(json.dumps, values)]
    columns = [
        model.outcomes([each for each in probes if each.model is model], literals)
        for model in {each.model for each in probes}
    ]
    firsts: dict[Hashable, str | None] = {}
    for literal, *outcomes in zip(literals, *columns, strict=True):
        firsts.setdefault(tuple(outcomes), literal)
    return list(firsts.values())
