import contextlib
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.text.hedges import Mark, corpora, read_corpora

BIOSCOPE = """<!DOCTYPE Annotation SYSTEM "absent.dtd"><Annotation><Document type="article">
<sentence>It is <xcope id="1"><cue type="speculation" ref="1">either</cue> A <cue
 type="speculation" ref="1">or</cue> B</xcope>.</sentence>
<sentence>It is <xcope id="2"><cue type="negation" ref="2">not</cue> C</xcope>.</sentence>
</Document></Annotation>"""
CONLL = """<Annotation><sentence certainty="uncertain"><ccue>Some</ccue> say so.</sentence>
<sentence certainty="uncertain">Who knows.</sentence></Annotation>"""
SFU = """<DOCUMENT><SENTENCE><W>It</W><cue ID="0" type="speculation"><W>may</W></cue>
<xcope ID="1"><ref SRC="0"/><W>leak</W></xcope><W>.</W></SENTENCE></DOCUMENT>"""


@pytest.fixture
def read(tmp_path):
    def call(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return read_corpora([tmp_path / name])

    return call


def test_bioscope_joins_the_parts_of_a_cue_and_ignores_negation(read):
    first, second = read("a.xml", BIOSCOPE)
    assert first.text == "It is either A or B."
    assert first.marks == (Mark(((6, 12), (15, 17)), (6, 19)),)
    assert (first.paper, second.uncertain, second.marks) == (True, False, ())


def test_conll_has_cues_without_scopes_or_bare_labels(read):
    first, second = read("a.xml", CONLL)
    assert first.marks == (Mark(((0, 4),), None),)
    assert (second.uncertain, second.marks) == (True, None)


def test_sfu_reads_alike_from_a_file_a_folder_and_an_archive(read, tmp_path):
    found = read("a.xml", SFU)
    with tarfile.open(tmp_path / "b.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.xml", "a.xml")
    found += read_corpora([tmp_path, tmp_path / "b.tar.gz"])
    expected = "It may leak .", (Mark(((3, 6),), (3, 11)),)
    assert [(each.text, each.marks) for each in found] == [expected] * 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "uncertain\tIt may, they say.\ncertain\tIt is.\n"),
        ("a.tsv", "\ufeffMy data\r\nLabel\tText\r\n\r\nUncertain\tIt may, they say.\r\n0\tIt is."),
        ("a.tsv", "text\tlabel\nIt may, they say.\tuncertain\nIt is.\tcertain\n"),
        ("a.tsv", "id\tlabel\ttext\n1\tuncertain\tIt may, they say.\n0\tcertain\tIt is.\n"),
        ("a.tsv", "label\t\ttext\nuncertain\t\tIt may, they say.\ncertain\t\tIt is.\n"),
        ("a.csv", 'text,label\n"It may, they say.",TRUE\nIt is.,false\n'),
    ],
)
def test_labelled_lines_read_alike_however_they_are_saved(read, name, text):
    found = [(each.text, each.uncertain) for each in read(name, text)]
    assert found == [("It may, they say.", True), ("It is.", False)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "certain\tIt is.\nunsure\tIt may.", 'line 2: starts with "unsure'),
        ("a.tsv", "unsure\tIt may.\ncertain\tIt is.", 'line 1: starts with "unsure'),
        ("a.tsv", "label\ttext\ncertain.\tYes\ncertain\tIt is.", 'line 2: starts with "certain.'),
        ("a.tsv", "certain\t\n", "line 1: has a label but no text"),
        ("a.tsv", "", "has no labelled sentences"),
        ("a.xml", "<a>", "not well-formed"),
        ("a.tar", "words", "not a tar archive"),
    ],
)
def test_a_bad_corpus_is_refused_with_its_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_a_quoted_cell_may_span_lines_but_a_lone_quotation_mark_is_text(read):
    found = read("a.tsv", '1\t"It may\n""leak""."\n0\t"It is\n0\tIt was."\n')
    assert [each.text for each in found] == ['It may\n"leak".', '"It is', 'It was."']


def test_a_corpus_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(corpora, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read("a.xml", BIOSCOPE)


@given(st.lists(st.sampled_from(["certain", "label", "text", "1", *'\t\n," x'])).map("".join))
def test_any_lines_give_sentences_or_our_error(read, text):
    with contextlib.suppress(InputError):
        assert all(each.text.strip() for each in read("a.tsv", text))


@given(st.sampled_from([BIOSCOPE, CONLL, SFU]), st.integers(0, 300), st.integers(0, 40))
def test_damaged_xml_gives_cues_inside_their_text_or_our_error(read, text, start, length):
    with contextlib.suppress(InputError):
        for each in read("a.xml", text[:start] + text[start + length :]):
            assert all(mark.cue[-1][1] <= len(each.text) for mark in each.marks or ())
