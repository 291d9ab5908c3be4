"""Building the model from samples. This is the slow work of Layer 2; it shares nothing mutable."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from tropism.tuning.learning.fuzzy.calibration import calibrated
from tropism.tuning.learning.fuzzy.condense import condense
from tropism.tuning.learning.fuzzy.hazards import Hazards
from tropism.tuning.learning.fuzzy.rules import NOISE, Rules, Singles, empty, means_of
from tropism.tuning.learning.fuzzy.scales import (
    Warp,
    columns,
    features_of,
    filled,
    layout_of,
    numeric_features,
)
from tropism.tuning.learning.fuzzy.shape import SWOLLEN, Shapes, tamed
from tropism.tuning.learning.fuzzy.spikes import without_spikes
from tropism.tuning.learning.protocol import Samples
from tropism.tuning.space import Array, Space

RULES = 256
SPARE = 64
"""Room for the rules that measurements add between two rebuilds."""
SIMULATED_RULES = 512
SHAPE_SAMPLE = 300
SHAPE_ROUNDS, TAMINGS = 12, 3
SIMULATOR_ERROR = 0.5
"""The error of a simulator is expected to be this share of the metric's own amplitude."""
PESSIMISM = 0.2
"""Far from all rules, a metric is expected to be this much worse than its median."""
DEAFENING = 0.06
SEEDS = 768


@dataclass(frozen=True)
class Frame:
    """What is learned seldom: the scales, and a shape vector for each output.

    The outputs are the metrics and, once a setting has failed, the chance of failure.
    """

    layout: Array
    warp: Warp
    reach: Singles
    """How far from the middle each feature lay when the layout was made, and a range more."""
    shapes: dict[int, Array] = field(default_factory=dict)
    simulated_shapes: dict[int, Array] = field(default_factory=dict)
    deafened: bool = False
    """Whether a metric is so noisy that luck would pass for an error of the simulator."""


@dataclass(frozen=True)
class Model:
    """The mean of an output is that of `prior`, from the simulator, plus that of `rules`."""

    frame: Frame
    rules: Rules
    prior: Rules
    surrogate: Rules | None
    """The simulator's answers as they came, before calibration."""
    extent: Singles
    """The least and the greatest of each feature that has been seen."""
    seeds: tuple[Singles, Array]
    """Settings to start a search from, after the features of the situations that they met."""
    hazards: Hazards | None
    """Once a setting has failed."""

    def room(self) -> int:
        """How many more measurements can become rules."""
        return int(self.rules.weights.shape[1] - self.rules.counts.max())

    def widen(self, features: Singles) -> int:
        """Count these as seen. Gives how many lie far outside the ranges of the layout."""
        np.minimum(self.extent[0], features.min(axis=0, initial=np.inf), out=self.extent[0])
        np.maximum(self.extent[1], features.max(axis=0, initial=-np.inf), out=self.extent[1])
        return int((np.abs(features - 0.5) > self.frame.reach).any(axis=1).sum())


