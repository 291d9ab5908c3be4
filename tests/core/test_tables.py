"""Tables as people save them."""

import gzip
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.core.tables import read_table, reader, write_table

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
