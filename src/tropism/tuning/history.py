"""Between stored records and a tuner's vectors, across edits to its knobs, inputs and metrics."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tropism.tuning.knobs import Choice, Knob
from tropism.tuning.learning.protocol import Samples
from tropism.tuning.records import Record
from tropism.tuning.space import Array, Space, Values


def stored_form(option: Any) -> Any:
    """An option as JSON holds it: itself, or else its name."""
    if option is None or type(option) in (str, int, bool):
        return option
    if type(option) is float and math.isfinite(option):
        return option
    return (
        option.item()
        if isinstance(option, np.generic)
        else getattr(option, "__name__", None) or repr(option)
    )


def storable(values: Values) -> dict[str, Any]:
    """A setting or a situation as it is stored."""
    return {name: stored_form(value) for name, value in values.items()}


def _indices(kind: Choice) -> dict[Any, int]:
    return {stored_form(option): index for index, option in enumerate(kind.options)}


def within_ranges(space: Space, stored: Values, others: Values) -> dict[str, Any]:
    """A stored or found setting, with each knob in range. `others` fills what cannot be."""
    setting = dict(others)
    for name, knob in space.knobs.items():
        value = stored.get(name, ...)
        if isinstance(knob, Choice):
            if (index := _indices(knob).get(stored_form(value))) is not None:
                setting[name] = knob.options[index]
        elif isinstance(value, int | float) and value == value:
            value = min(max(value, knob.low), knob.high)
            setting[name] = round(value) if type(knob.low) is int else float(value)
    return setting


def nearest_setting(space: Space, stored: Values, others: Values) -> dict[str, Any]:
    """`within_ranges`, or `others` if that breaks a constraint."""
    setting = within_ranges(space, stored, others)
    return dict(others) if space.broken_constraint(setting) else setting


def _column(kind: Knob | None, values: list[Any]) -> Array:
    """Numbers, or indices of options; NaN for what is neither."""
    if isinstance(kind, Choice):
        indices = _indices(kind)
        return np.array([indices.get(value, np.nan) for value in values], float)
    return np.array([value if type(value) in (float, int) else np.nan for value in values], float)


def _matrix(kinds: Mapping[str, Knob | None], rows: Sequence[Values], absent: Values) -> Array:
    matrix = np.empty((len(rows), len(kinds)))
    for index, (name, kind) in enumerate(kinds.items()):
        default = absent.get(name, ...)
        matrix[:, index] = _column(kind, [row.get(name, default) for row in rows])
    return matrix


def samples_of(space: Space, records: Sequence[Record]) -> Samples:
    """What can be learned from these.

    A knob that a record lacks stood at its default, and an input or a metric is NaN. A record is
    left out if it is set aside, played an option that is gone, or has none of today's metrics.
    """
    records = [record for record in records if not record.aside]
    settings = _matrix(space.knobs, [r.setting for r in records], storable(space.defaults))
    for index, knob in enumerate(space.knobs.values()):
        if not isinstance(knob, Choice):
            settings[:, index] = [knob.position(value) for value in settings[:, index].tolist()]
    metrics = _matrix(dict.fromkeys(space.metrics), [r.metrics or {} for r in records], {})
    failed = np.array([record.metrics is None for record in records], bool)
    usable = ~np.isnan(settings).any(axis=1) & (failed | ~np.isnan(metrics).all(axis=1))
    serials = np.array([record.serial for record in records], np.int64)
    situations = _matrix(space.inputs, [record.situation for record in records], {})
    return Samples(serials, situations, settings, metrics).rows(usable)
