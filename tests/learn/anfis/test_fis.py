import subprocess
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.learn.anfis import naive
from tropism.core.errors import InputError, InputWarning
from tropism.learn.anfis import ANFISRegressor, FuzzySystem, read_fis, write_fis
from tropism.learn.anfis.fis import MAX_FIS_BYTES
from tropism.learn.anfis.shapes import SHAPES
from tropism.learn.anfis.system import Rule, Term, Variable

CASES = Path(__file__).with_name("cases")
MIXED = (CASES / "mixed.fis").read_text()


@pytest.mark.parametrize("name", ["grid", "mixed"])
def test_outputs_are_octaves(name):
    table = np.loadtxt(CASES / f"{name}.csv", delimiter=",", skiprows=1)
    assert read_fis(CASES / f"{name}.fis").predict(table[:, :-1]) == pytest.approx(
        table[:, -1], 1e-8
    )


@pytest.mark.filterwarnings("ignore:no rule fires")
@pytest.mark.parametrize(
    "name", ["SimpleDimmer", "cubic_approximator", "heart_disease_risk", "linear_tip_calculator"]
)
def test_published_systems_give_their_published_outputs(data, name):
    system = read_fis(data / f"reliability/fis/{name}.fis")
    table = np.loadtxt(data / f"reliability/fis/{name}.fld", skiprows=1)
    table = table[np.isfinite(table[:, -1])]
    assert system.predict(table[:, :-1]) == pytest.approx(table[:, -1], abs=1e-4)


def test_an_old_file_reads():
    assert read_fis(CASES / "old-style.fis").predict([[0], [1], [2]]) == pytest.approx(
        [2, 5, 20 / 3]
    )


def test_where_no_rule_fires_the_answer_is_the_middle():
    with pytest.warns(InputWarning, match="no rule fires for 1 of 3"):
        assert read_fis(CASES / "gap.fis").predict([[1], [5], [9]]).tolist() == [7, 4, 2]


@pytest.mark.parametrize("options", [{}, {"mf": "gbellmf"}, {"n_mfs": [1, 4]}, {"n_mfs": 17}])
def test_fuzzylite_runs_what_we_write(options, program, tmp_path):
    X = np.random.default_rng(0).uniform(0, 3, (300, 2))
    model = ANFISRegressor(**options).fit(X, np.sin(X[:, 0]) + X[:, 1] ** 2)
    write_fis(model, tmp_path / "m.fis")
    np.savetxt(tmp_path / "rows.fld", X[:20])
    words = ["-i", "m.fis", "-if", "fis", "-o", "out.fld", "-of", "fld", "-d", "rows.fld"]
    words += ["-decimals", "12"]
    subprocess.run([program("fuzzylite"), *words], cwd=tmp_path, check=True)
    theirs = np.loadtxt(tmp_path / "out.fld", skiprows=1)[:, -1]
    assert model.predict(X[:20]) == pytest.approx(theirs, abs=1e-4)
    assert read_fis(tmp_path / "m.fis") == model.system_


def random_system(random):
    def term(shape):
        corners = np.sort(random.uniform(0.2, 3, SHAPES[shape].size))
        return Term(shape, shape, tuple(corners.tolist()))

    inputs = tuple(Variable(name, (0, 3), tuple(map(term, SHAPES))) for name in "ab")
    answers = Term("c", "constant", (2.0,)), Term("l", "linear", (1.0, -2.0, 0.5))
    sets = [n for n in range(-len(SHAPES), len(SHAPES) + 1) if n]
    rules = tuple(
        Rule((int(random.choice(sets)), int(random.choice([0, *sets]))), (n % 2 + 1,), n / 6, n > 3)
        for n in range(1, 7)
    )
    choices = (["prod", "min"], ["max", "probor"], ["wtaver", "wtsum"])
    methods = (str(random.choice(each)) for each in choices)
    return FuzzySystem("s", inputs, (Variable("y", (0, 9), answers),), rules, *methods)


@pytest.mark.filterwarnings("ignore:no rule fires")
@given(st.integers(0, 10**6))
def test_any_system_survives_a_file_and_follows_the_formulas(tmp_path, seed):
    random = np.random.default_rng(seed)
    system, rows = random_system(random), random.uniform(0, 3, (10, 2))
    write_fis(system, tmp_path / "s.fis")
    assert read_fis(tmp_path / "s.fis") == system
    expected, firing = np.transpose([naive.infer(system, row) for row in rows])
    assert system.predict(rows)[firing > 1e-6] == pytest.approx(expected[firing > 1e-6], abs=1e-8)


def test_several_outputs_give_a_column_each(tmp_path):
    level = Variable("x", (0, 1), (Term("all", "gaussmf", (1.0, 0.0)),))
    outputs = tuple(Variable(f"y{n}", (0, 9), (Term("c", "constant", (n,)),)) for n in (3, 4))
    write_fis(FuzzySystem("s", (level,), outputs, (Rule((1,), (1, 1)),)), tmp_path / "s.fis")
    assert read_fis(tmp_path / "s.fis").predict([[0.5]]).tolist() == [[3, 4]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sugeno", "mamdani", "Mamdani"),
        ("trimf", "wobble", 'unknown shape "wobble"'),
        ("NumInputs=2", "NumInputs=3", "NumInputs is 3"),
        ("[Rules]\n", "[Rules]\n1.2 1, 1 (1) : 1\n", "hedge"),
        ("[Rules]\n", "[Rules]\n9 1, 1 (1) : 1\n", "has no set 9"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, cause):
    (tmp_path / "s.fis").write_text(MIXED.replace(old, new))
    with pytest.raises(InputError, match=rf"s\.fis, line \d+: .*{cause}"):
        read_fis(tmp_path / "s.fis")


@settings(max_examples=300)
@given(st.integers(0, len(MIXED)), st.integers(0, 9), st.text("[]'=,:() \n-019.e%x", max_size=3))
def test_a_damaged_file_runs_or_raises_our_error(tmp_path, at, lost, added):
    (tmp_path / "s.fis").write_text(MIXED[:at] + added + MIXED[at + lost :])
    with suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        assert np.isfinite(read_fis(tmp_path / "s.fis").predict([[1, 1]])).all()


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "s.fis").open("wb") as file:
        file.truncate(MAX_FIS_BYTES + 1)
    with pytest.raises(InputError, match="limit of 32 MiB"):
        read_fis(tmp_path / "s.fis")


def test_a_model_saved_by_the_first_release_answers_as_it_did():
    answers = read_fis(CASES / "saved-0.1.0.fis").predict([[70, 25, 7], [40, 30, 9]])
    assert answers == pytest.approx([4.178184369417227, 3.2160863899437433], 1e-12)
