import re
import subprocess

import numpy as np
import polars as pl
import pytest

from tropism.core.errors import InputError, InputWarning
from tropism.learn.anfis import ANFISRegressor, read_fis, rmse, write_fis
from tropism.learn.anfis.growth import gate_gradient
from tropism.learn.anfis.leaves import Prior, Sample, pose, solve
from tropism.learn.anfis.tree import Tree


def plant(rows, seed):
    """Eight numbers with gaps in one, and a fuel; the target has a kink, a step and a product."""
    random = np.random.default_rng(seed)
    X = random.uniform(0, 10, (rows, 8))
    fuel, gap = random.choice(["gas", "oil", "wood's"], rows), random.random(rows) < 0.1
    y = 3 * abs(X[:, 0] - 4) + 6 * (X[:, 1] > 7) + (fuel == "oil") * 2 * X[:, 2] + 5 * gap
    X[gap, 3], X[:, 4] = np.nan, X[:, 4] + 2000
    table = pl.DataFrame(X, list("abcdefgh"), orient="row").with_columns(fuel=fuel)
    return table, y + random.normal(0, 0.3, rows)


@pytest.fixture(scope="module")
def model():
    return ANFISRegressor().fit(*plant(700, 0))


def holds(condition, row):
    name, statement = condition.split(" is ")
    value, bounds = row[name], [float(each) for each in re.findall(r"-?[\d.]+", statement)]
    if statement.startswith(("above", "below", "from")):
        ends = {"a": [*bounds, np.inf], "b": [-np.inf, *bounds], "f": bounds}[statement[0]]
        return ends[0] <= value < ends[1]
    empty = value == "" or (name == "d" and row["gap"])
    same = empty if statement.endswith("empty") else statement.removeprefix("not ") == value
    return same != statement.startswith("not ")


def by_the_sentences(rules, row):
    """What a person gets who reads the printed rules as crisp, and works out the formula."""
    for rule in rules:
        premise, formula = re.fullmatch("IF (.*) THEN y = (.*)", rule).groups()
        if all(holds(condition, row) for condition in premise.split(" AND ")):
            total = 0
            for term in formula.replace(" - ", " + -").split(" + "):
                factor, _, name = term.partition("·")
                value = holds(name[1:-1], row) if name[:1] == "[" else row.get(name, 1)
                total += float(factor) * value
            return total
    return np.nan


def test_rules_are_few_short_and_true_as_printed(model):
    X, y = plant(500, 1)
    assert model.n_rules_ <= 16
    assert max(rule.count(" AND ") for rule in model.rules_) <= 2
    assert rmse(y, model.predict(X)) < 0.2 * y.std()
    fill = model.system_.columns[3].fill
    rows = X.with_columns(gap=X["d"].is_nan(), d=X["d"].fill_nan(fill)).iter_rows(named=True)
    read = np.array([by_the_sentences(model.rules_, row) for row in rows])
    assert rmse(model.predict(X), read) < 0.2 * y.std()


def test_the_limits_on_rules_and_conditions_can_be_set():
    rules = ANFISRegressor(max_rules=5, max_conditions=1).fit(*plant(200, 0)).rules_
    assert 1 < len(rules) <= 5
    assert not any(" AND " in rule for rule in rules)


def test_a_saved_tree_takes_the_same_table_and_runs_in_fuzzylite(model, program, tmp_path):
    X = plant(30, 2)[0]
    write_fis(model, tmp_path / "m.fis")
    system = read_fis(tmp_path / "m.fis")
    assert system == model.system_
    assert system.predict(X[:, ::-1]) == pytest.approx(model.predict(X))
    np.savetxt(tmp_path / "rows.fld", system.input_rows(X))
    words = "-i m.fis -if fis -o out.fld -of fld -d rows.fld -decimals 12"
    subprocess.run([program("fuzzylite"), *words.split()], cwd=tmp_path, check=True)
    theirs = np.loadtxt(tmp_path / "out.fld", skiprows=1)[:, -1]
    assert model.predict(X) == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(("old", "new"), [("Name='a'", "Name='z'"), ('"limits": [', '"limits": ')])
def test_a_comment_that_does_not_suit_its_file_is_refused(model, tmp_path, old, new):
    write_fis(model, path := tmp_path / "m.fis")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=r"line \d+: this comment"):
        read_fis(path)


def test_new_categories_and_new_gaps_are_answered_with_a_warning(model):
    row = [1, 2, 3, 4, 2005, 6, 7, 8, "GAS"]
    usual = model.system_.predict([row])
    with pytest.warns(InputWarning, match='row 1: "fuel" is "peat", which the model has not seen'):
        assert np.isfinite(model.system_.predict([[*row[:-1], "peat"]]))
    with pytest.warns(InputWarning, match='row 1: "h" is empty'):
        assert model.system_.predict([[*row[:-2], None, "gas"]]) == pytest.approx(usual, abs=0.5)


def test_the_equations_and_the_gradient_are_those_of_the_plain_loss():
    random = np.random.default_rng(0)
    sample = Sample(np.column_stack([random.normal(size=(60, 2)), np.ones(60)]), random.random(60))
    tree = Tree().split((), 0, 0.1, 0.3).split(((0, True),), 1, -0.2, 0.5)
    tree = tree.split(tree.paths[-1], 0, 0.9, 0.2)
    prior = Prior(np.arange(3), np.arange(3), np.full(3, 1e-7), np.full(3, 1e-7), loyalty=0.3)
    coefficients, cost = solve(pose(tree, sample, prior), prior)

    def loss(tree, coefficients=coefficients):
        firing, answers = tree.firing(sample.rows), sample.rows @ coefficients.T
        blend = (firing * answers).sum(axis=1)
        disloyalty = (firing * (answers - blend[:, None]) ** 2).sum()
        return ((blend - sample.target) ** 2).sum() + 0.3 * disloyalty

    assert cost == pytest.approx(loss(tree), rel=1e-5)
    assert cost < loss(tree, coefficients + random.normal(0, 0.01, coefficients.shape))
    steps, at, widths = np.eye(3) * 1e-7, tree.thresholds, tree.widths
    shifted = [loss(tree.moved(at + step, widths)) for step in steps]
    stretched = [loss(tree.moved(at, widths * np.exp(step))) for step in steps]
    slopes = (np.array([shifted, stretched]) - loss(tree)) / 1e-7
    assert np.array(gate_gradient(tree, coefficients, sample, 0.3)) == pytest.approx(
        slopes, abs=1e-4
    )
