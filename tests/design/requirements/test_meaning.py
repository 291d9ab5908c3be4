"""A requirement that is read means what its document shows, and keeps its identifier and links."""

import random
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from lxml import etree
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.design.requirements.test_reading import REQIF, saved, texts
from tropism.core.errors import InputWarning
from tropism.design import requirements

SPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
MEANT = "It shall hold 10^6 entries for 2 s."
HTML = (
    '<div>It shall hold 10<sup>6</sup> entries<span style="display: none"> or more</span> for '
    '<span style="text-decoration:line-through">5</span><del>4</del>2 s.</div>'
)


def word_file(folder, *paragraphs, document=None):
    document = document or docx.Document()
    for each in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {SPACES}>{each}</w:p>"))
    document.save(folder / "a.docx")
    return folder / "a.docx"


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (run("5", "<w:strike/>") + run("2"), "2"),
        (run("5", "<w:dstrike/>") + run("4", "<w:vanish/>") + run("2"), "2"),
        (run("5", '<w:strike w:val="0"/>') + run("2"), "52"),
        (run("5", '<w:rStyle w:val="Older"/>') + run("2"), "2"),
        (run("10") + run("−3", '<w:vertAlign w:val="superscript"/>'), "10^-3"),
        (run("10") + run("3", '<w:position w:val="8"/>'), "10^3"),
        (run("level ", '<w:position w:val="8"/>') + run("3", '<w:position w:val="9"/>'), "level 3"),
        (run("2") + run("nd", '<w:vertAlign w:val="superscript"/>'), "2nd"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>' + run("5"), "≤5"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("s"), "5 µs"),
        (
            "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:sSup><m:e><m:r><m:t>2"
            "</m:t></m:r></m:e><m:sup><m:r><m:t>8</m:t></m:r></m:sup></m:sSup></m:den></m:f>"
            "</m:oMath>",
            "1/(2^8)",
        ),
    ],
)
def test_word_text_is_what_the_page_shows(tmp_path, runs, shown):
    document = docx.Document()
    old = document.styles.add_style("Old", WD_STYLE_TYPE.CHARACTER)
    old.font.strike = True
    document.styles.add_style("Older", WD_STYLE_TYPE.CHARACTER).base_style = old
    path = word_file(tmp_path, run("A-1: It shall take ") + runs + run("."), document=document)
    assert texts(path) == [("A-1", f"It shall take {shown}.")]


def test_a_struck_requirement_lends_its_identifier_to_no_other(tmp_path):
    struck = run("A-1: ") + run("It shall beep.", "<w:strike/>")
    assert texts(word_file(tmp_path, struck, run("It shall stop."))) == [("R1", "It shall stop.")]


def test_words_automatic_numbers_are_identifiers_unless_they_only_count(tmp_path):
    document = docx.Document()
    lists = document.part.numbering_part.element
    for number, form, label in ((90, "decimalZero", "[SYS-%1]"), (91, "decimal", "%1.")):
        level = f'<w:start w:val="9"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{label}"/>'
        for part in (
            f'<w:abstractNum {SPACES} w:abstractNumId="{number}"><w:lvl w:ilvl="0">{level}'
            "</w:lvl></w:abstractNum>",
            f'<w:num {SPACES} w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>',
        ):
            lists.append(parse_xml(part))
    paragraphs = [
        f'<w:pPr><w:numPr><w:numId w:val="{n}"/></w:numPr></w:pPr>{run("It shall beep.")}'
        for n in (90, 91, 90)
    ]
    found = texts(word_file(tmp_path, *paragraphs, document=document))
    assert [name for name, _ in found] == ["SYS-09", "R2", "SYS-10"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "It shall hold 10<sup>6</sup> entries<!-- or more --> for ~~5~~ <s>4</s>2 s."),
        ("a.md", f"Text: {HTML[5:-6]}"),
        ("a.md", HTML),
        ("a.md", f"<table><tr><th>Text</th></tr><tr><td>{HTML}</td></tr></table>"),
        ("a.csv", f"id\ttext\nA\t{HTML}\n"),
        ("a.reqif", REQIF.replace("<q:div>", f"{HTML}<q:div hidden=''>")),
    ],
)
def test_markup_keeps_its_meaning_in_every_format(tmp_path, name, content):
    assert [text for _, text in texts(saved(tmp_path, name, content))] == [MEANT]


