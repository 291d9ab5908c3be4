"""What a tuner sees and sets, and the passage between users' dictionaries and vectors.

A *situation* vector holds each input in its own units, or the position of its option. A *setting*
vector holds each knob's position: 0 to 1, or a choice's index. A *metrics* vector is in users'
units.
"""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.core.expressions import Expression, parse
from tropism.tuning.problem.knobs import LARGEST, Choice, Knob, Real, is_ordered, number
from tropism.tuning.problem.metrics import Metric

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Values = Mapping[str, Any]

MAX_COLUMNS = 256
"""Knobs, situation inputs and options of choices, together."""
MAX_METRICS = 32


def _declared(kind: str, entries: Any, allowed: Any, example: str) -> dict[str, Any]:
    if not isinstance(entries, Mapping):
        raise InputError(f"{kind} is {entries!r:.60}; expected names, each with {example}")
    for name, entry in entries.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"{kind} has the name {name!r}; expected text")
        if not isinstance(entry, allowed):
            raise InputError(f'{kind}: "{name}" is {entry!r:.60}; expected {example}')
    return dict(entries)


def _name_fault(kind: str, given: Any, names: Iterable[str]) -> InputError:
    if not isinstance(given, Mapping):
        return InputError(f"got {given!r:.60}; expected a value for each {kind}, by name")
    names = list(names)
    strangers = [unknown(kind, name, names) for name in given if name not in names]
    missing = [f'{kind} "{name}" is missing' for name in names if name not in given]
    return InputError("; ".join(missing[:3] + strangers[:1]))


