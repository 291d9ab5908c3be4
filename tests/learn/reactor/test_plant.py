from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.learn.reactor import naive
from tropism.core.examples import EXAMPLES
from tropism.core.tables import read_table
from tropism.learn.reactor import PI, Plant, close_loop, read_scenario

HEADER = "time,load,rod_bottom,rod_top,boration,dilution\n"
RODS = st.floats(15, 70)
HOLDS = st.tuples(
    st.floats(60, 600), st.floats(0.5, 1), RODS, RODS,
    st.floats(0, 2), st.floats(0, 10), st.floats(0.8, 1.2),
)  # fmt: skip


@settings(max_examples=6)
@given(st.lists(HOLDS, min_size=1, max_size=2))
def test_the_kernel_agrees_with_radau(holds):
    plant = Plant(step=0.05)
    for hold in holds:
        plant.hold(*hold)
    assert (np.abs(np.subtract(plant.outputs(), naive.run(holds))) < [1e-3, 0.02, 0.05, 0.01]).all()


def test_xenon_swings_from_end_to_end_in_29_hours():
    def slopes(x):
        return naive.slopes(0, x, 1, 30, 30, 0, 0, 1)

    jacobian = [
        (slopes(naive.START + d) - slopes(naive.START - d)) / 2e-6 for d in 1e-6 * np.eye(24)
    ]
    poles = 3600 * np.linalg.eigvals(jacobian)
    (pole,) = poles[(poles.imag > 0.1) & (abs(poles) < 1)]
    assert (2 * np.pi / pole.imag, pole.real) == pytest.approx((29.06, -0.041), rel=0.02)


def test_the_open_loop_matches_the_reference_transient(cli, data):
    path = data / "identification/reactor/transient.csv"
    result, table = cli("reactor", "simulate", path, "--json").json, read_table(path)
    for name, tolerance in {
        "power": 1e-3,
        "t_avg": 0.02,
        "axial_offset": 0.05,
        "boron": 0.01,
    }.items():
        assert result[name] == pytest.approx(table.numbers(name), abs=tolerance)


@pytest.mark.parametrize(
    ("name", "figures"),
    [("load_follow", (0.77, 2.34, 429, 32.1)), ("frequency", (1.04, 2.12, 150, 0))],
)
def test_the_pi_baseline_has_its_reference_figures(name, figures):
    run = close_loop(read_scenario(EXAMPLES / f"reactor/{name}.yaml"), PI())
    assert tuple(run.figures.values()) == pytest.approx(figures, rel=0.05)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,1,30,30,0,0\n0,1,30,30,0,0", 'row 3: "time"'),
        ("0,1,30,140,0,0", 'row 2: "rod_top" is "140"'),
        ("0,1,30,30,0,0\n1e9,1,30,30,0,0", "limit of 2,000 hours"),
    ],
)
def test_bad_inputs_exit_2_naming_the_place(cli, rows, cause):
    Path("in.csv").write_text(HEADER + rows)
    outcome = cli("reactor", "simulate", "in.csv")
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule: [[0, 1], [2, 1], [2, 0.5]]", "hours must increase"),
        ("schedule: [[0, 1], [2, 0.1]]", "expected 0.2 to 1.05"),
        ("schedule: [[0, 0.8], [2, 1]]", "starts at full load"),
        ("schedule: [[0, 1], [3000, 1]]", "limit of 2,000 hours"),
        ("schedule: [[0, 1], [2, 1]]\nfrequency: [[0.3, 100]]", "more than 0.2"),
        ("schedule: [[0, 1], [2, 1]]\nlimits: {travel: 3}", "line 2: limits.travel"),
    ],
)
def test_a_bad_scenario_exits_2_naming_the_cause(cli, text, cause):
    Path("s.yaml").write_text(text)
    outcome = cli("reactor", "verify", "s.yaml", "--controller", "pi")
    assert (outcome.status, cause in outcome.err) == (2, True)
