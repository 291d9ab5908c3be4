"""MATLAB's `.fis` files, for Sugeno systems."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike, read_text, write_text
from tropism.learn.anfis.encoding import Column
from tropism.learn.anfis.matching import storable
from tropism.learn.anfis.relations import Relation
from tropism.learn.anfis.shapes import SHAPES
from tropism.learn.anfis.system import FuzzySystem, Rule, Term, Variable

MAX_FIS_BYTES = 2**25
FITTED_MARK = "% tropism, version 1: "
"""Starts a comment, which other programs skip, with what a fitted system knows of its table."""

_TERM = re.compile(r"""['"](.*)['"]\s*:\s*['"]\s*(\w+)\s*['"]\s*,\s*\[([^\]]*)\]\s*([%#].*)?""")
_VALUE = re.compile(r"""['"](.*)['"]\s*(?:[%#].*)?|([^%#]*).*""")
_RULE = re.compile(r"([^,(]*),([^(]*)\(([^)]*)\)\s*:\s*([^\s%#]+)\s*(?:[%#].*)?")
_SYNONYMS = {"algebraic_product": "prod", "algebraic_sum": "probor"}  # Octave's toolkit


@dataclass
class _Section:
    """The numbered lines under one heading."""

    path: PathLike
    title: str
    start: int
    entries: dict[str, tuple[int, str]] = field(default_factory=dict)
    lines: list[tuple[int, str]] = field(default_factory=list)

    def fault(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def entry(self, key: str) -> tuple[int, str]:
        if key.lower() not in self.entries:
            raise self.fault(self.start, f"[{self.title}] has no {key}")
        return self.entries[key.lower()]

    def text(self, key: str, default: str | None = None) -> str:
        if default is not None and key.lower() not in self.entries:
            return default
        found = _VALUE.fullmatch(self.entry(key)[1])
        assert found is not None
        return (found[1] or found[2] or "").strip()

    def choice(self, key: str, known: Collection[str], default: str) -> str:
        value = self.text(key, default).lower() or default
        value = _SYNONYMS.get(value, value)
        if value not in known:
            raise self.fault(self.entry(key)[0], unknown(key, value, known))
        return value

    def numbers(self, line: int, text: str) -> list[float]:
        try:
            values = [float(word) for word in re.findall(r"[^\s,;\[\]]+", text)]
        except ValueError:
            values = [math.nan]
        if not all(map(math.isfinite, values)):
            raise self.fault(line, f'expected finite numbers, not "{text.strip()[:60]}"')
        return values

    def count(self, key: str, found: int, things: str) -> None:
        line, stated = self.entry(key)[0], self.text(key)
        if self.numbers(line, stated) != [found]:
            raise self.fault(line, f"{key} is {stated}, but there are {found} {things}")


def read_fis(path: PathLike) -> FuzzySystem:
    """Read a Sugeno system saved by MATLAB, Octave, fuzzylite or `write_fis`.

    Parameters
    ----------
    path
        A `.fis` file.

    Returns
    -------
    The system, ready to `predict`.

    Raises
    ------
    InputError
        If the file is damaged or needs what is not supported. The message names the line.
    """
    lines = list(enumerate(map(str.strip, read_text(path, MAX_FIS_BYTES).split("\n")), 1))
    sections = _sections(path, lines)
    head = _section(sections, "System", path)
    kind = head.text("Type").lower()
    if kind not in ("sugeno", "takagisugeno", "tsk"):
        cause = f"this is a {kind.title()} system; only Sugeno systems can be run"
        raise head.fault(head.entry("Type")[0], cause)
    inputs = tuple(_variable(each, None) for each in _numbered(sections, "Input", path))
    outputs = tuple(_variable(each, len(inputs)) for each in _numbered(sections, "Output", path))
    body = _section(sections, "Rules", path)
    rules = tuple(_rule(body, line, text, inputs, outputs) for line, text in body.lines)
    head.count("NumRules", len(rules), "rules")
    if not rules:
        raise body.fault(body.start, "there are no rules")
    system = FuzzySystem(
        head.text("Name", ""),
        inputs,
        outputs,
        rules,
        head.choice("AndMethod", ("prod", "min"), "prod"),
        head.choice("OrMethod", ("probor", "max"), "probor"),
        head.choice("DefuzzMethod", ("wtaver", "wtsum"), "wtaver"),
    )
    for line, text in lines:
        if text.startswith(FITTED_MARK):
            try:
                system = _as_fitted(system, json.loads(text.removeprefix(FITTED_MARK)))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                cause = "this comment is damaged or does not match the inputs; mend or delete it"
                raise head.fault(line, cause) from None
    return system


def _as_fitted(system: FuzzySystem, comment: Any) -> FuzzySystem:
    """The system with the columns and limits of its comment; a `ValueError` if they do not suit."""
    columns = tuple(
        Column(
            str(each["name"]),
            None if each["fill"] is None else float(each["fill"]),
            tuple(map(str, each["levels"])),
            tuple(map(str, each["others"])),
            str(each["unit"]),
        )
        for each in comment["columns"]
    )
    names = [name for column in columns for name in column.inputs]
    numeric = [column for column in columns if column.fill is not None]
    limits = [(float(low), float(high)) for low, high in comment["limits"]]
    relations = tuple(
        Relation(int(at), tuple(map(float, slopes)), float(constant), float(tolerance))
        for at, slopes, constant, tolerance in comment["relations"]
    )
    if not (
        [storable(name).strip() for name in names] == [each.name for each in system.inputs]
        and all(math.isfinite(each.fill or 0) and each.levels in ((), ("",)) for each in numeric)
        and all(low <= high for low, high in limits)
        and all(0 <= each.input < len(each.slopes) == len(names) for each in relations)
        and all(each.tolerance > 0 for each in relations)
    ):
        raise ValueError(comment)
    names += [each.name for each in system.outputs]
    variables = zip(system.inputs + system.outputs, names, limits, strict=True)
    *inputs, output = (replace(each, name=name, limits=ends) for each, name, ends in variables)
    return replace(
        system, inputs=tuple(inputs), outputs=(output,), columns=columns, relations=relations
    )


def _sections(path: PathLike, lines: Iterable[tuple[int, str]]) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    current = None
    for line, text in lines:
        if not text or text[0] in "%#":
            continue
        if heading := re.fullmatch(r"\[\s*(\w+)\s*\]\s*([%#].*)?", text):
            current = _Section(path, heading[1], line)
            if sections.setdefault(heading[1].lower(), current) is not current:
                raise current.fault(line, f"[{heading[1]}] comes twice")
        elif current is None:
            raise InputError(f"{path}, line {line}: expected [System]; is this a .fis file?")
        elif current.title.lower() == "rules":
            current.lines.append((line, text))
        else:
            key, equals, value = map(str.strip, text.partition("="))
            if not equals:
                raise current.fault(line, f'expected Key=value, not "{text[:60]}"')
            if current.entries.setdefault(key.lower(), (line, value))[0] != line:
                raise current.fault(line, f"{key} comes twice in [{current.title}]")
    return sections


def _section(sections: dict[str, _Section], title: str, path: PathLike) -> _Section:
    if title.lower() not in sections:
        raise InputError(f"{path}: has no [{title}] section; is it cut short?")
    return sections[title.lower()]


def _numbered(sections: dict[str, _Section], role: str, path: PathLike) -> list[_Section]:
    found = sum(title.startswith(role.lower()) for title in sections)
    sections["system"].count(f"Num{role}s", found, f"[{role}] sections")
    return [_section(sections, f"{role}{number + 1}", path) for number in range(max(found, 1))]


def _variable(section: _Section, inputs: int | None) -> Variable:
    """An input, or an output of a system with so many `inputs`."""
    line = section.entry("Range")[0]
    ends = section.numbers(line, section.text("Range"))
    if len(ends) != 2 or ends[0] > ends[1]:
        raise section.fault(line, "Range must be [lowest highest]")
    found = sum(key.startswith("mf") for key in section.entries)
    section.count("NumMFs", found, "sets")
    terms = tuple(_term(section, f"MF{number + 1}", inputs) for number in range(found))
    return Variable(section.text("Name", section.title), (ends[0], ends[1]), terms)


def _term(section: _Section, key: str, inputs: int | None) -> Term:
    line, text = section.entry(key)
    found = _TERM.fullmatch(text)
    if not found:
        raise section.fault(line, f"expected {key}='name':'shape',[numbers]")
    shape, values = found[2].lower(), section.numbers(line, found[3])
    if inputs is None:
        sizes = {name: each.size for name, each in SHAPES.items()}
    else:
        sizes = {"constant": 1, "linear": inputs + 1}
    if shape not in sizes:
        raise section.fault(line, unknown("shape", shape, sizes))
    size = sizes[shape]
    if len(values) < size or any(values[size:]):  # old files pad the list with zeros
        raise section.fault(line, f"{shape} takes {size} numbers, not {len(values)}")
    if inputs is None and (flaw := SHAPES[shape].flaw(values[:size])):
        raise section.fault(line, f"{shape}: {flaw}")
    return Term(found[1], shape, tuple(values[:size]))


def _rule(
    body: _Section,
    line: int,
    text: str,
    inputs: tuple[Variable, ...],
    outputs: tuple[Variable, ...],
) -> Rule:
    found = _RULE.fullmatch(text)
    if not found:
        raise body.fault(line, f'expected a rule such as "1 2, 1 (1) : 1", not "{text[:60]}"')
    conditions, answers, weight, connective = (body.numbers(line, part) for part in found.groups())
    for terms, variables, role in ((conditions, inputs, "input"), (answers, outputs, "output")):
        if len(terms) != len(variables):
            cause = f"the rule has {len(terms)} {role} sets; expected {len(variables)}"
            raise body.fault(line, cause)
        for term, variable in zip(terms, variables, strict=True):
            if not term.is_integer():
                raise body.fault(line, f"{term:g} is a hedge, and hedges are not supported")
            if abs(term) > len(variable.terms) or (term < 0 and role == "output"):
                raise body.fault(line, f'{role} "{variable.name}" has no set {term:g}')
    if len(weight) != 1 or not 0 <= weight[0] <= 1:
        raise body.fault(line, "the rule's weight must be from 0 to 1")
    if connective not in ([1], [2]):
        raise body.fault(line, "a rule ends in 1 for AND or 2 for OR")
    return Rule(tuple(map(int, conditions)), tuple(map(int, answers)), weight[0], connective == [2])


def write_fis(model: Any, path: PathLike) -> None:
    """Save a system as a `.fis` file, with no loss of digits.

    Parameters
    ----------
    model
        A `FuzzySystem` or a fitted `ANFISRegressor`.
    path
        The file to write.

    Raises
    ------
    InputError
        If the model is neither.
    """
    system = getattr(model, "system_", model)
    if not isinstance(system, FuzzySystem):
        raise InputError("write_fis takes a fuzzy system or a fitted regressor; call fit first")
    write_text(path, "\n".join(_lines(system)) + "\n")


def _lines(system: FuzzySystem) -> Iterator[str]:
    yield from ("[System]", f"Name={_quoted(system.name)}", "Type='sugeno'", "Version=2.0")
    yield from (f"NumInputs={len(system.inputs)}", f"NumOutputs={len(system.outputs)}")
    yield from (f"NumRules={len(system.rules)}", f"AndMethod='{system.and_method}'")
    yield from (f"OrMethod='{system.or_method}'", "ImpMethod='prod'", "AggMethod='sum'")
    yield f"DefuzzMethod='{system.defuzzification}'"
    for role, variables in (("Input", system.inputs), ("Output", system.outputs)):
        for number, variable in enumerate(variables, 1):
            yield from ("", f"[{role}{number}]", f"Name={_quoted(variable.name)}")
            yield from (f"Range=[{_row(variable.range)}]", f"NumMFs={len(variable.terms)}")
            for index, term in enumerate(variable.terms, 1):
                yield f"MF{index}={_quoted(term.name)}:'{term.shape}',[{_row(term.parameters)}]"
    yield from ("", "[Rules]")
    for rule in system.rules:
        sets = f"{_row(rule.conditions)}, {_row(rule.answers)}"
        yield f"{sets} ({rule.weight:.17g}) : {1 + rule.any_of}"
    if system.columns:
        limits = [each.limits for each in system.inputs + system.outputs]
        columns = [asdict(column) for column in system.columns]
        relations = [astuple(each) for each in system.relations]
        comment = {"columns": columns, "limits": limits, "relations": relations}
        yield FITTED_MARK + json.dumps(comment)


def _row(values: Iterable[float]) -> str:
    return " ".join(f"{value:.17g}" for value in values)


def _quoted(name: str) -> str:
    return f"'{storable(name)}'"
