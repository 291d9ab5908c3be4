"""A Sugeno fuzzy system in the user's units: its rules as words, and its outputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError
from tropism.learn.anfis.encoding import (
    Cells,
    Column,
    as_column,
    category_numbers,
    codes_in,
    encode,
)
from tropism.learn.anfis.matching import match_columns
from tropism.learn.anfis.relations import Relation
from tropism.learn.anfis.sentences import sentence
from tropism.learn.anfis.shapes import SHAPES, Floats

BLOCK_CELLS = 2**17
"""Rows times rules worked on at once, which keeps a block in the processor's cache."""
MARGIN = 0.2
"""A value is far outside a variable's range if it is beyond it by this share of its length."""
STRANGE_SHARE = 0.2
"""A column does not suit an input if more than this share of its values are far outside."""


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
    """An input or an output. In a fitted system, its values are held within `limits`."""

    name: str
    range: tuple[float, float]
    terms: tuple[Term, ...]
    limits: tuple[float, float] = (-np.inf, np.inf)

    def far(self, values: Floats) -> NDArray[np.bool_]:
        """Which values are far outside the range."""
        low, high = self.range
        margin = MARGIN * (high - low)
        return (values < low - margin) | (values > high + margin)

    def vetted(self, values: Floats, cells: Cells, subject: str, hold: bool) -> Floats:
        """The values, perhaps held within the limits, with a warning for those far outside."""
        (low, high), held = self.range, values.clip(*self.limits) if hold else values
        moved = held != values
        far = ~moved & self.far(values)
        for marked, outcome in ((moved, "it is held at {:g}"), (far, "this is an extrapolation")):
            if marked.any():
                first = marked.argmax()
                cause = f"{subject} is {values[first]:g}, far outside the model's range"
                cells.warn(marked, f"{cause} of {low:g} to {high:g}; {outcome.format(held[first])}")
        return held


@dataclass(frozen=True)
class Rule:
    """Terms count from 1, as in a `.fis` file: 0 is "any" or "no answer", and negative is NOT."""

    conditions: tuple[int, ...]
    answers: tuple[int, ...]
    weight: float = 1.0
    any_of: bool = False


