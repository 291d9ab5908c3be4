"""What a tuner sees and sets, and the passage between users' dictionaries and vectors.

A *situation* vector holds each input in its own units, or a choice's index. A *setting* vector
holds each knob's position: 0 to 1, or a choice's index. A *metrics* vector is in users' units.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.core.expressions import parse
from tropism.tuning.knobs import LARGEST, Choice, Integer, Knob, Real, number
from tropism.tuning.metrics import Metric

Array = NDArray[np.float64]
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
        kinds = "Real(...), Integer(...) or Choice(...)"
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
        self.check_setting(self.defaults, "the default setting")
        self.steps = {
            name: knob.max_step
            for name, knob in self.knobs.items()
            if isinstance(knob, Real) and knob.max_step is not None
        }
        self._numeric = not any(isinstance(each, Choice) for each in self.inputs.values())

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
        read = {name for each in self.constraints for name in each.names}
        values = {
            identifier: np.array([self.knobs[name].at(at) for at in settings[:, index].tolist()])
            for index, (identifier, name) in enumerate(self._identifiers.items())
            if identifier in read
        }
        kept = np.ones(len(settings), bool)
        for constraint in self.constraints:
            kept &= np.asarray(constraint.evaluate(values), bool)
        return kept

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
        """`setting`, with each knob held to its largest step from `start`."""
        held = dict(setting)
        for name, step in self.steps.items():
            moved = min(max(setting[name], start[name] - step), start[name] + step)
            while abs(moved - start[name]) > step:  # rounding must not lengthen the step
                moved = math.nextafter(moved, start[name])
            held[name] = round(moved) if isinstance(self.knobs[name], Integer) else moved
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
