"""A system's rules in words."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tropism.learn.anfis.system import FuzzySystem, Rule, Term, Variable

DIGITS = 4
"""Of the output's range. Terms that cancel get more, so that a formula is true as printed."""


def sentence(system: "FuzzySystem", rule: "Rule") -> str:
    """A rule, such as `IF load is above 60 AND fuel is gas THEN wear = 0.5·load + 2`."""
    indicators = {
        name: (column.name, level or "empty")
        for column in system.columns
        for name, level in column.inputs.items()
        if level is not None
    }
    conditions = []
    for variable, number in zip(system.inputs, rule.conditions, strict=True):
        term = variable.terms[abs(number) - 1] if number else None
        if term and variable.name in indicators and term.name in ("yes", "no"):
            column, level = indicators[variable.name]
            conditions.append(f"{column} is {'not ' * (term.name == 'no')}{level}")
        elif term and not (system.columns and term.name == "anything"):
            conditions.append(f"{variable.name} is {'not ' * (number < 0)}{set_words(term)}")
    names = [f"[{v.name}]" if v.name in indicators else v.name for v in system.inputs]
    answers = [
        f"{output.name} = {_formula(system, names, output, output.terms[number - 1])}"
        for output, number in zip(system.outputs, rule.answers, strict=True)
        if number
    ]
    premise = (" OR " if rule.any_of else " AND ").join(conditions) or "anything"
    weight = f" (weight {rule.weight:g})" * (rule.weight != 1)
    return f"IF {premise} THEN {', '.join(answers)}{weight}"


def set_words(term: "Term") -> str:
    """A set's name; for those of a tree, the thresholds at which their membership is a half."""
    side, thresholds = term.name.partition("_")[0], [f"{t:.12g}" for t in term.parameters[1::2]]
    if (term.shape, side) in (("sigmf", "above"), ("sigmf", "below")):
        return f"{side} {thresholds[0]}"
    if (term.shape, side) == ("psigmf", "from"):
        return f"from {thresholds[0]} to {thresholds[1]}"
    return term.name


def _formula(system: "FuzzySystem", names: list[str], output: "Variable", term: "Term") -> str:
    *slopes, constant = term.parameters
    span = output.range[1] - output.range[0]

    def figure(value: float, reach: float) -> str:
        spare = math.log10(max(abs(value) * reach / span, 1)) if span else 0
        rounded = float(f"{value:.{min(DIGITS + round(min(spare, 17)), 15)}g}")
        return f"{rounded:.15g}"

    parts = [
        f"{figure(slope, max(map(abs, variable.range)))}·{name}"
        for slope, variable, name in zip(slopes, system.inputs, names, strict=False)
        if slope
    ]
    signed = [f"- {part[1:]}" if part[0] == "-" else f"+ {part}" for part in parts[1:]]
    if not parts:
        return figure(constant, 1)
    return " ".join([parts[0], *signed, "-+"[constant >= 0], figure(abs(constant), 1)])
