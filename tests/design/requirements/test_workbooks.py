"""A workbook says the same in every format in which it is saved.

`cases/shown.xls` and `cases/shown.ods` are `workbook()` as LibreOffice 7.4 saves it.
"""

import struct
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.design.requirements.test_reading import saved, texts
from tropism.core.errors import InputError, InputWarning
from tropism.design import requirements
from tropism.design.requirements.xls_formats import refuse_formatted_xlsb

CASES = Path(__file__).with_name("cases")


def workbook():
    book = openpyxl.Workbook()
    struck, raised, plain = (
        InlineFont(strike=True),
        InlineFont(vertAlign="superscript"),
        InlineFont(),
    )
    for row in (
        ["Pumps"],
        ["ID", "Requirement"],
        ["S-1", CellRichText("🛑 It shall stop within ", TextBlock(struck, "5"), "2 s.")],
        [7, CellRichText("It shall hold 10", TextBlock(raised, "6"), " entries.")],
        [1.1, CellRichText(TextBlock(struck, "It shall hum."), TextBlock(plain, "It shall ring."))],
        ["S-4", "It shall beep."],
        ["S-5", "It shall be filtered."],
    ):
        book.active.append(row)
    sheet = book.active
    sheet["A4"].number_format, sheet["A5"].number_format = '"REQ-"000', "0.00"
    sheet["B5"].font = sheet["A6"].font = sheet["B6"].font = Font(strike=True)
    sheet.row_dimensions[7].hidden = True
    old = book.create_sheet("Old")
    old.sheet_state = "hidden"
    old.append(["ID", "Requirement"])
    old.append(["O-1", "It shall be forgotten."])
    return book


@pytest.mark.parametrize("name", ["shown.xlsx", "shown.xls", "shown.ods"])
def test_each_format_is_read_as_it_shows(tmp_path, name):
    workbook().save(tmp_path / "shown.xlsx")
    with pytest.warns(InputWarning) as caught:
        found = texts((tmp_path if name.endswith("xlsx") else CASES) / name)
    assert found == [
        ("S-1", "🛑 It shall stop within 2 s."),
        ("REQ-007", "It shall hold 10^6 entries."),
        ("1.10", "It shall ring."),
        ("S-5", "It shall be filtered."),
    ]
    said = " ".join(str(each.message) for each in caught)
    for cause in ('"Old" is hidden', "from row 7 on", "row 6: holds no requirement"):
        assert cause in said


def font(flags=0, escapement=0):
    body = struct.pack("<4H", 220, flags, 400, escapement).ljust(200, b"\0")
    return bytes([43, 0x80 | 200 % 128, 200 // 128]) + body


def number_format(form):
    body = struct.pack("<HI", 164, len(form)) + form.encode("utf-16-le")
    return bytes([44, len(body)]) + body


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (font(flags=8), "struck or raised"),
        (font(escapement=1), "struck or raised"),
        (number_format('"REQ-"000'), "the number format"),
    ],
    ids=["struck", "raised", "prefix"],
)
def test_a_binary_workbook_is_refused_just_if_its_formats_matter(tmp_path, record, cause):
    def read(styles):
        with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as archive:
            archive.writestr("xl/styles.bin", styles)
            refuse_formatted_xlsb(archive, "a.xlsb")

    harmless = b"\x96\x02\x00" + font(flags=2) + number_format("yyyy-mm-dd")
    read(harmless)
    with pytest.raises(InputError, match=f"{cause}.*save it as .xlsx"):
        read(harmless + record)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("-5- 2 s", "2 s"),
        ("{-}5{-}2 s", "2 s"),
        ("10^6^ CO~2~", "10^6 CO2"),
        ("from -5 to -10 in a cut-off", "from -5 to -10 in a cut-off"),
        ("2^8 or 2^(n) -- about ~5 to ~9", "2^8 or 2^(n) -- about ~5 to ~9"),
    ],
)
def test_jiras_text_is_what_jira_shows(tmp_path, written, shown):
    rows = f"Summary,Description\nA-1,Stop,It shall take {written}.\nA-2,It shall start.,\n"
    assert texts(saved(tmp_path, "jira.csv", f"Issue key,{rows}")) == [
        ("A-1", f"It shall take {shown}."),
        ("A-2", "It shall start."),
    ]
    assert texts(saved(tmp_path, "other.csv", f"ID,{rows}"))[0][1] == f"It shall take {written}."


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", ""), ("a.csv", "id,text\nA-1,\n"), ("a.md", "It will stop.")]
)
def test_a_file_without_requirements_is_named(tmp_path, name, content):
    with pytest.warns(InputWarning, match="holds no requirement"):
        requirements.check(saved(tmp_path, name, content))
