"""Step tests, whose gain, time constant and dead time people read off first."""

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.learn.control.plants import lag
from benchmarks.learn.identification.plants import steps
from tropism.learn.control import tune_pid
from tropism.learn.identification import Identifier, SearchSpace, Settings

ROWS = np.arange(300)
QUICK = Identifier(seconds=600, settings=Settings(search=SearchSpace(orders=(1, 2, 3))))


def step(row):
    return 5.0 * (row <= ROWS)


def noise(seed, size=0.1):
    return np.random.default_rng(seed).normal(0, size, len(ROWS))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("row", [1, 6, 40])
@pytest.mark.parametrize("wavering", [0, 0.02])
def test_an_early_step_gives_the_true_gain_lag_and_dead_time(seed, row, wavering):
    y = 50 + lag(step(row), 2, 40, 12) + noise(seed)
    model = QUICK.fit(20 + step(row) + noise(9, wavering), y)
    (loop,) = tune_pid(model)
    assert [loop.gain, loop.time_constant] == pytest.approx([2, 40], rel=0.04)
    assert loop.dead_time == pytest.approx(12, abs=1)
    assert [w.startswith("only 1 row") for w in model.summary.warnings] == [True] * (row == 1)
    assert model.fitted.shape == (len(ROWS), 1)


def test_a_step_of_each_input_gives_all_four_gains():
    u, gains = np.column_stack([step(6), step(150)]), np.array([[2, -1], [0.5, 3]])
    y = [lag(u[:, 0], a, 20, 3) + lag(u[:, 1], b, 30, 3) for a, b in gains]
    summary = QUICK.fit(u, np.transpose(y) + np.column_stack([noise(0), noise(1)])).summary
    found = [each.value for each in summary.parameters.values()]
    assert (found, summary.warnings) == (pytest.approx(gains.ravel(), abs=0.03), [])


def test_a_plant_that_swings_keeps_its_overshoot():
    true = lfilter([0, 0.02], [1, -1.93, 0.94], step(8))
    model = QUICK.fit(step(8), true + noise(0))
    assert model.predict(step(8)) == pytest.approx(true, abs=0.15)


def test_a_plant_that_still_moves_before_the_step_is_not_taken_to_rest():
    y = 8 * np.exp(-ROWS / 40) + lag(step(30), 2, 40) + noise(0)
    assert tune_pid(QUICK.fit(step(30), y))[0].gain == pytest.approx(2, rel=0.03)


def test_a_log_that_ends_long_before_the_plant_settles_leaves_the_gain_open():
    warnings = QUICK.fit(step(10), lag(step(10), 60, 3000) + noise(0)).summary.warnings
    assert "the gain from u to y is open" in warnings[0]


@pytest.mark.parametrize("seed", range(8))
def test_later_steps_settle_the_gain_if_the_first_rows_only_seem_to_rest(seed):
    random = np.random.default_rng(seed)
    u = np.roll(steps(random, len(ROWS), 30)[:, 0], 7)
    y = lag(u - u[0], 2, 40) + random.uniform(-0.5, 0.5) * np.exp(-ROWS / 40) + noise(seed, 0.02)
    assert tune_pid(Identifier("linear", 600, settings=QUICK.settings).fit(u, y))[
        0
    ].gain == pytest.approx(2, rel=0.03)