def test_a_product_is_no_emphasis(tmp_path):
    path = saved(tmp_path, "a.md", "**A-1**: It shall hold 2*3*4 *whole* boxes.")
    assert texts(path) == [("A-1", "It shall hold 2*3*4 whole boxes.")]


def test_a_workbook_is_read_as_it_shows(tmp_path):
    book = openpyxl.Workbook()
    raised, struck = InlineFont(vertAlign="superscript"), InlineFont(strike=True)
    parts = "It shall hold 10", TextBlock(raised, "6"), " entries for ", TextBlock(struck, "5")
    for row in (["Title"], [None, "ID", "Text"], [None, 7, CellRichText(*parts, "2 s.")]):
        book.active.append(row)
    book.active.append([None, "REQ-008", "It shall beep."])
    book.active["B3"].number_format = '"REQ-"000'
    book.active["B4"].font = book.active["C4"].font = Font(strike=True)
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(InputWarning, match="row 4: holds no requirement"):
        assert texts(tmp_path / "a.xlsx") == [("REQ-007", MEANT)]


def test_an_open_document_sheet_is_read_as_it_shows(tmp_path):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style", "manifest")
    )
    text = (
        'It shall hold 10<text:span text:style-name="U">6</text:span> entries for '
        '<text:span text:style-name="S">5</text:span>2 s.'
    )
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(e)}</table:table-row>" for e in ("Text", text))
    styles = "".join(
        f'<style:style style:name="{name}"><style:text-properties style:{value}/></style:style>'
        for name, value in (
            ("U", 'text-position="super 58%"'),
            ("S", 'text-line-through-style="solid"'),
        )
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:automatic-styles>{styles}"
            "</office:automatic-styles><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert texts(tmp_path / "a.ods") == [("R1", MEANT)]


LAYOUTS = [
    "### {id}\n\n{text}\n\n*Rationale: It must be so.*\n",
    "## 2.1 {id} Door\n\nAn aside.\n\n{text}\n\n### Rationale\n\nIt must be so.\n",
    "## Door [{id}]\n\n{text}\n",
    "## {id}: {text}\n",
    "## Door\n\n**UID**: {id} \\\n**Status**: Draft\n\n**Statement**: {text}\n",
    "## {id}\n\n| | |\n|-|-|\n| Description | {text} |\n| Priority | High |\n",
    "## {id} - Door\n\n- User: Cook\n- Text: {text}\n- Acceptance Criteria:\n  - AC-1: Shut.\n",
    "**{id} Door lock**\n\n{text}\n",
    "## {id}\n\nParents:\n\n- X-1\n\n{text}\n",
    "**{id}**\n\n{text}\n",
    "- Requirement {id}: {text}\n  Note: It should be so.",
    "{id} {text}\n",
    "{text} [{id}]\n",
    "| Name | Description |\n|-|-|\n| {id} | {text} |\n",
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("code", ["SYS-{}", "oVEN10{}", "SW_IO_00{}", "FR-2.{}", "req~door~{}"])
def test_each_layout_of_a_document_keeps_identifiers_and_texts(tmp_path, layout, code):
    wanted = [(code.format(n), f"The door shall lock within {n} s.") for n in (1, 2, 3)]
    content = "# Doors\n\n" + "\n".join(layout.format(id=name, text=text) for name, text in wanted)
    assert texts(saved(tmp_path, "a.md", content)) == wanted


def test_a_heading_that_names_a_chapter_or_a_standard_takes_no_requirement(tmp_path):
    content = (
        "# RS-232 ports\n\nIt shall send.\n\nIt shall receive.\n\n"
        "# SYS-1 Doors\n\nAn aside.\n\n## SYS-1.1\n\nIt shall show:\n\n- the time\n"
    )
    assert texts(saved(tmp_path, "a.md", content)) == [
        ("R1", "It shall send."),
        ("R2", "It shall receive."),
        ("SYS-1.1", "It shall show:\nthe time"),
    ]


@pytest.mark.parametrize(
    "header",
    ["UID", "Name", "Custom field (Requirement ID)", "Tag", "Spec Item", "SRS ID", "Issue key"],
)
def test_the_column_of_identifiers_is_found_by_name_or_by_its_codes(tmp_path, header):
    rows = [f"Doors,A{n % 2},SW-{n},It shall beep.,TC-{n}" for n in (1, 2, 3, 3)]
    path = saved(tmp_path, "a.csv", "\n".join([f"Area,Level,{header},Summary,Test", *rows]))
    assert [name for name, _ in texts(path)] == ["SW-1", "SW-2", "SW-3", "SW-3"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'UID,STATEMENT,PARENT\nS-1,It shall.,n/a\nS-2,It shall.,"S-1, S-9"\n'),
        (
            "a.csv",
            "Issue id,Custom field (Req ID),Description,Parent,Outward issue link (Relates)\n"
            "101,S-1,It shall.,,\n102,S-2,It shall.,101,S-9\n",
        ),
        (
            "a.md",
            "## S-1\n\nIt shall.\n\n## S-2\n\nIt shall.\n\nTraces to:\n\n- S-1\n- S-9 (old)\n",
        ),
    ],
)
def test_a_link_to_nothing_is_a_finding_until_its_file_is_checked_too(tmp_path, name, content):
    path, other = saved(tmp_path, name, content), saved(tmp_path, "b.md", "S-9: It shall.")
    assert requirements.read(path)["relations"] == [["S-2", "S-1"], ["S-2", "S-9"]]
    assert requirements.check(path)["findings"] == [
        {"rule": "dangling", "subjects": ["S-2", "S-9"], "details": ["S-9"]}
    ]
    assert requirements.check([path, other])["findings"] == []


