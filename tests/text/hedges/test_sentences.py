import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.text.hedges import sentences
from tropism.text.hedges.sentences import split_blocks, split_lines, split_sentences

PIECES = ["Fig", "It", "rose", "A", "e.g", "2", ".", ". ", "? ", " ", "\n", "\r\n", "\r", ")", "𝛼"]
PROSE = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


@pytest.mark.parametrize(
    "expected",
    [
        ["The dose was 2.5 mg (see Fig. 3).", "It rose."],
        ["Dr. J. R. Smith agreed, e.g. on E. coli.", "We did not."],
        ["Smith et al. (2001) found it.", "Is it so?", "Yes!"],
        ["They lacked vitamin D.", "Bones broke."],
        ['She said "stop."', "He went on."],
        ["A line that is\nwrapped.", "p53 rose."],
    ],
)
def test_only_a_true_stop_ends_a_sentence(expected):
    assert [text for _, text in split_sentences(" ".join(expected))] == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_blank_line_ends_a_sentence_and_a_line_break_does_not(ending):
    found = split_sentences(f"Title{ending} {ending}one{ending}two")
    assert [text for _, text in found] == ["Title", f"one{ending}two"]


@given(PROSE | st.text())
def test_sentences_cover_all_but_the_spaces_at_their_offsets(text):
    for split in (split_sentences, split_lines):
        found = list(split(text))
        assert all(text[start : start + len(body)] == body for start, body in found)
        assert "".join("".join(body for _, body in found).split()) == "".join(text.split())


@given(PROSE, st.integers(1, 9), st.booleans())
def test_a_text_in_pieces_splits_as_it_does_whole(text, size, lines):
    blocks = [text[at : at + size] for at in range(0, len(text), size)]
    whole = (split_lines if lines else split_sentences)(text)
    assert list(split_blocks(blocks, lines, "text")) == list(whole)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_packed_file_with_late_accents_reads_as_its_text(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr(sentences, "BLOCK", 256)
    text = "It rose.\r\n" * 100 + "The café’s crème brûlée may be “off”, said the maître d’hôtel."
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode(encoding)))
    assert "".join(sentences.read_blocks(tmp_path / "a.txt.gz")) == text


@pytest.mark.parametrize("filler", ["x", " "])
def test_an_endless_sentence_is_refused(filler):
    with pytest.raises(InputError, match="limit of 4,000,000 characters"):
        list(split_blocks(["a", filler * (sentences.MAX_SENTENCE + 1)], False, "text"))
