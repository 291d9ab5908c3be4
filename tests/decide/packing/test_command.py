import csv
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.decide.packing import read_problem

CASES = Path(__file__).parent / "cases"
FILES = {
    "a.txt": "2\r\n10\r\n6 2\r\n4 3\r\n",
    "a.vbp": "2\n10 20\n2\n6 5 2\n4 11 3\n",
    "a.vmp": "one\n9\n10\n20\n3\n6 5 99\n4 11 99\n4 11 99\n",
    "b.vmp": "two\n9,1\n6,11\n10,22\n3\n6 5 1\n4 11 1\n4 11 1\n",
}


def pack(cli, words):
    return cli("pack", *(CASES / w if w[-4:] in (".csv", ".txt") else w for w in words.split()))


@pytest.mark.parametrize(
    ("words", "bins", "cost"),
    [
        ("greedy-trap.txt", 2, 2),
        ("empty.txt", 0, 0),
        ("decimals.csv --capacity 0.3", 3, 3),
        ("rails.csv --bins rails-stock.csv", 4, 150),
        ("slats.csv --capacity 3000", 45_000, 45_000),
        ("batches.csv --bins batches-bins.csv", 3, 3),
        ("batches.csv --capacity 100,5 --jobs 0", 3, 3),
    ],
)
def test_the_cases(cli, words, bins, cost):
    outcome = pack(cli, f"{words} --json")
    found = outcome.json
    assert (outcome.status, len(found["bins"]), found["cost"]) == (0, bins, cost)
    assert (found["lower_bound"], found["optimal"], found["unpacked"]) == (cost, True, [])


@pytest.mark.parametrize(("name", "cost"), list(zip(FILES, [3, 3, 2, 2], strict=True)))
def test_each_format(cli, name, cost):
    Path(name).write_text(FILES[name])
    assert cli("pack", name, "--json").json["cost"] == cost


def test_the_example_is_proven_above_its_linear_bound(cli):
    cli("example", "pack")
    assert cli("pack", "pergola.csv", "--bins", "timber.csv", "--json").json["optimal"]


def test_a_table_as_people_save_it(cli):
    Path("a.csv").write_text("Paint\n\nName;Litres;Qty\nred;0,1;2\n\nblue;0,2;2\n", "utf-16")
    found = cli("pack", "a.csv", "--capacity", "0.3", "--json").json
    assert found["bins"] == [{"type": 0, "items": [0, 1]}] * 2


def test_a_size_below_zero_in_a_vbp_file_does_not_raise_the_bound(cli):
    Path("a.vbp").write_text("1\n10\n3\n6 1\n5 1\n-1 1\n")  # as written, one bin holds all
    outcome = cli("pack", "a.vbp", "--json", "--seconds", 0.05)
    assert (outcome.json["cost"], outcome.json["lower_bound"]) == (2, 1)
    assert "sizes below 0" in outcome.err


def test_too_little_stock_exits_1_and_says_what_is_left(cli):
    outcome = pack(cli, "rails.csv --bins rails-short-stock.csv --json")
    assert (outcome.status, outcome.json["unpacked"]) == (1, [0] * 5)
    assert not outcome.json["optimal"]
    assert "5 × rail" in outcome.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("oversize.csv --capacity 100", '"piano" fits no bin'),
        ("rails.csv", "give --capacity or --bins"),
        ("rails.csv --capacity 6k", '"6k" is not a number'),
        ("rails.csv --capacity 1 --bins rails-stock.csv", "not both"),
        ("batches.csv --bins rails-stock.csv", 'unknown column "kb"'),
    ],
)
def test_bad_input_exits_2_and_is_named(cli, words, cause):
    outcome = pack(cli, words)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_a_file_past_the_limit_is_refused(cli):
    with open("large.vbp", "wb") as stream:
        stream.truncate(2**27 + 1)
    assert "limit of 128 MiB" in cli("pack", "large.vbp").err


@given(st.sampled_from(list(FILES)), st.integers(0, 30), st.integers(0, 3), st.text("19-.,e \n"))
def test_a_damaged_file_is_read_or_refused(tmp_path, name, at, cut, typed):
    path = tmp_path / name
    path.write_text(FILES[name][:at] + typed + FILES[name][at + cut :])
    try:
        assert read_problem(path).bins
    except InputError as error:
        assert name in str(error)


def test_the_lists_and_the_report_show_the_bins_and_names_stay_text(cli, open_page):
    name = "=1+1<img src=x onerror=alert(1)>"
    Path("a.csv").write_text(f"name,m,count\n{name},0.7,2\npeg,0.1,4\n")
    written = ("--out", "place.xlsx", "--cutting-list", "cuts.csv", "--report", "bins.html")
    Path("bins.csv").write_text("name,m\nbar,0.95\n")
    assert f"{name}, 2 × peg" in cli("pack", "a.csv", "--bins", "bins.csv", *written).out
    assert list(csv.reader(Path("cuts.csv").read_text().splitlines())) == [
        ["bins", "type", "items", "m left"],
        ["2", "bar", f"'{name}, 2 × peg", "0.05"],
    ]
    sheet = openpyxl.load_workbook("place.xlsx").active
    rows = [(b, "bar", item, n) for b in (1, 2) for item, n in ((name, 1), ("peg", 2))]
    assert list(sheet.values)[1:] == rows
    assert sheet["C2"].data_type == "s"
    page = open_page(Path("bins.html"))
    page.wait_for_selector(".chart .bars")
    assert page.locator(".bartext").all_text_contents() == [name, "peg", "peg"]
    assert name in page.locator("table").inner_text()
    assert not page.locator("img").count()
