import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.core.tables import write_table
from tropism.design import requirements
from tropism.design.requirements import checking, pairs, smell_training, smells


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("The till shall beep when it is full.", "ubiquitous"),
        ("WHEN a key is pressed THE TILL MUST beep", "event"),
        ("While idle, the till shall dim.", "state"),
        ("If the power fails, then the till shall save.", "unwanted"),
        ("Where a scale is fitted, the till shall weigh.", "optional"),
        ("while idle when a key is pressed the till shall wake", "complex"),
        ("When the user chooses where to save, the till shall ask.", "event"),
        ("Tills are slow. When it is full, the till shall beep.", "event"),
        ("The till should beep.", None),
        ("Shall beep.", None),
        ("When it is full, shall beep.", None),
        ("The till shall.", None),
    ],
)
def test_a_text_has_the_pattern_of_its_opening_clauses(text, pattern):
    assert requirements.pattern(text) == pattern


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("The café’s till shall be user-friendly.", [("subjective", "user-friendly")]),
        ("The till shall beep if possible.", [("loophole", "if possible")]),
        ("The till may beep.", [("uncertain", "may")]),
        ("The till shall probably beep.", [("hedge", "probably")]),
        ("The till shall give the best price.", [("superlative", "best")]),
        ("The till shall be faster.", [("comparative", "faster")]),
        ("The till shall print TBD copies.", [("unverifiable", "TBD")]),
        ("The till shall print faster than 9 lines a second.", []),
        ("The till shall keep at least 9 receipts.", []),
        ("The back office shall close on 1 May.", []),
    ],
)
def test_a_smell_has_its_exact_words(text, wanted):
    (marks,) = smells.find_smells([text])
    assert [(kind, text[start:end]) for start, end, kind in marks] == wanted


def test_many_obligations_make_a_text_complex():
    text = "The till shall beep, the door shall lock, and the lamp shall blink."
    assert (0, len(text), "complex") in smells.find_smells([text])[0]


def test_the_shipped_model_is_what_training_gives(data):
    folder = data / "modelling/smells"
    model = smell_training.train(
        smell_training.read_labelled(folder / "labelled.csv"),
        smell_training.read_dictionary(folder / "arta-words.csv"),
    )
    assert model.counts == smells.shipped().counts
    assert model.threshold == pytest.approx(smells.shipped().threshold, abs=0.01)


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("It shall hold 1,500 g.", "It must hold 1.5 kg.", "duplicate wording"),
        ("It shall wait five minutes.", "It shall wait 300s.", "duplicate wording"),
        ("It shall stay above -5 °C.", "It shall stay above 5 °C.", "conflict number"),
        ("It shall hold at least 5 kg.", "It shall hold at most 5 kg.", "conflict limit"),
        ("It shall bill before dispatch.", "It shall bill after dispatch.", "conflict term"),
        ("It shall export bills as PDF.", "It shall export bills as XML.", "conflict term"),
        ("It shall take cash and cards.", "It shall take cash or cards.", "conflict term"),
        ("Users shall edit prices.", "Only users shall edit prices.", "conflict restriction"),
        ("It shall copy from disk to tape.", "It shall copy from tape to disk.", "similar order"),
        ("It shall print old bills.", "It shall archive old bills.", "similar term"),
        ("Pump 1 shall run daily.", "Pump 2 shall run daily.", "similar subject or condition"),
        ("It shall print the bill.", "It shall print the bill twice.", "similar added detail"),
    ],
)
def test_the_difference_is_named(one, other, verdict):
    for found in (requirements.compare(one, other), requirements.compare(other, one)):
        assert f"{found.kind} {found.aspect}" == verdict


def test_near_copies_stand_out_from_a_template_family():
    found = requirements.check(EXAMPLES / "requirements/shop.csv")["pairs"]
    wanted = {(f"P{n:02}", f"P{n + 1:02}"): "conflict" for n in (1, 3, 5, 7, 19)}
    wanted |= {("P09", "P10"): "duplicate", ("P11", "P12"): "duplicate"}
    assert {(pair["a"], pair["b"]): pair["kind"] for pair in found[:7]} == wanted
    assert [pair["kind"] for pair in found[7:]] == ["similar"] * 93


def test_a_large_set_gives_its_copies_then_its_planted_conflict():
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfgaeiou", k=6)) for _ in range(300)]
    texts = {
        str(n): f"It shall {' '.join(chance.sample(words, 6))} in 5 s."
        for n in range(2 * pairs.ALL_PAIRS)
    }
    texts |= {"other": texts["7"].replace("5 s", "9 s"), "copy": f" {texts['3'].upper()}", "": "?"}
    found = [(pair["a"], pair["b"], pair["kind"]) for pair in pairs.rank_pairs(texts, 2)]
    assert found == [("3", "copy", "duplicate"), ("7", "other", "conflict")]


def test_texts_that_share_only_common_words_still_pair():
    texts = {str(n): f"The till shall log event {n}." for n in range(1500)}
    assert len(pairs.rank_pairs(texts, 5)) == 5


PIECES = st.sampled_from(
    ["shall ", "not ", "when ", "1,5", "2 ", "ms ", "İ", "ſix ", ",", "May", "-"]
)


@given(st.lists(st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join), max_size=5))
def test_any_texts_get_ordered_pairs_and_smells_within_them(texts):
    scores = [pair["score"] for pair in pairs.rank_pairs(dict(enumerate(texts)), 9)]
    assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1 for score in scores)
    for text, marks in zip(texts, smells.find_smells(texts), strict=True):
        assert all(0 <= start < end <= len(text) for start, end, _ in marks)
        assert requirements.pattern(text) is None or "shall" in text


@pytest.mark.parametrize("content", ["", "id,text\n", "id,text\nA,The till shall beep.\n"])
def test_one_requirement_or_none_has_no_pairs(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    assert requirements.check(tmp_path / "a.csv")["pairs"] == []


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    write_table(tmp_path / "a.csv", ["text"], [["a" * (checking.MAX_CHARACTERS + 1)], ["b"]])
    with pytest.raises(InputError, match="limit of 100,000 characters"):
        requirements.check(tmp_path / "a.csv")
    monkeypatch.setattr(checking, "MAX_REQUIREMENTS", 1)
    with pytest.raises(InputError, match="limit of 1 requirements"):
        requirements.check(tmp_path / "a.csv")
