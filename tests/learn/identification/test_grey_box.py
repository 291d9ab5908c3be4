import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.learn.identification.plants import steps
from tests.learn.identification import naive
from tropism.core.documents import write_yaml
from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.learn.identification import Identifier, load_model
from tropism.learn.identification.equations import EquationsFile, read_equations, translate
from tropism.learn.identification.greybox import GreyBox
from tropism.learn.identification.integration import filter_unknowns
from tropism.learn.identification.refine import Record

LAG = {
    "inputs": ["u"],
    "states": {"x": 0},
    "parameters": {"gain": 1, "rate": {"guess": 0.2, "min": 0}},
    "derivatives": {"x": "rate * (gain * u - x)"},
    "outputs": {"y": "x"},
}
FUNCTIONS = "-", "sqrt", "exp", "log", "sin", "cos", "tanh", "abs", "sign"
FORMULAS = st.recursive(
    st.sampled_from(["x", "u", "gain", "rate", "2", "0.5"]),
    lambda part: st.one_of(
        st.builds("({} {} {})".format, part, st.sampled_from(["+", "-", "*", "/", "**"]), part),
        st.builds("{}({})".format, st.sampled_from(FUNCTIONS), part),
        st.builds("{}({}, {}, x)".format, st.sampled_from(["min", "max"]), part, part),
    ),
    max_leaves=6,
)  # fmt: skip


def equations(**changes):
    return translate(EquationsFile.model_validate(LAG | changes), lambda _, why: InputError(why))


def lag_record(gains, seed=0):
    """The exact response of `LAG` at a rate of 0.5, each half second."""
    random, kept, x, y = np.random.default_rng(seed), np.exp(-0.25), 0.3, []
    u = steps(random, len(gains), 10)[:, 0]
    for gain, drive in zip(gains, u, strict=True):
        y.append(x + random.normal(0, 0.02))
        x = kept * x + (1 - kept) * gain * drive
    return u, np.array(y)


@pytest.fixture
def lag(tmp_path):
    write_yaml(tmp_path / "lag.yaml", LAG)
    return tmp_path / "lag.yaml"


@given(FORMULAS)
def test_the_kernel_integrates_what_the_formulas_say(formula):
    found = equations(derivatives={"x": f"tanh({formula})"}, outputs={"y": formula})
    unknowns, u = np.array([1.3, 0.4, 0.7]), np.array([[0.6]])
    plant = GreyBox(found, unknowns[:2], unknowns, 0.01)
    outputs, states = plant.run(unknowns[2:], Record(u, u))
    expected = naive.evaluate(found.file, "outputs", unknowns, u[0])
    assert outputs[0] == pytest.approx(expected, nan_ok=True)
    expected = naive.runge_kutta(found.file, unknowns, u[0], 0.01)[2:]
    assert states[1] == pytest.approx(expected, nan_ok=True)


@settings(max_examples=5)
@given(st.integers(0, 999))
def test_the_filter_of_parameters_is_the_unscented_filter(seed):
    found, (u, y) = equations(), (a[:, None] for a in lag_record([2] * 8, seed))
    priors = np.array([1, 0.2, 0]), 0.01 * np.eye(3), 1e-4 * np.eye(3), 0.01 * np.eye(1)
    means, covariances, likelihoods = naive.ukf(
        lambda x, u: naive.runge_kutta(found.file, x, u, 0.5), lambda x, u: x[2:],
        y, u, *priors, alpha=3**-0.5,
    )  # fmt: skip
    path, bounds = np.zeros((2, 8, 2)), np.outer([-np.inf, np.inf], np.ones(3))
    registers = found.program.registers(np.zeros((3, 7)))
    u, y = u.copy(), y.copy()
    likelihood = filter_unknowns(found.program, registers, u, y, 0.5, 1, *priors, bounds, path)
    assert path[0] == pytest.approx(means[:, :2])
    assert path[1] == pytest.approx(covariances[:, [0, 1], [0, 1]])
    assert likelihood == pytest.approx(likelihoods.sum())