@dataclass(frozen=True)
class FuzzySystem:
    """A Sugeno system, as fitted or as read from a `.fis` file.

    Attributes
    ----------
    name, inputs, outputs, rules, and_method, or_method, defuzzification
        As in a `.fis` file.
    columns
        For a system that was fitted here, how the columns of a table become its inputs.
    relations
        For such a system, the inputs that closely follow from others.
    """

    name: str
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    rules: tuple[Rule, ...]
    and_method: str = "prod"
    or_method: str = "probor"
    defuzzification: str = "wtaver"
    columns: tuple[Column, ...] = ()
    relations: tuple[Relation, ...] = ()

    def predict(self, X: ArrayLike, *, extrapolate: bool = False) -> Floats:
        """Run the system on each row.

        A warning names the rows that are far outside an input's range, or whose inputs do not
        go together as in the training rows. A fitted system holds
        its inputs and its output within limits a little beyond the ranges that it has seen.
        Where no rule fires, the answer is the middle of the output's range, with a warning.

        Parameters
        ----------
        X
            A data frame, which is read by name, or rows with a value for each of `columns`.
            Rows with a number for each of `inputs` will do too.
        extrapolate
            Follow the rules' formulas however far out a row lies, as other programs do.

        Returns
        -------
        An array of shape (rows,), or (rows, outputs) if there are several.

        Raises
        ------
        InputError
            If the columns do not match the system's, or a cell is not what its column takes.
        """
        return self.predict_cells(self._cells(X), extrapolate=extrapolate)

    def predict_cells(self, cells: Cells, *, extrapolate: bool = False) -> Floats:
        """`predict`, for cells that have been read and matched to the columns or the inputs."""
        rows, hold = self.encoded(cells), not extrapolate
        self._check_relations(rows, cells)
        for variable, values in zip(self.inputs, rows.T, strict=True):
            values[:] = variable.vetted(values, cells, f'"{variable.name}"', hold)
        result = self._outputs(rows)
        if (silent := np.isnan(result)).any():
            marked = np.asarray(silent.any(axis=1))
            cause = f"no rule fires for {marked.sum()} of {len(rows)} rows"
            cells.warn(marked, f"{cause}; the answer is the middle of the output's range")
            result = np.where(silent, [sum(each.range) / 2 for each in self.outputs], result)
        for variable, values in zip(self.outputs, result.T, strict=True) if self.columns else ():
            values[:] = variable.vetted(values, cells, f'the answer for "{variable.name}"', hold)
        return result[:, 0] if len(self.outputs) == 1 else result

    def _check_relations(self, rows: Floats, cells: Cells) -> None:
        """Warn of rows whose values are all there and ordinary, but do not go together."""
        if not self.relations:
            return
        expected = np.array([each.expected(rows) for each in self.relations])
        stated = rows.T[[each.input for each in self.relations]]
        excess = abs(stated - expected) / [[each.tolerance] for each in self.relations]
        odd = excess.max(axis=0) > 1
        for variable, values in zip(self.inputs, rows.T, strict=True):
            odd &= ~variable.far(values)
        for values in cells.columns:
            if values.dtype.kind == "f":
                odd &= ~np.isnan(values)
        if odd.any():
            row = odd.argmax()
            worst = excess[:, row].argmax()
            name = self.inputs[self.relations[worst].input].name
            cells.warn(
                odd,
                f'"{name}" is {stated[worst, row]:g}, where the row\'s other values suggest '
                f"{expected[worst, row]:.3g}; the model has seen no such row, so do not rely on it",
            )

    def find_columns(
        self, header: Sequence[str], source: str, read: Callable[[str, bool], NDArray[Any]]
    ) -> list[str]:
        """The name in `header` for each column that the system takes.

        `read` gives a column as numbers, or as categories if told, in case that names do not do.
        """
        takes = self._taken()

        def suits(name: str, at: int) -> bool:
            try:
                values = read(name, takes[at][1])
            except InputError:
                return False
            if takes[at][1]:
                strange = category_numbers(self.columns[at], values) < 0
            else:
                strange = next(v for v in self.inputs if v.name == takes[at][0]).far(values)
            return bool(strange.sum() <= STRANGE_SHARE * len(strange))

        outputs = [each.name for each in self.outputs]
        return match_columns([name for name, _ in takes], outputs, header, source, suits)

    def describe(self) -> list[str]:
        """Each rule as a sentence: `IF load is above 60 AND fuel is gas THEN wear = 2·load + 5`."""
        return [sentence(self, rule) for rule in self.rules]

    def notes(self) -> list[str]:
        """What a reader of the rules must know about indicators and empty cells."""
        notes = [
            f"Where {column.name} is empty, it counts as {column.fill:g}."
            for column in self.columns
            if column.fill is not None and column.levels
        ]
        indicators = any(column.levels for column in self.columns)
        return ["A statement in [brackets] is 1 if true and 0 if false."] * indicators + notes

    def input_rows(self, X: ArrayLike) -> Floats:
        """What `predict` takes, as rows with a number for each input, which other programs need."""
        return self.encoded(self._cells(X))

    def strongest_answers(self, rows: Floats) -> Floats:
        """For rows of inputs, the first output by each row's strongest rule alone."""
        used, coefficients = self._answers(0)
        answers = np.empty(len(rows))
        for span, block, firing in self._blocks(rows):
            formulas = coefficients[firing[used].argmax(axis=0)]
            answers[span] = np.einsum("ri,ir->r", formulas[:, :-1], block) + formulas[:, -1]
        return answers

    def encoded(self, cells: Cells) -> Floats:
        """Cells as rows with a finite number for each input."""
        if len(cells.columns) != len(self.columns):
            for variable, values in zip(self.inputs, cells.columns, strict=True):
                if (empty := np.isnan(values)).any():
                    place = f"row {cells.rows[empty.argmax()]}"
                    raise InputError(f'{place}: "{variable.name}" is not a finite number')
            return np.column_stack(cells.columns)
        ranges, columns = {each.name: each.range for each in self.inputs}, list(cells.columns)
        for at, (column, values) in enumerate(zip(self.columns, columns, strict=True)):
            if column.fill is not None and (coded := codes_in(values, *ranges[column.name])).any():
                cause = f'"{column.name}" is {values[coded.argmax()]:g}'
                cells.warn(coded, f"{cause}, which is taken as an empty cell")
                columns[at] = np.where(coded, np.nan, values)
        return encode(self.columns, cells._replace(columns=columns))

    @property
    def takes(self) -> dict[str, bool]:
        """The name of each column that the system takes, and whether it holds categories."""
        if self.columns:
            return {column.name: column.fill is None for column in self.columns}
        return {each.name: False for each in self.inputs}

    def _taken(self) -> list[tuple[str, bool]]:
        """`takes` as a list, since a file may give two inputs one name."""
        return list(self.takes.items()) if self.columns else self._numeric_inputs()

    def _cells(self, X: Any) -> Cells:
        takes = self._taken()
        header = list(getattr(X, "columns", ()))
        series: Sequence[Any]
        if header and all(isinstance(name, str) for name in header):
            found = self.find_columns(
                header, "the data frame", lambda name, text: as_column(X[name], name, text)
            )
            series = [X[name] for name in found]
        else:
            rows = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
            if rows.ndim == 1 and len(takes) in (1, len(rows)):
                rows = rows.reshape(-1, len(takes))
            if rows.ndim != 2 or rows.shape[1] not in (len(takes), len(self.inputs)):
                raise InputError(
                    f"got shape {rows.shape}; expected rows of: {', '.join(self.takes)}"
                )
            series = list(rows.T)
            takes = takes if len(series) == len(takes) else self._numeric_inputs()
        columns = [as_column(each, *taken) for each, taken in zip(series, takes, strict=True)]
        return Cells(columns, np.arange(len(columns[0])) + 1)

    def _numeric_inputs(self) -> list[tuple[str, bool]]:
        return [(each.name, False) for each in self.inputs]

    def _blocks(self, rows: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Each block's place, its inputs as (inputs, rows) and its log firing as (rules, rows)."""
        conditions = np.array([rule.conditions for rule in self.rules])
        any_of = np.array([rule.any_of for rule in self.rules])
        with np.errstate(divide="ignore"):
            weights = np.log([[rule.weight] for rule in self.rules])
        step = max(BLOCK_CELLS // len(self.rules), 256)
        for start in range(0, len(rows), step):
            block = np.ascontiguousarray(rows[start : start + step].T)
            firing = self._log_firing(block, conditions, any_of) + weights
            yield slice(start, start + step), block, firing

    def _outputs(self, rows: Floats) -> Floats:
        """Shape (rows, outputs), with NaN where no rule fires."""
        answers = [self._answers(index) for index in range(len(self.outputs))]
        result = np.empty((len(rows), len(self.outputs)))
        for span, block, firing in self._blocks(rows):
            for index, (used, coefficients) in enumerate(answers):
                result[span, index] = self._blend(firing[used], coefficients, block)
        return result

    def _log_firing(self, block: Floats, conditions: np.ndarray, any_of: np.ndarray) -> Floats:
        """Shape (rules, rows), from a block of shape (inputs, rows)."""
        every = np.zeros((len(conditions), block.shape[1]))
        some = np.full((any_of.sum(), block.shape[1]), -np.inf)
        conjoin = np.add if self.and_method == "prod" else np.minimum
        for variable, x, chosen in zip(self.inputs, block, conditions.T, strict=True):
            if not chosen.any():
                continue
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


def _complement(logs: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        complement: Floats = np.log(-np.expm1(np.minimum(logs, 0)))
    return complement
