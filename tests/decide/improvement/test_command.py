from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.decide.improvement import fit_capacity, read_problem

CASES = Path(__file__).parent / "cases"
LINE = (CASES / "line.yaml").read_text()


def improve(cli, text, *options):
    Path("problem.yaml").write_text(text)
    return cli("improve", "problem.yaml", "--json", *options)


@pytest.mark.parametrize(
    ("ending", "actions", "value", "cost", "harmed"),
    [
        ("budget: 7", ["overtime", "guards"], 29 / 34, 6, {"quality": 0.6}),
        ("budget: 5", ["kanban", "training"], 0.6, 5, {}),
        ("exclusive: [[overtime, guards]]", ["kanban", "guards"], 0.8, 7, {"quality": 0.6}),
        ("budget: 1", [], 0, 0, {}),
    ],
)
def test_the_production_line(cli, ending, actions, value, cost, harmed):
    found = improve(cli, LINE.replace("budget: 7", ending), "--objective", "paper").json
    assert found["criteria"] == (["delay", "safety"] if actions else [])
    assert (found["actions"], found["cost"], found["harmed"]) == (actions, cost, harmed)
    assert found["value"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("name", "value", "cost"),
    [("stalemate", 2 / 3, 1), ("large-pessimistic", 0.65607753, 42), ("large-optimistic", 0.7, 24)],
)
def test_known_optima(cli, name, value, cost):
    found = cli("improve", CASES / f"{name}.yaml", "--json", "--objective", "paper").json
    assert (found["value"], found["cost"], found["optimal"]) == (pytest.approx(value), cost, True)


def test_a_capacity_fitted_to_ratings_gives_the_plan_of_the_one_behind_them(cli):
    cli("example", "improve")
    given, fitted = (cli("improve", f"bakery{end}.yaml", "--json").json for end in ("", "-rated"))
    assert fitted["actions"] == given["actions"]
    assert fitted["worth"] == pytest.approx(given["worth"], abs=0.005)
    assert fitted["fit"]["rmse"] < fitted["fit"]["constant_rmse"] / 4
    assert (given["fit"], fitted["warnings"]) == (None, [])


def test_harm_counts_by_default_and_the_score_is_shown_before_and_after(cli):
    found = improve(cli, LINE).json
    assert found["value"] == pytest.approx(29 / 34 - 0.2 * 0.5 * 0.6 / 0.68)
    assert (found["score_before"], found["score_after"]) == pytest.approx((0.32, 0.782))
    assert "0.32 now, 0.782 expected" in cli("improve", "problem.yaml").out


@pytest.mark.parametrize(
    ("rating", "causes"),
    [
        (lambda price, taste, _: 0.7 * (1 - price) + 0.3 * taste, ['"price"', "worse than a"]),
        (lambda price, taste, _: 0.1 * (1 - price) + 0.9 * taste, ['"price"']),
        (lambda price, taste, noise: noise, ["a constant"]),
        (lambda price, taste, noise: 0.9 * np.minimum(price, taste) + 0.1 * noise, []),
    ],
)
def test_a_capacity_that_does_not_fit_its_ratings_is_called_bad(cli, rating, causes):
    scores = np.random.default_rng(0).random((3, 40))
    table = np.column_stack([*scores[:2], rating(*scores)])
    np.savetxt("r.csv", table, "%.2f", ",", header="price,taste,overall", comments="")
    text = "criteria: {price: 0.8, taste: 0.5}\ncapacity: {examples: r.csv}\nactions: {}"
    outcome = improve(cli, text)
    assert len(outcome.json["warnings"]) == outcome.err.count("warning:") == len(causes)
    assert all(cause in outcome.err for cause in causes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ((CASES / "not-monotone.yaml").read_text(), '"speed,comfort" weighs 1, less than the 1.2'),
        (LINE.replace("{delay: 0.8}", "{dealy: 0.8}"), "kanban.supports.dealy: unknown criterion"),
        (LINE.replace("{delay: 0.8}", "{delay: 80}"), "is 80; expected above 0"),
        (LINE.replace("{safety: 0.7}", "{delay: 0.7}"), "both support and distract"),
        (LINE + "exclusive: [[kanban, guard]]", 'unknown action "guard"'),
        (LINE.replace("moebius", "interactions"), "expected one of"),
        (LINE.replace("moebius", "values"), 'no value for "quality,delay"'),
        (LINE.replace("{", "{" + "".join(f"c{i}: 0, " for i in range(500)), 1), "limit of 500"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_exits_2_and_is_named(cli, text, cause):
    outcome = improve(cli, text)
    assert outcome.status == 2
    assert cause in outcome.err
    assert "problem.yaml, line" in outcome.err


@given(st.integers(0, len(LINE)), st.integers(0, 8), st.text("{}[]:,-.0 9\nae", max_size=4))
def test_a_damaged_document_is_read_or_refused(tmp_path, at, cut, typed):
    path = tmp_path / "damaged.yaml"
    path.write_text(LINE[:at] + typed + LINE[at + cut :])
    try:
        assert read_problem(path).capacity.values[-1] == pytest.approx(1)
    except InputError as error:
        assert "damaged.yaml" in str(error)


def test_the_report_shows_every_part_and_names_stay_text(cli, open_page):
    improve(cli, LINE.replace("quality", "<img src=x onerror=alert(1)>"), "--report", "plan.html")
    page = open_page(Path("plan.html"))
    page.wait_for_selector(".chart .bars")
    titles = ["The plan", "What it harms", "From bold to safe", "Shapley values"]
    assert page.locator("h2").all_inner_texts() == titles
    assert "<img src=x onerror=alert(1)>" in page.locator("table").nth(2).inner_text()
    assert not page.locator("img").count()


def test_harm_that_support_outweighs_is_shown(cli):
    assert improve(cli, LINE).json["outweighed"] == {"safety": 0.7}
    assert "Harm outweighed by support" in cli("improve", "problem.yaml").out


def test_a_forgotten_cost_or_importance_is_named(cli):
    text = "criteria: {a: 0.5, b: 0.5}\ncapacity: {importances: {a: 1}}\nactions:\n"
    text += "  paid: {cost: 2, supports: {a: 0.9}}\n  gift: {supports: {a: 0.8}}"
    cost, importance = improve(cli, text).json["warnings"]
    assert 'no cost is stated for "gift"' in cost
    assert 'no importance is stated for "b"' in importance
    assert improve(cli, text.replace("cost: 2, ", "").replace("1}", "1, b: 0}")).err == ""


@pytest.mark.parametrize(("old", "new"), [("0.8", "0,8"), ("0.5", "0,5"), ("t: 3", "t: 3,000")])
def test_a_comma_in_a_number_is_named(cli, old, new):
    assert "splits a number" in improve(cli, LINE.replace(old, new)).err


def test_criteria_that_the_examples_cannot_tell_apart_are_named():
    taste, price = np.random.default_rng(0).random((2, 30))
    profiles = np.column_stack([taste, price, 0.98 * taste])
    _, fit = fit_capacity(profiles, (taste + price) / 2, ["taste", "price", "smell"])
    assert [each[:19] for each in fit.warnings] == ['"taste" and "smell"']
