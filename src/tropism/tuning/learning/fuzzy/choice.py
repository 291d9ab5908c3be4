"""Choosing a setting: rounds of trials on one model, under one goal."""

from typing import NamedTuple

import numpy as np

from tropism.tuning.goal import Aim
from tropism.tuning.knobs import Integer
from tropism.tuning.learning.fuzzy import bench as rows
from tropism.tuning.learning.fuzzy import judging, moves
from tropism.tuning.learning.fuzzy.bench import (
    BASELINE,
    CURRENT,
    DEVIATION,
    GAP,
    MEAN,
    SCORE,
    SLOPE,
    VALUE,
    Bench,
)
from tropism.tuning.learning.fuzzy.model import Model
from tropism.tuning.learning.fuzzy.rules import NOISE
from tropism.tuning.learning.fuzzy.scales import features_of
from tropism.tuning.learning.protocol import Terms
from tropism.tuning.space import Array, Space

LIMIT_DOUBT, FAILURE_DOUBT = 1.7, 1.0
FAILURES = 0.1
"""A setting is left alone once it is expected to fail this much more often than the baseline."""
ROWS = 160
FREE = CURRENT + 1
"""The first row for settings on trial."""
NEIGHBOURS, SCREENED = 96, 3
MUTANTS = 6
STEPS = np.array([0.04, 0.12, 0.36])
"""Lengths of the steps uphill, in the rules' distance."""
STILL = 0.05
"""A gain of less than this share of the noise does not repay a move."""
FAR = 1.0
"""A situation is strange so many ranges outside all that have been seen."""
REACH = 0.2
"""A knob goes at most this share of its range beyond the values that have been measured."""
DICE = 4093


class Temper(NamedTuple):
    """Deviations of doubt that count for a setting, and against its staying within `max_loss`."""

    boldness: float
    caution: float


class Effort(NamedTuple):
    """How many settings that were played nearby start a search, and its rounds."""

    seeds: int
    rounds: int


