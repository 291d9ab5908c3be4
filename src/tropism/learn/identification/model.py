"""A fitted model, in the data's own units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike, write_model
from tropism.core.results import brief
from tropism.learn.identification.arrays import Array, columns
from tropism.learn.identification.member import Member, consensus
from tropism.learn.identification.records import read_logs
from tropism.learn.identification.refine import Record
from tropism.learn.identification.screening import screened
from tropism.learn.identification.settings import Settings
from tropism.learn.identification.stepper import Stepper

FORMAT, VERSION = "identification", 2


class Scaling(NamedTuple):
    """Members see `(value - centre) / scale` of each column."""

    centre: Array
    scale: Array

    def apply(self, values: Array) -> Array:
        return (values - self.centre) / self.scale

    def undo(self, values: Array) -> Array:
        return values * self.scale + self.centre


@dataclass(frozen=True)
class Estimate:
    """A fitted value and its standard error."""

    value: float
    std: float


@dataclass(frozen=True)
class Summary:
    """How a fit went. Errors are those of a free run, in each output's own unit.

    Attributes
    ----------
    kind, order, members
        The kind of model, its number of states, and how many models are averaged.
    dt, time_unit, clock
        The sample period, its unit if the log states one, and how it was found.
    validation_rmse
        The error on the last rows of each experiment, after a refit without them. It is None for
        an output without readings there, and empty if parameters are tracked.
    rmse
        The error on the rows that the final model was fitted to.
    parameters
        A grey-box model's constants, or the steady-state gains of a single linear model.
    warnings
        What is doubtful about the log or the model.
    tracked, tracked_std
        Each drifting parameter at every row, and its standard deviation.
    interrupted
        Whether Ctrl-C cut the search short.
    roles, units
        The role that each column of the log took, and the units that it states.
    """

    kind: str
    order: int
    members: int
    dt: float
    rmse: Mapping[str, float]
    parameters: Mapping[str, Estimate]
    warnings: Sequence[str]
    tracked: Mapping[str, Array] = field(default_factory=dict)
    tracked_std: Mapping[str, Array] = field(default_factory=dict)
    interrupted: bool = False
    validation_rmse: Mapping[str, float | None] = field(default_factory=dict)
    time_unit: str | None = None
    clock: str = "given"
    roles: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def period(self) -> str:
        """The sample period with its unit."""
        return f"{self.dt:.6g} {self.time_unit or ''}".strip()

    @property
    def time_label(self) -> str:
        """The title of an axis of time."""
        return f"time ({self.time_unit})" if self.time_unit else "time"

    def errors_by_label(self) -> dict[str, str]:
        """The errors with their units, for a person to read; those on unseen rows come first."""
        return {
            f"RMSE of {name} on {rows} rows": f"{brief(error)} {self.units.get(name, '')}".strip()
            for rows, errors in (("unseen", self.validation_rmse), ("fitted", self.rmse))
            for name, error in errors.items()
        }


@dataclass(frozen=True)
class Simulation:
    """A free run on a file.

    Attributes
    ----------
    outputs
        Each output's value at every row.
    rmse
        The error after the warm-up; None where nothing was measured.
    record
        The file's inputs and readings.
    warnings
        What is doubtful about the file or the run.
    """

    outputs: Mapping[str, Array]
    rmse: Mapping[str, float | None]
    record: Record = field(repr=False, metadata={"json": False})
    warnings: Sequence[str] = ()


def rmse(errors: Array) -> float | None:
    """Over the rows that have a reading."""
    known = errors[errors == errors]
    return float(np.sqrt(np.mean(known**2))) if len(known) else None


@dataclass(frozen=True)
class Model:
    """A fitted plant, in the data's units: the consensus of one or more members.

    Attributes
    ----------
    summary
        How the fit went.
    inputs, outputs
        The columns' names.
    driving
        So many of the first inputs drive the plant; the rest only schedule it.
    schedule
        The places of the scheduling columns among the inputs.
    operating_point, input_spread, input_range
        The inputs' mean and deviation in the fit, and their least and greatest values [2, k].
    input_scaling, output_scaling, members
        The models that are averaged, and how their signals are scaled.
    fitted
        The free run on the fitted rows. It is not saved.
    """

    summary: Summary
    inputs: Sequence[str]
    outputs: Sequence[str]
    driving: int
    schedule: Sequence[int]
    operating_point: Array = field(repr=False)
    input_spread: Array = field(repr=False)
    input_scaling: Scaling = field(repr=False)
    output_scaling: Scaling = field(repr=False)
    members: Sequence[Member] = field(repr=False)
    fitted: Array | None = field(default=None, repr=False)
    input_range: Array | None = field(default=None, repr=False)

    def predict(self, u: ArrayLike, y_start: ArrayLike | None = None) -> Array:
        """The outputs [T, m] at every row of `u` [T, k], running on the inputs alone.

        `y_start` holds the outputs of the first rows, and sets the initial state. Without it,
        the plant starts at rest under the first input. One output, with a vector for `y_start`
        (or for `u`, if there is no `y_start`), comes back as a vector.
        """
        inputs, m = columns("u", u), len(self.outputs)
        given = y_start is not None and np.size(y_start) > 0
        first = columns("y_start", y_start, missing=True) if given else np.zeros((0, m))  # type: ignore[arg-type]
        if inputs.shape[1] != len(self.inputs) or first.shape[1] != m or len(first) > len(inputs):
            raise InputError(
                f"u is {inputs.shape} and y_start is {first.shape}; expected columns "
                f"({', '.join(self.inputs)}) and ({', '.join(self.outputs)}), and no more rows "
                "in y_start than in u"
            )
        if not len(inputs):
            raise InputError("u has no rows")
        inputs, first = self.input_scaling.apply(inputs), self.output_scaling.apply(first)
        runs = [member.predict(inputs, first) for member in self.members]
        sound = [run for run in runs if np.abs(run).max() < 1e100]
        if not sound:
            row = np.argmin((np.abs(runs[0]) < 1e100).all(axis=1))
            raise InputError(f"the model diverges by sample {row}; these inputs are past its range")
        outputs = self.output_scaling.undo(consensus(sound, self.summary.kind))
        flat = m == 1 and np.ndim(u if y_start is None else y_start) == 1
        return np.asarray(outputs[:, 0] if flat else outputs)

    def simulate(
        self,
        path: PathLike,
        warmup: int = 0,
        *,
        time: str | None = None,
        time_unit: str | None = None,
        settings: Settings | None = None,
    ) -> Simulation:
        """Run on a file's inputs, and compare the run with the file's outputs.

        Parameters
        ----------
        path
            A table with the model's inputs, and perhaps its outputs.
        warmup
            The outputs of so many first rows set the initial state. No later one affects the run.
        time, time_unit
            The column of the clock and its unit, as for `read_logs`.
        settings
            How the file is checked and screened.

        Raises
        ------
        InputError
            If the file lacks an input, or has another sample period or other units.
        """
        settings, summary = settings or Settings(), self.summary
        logs = read_logs(
            [path], self.inputs, self.outputs, dt=summary.dt, dt_unit=summary.time_unit,
            need_outputs=False, time=time, time_unit=time_unit, timing=settings.timing,
        )  # fmt: skip
        for name, unit in logs.units.items():
            if summary.units.get(name, unit).casefold() != unit.casefold():
                raise InputError(
                    f'{path}: "{name}" is in {unit}; the model has {summary.units[name]}'
                )
        u, y = logs.records[0]
        if not 0 <= warmup <= len(u):
            raise InputError(f"{path}: has {len(u)} rows, so the warm-up cannot be {warmup}")
        early = Record(u, np.where(np.arange(len(u))[:, None] < warmup, y, np.nan))
        u, first = screened(replace(logs, records=[early]), settings.screening).records[0]
        if warmup and np.isnan(first).all():
            names = ", ".join(f'"{name}"' for name in self.outputs)
            raise InputError(f"{path}: the first {warmup} rows hold no reading of {names}")
        outputs = self.predict(u, first[:warmup])
        logs = screened(logs, settings.screening)
        record = Record(u, logs.records[0].y)
        errors = dict(zip(self.outputs, map(rmse, (record.y - outputs)[warmup:].T), strict=True))
        warnings = [*logs.warnings, *self.extrapolations(u, settings.checks.extrapolation)]
        for (name, error), readings in zip(errors.items(), record.y[warmup:].T, strict=True):
            spread = np.nanstd(readings) if error else 0
            usual = summary.validation_rmse.get(name) or summary.rmse[name]
            if error and error > max(settings.checks.poor_fit * spread, 2 * usual):
                warnings.append(
                    f'the run misses "{name}" by {error:.3g}, where its spread is {spread:.3g}'
                    + "; a warm-up may help" * (not warmup)
                )
        return Simulation(dict(zip(self.outputs, outputs.T, strict=True)), errors, record, warnings)

    def extrapolations(self, u: Array, share: float) -> Iterator[str]:
        """Warn of each input in `u` [T, k] that leaves its fitted range by `share` of it."""
        if self.input_range is None:
            return
        for name, column, (low, high) in zip(self.inputs, u.T, self.input_range.T, strict=True):
            excess = np.maximum(low - column, column - high)
            if excess.max() > share * (high - low):
                yield (
                    f'"{name}" reaches {column[excess.argmax()]:.4g} at sample {excess.argmax()}, '
                    f"but the model was fitted on {low:.4g} to {high:.4g}"
                )

    def to_control(self, at: ArrayLike | None = None) -> Any:
        """A discrete `control.StateSpace` of deviations from the steady state of the mean input.

        `at` lists values for the scheduling columns, in place of their means.
        """
        with needs_extra("control"):
            import control

        stepper, point, k = Stepper(self), self.point_at(at), self.driving
        A, B, C, D = stepper.linearise(stepper.steady_state(point), point)
        inputs, outputs = (
            [name.replace(".", "_") for name in names]  # python-control keeps dots for itself
            for names in (self.inputs[:k], self.outputs)
        )
        dt = self.summary.dt
        return control.ss(A, B[:, :k], C, D[:, :k], dt, inputs=inputs, outputs=outputs)

    def point_at(self, at: ArrayLike | None = None) -> Array:
        """The mean inputs of the fit, with the scheduling columns at the values `at`."""
        point = self.operating_point.copy()
        if at is not None:
            values = columns("at", np.ravel(at)).ravel()
            if len(values) != len(self.schedule):
                raise InputError(f"at has {len(values)} values; expected {len(self.schedule)}")
            point[list(self.schedule)] = values
        return point

    def save(self, path: PathLike) -> None:
        """Write the model, for `load_model`."""
        write_model(path, FORMAT, VERSION, self.content())

    def content(self) -> dict[str, Any]:
        """What a saved file holds."""
        content = {name: value for name, value in vars(self).items() if name != "fitted"}
        content["members"] = [
            vars(member) | {"dynamics": member.dynamics.content()} for member in self.members
        ]
        return content
