"""A fitted model, in the data's own units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike, write_model
from tropism.learn.identification.arrays import Array, columns
from tropism.learn.identification.member import Member
from tropism.learn.identification.records import read_logs
from tropism.learn.identification.refine import Record

FORMAT, VERSION = "identification", 1


class Scaling(NamedTuple):
    """Members see `(value - centre) / scale` of each column."""

    centre: Array
    scale: Array

    def apply(self, values: Array) -> Array:
        return (values - self.centre) / self.scale


@dataclass(frozen=True)
class Estimate:
    value: float
    std: float


@dataclass(frozen=True)
class Summary:
    """How a fit went. `rmse` is the free-run error on the training rows.

    `tracked` and `tracked_std` give a drifting parameter at every row. `interrupted` says that
    Ctrl-C cut the search short.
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


@dataclass(frozen=True)
class Simulation:
    """A free run on a file, and its error after the warm-up; None where nothing was measured."""

    outputs: Mapping[str, Array]
    rmse: Mapping[str, float | None]
    record: Record = field(repr=False, metadata={"json": False})


def rmse(errors: Array) -> float | None:
    """Over the rows that have a reading."""
    known = errors[errors == errors]
    return float(np.sqrt(np.mean(known**2))) if len(known) else None


def consensus(runs: Sequence[Array], kind: str) -> Array:
    """The mean of the members' runs; if they may stray, of the middle half at each row.

    >>> float(consensus([np.array(1.0), np.array(2.0), np.array(99.0)], "nonlinear"))
    2.0
    """
    trimmed = 0 if kind == "linear" else (len(runs) + 1) // 4
    return np.asarray(np.sort(runs, axis=0)[trimmed : len(runs) - trimmed].mean(axis=0))


@dataclass(frozen=True)
class Model:
    """The `consensus` of one or more `members`.

    The first `driving` of the `inputs` drive the plant; the rest only schedule it. `schedule`
    indexes the inputs. `operating_point` is their mean in training, and `input_spread` their
    deviation. `fitted` is the free run on the training rows, and is not saved.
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
        outputs = (
            consensus(sound, self.summary.kind) * self.output_scaling.scale
            + self.output_scaling.centre
        )
        flat = m == 1 and np.ndim(u if y_start is None else y_start) == 1
        return np.asarray(outputs[:, 0] if flat else outputs)

    def simulate(self, path: PathLike, warmup: int = 0) -> Simulation:
        """Run on a file's inputs, from the state that its first `warmup` rows of outputs give."""
        dt = self.summary.dt
        record = read_logs([path], self.inputs, self.outputs, dt=dt, need_outputs=False).records[0]
        if not 0 <= warmup <= len(record.u):
            raise InputError(f"{path}: has {len(record.u)} rows, so the warm-up cannot be {warmup}")
        if warmup and np.isnan(record.y[:warmup]).all():
            names = ", ".join(f'"{name}"' for name in self.outputs)
            raise InputError(f"{path}: the first {warmup} rows hold no reading of {names}")
        outputs = self.predict(record.u, record.y[:warmup])
        errors = map(rmse, (record.y - outputs)[warmup:].T)
        return Simulation(
            dict(zip(self.outputs, outputs.T, strict=True)),
            dict(zip(self.outputs, errors, strict=True)),
            record,
        )

    def to_control(self, at: ArrayLike | None = None) -> Any:
        """A discrete `control.StateSpace` of deviations from the steady state of the mean input.

        `at` lists values for the scheduling columns, in place of their means.
        """
        with needs_extra("control"):
            import control

        point = self.operating_point.copy()
        if at is not None:
            values = columns("at", np.ravel(at)).ravel()
            if len(values) != len(self.schedule):
                raise InputError(f"at has {len(values)} values; expected {len(self.schedule)}")
            point[list(self.schedule)] = values
        scale, k = self.input_scaling.scale, self.driving
        scaled = self.input_scaling.apply(point), self.input_spread / scale
        A, B, C, D = zip(*(member.linearise(*scaled) for member in self.members), strict=True)
        from scipy.linalg import block_diag

        share = self.output_scaling.scale[:, None] / len(self.members)
        matrices = np.vstack(B)[:, :k] / scale[:k], np.hstack(C) * share
        through = (np.sum(D, axis=0) * share / scale)[:, :k]
        inputs, outputs = (
            [name.replace(".", "_") for name in names]  # python-control keeps dots for itself
            for names in (self.inputs[:k], self.outputs)
        )
        return control.ss(
            block_diag(*A), *matrices, through, self.summary.dt, inputs=inputs, outputs=outputs
        )

    def save(self, path: PathLike) -> None:
        """Write the model, for `load_model`."""
        content = {name: value for name, value in vars(self).items() if name != "fitted"}
        content["members"] = [
            vars(member) | {"dynamics": member.dynamics.content()} for member in self.members
        ]
        write_model(path, FORMAT, VERSION, content)
