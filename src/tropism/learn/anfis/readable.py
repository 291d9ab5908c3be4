"""A soft model tree as fuzzy rules that people can read: round thresholds and short formulas."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tropism.learn.anfis.growth import Grown, Growth, refit
from tropism.learn.anfis.leaves import Sample
from tropism.learn.anfis.scaling import Scale, in_own_units
from tropism.learn.anfis.selection import best_tree
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import FuzzySystem, Term
from tropism.learn.anfis.tree import Tree

NEGLIGIBLE = 0.03
"""A term is dropped if it varies by less than this share of the noise."""


def fit_tree(
    sample: Sample,
    groups: NDArray[np.intp],
    indicators: NDArray[np.bool_],
    scale: Scale,
    names: Sequence[str],
    growth: Growth,
) -> FuzzySystem:
    """Grow a tree on shuffled rows, and give it as a system in the table's units."""
    grown = best_tree(sample, groups, growth)
    tree, rows = grown.tree, sample.rows[: growth.sample_rows]
    means, spreads = scale.mean[tree.columns], scale.spread[tree.columns]
    widths = tree.widths * spreads
    thresholds = np.array([*map(_rounded, tree.thresholds * spreads + means, widths)])
    tree = tree.moved((thresholds - means) / spreads, tree.widths)
    ever_strongest = np.unique(tree.firing(rows).argmax(axis=1)).tolist()
    tree = replace(tree, paths=tuple(tree.paths[rule] for rule in ever_strongest))
    grown = refit(grown._replace(tree=tree), sample, growth)
    sets, conditions = _sets(tree.moved(thresholds, widths), indicators, scale)
    coefficients = _shortened(grown, rows, groups, indicators, scale)
    return in_own_units(sets, conditions, coefficients, scale, names)


def _rounded(threshold: float, width: float) -> float:
    """To the last decimal place that is finer than the gate itself."""
    return round(float(threshold), -math.floor(math.log10(width))) + 0.0


def _shortened(
    grown: Grown,
    rows: Floats,
    groups: NDArray[np.intp],
    indicators: NDArray[np.bool_],
    scale: Scale,
) -> Floats:
    """The formulas without negligible terms, and without indicators that their rule fixes."""
    coefficients, tree = grown.coefficients.copy(), grown.tree
    slopes = coefficients[:, :-1]
    reach = np.maximum(rows[:, :-1].std(axis=0), np.ptp(rows[:, :-1], axis=0) / 10)
    slopes[abs(slopes) * reach < NEGLIGIBLE * math.sqrt(grown.prior.noise)] = 0
    for formula, path in zip(coefficients, tree.paths, strict=True):
        for column, above in tree.bounds(path):
            if indicators[column]:  # a row of one category is of none of the others
                for fixed in np.flatnonzero(groups == groups[column]) if above else [column]:
                    value = (above and fixed == column) - scale.mean[fixed]
                    formula[-1] += formula[fixed] * value / scale.spread[fixed]
                    formula[fixed] = 0
    return coefficients


def _sets(
    tree: Tree, indicators: NDArray[np.bool_], scale: Scale
) -> tuple[list[list[Term]], NDArray[np.intp]]:
    """Each input's fuzzy sets, and the number of the set that each rule has on it, or 0."""
    sets: list[list[Term]] = [[] for _ in indicators]
    conditions = np.zeros((len(tree.paths), len(sets)), np.intp)
    for rule, path in enumerate(tree.paths):
        bounds = tree.bounds(path)
        for column in {column for column, _ in bounds}:
            term = _between(tree, bounds.get((column, True)), bounds.get((column, False)))
            if indicators[column]:
                term = replace(term, name="yes" if (column, True) in bounds else "no")
            known = [each.parameters for each in sets[column]]
            if term.parameters not in known:
                if any(each.name == term.name for each in sets[column]):
                    term = replace(term, name=f"{term.name}_{len(known) + 1}")
                sets[column].append(term)
            conditions[rule, column] = [*known, term.parameters].index(term.parameters) + 1
    # Other readers of .fis files want a set on every input, and a condition in every rule.
    for column, terms in enumerate(sets):
        if not terms:
            width = float(scale.high[column] - scale.low[column] + scale.spread[column])
            terms.append(Term("anything", "gaussmf", (100 * width, float(scale.mean[column]))))
    conditions[~conditions.any(axis=1), 0] = 1
    return sets, conditions


def _between(tree: Tree, lower: int | None, upper: int | None) -> Term:
    """The set above one gate and below another; either may be absent."""
    gates = [(gate, sign) for gate, sign in ((lower, 1), (upper, -1)) if gate is not None]
    parameters = [
        float(p) for g, sign in gates for p in (sign / tree.widths[g], tree.thresholds[g])
    ]
    ends = [f"{threshold:.12g}".replace("-", "minus") for threshold in parameters[1::2]]
    if len(gates) == 2:
        return Term(f"from_{ends[0]}_to_{ends[1]}", "psigmf", tuple(parameters))
    return Term(f"{'below' if lower is None else 'above'}_{ends[0]}", "sigmf", tuple(parameters))
