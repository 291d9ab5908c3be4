"""An offset-free predictive controller for any identified model."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.core.tables import column_key, split_unit
from tropism.learn.control.observer import DisturbanceObserver
from tropism.learn.control.prediction import (
    block_edges,
    block_effects,
    settling_rows,
    step_responses,
)
from tropism.learn.control.programme import Bounds, MoveProgramme
from tropism.learn.control.readings import ReadingGate
from tropism.learn.control.specification import (
    MAX_HORIZON,
    OutputGoal,
    Specification,
    values_at,
)
from tropism.learn.identification import Model, Stepper
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.screening import is_code

Part = TypeVar("Part")

USUAL_HORIZONS = (30, 300)
"""A horizon that the file does not give lies between these, plus the dead time."""
STILL_SHARE = 0.7
"""Where the horizon has room, a plan ends with the inputs still for this share of the settling
time. Otherwise a plant that first answers the wrong way is steered by moves that never pay off."""
USUAL_MOVE_COST = 0.3
"""By default a move of an input's spread costs this share of an error of the outputs' spread."""
SLOPE_SPAN = 0.2
"""A nonlinear model's slopes span this share of each variable's spread, so that a small dead
zone does not hide an input's effect. They are renewed once some variable has moved half as far."""
LEAST_NOISE = 0.01
"""No reading is trusted to better than this share of its output's spread."""
CODE_DISTANCE = 10.0
"""An input's reading that leaps by so many spreads, to a value such as -999, is a logger's code."""
INPUT_DRIFT, OUTPUT_DRIFT = 0.5, 0.1
"""How far the disturbances walk in a sample, in units of the readings' noise."""


