from hypothesis import given
from hypothesis import strategies as st

from tropism.text.words import (
    LabelScanner,
    fold,
    stems,
    token_spans,
    token_texts,
    tokens,
    word_spans,
    words,
)

PHRASES = st.lists(st.sampled_from(["a", "b", "ab", "ß"]), max_size=8)


@given(st.text())
def test_tokens_cover_all_but_the_spaces_at_their_offsets(text):
    found = tokens(text)
    assert [text[start:end] for start, end in token_spans(text)] == token_texts(text)
    assert all(text[token.start : token.end] == token.text for token in found)
    assert "".join(token.text for token in found) == "".join(text.split())


@given(st.text() | st.text(st.characters(max_codepoint=127)))
def test_words_line_up_with_their_spans(text):
    assert words(text) == [fold(text[a:b]).replace(" ", "") for a, b in word_spans(text)]


def test_composed_and_decomposed_accents_give_one_word():
    assert words("cre\u0300me") == words("CRÈME") == ["creme"]


def test_stems_follow_the_language_and_an_unknown_one_keeps_the_words():
    assert stems(["talossa"], "fi") == ["talo"]
    assert stems(["boats"], "en-GB") == ["boat"]
    assert stems(["boats"], "xx") == stems(["boats"], None) == ["boats"]


@given(st.lists(PHRASES.map(lambda label: label[:3]), max_size=6), PHRASES)
def test_a_scan_finds_what_a_comparison_at_each_position_finds(labels, text):
    scanner = LabelScanner([" ".join(label) for label in labels], language=None)
    expected = {
        (number, start, start + len(label))
        for number, label in enumerate(labels)
        for start in range(len(text))
        if label and text[start : start + len(label)] == label
    }
    assert set(scanner.scan("-".join(text))) == expected
    outermost = {
        (number, start, end)
        for number, start, end in expected
        if not any(a <= start and end <= b and b - a > end - start for _, a, b in expected)
    }
    assert set(scanner.scan(", ".join(text), longest=True)) == outermost
