import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from tropism.core.tables import read_table

LINES = (Path(__file__).parent / "cases/far_from_zero.csv").read_text().splitlines()
FIT = "identify", "fit", "log.csv", "--inputs", "u", "--outputs", "y", "--kind", "linear"


def write(name, lines):
    Path(name).write_text("\n".join(lines))


def test_only_the_warm_up_rows_of_the_outputs_reach_a_simulation(cli):
    Path("log.csv.gz").write_bytes(gzip.compress("\n".join(LINES).encode()))
    fitted = cli(*FIT[:2], "log.csv.gz", *FIT[3:], "--out", "m.json", "--json").json
    assert (fitted["kind"], fitted["order"], fitted["warnings"]) == ("linear", 1, [])
    write("blank.csv", LINES[:21] + [line.rsplit(",", 1)[0] + "," for line in LINES[21:]])
    whole, blank = (
        cli("identify", "simulate", "m.json", name, "--warmup", 20, "--json").json
        for name in ("log.csv.gz", "blank.csv")
    )
    assert whole["outputs"] == blank["outputs"]
    assert len(whole["outputs"]["y"]) == len(LINES) - 1
    assert (whole["rmse"]["y"], blank["rmse"]["y"]) == (pytest.approx(0.01, rel=0.2), None)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (LINES[:30] + LINES[31:], 'row 31: "time"'),
        (LINES[:30] + LINES[29:], 'row 31: "time"'),
        ([*LINES[:5], "0.08,,1200", *LINES[6:]], 'row 6: "u" is empty'),
        (["time,u,level", *LINES[1:]], 'unknown column "y"'),
    ],
)
def test_a_bad_log_exits_2_naming_the_place(cli, lines, cause):
    write("log.csv", lines)
    outcome = cli(*FIT, "--out", "m.json")
    assert (outcome.status, Path("m.json").exists()) == (2, False)
    assert cause in outcome.err


def test_rounded_times_are_even(cli):
    rows = (f"{row / 30:.2f},{line.split(',', 1)[1]}" for row, line in enumerate(LINES[1:]))
    write("log.csv", [LINES[0], *rows])
    assert cli(*FIT, "--json").json["dt"] == pytest.approx(1 / 30, rel=1e-3)


def test_a_model_refuses_another_period_and_a_damaged_file(cli):
    write("log.csv", LINES)
    cli(*FIT, "--out", "m.json")
    write("slow.csv", ["time,u", "0,50", "1,50", "2,50"])
    assert (
        "sample period is 1; expected 0.02" in cli("identify", "simulate", "m.json", "slow.csv").err
    )
    saved = json.loads(Path("m.json").read_text())
    saved["members"][0]["dynamics"]["network"]["weights"].pop()
    Path("m.json").write_text(json.dumps(saved))
    outcome = cli("identify", "simulate", "m.json", "log.csv")
    assert (outcome.status, "damaged" in outcome.err) == (2, True)


def test_column_names_stay_text_in_reports_and_tables(cli, open_page):
    name = "=<img src=x onerror=alert(1)>"
    write("log.csv", [f"time,u,{name}", *LINES[1:]])
    cli(*FIT[:6], name, *FIT[7:], "--out", "m.json", "--report", "fit.html")
    cli("identify", "simulate", "m.json", "log.csv", "--report", "run.html", "--out", "run.csv")
    for report in ("fit.html", "run.html"):
        page = open_page(Path(report))
        page.wait_for_selector(".chart svg")
        assert f"Output {name}" in page.inner_text("body")
        assert not page.locator("img").count()
    assert Path("run.csv").read_text(encoding="utf-8-sig").startswith("time,'=")
    assert np.diff(read_table("run.csv").numbers("time")) == pytest.approx(0.02)