class Controller:
    """Steers a plant to its set points within limits, with no offset from model error.

    Each step minimises, over the horizon, the sum of `weight × (output − set point)²` and
    `move_cost × move²`. A nonlinear model predicts the course with the inputs held, and is
    linearised along the way for the effect of the moves. Of several averaged models, the controller
    uses the best.

    Parameters
    ----------
    model
        The identified plant.
    specification
        Set points, limits and costs. It must give every input of the model a role.

    Attributes
    ----------
    horizon
        Samples that each plan looks ahead.
    weights, move_costs
        The cost of each output's errors and of each manipulated input's moves, given or chosen.
    fallbacks
        Steps since `reset` at which the solver stopped short, and the inputs were held.

    Raises
    ------
    InputError
        If a name is not the model's, or no manipulated input affects the outputs in the horizon.
    """

    def __init__(self, model: Model, specification: Specification) -> None:
        self.model, self.specification = model, specification
        goals = _by_column("output", specification.outputs, model.outputs)
        roles = _by_column("input", specification.inputs, model.inputs)
        for name in model.inputs:
            if name not in roles:
                raise InputError(f'the input "{name}" has no role; give it limits, or "measured"')
        self.goals = [goals.get(name, OutputGoal()) for name in model.outputs]
        self.roles = [roles[name] for name in model.inputs]
        self.manipulated = [place for place, role in enumerate(self.roles) if not role.measured]
        if not self.manipulated or self.manipulated[-1] >= model.driving:
            raise InputError('some input must be free to move, and a schedule must be "measured"')
        if all(
            goal.setpoint is None and goal.min is None and goal.max is None for goal in self.goals
        ):
            raise InputError("no output has a setpoint, a min or a max")
        self._is_linear = model.summary.kind == "linear"
        self._stepper = Stepper(model, leader_only=True)
        steered = [self.roles[place] for place in self.manipulated]
        self._limits = Bounds(*np.transpose([role.span for role in steered]))
        self._max_move = np.array([role.max_move or math.inf for role in steered])
        self._input_scale = model.input_spread[self.manipulated]
        self._scales = np.r_[self._stepper.state_scale, model.input_spread]
        self.start = np.array(
            [
                role.measured[0][1] if role.measured else np.clip(mean, *role.span)
                if role.start is None else role.start
                for role, mean in zip(self.roles, model.operating_point, strict=True)
            ]
        )  # fmt: skip
        self._size_up()
        self._set_up_programme()
        self.reset()

    @property
    def rejected(self) -> int:
        """Readings since `reset` that leapt as a sensor's fault does, and were taken as lost."""
        return self._gate.rejected

    def _size_up(self) -> None:
        """Choose the horizon and the outputs' scale, from the model at its mean inputs."""
        point = self.model.operating_point
        slopes = self._stepper.linearise(self._stepper.steady_state(point), point, SLOPE_SPAN)
        with np.errstate(all="ignore"):
            responses = step_responses(*slopes, 4 * MAX_HORIZON)[1:] * self.model.input_spread
            steered = responses[:, :, self.manipulated]
            dead_time = int(max(member.delays.max(initial=0) for member in self._stepper.members))
            growth = np.log(np.abs(np.linalg.eigvals(np.nan_to_num(slopes[0]))).max())
            # Past a few e-foldings, an unstable plant's prediction only spoils the conditioning.
            rows = 4 / growth if growth > 1e-3 else settling_rows(steered) - dead_time
        usual = int(np.clip(rows, *USUAL_HORIZONS)) + dead_time
        self.horizon: int = self.specification.horizon or usual
        settles = growth < -1e-3 and self.horizon >= usual
        still = int(STILL_SHARE * (usual - dead_time)) if settles else 0
        self._moving_rows = self.horizon - still
        if not np.isfinite(responses[: self.horizon]).all() or not steered[: self.horizon].any():
            raise InputError(
                f"no input that may move affects the outputs within {self.horizon} samples"
            )
        sizes = np.linalg.norm(np.abs(responses[: self.horizon]).max(axis=0), axis=1)
        # An integrator's response has no size of its own, so the states' range in the fit caps it.
        reach = 3 * np.linalg.norm(np.hstack(slopes[2:]) * self._scales, axis=1)
        sizes = np.minimum(sizes, reach)
        self.output_scale: Array = np.maximum(sizes, self._stepper.noise)
        # An output may leap as far as a move across an input's limits takes it in one sample.
        spans = np.nan_to_num(np.ptp(self._limits, axis=0) / self._input_scale, posinf=10)
        moves = np.abs(np.diff(steered[: self.horizon], axis=0, prepend=0)).max(axis=0) @ spans
        noise = 2 * np.array([goal.noise for goal in self.goals])
        usual_outputs = self._stepper.hold(self._stepper.steady_state(point), point)[0][0]
        self._gated = (
            self.model.outputs,
            np.max([self.output_scale, moves, noise, 2 * self._stepper.noise], axis=0),
            usual_outputs,
        )

    def _set_up_programme(self) -> None:
        self._edges = block_edges(self._moving_rows)
        lengths, scale = np.diff(self._edges), self.output_scale
        tracked = np.array([goal.setpoint is not None for goal in self.goals])
        stated = [goal.weight for goal in self.goals] + [role.move_cost for role in self.roles]
        self.weights: Array = np.array([goal.weight or 1.0 for goal in self.goals])
        if all(each is None for each in stated):  # no output may count for more by its unit alone
            self.weights = (scale[tracked.argmax()] / scale) ** 2
        weights = self.weights * scale**2
        unit = float(weights[tracked].mean() if tracked.any() else weights.mean())
        self.move_costs: dict[str, float] = {}
        for place, spread in zip(self.manipulated, self._input_scale, strict=True):
            given = self.roles[place].move_cost
            usual = float(USUAL_MOVE_COST * unit / spread**2)
            self.move_costs[self.model.inputs[place]] = usual if given is None else given
        costs = np.array(list(self.move_costs.values())) * self._input_scale**2 / unit
        spans = np.array([goal.span for goal in self.goals])
        breaches = np.isfinite(spans).any(axis=1) * np.maximum(weights / unit, 1)
        felt = np.arange(self.horizon)[:, None] >= self._edges[:-1]
        self._programme = MoveProgramme(
            move_costs=np.outer(np.maximum(costs, 1e-8), 1 / lengths),
            breach_costs=(self.specification.limit_weight * breaches).repeat(self.horizon),
            felt=np.tile(felt, (len(scale), len(costs))),
            weights=(tracked * weights / unit).repeat(self.horizon),
        )
        self._bands = Bounds(*(spans / scale[:, None]).T.repeat(self.horizon, axis=1))
        most = np.outer(self._max_move / self._input_scale, lengths)
        self._moves = Bounds(-most, most)

    def reset(self) -> None:
        """Start a new run at time 0. The first step takes the plant to be near rest."""
        self.fallbacks, self._sample = 0, 0
        self._u = self.start.copy()
        self._gate = ReadingGate(*self._gated)
        self._schedules = [goal.setpoint or [(0.0, 0.0)] for goal in self.goals]
        self._targets, self._targets_last_until = np.zeros(0), -math.inf

    def step(
        self, seen: Mapping[str, float], setpoints: Mapping[str, float] | None = None
    ) -> dict[str, float]:
        """Give the inputs to hold for the next sample period. Call it once in each period.

        Parameters
        ----------
        seen
            The reading of every output, NaN for one that was lost, and the value of every measured
            input. It may also give where a manipulated input really stands: do so at the first
            step, for a start without a bump, and whenever something else has overruled it.
        setpoints
            New set points, which replace the file's from now on.

        Returns
        -------
        dict
            The value of each manipulated input.

        Raises
        ------
        InputError
            If a reading is missing or a name is unknown. The controller is then unchanged.
        """
        readings, standing = self._checked(seen)
        self._take(setpoints or {})
        readings, standing = self._gate.passed(readings), self._without_codes(standing)
        if not self._sample:
            self._begin(standing)
        observer, moved = self._observer, self.manipulated
        # A reading is taken before this sample's inputs act.
        before = np.where(self._is_manipulated, standing, self._u if self._sample else standing)
        self._relinearise(observer.state, self._disturbed(before))
        _, _, C, D = self._slopes
        expected = self._hold(self._disturbed(before), 1)[0][0]
        observer.update(readings, expected, C, D[:, moved])
        course = self._hold(self._disturbed(standing), self.horizon + 1)[0][1:]
        self._u = standing
        self._u[moved] = self._plan(course + observer.output_disturbances, standing[moved])
        A, B, _, _ = self._slopes
        observer.predict(self._hold(self._disturbed(self._u), 1)[1], A, B[:, moved])
        self._sample += 1
        return dict(zip(self.move_costs, self._u[moved].tolist(), strict=True))

    def _checked(self, seen: Mapping[str, float]) -> tuple[Array, Array]:
        def reading(name: str, otherwise: float | None = None, lost: bool = False) -> float:
            value = seen.get(name, otherwise)
            if value is None:
                raise InputError(f'the reading "{name}" is missing; there are: {", ".join(seen)}')
            if not (math.isfinite(value) or (lost and math.isnan(value))):
                raise InputError(f'the reading "{name}" is {value}; expected a finite number')
            return value

        model = self.model
        inputs = zip(model.inputs, self.roles, self._u.tolist(), strict=True)
        u = np.array([reading(n, None if r.measured else u) for n, r, u in inputs], dtype=float)
        return np.array([reading(name, lost=True) for name in model.outputs], dtype=float), u

    def _without_codes(self, u: Array) -> Array:
        """An input may step as it likes, so only a code far from its last value is a fault."""
        leaps = np.abs(u - self._u) > CODE_DISTANCE * self.model.input_spread
        for place in leaps.nonzero()[0].tolist():
            if is_code(u[place]):
                self._gate.reject(self.model.inputs[place], u[place])
                u[place] = self._u[place]
        return u

    def _take(self, setpoints: Mapping[str, float]) -> None:
        if not setpoints:
            return
        pairs = enumerate(zip(self.model.outputs, self.goals, strict=True))
        tracked = {name: place for place, (name, goal) in pairs if goal.setpoint}
        for name, value in setpoints.items():
            if name not in tracked:
                raise InputError(unknown("output with a setpoint", name, tracked))
            if not math.isfinite(value):
                raise InputError(f'the set point of "{name}" is {value}; expected a finite number')
        for name, value in setpoints.items():
            self._schedules[tracked[name]] = [(0.0, value)]
        self._targets_last_until = -math.inf

    def _begin(self, u: Array) -> None:
        state, scale = self._stepper.steady_state(u), self._scales[: -len(u)]
        noise = np.maximum(self._stepper.noise, LEAST_NOISE * self.output_scale)
        speed, share = self.specification.disturbance_speed, (noise / self.output_scale).min()
        drift = np.r_[INPUT_DRIFT * share * self._input_scale, OUTPUT_DRIFT * noise] * speed
        self._observer = DisturbanceObserver(
            state,
            len(self.manipulated),
            range(len(noise)),
            noise,
            np.r_[1e-2 * share * scale, drift],
            np.r_[0.1 * scale, self._input_scale, 0.1 * self.output_scale],
        )
        self._is_manipulated = np.isin(np.arange(len(u)), self.manipulated)
        self._point, self._free = np.full(len(self._scales), np.inf), np.zeros(0)
        self._relinearise(
            self._stepper.steady_state(self.model.operating_point), self.model.operating_point
        )

    def _disturbed(self, u: Array) -> Array:
        disturbed = u.copy()
        disturbed[self.manipulated] += self._observer.input_disturbances
        return disturbed

    def _relinearise(self, state: Array, u: Array) -> None:
        """Renew the slopes, unless the model is linear or has hardly moved since the last time."""
        if self._free.size:
            return
        point = np.concatenate([state, u])
        if (np.abs(point - self._point) < SLOPE_SPAN / 2 * self._scales).all():
            return
        slopes = self._stepper.linearise(state, u, SLOPE_SPAN)
        responses = step_responses(*slopes, self.horizon + 1)[1:, :, self.manipulated]
        responses *= self._input_scale / self.output_scale[:, None]
        # Where a sensor or an actuator saturates, the last slopes still point the way back.
        blind = not np.abs(responses).max() > 1e-3 or not np.isfinite(responses).all()
        if not blind or np.isinf(self._point).any():
            self._slopes = slopes
            self._programme.set_effects(block_effects(responses, self._edges))
        self._point = point
        if self._is_linear:
            self._tabulate(state, u)

    def _tabulate(self, state: Array, u: Array) -> None:
        """For a linear model, turn `_hold` into one product with (state, inputs, 1)."""
        A, B, C, D = self._slopes
        outputs, following = self._stepper.hold(state, u)
        self._advance = np.column_stack([A, B, following - A @ state - B @ u])
        rows = [np.column_stack([C, D, outputs[0] - C @ state - D @ u])]
        whole = np.vstack([self._advance, np.eye(self._advance.shape[1])[len(A) :]])
        for _ in range(self.horizon):
            rows.append(rows[-1] @ whole)
        self._free = np.vstack(rows)

    def _hold(self, u: Array, rows: int) -> tuple[Array, Array]:
        """The model's outputs from the estimated state with `u` held, and its next state."""
        if not self._is_linear:
            return self._stepper.hold(self._observer.state, u, rows)
        point, m = np.concatenate([self._observer.state, u, (1,)]), len(self.goals)
        return (self._free[: rows * m] @ point).reshape(rows, m), self._advance @ point

    def _scaled_targets(self) -> Array:
        """The set point of each output at each sample of the horizon."""
        dt, preview = self.model.summary.dt, self.specification.preview
        if (now := self._sample * dt * (1 + 1e-9)) >= self._targets_last_until:
            # A set point beyond the last move could only be met by moving too early.
            ahead = np.arange(1, self.horizon + 1).clip(max=self._moving_rows)
            times = now + dt * preview * ahead
            targets = np.array([values_at(schedule, times) for schedule in self._schedules])
            self._targets = (targets / self.output_scale[:, None]).ravel()
            changes = [t for schedule in self._schedules for t, _ in schedule if t > times[0]]
            self._targets_last_until = min(changes, default=math.inf) - (times[-1] - now)
        return self._targets

    def _plan(self, course: Array, u: Array) -> Array:
        """The manipulated inputs after the first move of the best plan."""
        targets, scale = self._scaled_targets(), self._input_scale
        drift = (course / self.output_scale).T.ravel() - targets
        # An input that was found outside its limits comes back as fast as it may.
        low = np.minimum(self._limits.low, u + self._max_move)
        high = np.maximum(self._limits.high, u - self._max_move)
        moves = None
        if np.isfinite(drift).all():
            moves = self._programme.solve(
                drift,
                bands=Bounds(self._bands.low - targets, self._bands.high - targets),
                travel=Bounds((low - u) / scale, (high - u) / scale),
                moves=self._moves,
            )
        if moves is None:
            if not self.fallbacks:
                logging.getLogger("tropism").warning(
                    "warning: no plan was found at sample %d; the inputs are held", self._sample
                )
            self.fallbacks += 1
        move = 0 if moves is None else (moves[:, 0] * scale).clip(-self._max_move, self._max_move)
        return np.asarray((u + move).clip(low, high))


def _by_column(kind: str, given: Mapping[str, Part], columns: Sequence[str]) -> dict[str, Part]:
    """The file's entries under the model's spelling of their names, whose unit may be left out."""
    found: dict[str, Part] = {}
    for name, part in given.items():
        alike = [c for c in columns if column_key(name) in map(column_key, (c, split_unit(c)[0]))]
        matches = [name] if name in columns else alike
        if len(matches) != 1:
            raise InputError(f"the control file names an {unknown(kind, name, columns)}")
        if matches[0] in found:
            raise InputError(f'the control file names the {kind} "{matches[0]}" twice')
        found[matches[0]] = part
    return found
