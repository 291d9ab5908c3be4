import control
import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.learn.control import plants
from benchmarks.learn.identification.plants import steps
from tropism.learn.control import tune_pid
from tropism.learn.identification import Identifier, SearchSpace, Settings


def fitted(numerator, denominator):
    random = np.random.default_rng(0)
    u = steps(random, 600, 12)[:, 0]
    y = lfilter(numerator, denominator, u) + random.normal(0, 0.003, 600)
    return plants.LINEAR.fit(u, y, dt=2)


def test_gain_time_constant_dead_time_and_the_simc_setting_of_an_oven(cli):
    plants.oven()[0].save("m.json")
    (loop,) = cli("identify", "pid", "m.json", "--json").json["loops"]
    figures = [loop[name] for name in ("gain", "time_constant", "dead_time")]
    assert figures == pytest.approx([0.5, 60, 20], rel=0.01)
    # With half a sample, the delay is 22.5 s: kp = 60 / (0.5 × 45), and ti = 60.
    assert [loop["pi"]["kp"], loop["pi"]["ti"]] == pytest.approx([60 / 22.5, 60], rel=0.02)


def test_the_relative_gains_of_a_column():
    diagonal = 1 / (1 - 18.9 * 6.6 / (12.8 * 19.4))
    found = [loop.relative_gain for loop in tune_pid(plants.column()[0])]
    assert found == pytest.approx([diagonal, 1 - diagonal, 1 - diagonal, diagonal], rel=0.02)


@pytest.mark.parametrize(
    ("numerator", "denominator", "gain", "integrating", "doubtful"),
    [
        ([0, 0, 0, 0.1], [1, -1], 0.05, True, False),
        ([0, -0.1], [1, -1.5, 0.55], -2, False, False),
        ([0, -0.2, 0.25], [1, -1.5, 0.55], 1, False, True),
        ([0, 0.1], [1, -1.8, 0.9], 1, False, True),
    ],
)
def test_each_setting_is_stable_and_as_robust_as_it_says(
    numerator, denominator, gain, integrating, doubtful
):
    (loop,) = tune_pid(fitted(numerator, denominator))
    assert (loop.gain, loop.integrating) == (pytest.approx(gain, rel=0.02), integrating)
    assert bool(loop.warnings) == doubtful
    size, z = max(len(numerator), len(denominator)), control.tf([1, 0], [1], 2)
    plant = control.tf(*(np.pad(p, (0, size - len(p))) for p in (numerator, denominator)), 2)
    rate = (1 - 1 / z) / 2
    for law in (loop.pi, loop.pid):
        pid = law.kp * (1 + 1 / (law.ti * rate) + law.td * rate / (1 + law.td / 10 * rate))
        sensitivity = control.minreal(control.feedback(1, plant * pid), verbose=False)
        assert np.abs(sensitivity.poles()).max() < 1
        peak = np.abs(sensitivity(np.exp(1j * np.geomspace(1e-3, np.pi, 2000)))).max()
        assert 1.7 >= law.max_sensitivity == pytest.approx(peak, rel=0.03)


def test_a_nonlinear_model_has_the_gain_of_its_logged_steps():
    random = np.random.default_rng(0)
    u = np.sign(steps(random, 600, 15)[:, 0])
    y = np.exp(plants.lag(u, 1, 3)) + random.normal(0, 0.003, 600)
    search = SearchSpace(orders=(1,), neural_restarts=0)
    model = Identifier("nonlinear", 600, settings=Settings(search=search)).fit(u, y)
    assert tune_pid(model)[0].gain == pytest.approx(np.sinh(1), rel=0.03)


def test_an_input_without_effect_gets_no_settings():
    random = np.random.default_rng(0)
    u = steps(random, 600, 12, 2)
    y = plants.lag(u[:, 0], 2, 10) + random.normal(0, 0.02, 600)
    real, idle = tune_pid(plants.LINEAR.fit(u, y))
    assert (real.pi.kp > 0, idle.pi, idle.pid) == (True, None, None)