def test_constants_are_found_and_their_errors_match_the_scatter_of_repeats(lag, tmp_path):
    models = [Identifier(equations=lag).fit(*lag_record([2] * 300, s), dt=0.5) for s in range(10)]
    for name, true in (("gain", 2), ("rate", 0.5)):
        found = [model.summary.parameters[name] for model in models]
        assert [each.value for each in found] == pytest.approx([true] * 10, rel=0.02)
        assert 0.5 < np.sqrt(np.mean([((e.value - true) / e.std) ** 2 for e in found])) < 2
    models[0].save(tmp_path / "m.json")
    plant = load_model(tmp_path / "m.json").to_control()
    assert [*plant.poles(), plant.dcgain()] == pytest.approx([np.exp(-0.25), 2], rel=0.02)


def test_a_drifting_parameter_is_tracked(lag):
    gains = np.linspace(2, 3, 1000)
    model = Identifier(equations=lag, track=["gain"]).fit(*lag_record(gains), dt=0.5)
    assert model.summary.tracked["gain"][100:] == pytest.approx(gains[100:], rel=0.05)


def test_an_integrator_under_an_unmeasured_force_keeps_its_true_start(tmp_path):
    cart = LAG | {"parameters": {"gain": 0.5}, "derivatives": {"x": "gain * u"}}
    write_yaml(tmp_path / "cart.yaml", cart)
    time = np.arange(4000) / 100
    u = np.sin(3 * time)
    y = np.r_[0, np.cumsum(2 * u + 0.1 * np.cos(time / 13))[:-1] / 100]
    model = Identifier(equations=tmp_path / "cart.yaml").fit(u, y, dt=0.01)
    assert model.summary.parameters["gain"].value == pytest.approx(2, rel=0.02)
    assert model.fitted[0, 0] == pytest.approx(0, abs=0.01)


def test_the_shipped_tanks_meet_their_target(data):
    identifier = Identifier(seconds=600, equations=EXAMPLES / "tanks/tanks.yaml")
    model = identifier.fit_logs(identifier.read([data / "identification/tanks_train.csv"]))
    assert model.simulate(data / "identification/tanks_test.csv", 50).rmse["y"] < 0.28


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"derivatives": {"x": "rat * u"}}, r'line \d+: derivatives.x: .*did you mean "rate"'),
        ({"derivatives": {"x": "open(u)"}}, 'unknown function "open"'),
        ({"derivatives": {"x": "u.real"}}, "not allowed"),
        ({"derivatives": {}}, '"x" has no derivative'),
        ({"inputs": ["gain"]}, "declared twice"),
        ({"states": {"x": {"guess": 0, "min": 1}}}, "outside min and max"),
        ({"parameters": {f"p{i}": 1 for i in range(201)}}, "at most 200"),
    ],
)
def test_a_bad_file_names_its_fault(lag, change, cause):
    write_yaml(lag, LAG | change)
    with pytest.raises(InputError, match=cause):
        read_equations(lag)


def test_equations_that_never_run_are_refused(lag):
    write_yaml(lag, LAG | {"outputs": {"y": "sqrt(-1 - x*x)"}})
    with pytest.raises(InputError, match="from every start"):
        Identifier(equations=lag).fit(*lag_record([2] * 50))


@given(st.text("xu+-*/(), .1e9", max_size=12))
def test_any_text_is_a_program_or_our_error(text):
    try:
        assert len(equations(outputs={"y": text}).program.outputs) == 1
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize("period", [5000, 5 / 3600])
def test_guesses_in_seconds_do_for_a_clock_in_another_unit(tmp_path, period):
    changes = {"parameters": {"gain": 1, "tau": 30}, "derivatives": {"x": "(gain * u - x) / tau"}}
    write_yaml(tmp_path / "lag.yaml", LAG | changes)
    u, y = lag_record([2] * 300)[:2]
    found = Identifier(seconds=600, equations=tmp_path / "lag.yaml").fit(u, y, period).summary
    values = [each.value for each in found.parameters.values()]
    assert values == pytest.approx([2, 4 * period], rel=0.02)