@dataclass(frozen=True)
class Evidence:
    """What a model is built from. `clocks` are those of the measurements."""

    measured: Samples
    clocks: Array
    simulated: Samples


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Matrices this small are slower on several, and the cores belong to the tuned system."""
    with _threads().limit(limits=1, user_api="blas"):
        yield


@_one_thread()
def build(
    space: Space,
    evidence: Evidence,
    last: Model | None,
    rng: np.random.Generator,
    reshape: bool,
    resimulate: bool,
) -> Model:
    """A new model. It keeps the `last` one's frame unless `reshape`, and its surrogate unless
    either flag is set."""
    reshape = reshape or last is None
    measured, simulated = evidence.measured, evidence.simulated
    measured = measured._replace(situations=filled(measured.situations))
    count, situation = columns(space)
    if last is not None and not reshape:
        frame = last.frame
    else:
        scales = np.array([metric.scale or np.nan for metric in space.metrics.values()])
        layout = layout_of(space, measured.situations)
        seen = features_of(layout, evidence.clocks, measured.situations, measured.settings)
        frame = Frame(
            layout,
            Warp(scales, measured.metrics),
            np.abs(seen - 0.5).max(axis=0) + 1,
            dict(last.frame.shapes) if last else {},
            dict(last.frame.simulated_shapes) if last else {},
            _is_deafening(last, measured),
        )
    features = features_of(frame.layout, evidence.clocks, measured.situations, measured.settings)
    targets = without_spikes(features, frame.warp.outputs(measured.metrics))
    signs = [metric.sign for metric in space.metrics.values()]
    failed = np.asarray(np.isnan(targets).all(axis=1))
    if failed.any():
        targets, signs = np.c_[targets, failed], [*signs, 0]

    surrogate = last.surrogate if last else None
    if len(simulated.serials) and (reshape or resimulate):
        clocks = np.zeros(len(simulated.serials))
        surrogate = empty(
            len(space.metrics), count, count + situation, SIMULATED_RULES, mean_only=True
        )
        _fill(
            surrogate,
            Shapes(numeric_features(frame.layout), situation),
            frame.simulated_shapes,
            features_of(frame.layout, clocks, simulated.situations, simulated.settings),
            frame.warp.outputs(simulated.metrics),
            signs,
            SIMULATED_RULES,
            reshape,
            rng,
        )
    prior = empty(len(signs), count, count + situation, 0, mean_only=True)
    if surrogate is not None:
        prior = calibrated(surrogate, frame.layout, features, targets, frame.deafened, rng)
        targets = targets - means_of(prior, features)[0]

    rules = empty(len(signs), count, count + situation, RULES + SPARE)
    shapes = Shapes(
        numeric_features(frame.layout), situation, 1.0 if surrogate is None else SIMULATOR_ERROR
    )
    if surrogate is not None and frame.deafened:
        shapes.deafen()
    _fill(rules, shapes, frame.shapes, features, targets, signs, RULES, reshape, rng)
    extent = np.stack([features.min(axis=0, initial=np.inf), features.max(axis=0, initial=-np.inf)])
    situations = np.r_[measured.situations[~failed], simulated.situations]
    settings = np.r_[measured.settings[~failed], simulated.settings]
    rows = rng.permutation(len(settings))[:SEEDS]
    places = features_of(frame.layout, np.zeros(len(rows)), situations[rows], settings[rows])
    seeds = np.ascontiguousarray(places[:, 1:situation]), settings[rows]
    hazards = Hazards(rules.transform[-1], situation) if failed.any() else None
    if hazards:
        hazards.add(features, failed)
    return Model(frame, rules, prior, surrogate, extent, seeds, hazards)


def _is_deafening(last: Model | None, measured: Samples) -> bool:
    """Whether the simulator is noisy, and so are repeats of one setting. The rules' own noise
    cannot tell, since a simulator's error that they may not learn would pass for it."""
    if last is None or last.surrogate is None:
        return False
    repeats = (measured.settings[1:] == measured.settings[:-1]).all(axis=1)
    gaps = np.abs(np.diff(last.frame.warp.outputs(measured.metrics), axis=0))[repeats]
    gaps = gaps[~np.isnan(gaps).any(axis=1)]
    loud = last.surrogate.sizes[:, NOISE] > DEAFENING**2
    return bool(len(gaps) and (loud & (np.median(gaps, axis=0) > DEAFENING)).any())


def _fill(
    rules: Rules,
    shapes: Shapes,
    vectors: dict[int, Array],
    features: Singles,
    outputs: Array,
    signs: list[int],
    most: int,
    reshape: bool,
    rng: np.random.Generator,
) -> None:
    """Condense each output into `rules`, and refit its entry of `vectors` if that is due."""
    for output, (column, sign) in enumerate(zip(outputs.T, signs, strict=False)):
        known = ~np.isnan(column)
        points, targets = features[known].astype(np.float64), column[known]
        vector = vectors.get(output, shapes.usual())
        level = float(np.median(targets)) if sign and len(targets) else 0.0
        level -= sign * PESSIMISM
        targets = targets - level
        refit = len(targets) > 2 and (reshape or output not in vectors)
        if refit or 2 < len(targets) <= most:
            sample = _sample(targets, sign, rng)
            for _ in range(TAMINGS):
                shape = shapes.shape(vector)
                if sign:
                    targets[sample] = tamed(shape, points[sample], targets[sample], sign)
                if refit:
                    vector = shapes.fit(points[sample], targets[sample], vector, SHAPE_ROUNDS)
                    vectors[output] = vector
                if not (refit and sign and shapes.shape(vector).noise > SWOLLEN**2):
                    break
        condense(rules, output, shapes.shape(vector), points, targets, level, most, sign, rng)


def _sample(targets: Array, sign: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Rows to learn a shape from. Failures are rare and telling, so they come first."""
    order = rng.permutation(len(targets))
    if not sign:
        failures = order[targets[order] > 0][: SHAPE_SAMPLE // 3]
        order = np.r_[failures, order[targets[order] == 0]]
    return order[:SHAPE_SAMPLE]
