"""The compiled model against its plain twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tuning.learning.fuzzy import naive
from tropism import Choice, Goal, Integer, Maximize, Real
from tropism.tuning.goal import Aim
from tropism.tuning.learning.fuzzy import bench, changes, judging, moves
from tropism.tuning.learning.fuzzy.absorbing import absorb
from tropism.tuning.learning.fuzzy.choice import Chooser, Effort, Temper
from tropism.tuning.learning.fuzzy.model import Evidence, build
from tropism.tuning.learning.fuzzy.rules import LEVEL, means_of
from tropism.tuning.learning.fuzzy.scales import ONE_HOT, features_of
from tropism.tuning.learning.fuzzy.shape import Shapes
from tropism.tuning.learning.protocol import Samples, Terms
from tropism.tuning.space import Space

SPACE = Space({"a": Real(0, 1), "b": Real(0, 1)}, {"s": Real(0, 1)}, {"m": Maximize(scale=1)})
MIDDLE = np.full(2, 0.5)
TERMS = Terms(Aim(Goal({"m": 1}), SPACE.metrics), MIDDLE, MIDDLE, np.zeros(2), np.ones(2), 9, 0)
seeds = st.integers(0, 2**32)


def fitted(seed, count, space=SPACE):
    """A chooser, and the shape, features and targets that its twin needs."""
    rng = np.random.default_rng(seed)
    points = rng.random((count, 3))
    metrics = 2 + 0.2 * np.sin(points @ [[2], [3], [-2]]) + rng.uniform(-0.03, 0.03, (count, 1))
    samples = Samples(np.arange(count), points[:, :1], points[:, 1:], metrics)
    model = build(
        space, Evidence(samples, np.zeros(count), samples.rows(slice(0))), None, rng, True, False
    )
    targets = model.frame.warp.outputs(metrics)[:, 0] - model.rules.sizes[0, LEVEL]
    twin = (
        Shapes(np.ones(4, bool), 2).shape(model.frame.shapes[0]),
        np.c_[np.zeros(count), points],
        targets,
    )
    return Chooser(space, model, seed), twin


def figures(chooser, point):
    chooser.begin(point[:1], TERMS.at(point[1:]), 0.0, Temper(0, 0))
    mean, deviation, gap = chooser.bench.figures[bench.CURRENT, :3, 0]
    return mean - chooser.model.rules.sizes[0, LEVEL], deviation, gap


def expected_figures(twin, point):
    means, among = naive.posterior(*twin, np.array([[0, *point], [0, point[0], *MIDDLE]]))
    return means[0], among[0, 0] ** 0.5, (among[0, 0] + among[1, 1] - 2 * among[0, 1]) ** 0.5


@settings(max_examples=15)
@given(seeds, st.sampled_from([5, 33, 100, 400]))
def test_forecasts_are_those_of_a_gaussian_process(seed, count):
    (chooser, twin), point = fitted(seed, count), np.random.default_rng(seed + 1).random(3)
    assert figures(chooser, point) == pytest.approx(expected_figures(twin, point), abs=0.004)


@settings(max_examples=15)
@given(seeds)
def test_absorbing_a_measurement_is_the_same_as_refitting_with_it(seed):
    chooser, (shape, features, targets) = fitted(seed, 8)
    new, point = np.array([[0, 1.5, -0.5, 1.5]]), np.random.default_rng(seed + 1).random(3)
    target = naive.posterior(shape, features, targets, new)[0] + 0.05
    output = target[None] + chooser.model.rules.sizes[0, LEVEL]
    errors, _, _ = absorb(
        *chooser.parts, (new[:, 1:2].copy(), new[:, 2:].copy(), output), np.ones(1)
    )
    twin = shape, np.r_[features, new], np.r_[targets, target]
    assert errors[0, 0] == pytest.approx(0.05, abs=0.002)
    assert figures(chooser, point) == pytest.approx(expected_figures(twin, point), abs=0.002)


@settings(max_examples=15)
@given(seeds)
def test_the_likelihood_and_its_gradient(seed):
    rng, shapes = np.random.default_rng(seed), Shapes(np.ones(4, bool), 2)
    vector, features, targets = (
        rng.normal(0, 0.5, len(shapes.usual())),
        rng.random((20, 4)),
        rng.normal(0, 0.2, 20),
    )

    def plain(at):
        return naive.surprise(shapes.shape(at), at, features, targets)

    value, gradient = shapes.surprise(vector, features, targets)
    secants = [(plain(vector + d) - plain(vector - d)) / 2e-5 for d in 1e-5 * np.eye(len(vector))]
    assert value == pytest.approx(plain(vector))
    assert gradient == pytest.approx(secants, rel=1e-3, abs=1e-4)


@settings(max_examples=10)
@given(seeds)
def test_the_search_finds_the_top_of_the_model_and_a_glance_agrees_with_it(seed):
    chooser, _ = fitted(seed, 60)
    grid = np.array(
        [[0, 0.3, a, b] for a in np.linspace(0, 1, 41) for b in np.linspace(0, 1, 41)], np.float32
    )
    chooser.begin(np.array([0.3]), TERMS, 0.0, Temper(0, 0))
    row = chooser.search(Effort(96, 8), 0)
    assert (
        chooser.bench.figures[row, bench.MEAN, 0]
        > means_of(chooser.model.rules, grid)[0].max() - 0.003
    )
    setting = chooser.bench.settings[row].copy()
    judging.hold(chooser.bench, row)
    moved = judging.glance(*chooser.parts, np.array([0.4]))
    mean = means_of(chooser.model.rules, np.array([[0, 0.4, *setting]], np.float32))[0]
    assert chooser.expected == pytest.approx(chooser.model.frame.warp.metrics(mean)[0], rel=1e-3)
    assert moved == pytest.approx(
        0.1 * np.linalg.norm(chooser.model.rules.transform[0, 1, :4]), rel=1e-3
    )


@settings(max_examples=10)
@given(seeds)
def test_moves_land_on_values_that_the_knobs_can_take(seed):
    space = Space({"a": Integer(1, 9), "b": Integer(2, 500, log=True)}, SPACE.inputs, SPACE.metrics)
    chooser, _ = fitted(seed, 10, space)
    chooser.begin(np.zeros(1), TERMS, 0.0, Temper(1, 1))
    moves.mutate(chooser.bench, bench.CURRENT, 2, 30, np.random.default_rng(seed).random(999))
    for row in chooser.bench.settings[2:30]:
        assert row == pytest.approx(space.positions(space.setting(row)))


def test_features_are_scaled_numbers_and_one_hot_options():
    space = Space({"c": Choice(["x", "y", "z"])}, {"s": Real(10, 30)}, SPACE.metrics)
    samples = Samples(np.arange(3), np.full((3, 1), 15.0), np.full((3, 1), 2.0), np.ones((3, 1)))
    model = build(
        space,
        Evidence(samples, np.zeros(3), samples.rows(slice(0))),
        None,
        np.random.default_rng(0),
        True,
        False,
    )
    assert features_of(model.frame.layout, np.full(3, 7.0), *samples[1:3])[0] == pytest.approx(
        [7, 0.25, 0, 0, ONE_HOT]
    )


@given(seeds)
def test_the_clock_jumps_from_where_a_run_of_misses_began(seed):
    rng = np.random.default_rng(seed)
    misses = np.r_[rng.uniform(0, 1.2, 20), rng.uniform(0.5, changes.LARGEST_MISS, 20)]
    clock = changes.Clock(1)
    jumped = clock.watch(np.arange(40), np.full((40, 1), 0.1), misses[:, None], np.array([0.2]))
    start = naive.first_alarm(misses, changes.SLACK, changes.ALARM)
    assert jumped == (start is not None)
    assert clock.jumps[1:] == ([[start, pytest.approx(0.5)]] if jumped else [])
