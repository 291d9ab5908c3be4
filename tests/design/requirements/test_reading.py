import json
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.design import requirements
from tropism.design.requirements.records import MAX_UNPACKED, record

REQIF = """<REQ-IF xmlns="http://www.omg.org/spec/ReqIF/20110401/reqif.xsd"
 xmlns:q="http://www.w3.org/1999/xhtml"><CORE-CONTENT><REQ-IF-CONTENT>
<DATATYPES><DATATYPE-DEFINITION-ENUMERATION IDENTIFIER="ranks"><SPECIFIED-VALUES>
 <ENUM-VALUE IDENTIFIER="r1" LONG-NAME="Essential"/></SPECIFIED-VALUES>
</DATATYPE-DEFINITION-ENUMERATION></DATATYPES>
<SPEC-TYPES><SPEC-OBJECT-TYPE IDENTIFIER="need"><SPEC-ATTRIBUTES>
 <ATTRIBUTE-DEFINITION-ENUMERATION IDENTIFIER="rank" LONG-NAME="Priority"/>
 <ATTRIBUTE-DEFINITION-STRING IDENTIFIER="state" LONG-NAME="Status"><DEFAULT-VALUE>
  <ATTRIBUTE-VALUE-STRING THE-VALUE="new"/></DEFAULT-VALUE></ATTRIBUTE-DEFINITION-STRING>
</SPEC-ATTRIBUTES></SPEC-OBJECT-TYPE></SPEC-TYPES>
<SPEC-OBJECTS><SPEC-OBJECT IDENTIFIER="kiln">
 <TYPE><SPEC-OBJECT-TYPE-REF>need</SPEC-OBJECT-TYPE-REF></TYPE><VALUES>
 <ATTRIBUTE-VALUE-ENUMERATION><DEFINITION><REF>rank</REF></DEFINITION>
  <VALUES><ENUM-VALUE-REF>r1</ENUM-VALUE-REF></VALUES></ATTRIBUTE-VALUE-ENUMERATION>
 <ATTRIBUTE-VALUE-XHTML><DEFINITION><REF>lost</REF></DEFINITION><THE-VALUE><q:div><q:p>It shall
  st<q:b>ay</q:b> &lt; 80.<q:br/>Always.</q:p><q:p>Dry.</q:p></q:div></THE-VALUE>
 </ATTRIBUTE-VALUE-XHTML></VALUES></SPEC-OBJECT></SPEC-OBJECTS>
<SPEC-RELATIONS><SPEC-RELATION><SOURCE><SPEC-OBJECT-REF>kiln</SPEC-OBJECT-REF></SOURCE>
 <TARGET><SPEC-OBJECT-REF>absent</SPEC-OBJECT-REF></TARGET></SPEC-RELATION></SPEC-RELATIONS>
</REQ-IF-CONTENT></CORE-CONTENT></REQ-IF>"""

AWKWARD = {
    "requirements": [
        record("007", '=HYPERLINK("x") shall stay text.', {"Owner": "Café"}),
        record("1.10", "The till shall lock\nafter < 60 s & beep."),
        record("a b_x20_", "+1 must stay."),
    ],
    "relations": [["007", "1.10"], ["007", "absent"]],
}


def texts(path):
    return [(each["id"], each["text"]) for each in requirements.read(path)["requirements"]]


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def test_real_exports_load_in_full(data):
    folder = data / "modelling/reqif"
    for name, wanted in json.loads((folder / "expected.json").read_text()).items():
        found = requirements.read(folder / name)
        held = {each["id"]: each["attributes"] for each in found["requirements"]}
        assert held.keys() == wanted["attributes"].keys()
        assert sorted(found["relations"]) == sorted(wanted["relations"])
        for identifier, values in wanted["attributes"].items():
            for key, value in values.items():
                assert "".join(held[identifier][key].split()) == "".join(value.split())