class Space:
    """The declared knobs, situation inputs, metrics and constraints between knobs."""

    def __init__(
        self,
        knobs: Mapping[str, Knob],
        situation: Sequence[str] | Mapping[str, Knob | None] | None,
        metrics: Mapping[str, Metric],
        constraints: Sequence[str] = (),
    ) -> None:
        if not isinstance(situation, Mapping | str):
            situation = dict.fromkeys(situation or ())
        kinds = "Real(...), Integer(...), Levels(...) or Choice(...)"
        self.knobs: dict[str, Knob] = _declared("knobs", knobs, Knob, kinds)
        self.inputs: dict[str, Knob | None] = _declared("situation", situation, Knob | None, kinds)
        self.metrics: dict[str, Metric] = _declared(
            "metrics", metrics, Metric, "Maximize() or Minimize()"
        )
        if not self.knobs or not self.metrics:
            raise InputError("a tuner needs at least one knob and one metric")
        columns = sum(
            len(each.options) if isinstance(each, Choice) else 1
            for each in (*self.knobs.values(), *self.inputs.values())
        )
        if columns > MAX_COLUMNS or len(self.metrics) > MAX_METRICS:
            raise InputError(
                f"the limit is {MAX_COLUMNS} knobs, inputs and options, and {MAX_METRICS} metrics"
            )
        self.defaults = {name: knob.default for name, knob in self.knobs.items()}
        self._identifiers = {name.replace("-", "_").replace(".", "_"): name for name in self.knobs}
        texts = [constraints] if isinstance(constraints, str) else constraints
        self.constraints = [parse(text, self._identifiers) for text in texts]
        self.constrained = {self._identifiers[n] for each in self.constraints for n in each.names}
        self._conditions = self._activation_order()
        self.check_setting(self.defaults, "the default setting")
        self.ordered = np.array([is_ordered(knob) for knob in self.knobs.values()])
        self.restarts = np.array([knob.restart for knob in self.knobs.values()])
        self.steps = {
            name: knob.max_step
            for name, knob in self.knobs.items()
            if isinstance(knob, Real) and knob.max_step is not None
        }
        self._numeric = not any(isinstance(each, Choice) for each in self.inputs.values())

    def _activation_order(self) -> dict[int, Expression]:
        """Return each `active_if` by its knob's column, after those of the knobs that it reads."""
        conditions = {
            identifier: parse(text, self._identifiers)
            for identifier, name in self._identifiers.items()
            if (text := self.knobs[name].active_if) is not None
        }
        sorter = TopologicalSorter({key: each.names for key, each in conditions.items()})
        try:
            order = [key for key in sorter.static_order() if key in conditions]
        except CycleError as error:
            circle = " and ".join(error.args[1][1:])
            raise InputError(f"active_if: {circle} cannot depend on itself") from None
        columns = list(self._identifiers)
        return {columns.index(key): conditions[key] for key in order}

    def situation_values(self, situation: Values | None) -> list[float]:
        """A situation's vector, as a list. A number may lie outside its declared range."""
        situation = {} if situation is None else situation
        if self._numeric:
            return _numbers("situation input", situation, self.inputs)
        if not isinstance(situation, Mapping) or situation.keys() != self.inputs.keys():
            raise _name_fault("situation input", situation, self.inputs)
        return [
            kind.position(kind.check(situation[name], f'situation input "{name}"'))
            if isinstance(kind, Choice)
            else number(situation[name], f'situation input "{name}"')
            for name, kind in self.inputs.items()
        ]

    def metric_values(self, metrics: Values) -> list[float]:
        """A measurement's vector, as a list. Every metric must be there, and finite."""
        return _numbers("metric", metrics, self.metrics)

    def cast_setting(self, setting: Values) -> dict[str, Any]:
        """A whole setting in the knobs' types, in range or not."""
        if not isinstance(setting, Mapping) or setting.keys() != self.knobs.keys():
            raise _name_fault("knob", setting, self.knobs)
        return {
            name: knob.cast(setting[name], f'knob "{name}"') for name, knob in self.knobs.items()
        }

    def measurable(self, setting: Values) -> dict[str, Any]:
        """Return a whole setting that can be learned from: in range or not, but on its scales."""
        setting = self.cast_setting(setting)
        if np.isnan(self.positions(setting)).any():
            raise InputError(f"the setting {setting} has a log-scale knob at or below 0")
        return setting

    def check_setting(self, setting: Values, what: str = "the setting") -> dict[str, Any]:
        """A whole setting that may be played: in range, and within the constraints."""
        setting = self.cast_setting(setting)
        for name, knob in self.knobs.items():
            knob.check(setting[name], f'knob "{name}"')
        if broken := self.broken_constraint(setting):
            raise InputError(f'{what} breaks the constraint "{broken}"')
        return setting

    def broken_constraint(self, setting: Values) -> str | None:
        """The text of the first constraint that `setting` breaks."""
        values = {identifier: setting[name] for identifier, name in self._identifiers.items()}
        return next((each.text for each in self.constraints if not each.evaluate(values)), None)

    def allowed(self, settings: Array) -> Mask:
        """Which setting vectors [n, knobs] keep the constraints."""
        kept = np.ones(len(settings), bool)
        for constraint in self.constraints:
            kept &= self._holds(constraint, settings)
        return kept

    def without_inactive(self, settings: Array, baseline: Array) -> Array:
        """Return setting vectors [n, knobs] with each inactive knob at its baseline."""
        if not self._conditions:
            return settings
        settings = settings.copy()
        for column, condition in self._conditions.items():
            settings[~self._holds(condition, settings), column] = baseline[column]
        return settings

    def _holds(self, condition: Expression, settings: Array) -> Mask:
        values = {
            identifier: np.array([self.knobs[name].at(at) for at in settings[:, column].tolist()])
            for column, (identifier, name) in enumerate(self._identifiers.items())
            if identifier in condition.names
        }
        return np.broadcast_to(np.asarray(condition.evaluate(values), bool), len(settings))

    def positions(self, setting: Values) -> Array:
        """A setting's vector."""
        return np.array([knob.position(setting[name]) for name, knob in self.knobs.items()])

    def setting(self, positions: Array) -> dict[str, Any]:
        """The setting at a vector: plain `int`, `float` and options, always in range."""
        knobs = self.knobs.items()
        return {
            name: knob.at(at) for (name, knob), at in zip(knobs, positions.tolist(), strict=True)
        }

    def situation(self, vector: Array | list[float]) -> dict[str, Any]:
        """The situation at a vector."""
        return {
            name: kind.at(value) if isinstance(kind, Choice) else value
            for (name, kind), value in zip(self.inputs.items(), map(float, vector), strict=True)
        }

    def within_step(self, setting: Values, start: Values) -> dict[str, Any]:
        """Return `setting`, with each knob held to its largest step from `start`.

        A special value lies on no scale, so a move from or to one is not held back.
        """
        held = dict(setting)
        for name, step in self.steps.items():
            knob, wanted, present = self.knobs[name], setting[name], start[name]
            assert isinstance(knob, Real)
            if abs(wanted - present) <= step or wanted in knob.special or present in knob.special:
                continue
            direction = 1 if wanted > present else -1
            moved = knob.at(knob.position(present + direction * step))
            margin = knob.grain or step * 1e-9
            while abs(moved - present) > step:  # rounding must not lengthen the step
                shorter = max(abs(moved - present) - margin, 0)
                moved = (
                    knob.at(knob.position(present + direction * shorter)) if shorter else present
                )
                margin *= 2
            held[name] = moved
        return held


def _numbers(kind: str, given: Values, names: Mapping[str, Any]) -> list[float]:
    try:
        values = [given[name] for name in names]
    except (KeyError, TypeError, IndexError):
        raise _name_fault(kind, given, names) from None
    if len(given) != len(values):
        raise _name_fault(kind, given, names)
    for value in values:
        if type(value) is not float or not -LARGEST < value < LARGEST:
            return [number(given[name], f'{kind} "{name}"') for name in names]
    return values
