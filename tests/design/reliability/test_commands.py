import csv
import math
import statistics
from pathlib import Path

import pytest

from tropism.design.reliability import estimate

HOSTILE = "=<img src=x onerror=alert(1)>"
ESTIMATE = ("reliability", "estimate", "release-1.csv", "--target", "faults")


@pytest.fixture(autouse=True)
def example(cli):
    cli("example", "reliability")


def test_what_measure_writes_is_forecast(cli):
    words = "library", "--concerns", "concerns.yaml", "--out", "m.csv", "--json"
    measured = cli("reliability", "measure", *words).json
    point = {"aspect": "library.Audit", "file": "library/Desk.java", "kind": "method-call"}
    assert measured["advised"] == [point | {"line": line} for line in (10, 15, 17)]
    forecast = cli(*ESTIMATE, "--test", "m.csv", "--json").json
    assert forecast["rmse"] is None
    assert [row["name"] for row in forecast["rows"]] == ["library.Audit", "logging", "fines"]
    for row in forecast["rows"]:
        assert row["faults"] >= 0
        assert row["reliability"] == pytest.approx(math.exp(-row["faults"]))


def test_a_random_split_says_that_it_flatters(cli):
    outcome = cli(*ESTIMATE, "--json")
    assert "flatters" in outcome.err
    assert list(outcome.json["rmse"]) == ["anfis", "mlp", "linear", "size"]
    assert len(outcome.json["rows"]) == round(0.3 * 72)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("reliability", "measure", "nowhere"), "no such file"),
        (("reliability", "measure", "concerns.yaml"), "holds no .java"),
        ((*ESTIMATE, "--inputs", "cdo,loccc"), 'did you mean "locc"'),
        ((*ESTIMATE, "--inputs", "cdo,name"), 'row 2: "name"'),
        ((*ESTIMATE, "--inputs", "faults"), "is the target"),
    ],
)
def test_bad_input_exits_2(cli, words, cause):
    outcome = cli(*words)
    assert outcome.status == 2
    assert cause in outcome.err


def test_next_releases_are_forecast_as_well_as_by_linear_regression(data):
    folder, ratios = data / "reliability/promise", []
    for pair in csv.DictReader((folder / "baselines.csv").read_text().splitlines()):
        tables = folder / pair["train"], folder / pair["test"]
        result = estimate(*tables, target="bug", inputs=["wmc", "cbo", "rfc", "loc"], size="loc")
        for baseline in ("linear", "size"):
            assert result.rmse[baseline] == pytest.approx(float(pair[baseline]), abs=1e-5)
        assert "." in result.rows[0].name  # the second of two columns called `name`
        ratios.append(result.rmse["anfis"] / result.rmse["linear"])
    assert statistics.geometric_mean(ratios) <= 1
    assert max(ratios) <= 1.15


def test_padded_semicolons_and_a_trailing_separator_change_nothing(cli):
    clean, path = cli(*ESTIMATE, "--json").json, Path("release-1.csv")
    path.write_text(path.read_text().replace(",", " ; ").replace("\n", " ; \n"))
    assert cli(*ESTIMATE, "--json").json == clean


@pytest.mark.parametrize(
    ("words", "charts"),
    [
        (("reliability", "measure", "library", "--concerns", "concerns.yaml"), 1),
        ((*ESTIMATE, "--test", "release-2.csv"), 5),
    ],
)
def test_names_stay_text(cli, open_page, words, charts):
    for path, name in ((Path("concerns.yaml"), "logging"), (Path("release-2.csv"), "loans-audit")):
        path.write_text(path.read_text().replace(name, HOSTILE))
    assert cli(*words, "--out", "o.csv", "--report", "r.html").status == 0
    assert "'" + HOSTILE in Path("o.csv").read_text()
    page = open_page(Path("r.html"))
    page.wait_for_selector(".main-svg")
    assert HOSTILE in page.inner_text("table")
    assert page.locator(".chart").count() == charts