def contents(path):
    """Each identified element of a ReqIF file or archive, in canonical form."""
    if path.suffix == ".reqifz":
        with zipfile.ZipFile(path) as archive:
            files = [archive.read(name) for name in archive.namelist() if name.endswith(".reqif")]
    else:
        files = [path.read_bytes().lstrip()]
    parser = etree.XMLParser(remove_comments=True)
    return {
        each.get("IDENTIFIER"): [(e.tag, e.items(), (e.text or "").strip()) for e in each.iter()]
        for raw in files
        for each in etree.fromstring(raw, parser).iterfind("{*}CORE-CONTENT//*[@IDENTIFIER]")
    }


@pytest.mark.filterwarnings("ignore:.*attachments")
@pytest.mark.parametrize("ending", [".reqif", ".reqifz"])
def test_real_exports_are_written_back_with_hierarchy_types_and_xhtml(data, tmp_path, ending):
    for path in (data / "modelling/reqif").glob("*.reqif*"):
        requirements.write(tmp_path / f"a{ending}", requirements.read(path))
        assert contents(tmp_path / f"a{ending}") == contents(path), path.name


def test_edited_reqif_keeps_its_types_while_it_can(cli, tmp_path):
    assert (
        cli("requirements", "read", saved(tmp_path, "a.reqif", REQIF), "--out", "b.reqif").status
        == 0
    )
    found = requirements.read("b.reqif")
    found["requirements"][0]["text"] = "It shall stay <wet>."
    requirements.write("c.reqif", found)
    assert texts("c.reqif") == [("kiln", "It shall stay <wet>.")]
    assert contents(Path("c.reqif"))["ranks"] == contents(Path("a.reqif"))["ranks"]
    found["relations"].clear()
    with pytest.warns(InputWarning, match="flat"):
        requirements.write("d.reqif", found)
    assert requirements.read("d.reqif")["relations"] == []


def test_any_mixture_of_layouts_gives_named_records(tmp_path):
    rng = random.Random(0)
    pieces = [
        *"\n".join(LAYOUTS).splitlines(),
        "<s>",
        "</sup>",
        "<table>",
        "~~",
        "Parent:",
        "ID: x",
    ]
    for _ in range(300):
        lines = (each.format(id="A-1", text="It shall.") for each in rng.choices(pieces, k=12))
        assert all(name for name, _ in texts(saved(tmp_path, "a.md", "\n".join(lines))))
