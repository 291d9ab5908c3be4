"""A Sugeno fuzzy system in the user's units: its rules as words, and its outputs."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError, InputWarning
from tropism.learn.anfis.shapes import SHAPES, Floats

BLOCK_CELLS = 2**17
"""Rows times rules worked on at once, which keeps a block in the processor's cache."""


@dataclass(frozen=True)
class Term:
    """A fuzzy set of an input, or a `constant` or `linear` answer of an output."""

    name: str
    shape: str
    parameters: tuple[float, ...]

    def log_membership(self, x: Floats) -> Floats:
        """The logarithm of how far each `x` belongs to this set."""
        with np.errstate(divide="ignore", over="ignore"):
            return SHAPES[self.shape].log(x, *self.parameters)


@dataclass(frozen=True)
class Variable:
    """An input or an output."""

    name: str
    range: tuple[float, float]
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Rule:
    """Terms count from 1, as in a `.fis` file: 0 is "any" or "no answer", and negative is NOT."""

    conditions: tuple[int, ...]
    answers: tuple[int, ...]
    weight: float = 1.0
    any_of: bool = False


@dataclass(frozen=True)
class FuzzySystem:
    """A Sugeno system, as fitted or as read from a `.fis` file."""

    name: str
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    rules: tuple[Rule, ...]
    and_method: str = "prod"
    or_method: str = "probor"
    defuzzification: str = "wtaver"

    def predict(self, X: ArrayLike) -> Floats:
        """Outputs for rows of inputs: shape (rows,), or (rows, outputs) if there are several.

        A data frame that has all the inputs' names is read by name. Where no rule fires, the
        answer is the middle of the output's range, with a warning.
        """
        rows = self._rows(X)
        conditions = np.array([rule.conditions for rule in self.rules])
        any_of = np.array([rule.any_of for rule in self.rules])
        with np.errstate(divide="ignore"):
            weights = np.log([[rule.weight] for rule in self.rules])
        answers = [self._answers(index) for index in range(len(self.outputs))]
        result = np.empty((len(rows), len(self.outputs)))
        step = max(BLOCK_CELLS // len(self.rules), 256)
        for start in range(0, len(rows), step):
            block = np.ascontiguousarray(rows[start : start + step].T)
            firing = self._log_firing(block, conditions, any_of) + weights
            for index, (used, coefficients) in enumerate(answers):
                result[start : start + step, index] = self._blend(firing[used], coefficients, block)
        silent = np.isnan(result)
        if silent.any():
            warnings.warn(
                f"no rule fires for {silent.any(axis=1).sum()} of {len(rows)} rows (the first is"
                f" number {silent.any(axis=1).argmax() + 1}); the answer there is the middle of"
                " the output's range",
                InputWarning,
                stacklevel=2,
            )
            result = np.where(silent, [sum(each.range) / 2 for each in self.outputs], result)
        return result[:, 0] if len(self.outputs) == 1 else result

    def describe(self) -> list[str]:
        """Each rule as a sentence: `IF load is low AND heat is high THEN wear = 0.5·load + 2`."""
        return [self._sentence(rule) for rule in self.rules]

    def _rows(self, X: ArrayLike) -> Floats:
        names = [each.name for each in self.inputs]
        if len(set(names) & set(getattr(X, "columns", ()))) == len(names):
            X = X[names]  # type: ignore[index, call-overload]
        try:
            rows = np.asarray(X, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"the inputs must be numbers: {error}") from error
        if rows.ndim == 1 and len(names) in (1, len(rows)):
            rows = rows.reshape(-1, len(names))
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(f"got shape {rows.shape}; expected rows of: {', '.join(names)}")
        if not np.isfinite(rows).all():
            row, column = np.argwhere(~np.isfinite(rows))[0]
            raise InputError(f'row {row + 1}: "{names[column]}" is not a finite number')
        return rows

    def _log_firing(self, block: Floats, conditions: np.ndarray, any_of: np.ndarray) -> Floats:
        """Shape (rules, rows), from a block of shape (inputs, rows)."""
        every = np.zeros((len(conditions), block.shape[1]))
        some = np.full((any_of.sum(), block.shape[1]), -np.inf)
        conjoin = np.add if self.and_method == "prod" else np.minimum
        for variable, x, chosen in zip(self.inputs, block, conditions.T, strict=True):
            # Row 0 is "any", and the complements come last, where negative numbers index them.
            table = np.array([np.zeros_like(x), *(t.log_membership(x) for t in variable.terms)])
            if (chosen < 0).any():
                table = np.vstack([table, _complement(table[:0:-1])])
            conjoin(every, table[chosen], out=every)
            if len(some):
                table[0] = -np.inf
                other = table[chosen[any_of]]
                if self.or_method == "max":
                    some = np.maximum(some, other)
                else:
                    some = np.logaddexp(some, other + _complement(some))
        every[any_of] = some
        return every

    def _answers(self, index: int) -> tuple[np.ndarray, Floats]:
        """The rules that speak of an output, and their coefficients with the constant last."""
        terms, width = self.outputs[index].terms, len(self.inputs) + 1
        chosen = np.array([rule.answers[index] for rule in self.rules])
        table = np.zeros((len(terms), width))
        for row, term in zip(table, terms, strict=True):
            row[width - len(term.parameters) :] = term.parameters
        return chosen > 0, table[chosen[chosen > 0] - 1]

    def _blend(self, firing: Floats, coefficients: Floats, block: Floats) -> Floats:
        """One output for a block, with NaN where no rule fires."""
        strongest = firing.max(axis=0, initial=-np.inf)
        with np.errstate(invalid="ignore", divide="ignore"):
            weights = np.exp(firing - strongest)
            mixed = coefficients.T @ weights
            total = np.einsum("ir,ir->r", mixed[:-1], block) + mixed[-1]
            summed = self.defuzzification == "wtsum"
            total = total * np.exp(strongest) if summed else total / weights.sum(axis=0)
        return np.where(np.isneginf(strongest), np.nan, total)

    def _sentence(self, rule: Rule) -> str:
        conditions = [
            f"{variable.name} is {'not ' * (term < 0)}{variable.terms[abs(term) - 1].name}"
            for variable, term in zip(self.inputs, rule.conditions, strict=True)
            if term
        ]
        answers = [
            f"{variable.name} = {self._formula(variable.terms[term - 1])}"
            for variable, term in zip(self.outputs, rule.answers, strict=True)
            if term
        ]
        premise = (" OR " if rule.any_of else " AND ").join(conditions) or "anything"
        weight = f" (weight {rule.weight:g})" * (rule.weight != 1)
        return f"IF {premise} THEN {', '.join(answers)}{weight}"

    def _formula(self, term: Term) -> str:
        *slopes, constant = term.parameters
        parts = [f"{p:.4g}·{v.name}" for p, v in zip(slopes, self.inputs, strict=False) if p]
        return " + ".join([*parts, f"{constant:.4g}"]).replace("+ -", "- ")


def _complement(logs: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        complement: Floats = np.log(-np.expm1(np.minimum(logs, 0)))
    return complement
