"""Tables as people save them."""

import datetime
import gzip
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.core.tables import (
    AmbiguousClockError,
    EmptyTableError,
    read_clock,
    read_table,
    reader,
    write_table,
)

CLEAN = "name,flow rate\nZoë,1.5\nrené,-20.25\n007,3\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def contents(path):
    table = read_table(path, expect=["name", "flow_rate"])
    return table.texts("name"), table.numbers("flow_rate").tolist()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (SEMICOLONS, "utf-8"),
        ("sep=;\n" + SEMICOLONS, "utf-8"),
        ("Plant log, March\n\n" + CLEAN.replace("\n", "\n,\n"), "utf-8"),
        (CLEAN.replace("name,flow rate", " NAME , Flow-Rate ").replace("-20", "−20"), "utf-8"),
        (CLEAN.replace("\n", ",,\n"), "utf-8"),
        (f"```csv\n{CLEAN}```\n", "utf-8"),
    ],
)
def test_a_saved_table_reads_as_the_clean_one(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert contents(tmp_path / "t.csv") == (["Zoë", "rené", "007"], [1.5, -20.25, 3])


def test_a_workbook_and_a_gzipped_file(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Plant log"], [], ["Name", "Flow rate"], ["a", 1.5], ["b", 2], ["Total", 3.5]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(InputWarning, match="row 6"):
        assert contents(tmp_path / "t.xlsx") == (["a", "b"], [1.5, 2])
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert contents(tmp_path / "t.csv.gz")[1] == [1.5, -20.25, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,flow rate\na,1\n\nb,lots\n", 'row 4: "flow_rate" is "lots"'),
        ("name;flow rate\na;1,234\n", "a decimal point or no thousands separator"),
        ("name,flow rate\na,1\nb,2\nc,3,4\n", "more cells than the header"),
        ("name,flow rat\na,1\n", 'did you mean "flow rat"'),
        ("name,flow rate,Flow Rate\na,1,2\n", "several columns"),
        ("\n\n", "is empty"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        contents(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "day", ["1970-01-14", "14/01/1970", "1/14/1970", "14.01.1970", "14 Jan 1970"]
)
def test_dates_in_any_clear_spelling(tmp_path, day):
    (tmp_path / "t.csv").write_text(f"time,x\n{day},1\n")
    assert read_table(tmp_path / "t.csv").seconds("time").tolist() == [13 * 86400]


def test_too_many_columns_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text(("a," * reader.MAX_COLUMNS + "a\n") * 2)
    with pytest.raises(InputError, match="limit"):
        read_table(tmp_path / "t.csv")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    for name in ("t.csv", "t.xlsx"):
        write_table(tmp_path / name, ["=A1"], [["@SUM(1)"], [-1.5]])
    assert (tmp_path / "t.csv").read_text().split() == ["'=A1", "'@SUM(1)", "-1.5"]
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [cell.data_type for cell in cells] == ["s", "s", "n"]


@settings(max_examples=150)
@given(st.text('ab1.,;"\n\t \0', max_size=40).map(str.encode) | st.binary(max_size=40))
def test_any_bytes_are_read_or_refused(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    with suppress(InputError):
        table = read_table(tmp_path / "t.csv")
        assert table.matrix(table.names, missing=True).shape == (len(table), len(table.names))


def table_of(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return read_table(tmp_path / "t.csv")


def test_an_empty_table_has_an_error_of_its_own(tmp_path):
    with pytest.raises(EmptyTableError):
        table_of(tmp_path, ",,\n\n")


@pytest.mark.parametrize(
    ("row", "unit"),
    [(",l/min", "l/min"), ("-,[Imp. gal]", "Imp. gal"), ("unit,m³/h", "m³/h"), (",1/s", "1/s")],
)
def test_a_row_of_units_belongs_to_the_header(tmp_path, row, unit):
    table = table_of(tmp_path, CLEAN.replace("rate\n", f"rate\n{row}\n"))
    assert table.numbers("flow rate").tolist() == [1.5, -20.25, 3]
    assert (table.unit("flow_rate"), table.rows[0]) == (unit, 3)


@pytest.mark.parametrize("row", ["bolt,m", "bolt,lots", ",lots", "a,12 kg", ",n/a"])
def test_a_first_item_with_a_bad_cell_is_no_row_of_units(tmp_path, row):
    assert len(table_of(tmp_path, CLEAN.replace("rate\n", f"rate\n{row}\n"))) == 4


@pytest.mark.parametrize("row", [3, 90])
@pytest.mark.parametrize("header", ["t,y", "t,y,", "t,y,Notes"])
def test_remarks_and_comment_lines_leave_the_figures_as_they_are(tmp_path, header, row):
    lines = [f"{n},{n / 2}" for n in range(100)]
    lines[row] += ",door open, 2 fans, then shut\n# shift change, Ann"
    table = table_of(tmp_path, "\n".join([header, *lines]))
    assert table.numbers("y").tolist() == [n / 2 for n in range(100)]
    if table.find("notes"):
        assert table.texts("notes")[row] == "door open, 2 fans, then shut"


@pytest.mark.parametrize(("header", "end"), [("id,text", ""), ("id,text,notes", ",new")])
def test_text_that_spills_past_the_header_is_refused(tmp_path, header, end):
    with pytest.raises(InputError, match="row 3: has more cells"):
        table_of(tmp_path, f"{header}\n1,It stops{end}\n2,If hot, it stops{end}\n3,Go{end}\n")


def test_a_quantity_is_found_past_its_unit(tmp_path):
    table = table_of(tmp_path, "Rig,7,B\nFlow (l/min),p [bar],p [psi]\n1,2,3\n")
    table = read_table(tmp_path / "t.csv", expect=["flow"])
    assert (table.find("flow"), table.find_quantity("flow")) == (None, "Flow (l/min)")
    with pytest.raises(InputError, match="could be"):
        table.find_quantity("p")


@pytest.mark.parametrize(
    ("name", "cells", "step"),
    [
        ("t", "0 5 10", 5),
        ("t", "1e-3 2e-3 3e-3", 0.001),
        ("Time (min)", "0 0.5 1", 30),
        ("time_ms", "100 350 600", 0.25),
        ("t", "23:55 24:00 24:05", 5),
        ("t", "59:55.5 00:00.5 00:05.5", 5),
        ("t", "59:55 1:00:00 1:00:05", 5),
        ("t", "23:55 00:00 00:05", 300),
        ("t (mm:ss)", "00:00 00:05 00:10", 5),
        ("t (hh:mm)", "00:00 00:05 00:10", 300),
        ("t", "23:59:55 00:00:00 00:00:05", 5),
        ("t", "11:59:55PM 12:00:00AM 12:00:05AM", 5),
        ("t", "2027-01-04T23:59:55 2027-01-05T00:00:00 2027-01-05T00:00:05", 5),
        ("t", "1800000000000 1800000005000 1800000010000", 5),
        ("t", "46000.5 46000.50005787 46000.50011574", 5),
        ("t", "46000 46000.041666667 46000.083333333", 3600),
        ("t", "0.5 0.50005787 0.50011574", 5),
        ("t", "46000 46000.1 46000.2", 0.1),
        ("Date", "46000 46001 46002", 86400),
    ],
)
def test_a_clock_gives_the_time_between_rows(tmp_path, name, cells, step):
    table = table_of(tmp_path, f"{name},y\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    first, second, third = read_clock(table, name).seconds
    assert [second - first, third - second] == pytest.approx([step, step], rel=1e-4)


@pytest.mark.parametrize(
    ("cells", "unit", "step"),
    [("12:00 12:05 12:10", "mm:ss", 5), ("46000 46000.03 46000.06", "d", 2592)],
)
def test_a_clock_with_two_readings_needs_its_unit(tmp_path, cells, unit, step):
    table = table_of(tmp_path, "t,y\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    with pytest.raises(AmbiguousClockError, match="head it"):
        read_clock(table, "t")
    first, second, _ = read_clock(table, "t", unit).seconds
    assert second - first == pytest.approx(step)


def test_dates_and_durations_of_a_workbook(tmp_path):
    book, eve = openpyxl.Workbook(), datetime.datetime(1970, 1, 1, 23, 59, 55)
    book.active.append(["date", "elapsed", "serial"])
    for seconds in (0, 5, 10):
        later = datetime.timedelta(seconds=86395 + seconds)
        book.active.append([eve + later - datetime.timedelta(seconds=86395), later, 0])
        book.active.cell(book.active.max_row, 3, 25569 + later.total_seconds() / 86400)
    book.save(tmp_path / "t.xlsx")
    table, expected = read_table(tmp_path / "t.xlsx"), pytest.approx([86395, 86400, 86405])
    assert table.seconds("date") == expected
    assert table.seconds("serial") == expected
    assert read_clock(table, "elapsed").seconds == expected


@pytest.mark.parametrize(
    "text",
    [
        "# t flow\n1.0e+00 2.5\n2.0e+00 -3\n",
        "  t    flow\n  1     2.5\n  2      -3\n",
        "t,flow\n1,2.5\nt,flow\n2,-3\n",
        "t,flow\n1,2.5\n2,-3\n\nAverage,-0.25\nStd dev,3.9\nMax:,2.5\n",
    ],
)
def test_spaces_a_repeated_header_and_rows_of_statistics_leave_the_readings(tmp_path, text):
    (tmp_path / "log.txt").write_text(text)
    assert read_table(tmp_path / "log.txt").matrix(["t", "flow"]).tolist() == [[1, 2.5], [2, -3]]


def test_spaces_between_thousands_and_a_person_called_max_stay(tmp_path):
    (tmp_path / "a.csv").write_text("length mm\n1 200\n2 400\n")
    assert read_table(tmp_path / "a.csv").numbers("length mm").tolist() == [1200, 2400]
    (tmp_path / "a.csv").write_text("name,age\nAda,30\nMax,40\n")
    assert read_table(tmp_path / "a.csv").texts("name") == ["Ada", "Max"]


def test_a_missing_header_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("0,0,20.5\n1,50,20.7\n")
    with pytest.raises(InputError, match="add a row of names"):
        read_table(tmp_path / "a.csv").column("heater")