class Chooser:
    """A bench for one model. It is not safe for two threads."""

    def __init__(self, space: Space, model: Model, seed: int) -> None:
        self.space, self.model = space, model
        rules, knobs, warp = model.rules, len(space.knobs), model.frame.warp
        outputs, self._metrics = len(rules.counts), len(space.metrics)
        bounds, limits = np.zeros((5, knobs)), np.zeros((7, outputs))
        for index, knob in enumerate(space.knobs.values()):
            if isinstance(knob, Integer):
                bounds[rows.FIRST :, index] = knob.low, knob.high, knob.log
        self._known = np.where(rules.counts[: self._metrics] > 0, 1.0, np.nan)
        """Nothing is expected of a new metric, and its limits wait, until it has been measured."""
        limits[rows.UNIT :, : self._metrics] = warp.units * self._known, warp.linear
        room = max(rules.weights.shape[1], model.prior.weights.shape[1], rules.centres.shape[1])
        self.bench = bench = Bench(
            model.frame.layout,
            np.zeros((ROWS, knobs)),
            np.zeros((ROWS, 5, outputs)),
            np.zeros((2, ROWS)),
            limits,
            bounds,
            np.zeros(6),
            np.zeros((outputs, 11, room), np.float32),
        )
        self.parts = rules, model.prior, bench
        self.expected = bench.figures[CURRENT, rows.EXPECTED, : self._metrics]
        """The metrics expected of the setting held last."""
        self.noise = 0.0
        """The deviation of a measurement of the goal's value."""
        self.unit = 1.0
        """What a hundred per cent is in the goal's value, at the baseline."""
        self._inputs = slice(1, 1 + model.seeds[0].shape[1])
        self._dice = np.random.default_rng(seed).random(DICE + 1 + MUTANTS * (3 * knobs + 3))
        self._aim: Aim | None = None
        self._situation = np.zeros(len(space.inputs))

    def begin(self, situation: Array, terms: Terms, clock: float, temper: Temper) -> None:
        """Put the baseline and the current setting on the bench."""
        bench, dials = self.bench, self.bench.dials
        if terms.aim is not self._aim:
            self._take(terms.aim)
        bench.settings[BASELINE], bench.settings[CURRENT] = terms.baseline, terms.current
        bench.bounds[rows.LEAST], bench.bounds[rows.MOST] = terms.low, terms.high
        dials[: rows.MARGIN] = clock, *temper
        self._situation = situation
        rows.situate(*self.parts, situation)
        self._appraise(BASELINE, FREE)
        if len(self.model.rules.counts) > self._metrics:
            usual = min(max(2 * bench.figures[BASELINE, MEAN, -1], 0), 0.5)
            bench.limits[rows.UPPER, -1] = FAILURES + usual
        if terms.aim.weights is None:
            self._weigh(bench.figures[BASELINE, SLOPE])
        self.unit = unit = self._unit(terms.aim)
        stickiness = terms.change_cost * unit + STILL * self.noise
        dials[rows.MARGIN :] = terms.max_loss * unit, terms.max_loss, stickiness

    def warm_up(self) -> None:
        """Load or compile the kernels of a search, so that no choice waits for them."""
        situation = self._situation
        rows.situate(*self.parts, situation)
        self._appraise(BASELINE, FREE)
        judging.hold(self.bench, self.search(Effort(seeds=1, rounds=1), 0))
        judging.glance(*self.parts, situation)

    def is_strange(self) -> bool:
        """Whether the situation lies far outside all that have been measured."""
        here, extent = self.bench.scratch[0, rows.FEATURES, self._inputs], self.model.extent
        outside = np.maximum(extent[0, self._inputs] - here, here - extent[1, self._inputs])
        return bool(outside.max(initial=0) > FAR)

    def search(self, effort: Effort, roll: int) -> int:
        """The best row after a search from the current setting, the baseline and the seeds."""
        moves.fence(self.bench, self.model.extent, REACH)
        last = FREE + (self._screen(self._seeds(effort.seeds, roll)) if effort.seeds else 0)
        best = self.judge(BASELINE, last, FREE)
        for turn in range(effort.rounds):
            roll = (roll * 31 + 17) % DICE
            first, last = last, last + len(STEPS)
            moves.climb(*self.parts, best, first, STEPS, self._dice[roll:])
            if effort.seeds or not turn:
                moves.mutate(self.bench, best, last, last + MUTANTS, self._dice[roll + 1 :])
                last += MUTANTS
            best = self.judge(first, last, first)
        return best

    def scores(self, settings: Array) -> Array:
        """The score of each of a few settings."""
        last = FREE + len(settings)
        self.bench.settings[FREE:last] = settings
        self.judge(BASELINE, last, FREE)
        return np.array(self.bench.marks[SCORE, FREE:last])

    def metrics(self, row: int) -> Array:
        """The metrics expected of a row."""
        return self._known * self.model.frame.warp.metrics(
            self.bench.figures[row, MEAN, : self._metrics]
        )

    def breaks_limit(self, row: int) -> bool:
        """Whether a row is expected to break a limit of the goal."""
        assert self._aim is not None
        return bool(self._aim.limits) and not self._aim.keeps_limits(self.metrics(row))

    def gain(self, row: int) -> tuple[float, float]:
        """A row's expected gain over the baseline and its deviation, as shares."""
        figures, values = self.bench.figures[row], self.bench.marks[VALUE]
        gaps = figures[SLOPE] * figures[GAP]
        return (values[row] - values[BASELINE]) / self.unit, (gaps @ gaps) ** 0.5 / self.unit

    def _appraise(self, first: int, last: int, full: bool = True) -> None:
        """Forecast some rows, and value them by the goal."""
        rows.forecast(*self.parts, first, last, full)
        if self._aim is not None and self._aim.weights is None and first < last:
            self._value(self._aim, first, last)

    def judge(self, first: int, last: int, fresh: int) -> int:
        """Score some rows, forecasting them from `fresh` on, and give the best so far."""
        if fresh < last:
            self._appraise(fresh, last)
        best = judging.judge(self.model.rules, self.bench, first, last)
        if not self.space.constraints and not self.model.hazards:
            return best
        scores, settings = self.bench.marks[SCORE], self.bench.settings[first:last]
        scores[first:last][~self.space.allowed(settings)] = -np.inf
        if self.model.hazards:
            situations = np.tile(self._situation, (len(settings), 1))
            features = features_of(self.bench.layout, np.zeros(len(settings)), situations, settings)
            scores[first:last] -= judging.HAZARD * self.model.hazards.near(features)
        return int(scores[:last].argmax())

    def _seeds(self, count: int, roll: int) -> Array:
        """Some of the settings that were played in situations like the bench's."""
        places, settings = self.model.seeds
        if len(settings) <= count:
            return settings
        gaps = places - self.bench.scratch[0, rows.FEATURES, self._inputs]
        pool = min(NEIGHBOURS, len(settings)) if gaps.size else len(settings)
        near = np.square(gaps).dot(np.ones(gaps.shape[1], np.float32)).argpartition(pool - 1)[:pool]
        stride = -(-pool // count)
        return np.asarray(settings[near[roll % stride :: stride]])

    def _screen(self, seeds: Array) -> int:
        """Leave on the bench the few seeds whose means are best."""
        bench, tried = self.bench, slice(FREE, FREE + len(seeds))
        bench.settings[tried] = seeds
        moves.snap_all(bench, tried.start, tried.stop)
        self._appraise(tried.start, tried.stop, full=False)
        means = bench.figures[tried, MEAN]
        excess = np.maximum(means - bench.limits[rows.UPPER], bench.limits[rows.LOWER] - means)
        promise = bench.marks[VALUE, tried] - judging.STEEP * np.maximum(excess, 0).sum(axis=1)
        best = bench.settings[tried][(-promise).argsort()[:SCREENED]]
        bench.settings[FREE : FREE + len(best)] = best
        return len(best)

    def _take(self, aim: Aim) -> None:
        warp, limits, count = self.model.frame.warp, self.bench.limits, self._metrics
        sizes = self.model.rules.sizes
        self._aim = aim
        self._counts = np.where(warp.linear, warp.units / aim.scales, 1.0)
        limits[rows.LOWER, :count] = np.where(self._known > 0, warp.outputs(aim.lower), -np.inf)
        limits[rows.UPPER, :count] = np.where(self._known > 0, warp.outputs(aim.upper), np.inf)
        limits[rows.DOUBT, :count], limits[rows.NOISY, :count] = LIMIT_DOUBT, 0.5
        if len(sizes) > count:
            limits[: rows.UNIT, count] = -np.inf, FAILURES, 0, FAILURE_DOUBT, 0
        if aim.weights is not None:
            self._weigh(aim.weights * aim.signs * self._counts)

    def _weigh(self, slopes: Array) -> None:
        weights = self.bench.limits[rows.WEIGHT]
        weights[: len(slopes)] = slopes
        self.noise = float(weights**2 @ self.model.rules.sizes[:, NOISE]) ** 0.5

    def _unit(self, aim: Aim) -> float:
        figures, linear = self.bench.figures[BASELINE].tolist(), self.model.frame.warp.linear
        unit = sum(
            abs(slope) * (max(abs(mean), 0.3) if is_linear else 1)
            for mean, slope, is_linear in zip(figures[MEAN], figures[SLOPE], linear, strict=False)
        )
        if aim.in_units:
            unit = min(max(abs(self.bench.marks[VALUE, BASELINE]), unit / 4), unit)
        return float(unit) or 1.0

    def _value(self, aim: Aim, first: int, last: int) -> None:
        """Values and slopes of a goal that is not a weighted sum, by secants a deviation wide."""
        bench, warp, count = self.bench, self.model.frame.warp, self._metrics
        figures = bench.figures[first:last, :, :count]
        widths = np.maximum(figures[:, DEVIATION], 1e-3)
        nudges = np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
        outputs = (figures[:, None, MEAN] + nudges * widths[:, None]).reshape(-1, count)
        if aim.in_units:
            values = aim.value(warp.metrics(outputs))
        else:
            origin = np.where(warp.linear, 0, bench.figures[BASELINE, MEAN, :count])
            values = aim.combine((outputs - origin) * self._counts)
        values = values.reshape(last - first, -1)
        with np.errstate(invalid="ignore"):
            slopes = (values[:, 1 : 1 + count] - values[:, 1 + count :]) / (2 * widths)
        if first == BASELINE:
            # Scores must stay far below the penalties, whatever the formula's units.
            size = float(np.nan_to_num(np.abs(slopes[0]), posinf=0).sum()) * aim.in_units
            self._size = size or 1.0
        found = values[:, 0] / self._size
        bench.marks[VALUE, first:last] = np.where(np.isfinite(found), found, -1e2)
        figures[:, SLOPE] = np.nan_to_num(slopes / self._size, posinf=0, neginf=0)