def test_reqif_that_bends_the_schema_loads(tmp_path):
    text = "It shall stay < 80.\nAlways.\nDry."
    assert requirements.read(saved(tmp_path, "a.reqif", REQIF)) == {
        "requirements": [
            record("kiln", text, {"Priority": "Essential", "lost": text, "Status": "new"})
        ],
        "relations": [["kiln", "absent"]],
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_csv_from_excel_keeps_its_identifiers(tmp_path, encoding):
    content = (
        "Till;;\r\nReq. ID;Requirement;Owner\r\n"
        '007;"It shall print; then cut.";Café de la République\r\n\r\n1.10;"It shall\nlock.";\r\n'
    )
    found = requirements.read(saved(tmp_path, "a.csv", content.encode(encoding)))
    assert found["requirements"] == [
        record("007", "It shall print; then cut.", {"Owner": "Café de la République"}),
        record("1.10", "It shall\nlock."),
    ]


def test_every_sheet_of_requirements_is_read(tmp_path):
    book = openpyxl.Workbook()
    for rows in (
        [["Version", "Description"], [1, "First draft"]],
        [["Shop"], [], ["Key", "Statement"], [1, "It shall open."], ["Part two"]],
        [["ID", "Text"], ["007", "It shall close."]],
    ):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(InputWarning, match="left out"):
        assert texts(tmp_path / "a.xlsx") == [("1", "It shall open."), ("007", "It shall close.")]


def test_word_gives_paragraphs_and_tables_in_order(tmp_path):
    document = docx.Document()
    document.add_heading("What it must do")
    paragraph = document.add_paragraph()
    for run in ("SYS-", "001", ": The till sh", "all print"):
        paragraph.add_run(run).bold = True
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    for change in (
        f"<w:del {space}><w:r><w:delText> twice</w:delText></w:r></w:del>",
        f"<w:ins {space}><w:r><w:t>.</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change))
    for rows in (
        [["ID", "Description"], ["007", "Prices include tax."]],
        [["Term", "Description"], ["till", "A machine"]],
        [["SYS-2", "Works offline."]],
        [["ID", "SYS-3"], ["Description", "It shall beep."]],
    ):
        table = document.add_table(0, 2)
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    document.add_paragraph("Just a remark.")
    document.add_paragraph("It must record:")
    document.add_paragraph("the date", style="List Bullet")
    document.save(tmp_path / "a.docx")
    assert texts(tmp_path / "a.docx") == [
        ("SYS-001", "The till shall print."),
        ("007", "Prices include tax."),
        ("SYS-2", "Works offline."),
        ("SYS-3", "It shall beep."),
        ("R5", "It must record:\nthe date"),
    ]


def test_markdown_leaves_out_headings_code_and_labels(tmp_path):
    content = (
        "# It shall be a heading\n\n- **SYS-001:** Print *the*\n  `total`.\n- A remark.\n\n"
        "```\nit shall be code\n```\n\nRS-232 ports must show <name>.\n\n"
        "[A-1] One.\nA-2: Two.\n\n| Id | Text |\n|--|--|\n| 007 | Three. |\n\n"
        "3.1 The till shall beep.\n"
    )
    assert texts(saved(tmp_path, "a.md", content)) == [
        ("SYS-001", "Print the total."),
        ("R2", "RS-232 ports must show <name>."),
        ("A-1", "One."),
        ("A-2", "Two."),
        ("007", "Three."),
        ("3.1", "The till shall beep."),
    ]


def test_identifiers_in_yaml_stay_as_written(tmp_path):
    content = "requirements:\n- {id: 007, text: a}\n- {id: 1.10, text: b}\n- c\n"
    assert texts(saved(tmp_path, "a.yaml", content)) == [("007", "a"), ("1.10", "b"), ("R3", "c")]


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".reqif"])
def test_what_is_written_reads_back(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    requirements.write(path, AWKWARD)
    found = requirements.read(path)
    assert texts(path) == [(each["id"], each["text"]) for each in AWKWARD["requirements"]]
    assert found["relations"] == AWKWARD["relations"]
    assert found["requirements"][0]["attributes"]["Owner"] == "Café"


def test_written_reqif_meets_the_schema(tmp_path):
    import xmlschema
    from reqif import reqif_schema

    path = tmp_path / "a.reqif"
    requirements.write(path, AWKWARD)
    xmlschema.XMLSchema(f"{next(iter(reqif_schema.__path__))}/reqif.xsd").validate(str(path))


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    for name in ("a.xlsx", "a.csv"):
        requirements.write(tmp_path / name, AWKWARD)
    name, text, *_ = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert (name.value, text.data_type, text.value[0]) == ("007", "s", "=")
    assert "007,\"'=HYPERLINK" in (tmp_path / "a.csv").read_text()


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.reqif", "w") as member,
    ):
        for _ in range(MAX_UNPACKED // 2**24 + 1):
            member.write(bytes(2**24))
    for ending in ("reqifz", "docx", "xlsx"):
        with pytest.raises(InputError, match="limit of 256 MiB"):
            requirements.read(saved(tmp_path, f"a.{ending}", (tmp_path / "a").read_bytes()))


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    found = {"requirements": [record("a", "x" * 40_000)] * 2, "relations": []}
    for name, cause in (("a.xlsx", "32,767"), ("a.reqif", "2 requirements"), ("a.pdf", "format")):
        with pytest.raises(InputError, match=cause):
            requirements.write(tmp_path / name, found)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", "x", "cannot read the format"),
        ("a.csv", "a,b\n1,2\n", "no column is called text"),
        ("a.reqif", "<a/>", "no REQ-IF element"),
        ("a.docx", "x", "is not a .docx archive"),
        ("a.yaml", "tasks:\n- {name: a, trigor: b}\n", "line 2: tasks.0.trigor"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        requirements.read(saved(tmp_path, name, content))


PIECES = [
    "A-1",
    ": ",
    "shall",
    " ",
    "\n",
    "\n\n",
    "- ",
    "|",
    "|-|-|\n",
    "id",
    "text",
    ",",
    "**",
    "7",
]


@pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.integers(0, REQIF.count("<")))
def test_any_text_gives_named_records_or_our_error(tmp_path, pieces, cut):
    tags = REQIF.split("<")
    damaged = "<".join(tags[:cut] + tags[cut + 1 :])
    for name, content in (("a.md", pieces), ("a.csv", pieces), ("a.reqif", damaged)):
        try:
            assert all(each for each, _ in texts(saved(tmp_path, name, "".join(content))))
        except InputError as error:
            assert name in str(error)
