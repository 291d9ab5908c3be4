from pathlib import Path

import numpy as np
import pytest

CASES = Path(__file__).with_name("cases")
HOSTILE = "=<img src=x onerror=alert(1)>"


@pytest.fixture
def chiller(cli):
    cli("example", "anfis")
    return Path("chiller.csv")


def test_a_saved_model_predicts_as_it_was_scored(cli, chiller):
    fit = cli(
        "anfis", "fit", chiller, "--target", "cop", "--test", chiller, "--out", "m.fis", "--json"
    )
    table = np.loadtxt(chiller, delimiter=",", skiprows=1, encoding="utf-8-sig")
    np.savetxt(
        "turned.csv", table[:, ::-1], delimiter=";", header="cop;Water;air;load", comments=""
    )
    predicted = cli("anfis", "predict", "m.fis", "turned.csv", "--json").json["predictions"]
    plane = np.column_stack([table[:, :3], np.ones(len(table))])
    linear = np.sqrt(np.linalg.lstsq(plane, table[:, 3])[1][0] / len(table))
    error = np.sqrt(np.mean((predicted - table[:, 3]) ** 2))
    assert fit.json["rules"] == len(cli("anfis", "rules", "m.fis", "--json").json["rules"]) <= 16
    assert fit.json["rmse"] == pytest.approx({"train": error, "test": error, "linear": linear})


def test_one_seed_gives_one_split(cli, chiller):
    first, again, other = (
        cli("anfis", "fit", chiller, "--target", "cop", "--seed", seed, "--json").json["rmse"]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first["test"] < first["linear"] / 3


def test_other_names_are_taken_in_order_with_a_warning(cli):
    Path("t.csv").write_text("depth,note\n1,a\n9,b\n")
    outcome = cli("anfis", "predict", CASES / "gap.fis", "t.csv", "--json")
    assert outcome.json == {"predictions": [7, 2]}
    assert "in order" in outcome.err


def test_many_inputs_say_that_rules_sit_on_clusters(cli):
    target = (CASES / "twelve-inputs.csv").read_text().splitlines()[0].split(",")[-1]
    assert (
        "clusters"
        in cli("anfis", "fit", CASES / "twelve-inputs.csv", "--target", target, "--n-mfs", 3).err
    )


def test_a_word_among_numbers_is_named(cli):
    Path("t.csv").write_text("a,b,y\n1,2,3\n2,warm,4\n3,1,5\n4,1,2\n")
    outcome = cli("anfis", "fit", "t.csv", "--target", "y", "--out", "m.fis")
    assert outcome.status == 2
    assert 't.csv, row 3: "b"' in outcome.err
    assert not Path("m.fis").exists()


def test_a_mamdani_system_exits_2(cli):
    outcome = cli("anfis", "predict", CASES / "mamdani.fis", CASES / "grid.csv")
    assert outcome.status == 2
    assert "Mamdani" in outcome.err


def test_names_stay_text(cli, chiller, open_page):
    chiller.write_text(chiller.read_text().replace("load", HOSTILE + "'").replace("cop", "@cop"))
    cli("anfis", "fit", chiller, "--target", "@cop", "--out", "m.fis", "--report", "r.html")
    assert cli("anfis", "predict", "m.fis", chiller, "--out", "p.csv").err == ""
    assert "'@cop" in Path("p.csv").read_text()
    page = open_page(Path("r.html"))
    page.wait_for_selector(".main-svg")
    assert HOSTILE in page.inner_text("table")
    assert page.locator(".chart").count() == 4
