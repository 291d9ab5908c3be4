import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.core.tables import write_table
from tropism.design import requirements
from tropism.design.requirements import checking, differences, pairs, smell_training, smells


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
        ("Upon receipt of a start command, the oven shall heat.", "event"),
        ("Once the door is shut the oven shall heat.", "event"),
        ("On power-up, the oven shall beep.", "event"),
        ("On the screen, the oven shall show the time.", "ubiquitous"),
        ("During a test, the oven shall stay cold.", "state"),
        ("In the event of a fault, the oven shall stop.", "unwanted"),
        ("Upon a command, if the door is open, the oven shall beep.", "complex"),
        ("When the door shuts after a test, the oven shall beep.", "event"),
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


@pytest.mark.parametrize(
    ("text", "vague"),
    [
        ("It shall set the Critical Event Log to its default value and return an error code.", []),
        ("It shall clear the log, and then secure the door.", []),
        ('It shall enter the "quick" mode and set FAST to 1.', []),
        ("Quick Start shall open the lid.", []),
        ("If the length is not 5, it shall drop the most recent packet.", []),
        ("It shall quickly give an easy choice.", ["quickly", "easy"]),
        ("It shall minimise the delay.", ["minimise"]),
        ("THE TILL SHALL BE EASY.", ["EASY"]),
    ],
)
def test_verbs_and_parts_of_names_are_not_vague(text, vague):
    (marks,) = smells.find_smells([text])
    assert [text[start:end] for start, end, kind in marks if kind != "polysemy"] == vague


def test_a_name_is_known_in_lower_case_from_the_rest_of_its_document():
    text = "It shall empty the fast queue."
    assert smells.find_smells([text]) != [[]]
    assert smells.find_smells([text, "It shall fill the Fast Queue."]) == [[], []]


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
        (
            "It shall have a minimum length of 8 m.",
            "It shall have a maximum length of 9 m.",
            "similar bounds that fit",
        ),
        ("It shall pump 1 L/min.", "It shall pump 60 litres per hour.", "duplicate wording"),
        ("It shall fly at 36 km/h.", "It shall fly at 10\u00a0m/s.", "duplicate wording"),
        ("It shall work at 10-30 °C.", "It shall work at 10-40 °C.", "conflict number"),
        ("It shall have priority 1.", "It shall have priority 2.", "conflict term"),
        ("It shall emit 5 mW.", "It shall emit 5 MW.", "conflict number"),
        ("It shall send 8 Mb.", "It shall send 1 MB.", "duplicate wording"),
        ("It shall draw 500 mA.", "It shall draw 0.5 A.", "duplicate wording"),
        ("It shall hold 10⁶ rows.", "It shall hold 106 rows.", "conflict number"),
        ("It shall hold 2 × 10^3 rows.", "It shall hold 2,000 rows.", "duplicate wording"),
        ("It shall stay at 100 °C.", "It shall stay at 212 °F.", "duplicate wording"),
        ("It shall stay below 30 °C.", "It shall not stay above 30 °C.", "duplicate wording"),
        ("It shall stay below 30 °C.", "It shall stay above 10 °C.", "similar bounds that fit"),
        ("It shall not exceed 3 kg.", "It shall be at least 1 kg.", "similar bounds that fit"),
        (
            "It shall stay at 20 °C.",
            "It shall stay between 10 and 30 °C.",
            "similar bounds that fit",
        ),
        ("It shall stay at 40 °C.", "It shall stay between 10 and 30 °C.", "conflict limit"),
        ("It shall hold no more than 1 kg.", "It shall hold 2 kg or more.", "conflict limit"),
        ("It shall stop within 2 s.", "It shall stop within 5 s.", "conflict number"),
        (
            "It shall keep bills for 9 years.",
            "It shall keep logs for 1 year.",
            "similar several terms",
        ),
        (
            "It shall beep if above 9 V.",
            "It shall beep if below 2 V.",
            "similar subject or condition",
        ),
        ("It shall send at 5 dBm.", "It shall send at 5 dBW.", "conflict number"),
        ("The system shall log errors.", "The software shall log errors.", "duplicate wording"),
        ("It shall log errors.", "It shall log application errors.", "similar added detail"),
        (
            "Upon receipt of a message, it shall enable the log.",
            "Upon receipt of a message, it shall disable the log.",
            "similar term",
        ),
        ("It shall open valve 1.", "It shall open valve 2.", "similar term"),
        ("It shall report the speed.", "It shall report the height.", "similar term"),
        ("It shall lock the door.", "It shall unlock the door.", "similar term"),
        ("When hot, it shall start the fan.", "When hot, it shall stop the fan.", "conflict term"),
        (
            "On command, it shall start the fan.",
            "On command, it shall stop the fan.",
            "similar term",
        ),
        (
            "It shall start before the lid opens.",
            "The lid shall open before it starts.",
            "conflict order",
        ),
        (
            "It shall start before the lid opens.",
            "The lid shall open after it starts.",
            "duplicate wording",
        ),
        (
            "It shall count pass to fail steps.",
            "It shall count fail to pass steps.",
            "similar order",
        ),
    ],
)
def test_the_difference_is_named(one, other, verdict):
    for found in (requirements.compare(one, other), requirements.compare(other, one)):
        assert f"{found.kind} {found.aspect}" == verdict


def test_the_quick_test_drops_no_conflict_or_duplicate():
    chance = random.Random(0)
    figures = "at most 5 seconds|no more than 5000 ms|between one and two hundred m|9 kW or less"
    ends = [*figures.split("|"), "a maximum of 3 days", "exceeding twenty five %", "red", "lamps"]
    dropped = 0
    for _ in range(500):
        one, other = (f"It shall keep {' '.join(chance.sample(ends, 2))}." for _ in "ab")
        one += chance.choice(["", " Doors lock.", " Old pumps hum twice."])
        other += chance.choice(["", " Bells ring."])
        if differences.are_only_similar(one, other):
            dropped += 1
            assert requirements.compare(one, other).kind == "similar"
    assert 50 < dropped < 450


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
    found = [(pair["a"], pair["b"], pair["kind"]) for pair in pairs.rank_pairs(texts, 2).pairs]
    assert found == [("3", "copy", "duplicate"), ("7", "other", "conflict")]


@pytest.mark.parametrize("top", [0, 1, 10, 500])
def test_copies_hide_no_conflict_and_the_totals_do_not_depend_on_top(top):
    texts = {f"N{n}": "The unit shall use the default file." for n in range(200)}
    texts |= {"A": "The laser shall emit 5 mW.", "B": "The laser shall emit 5 MW."}
    found, totals = pairs.rank_pairs(texts, top)
    assert totals == {"conflicts": 1, "duplicates": 199}
    assert [pair["a"] for pair in found if pair["kind"] == "conflict"] == ["A"][:top]
    assert len(found) == min(top, 199 + 3)


def test_bounds_conflict_just_when_they_leave_no_room_or_restate_a_limit():
    sides = {"at most": -1, "no more than": -1, "under": -1, "at least": 1, "not less than": 1}
    for (one, way), (other, other_way) in itertools.product(sides.items(), repeat=2):
        for grams in (500, 1500):
            found = requirements.compare(
                f"It shall lift {one} 1 kg.", f"It shall lift {other} {grams} g."
            )
            room = way != other_way and way * (grams - 1000) > 0
            assert found.kind == ("similar" if room else "conflict")


def test_texts_that_share_only_common_words_still_pair():
    texts = {str(n): f"The till shall log event {n}." for n in range(1500)}
    assert len(pairs.rank_pairs(texts, 5).pairs) == 5


PIECES = st.sampled_from(
    [
        "shall ",
        "not ",
        "when ",
        "1,5",
        "2 ",
        "ms ",
        "İ",
        "ſix ",
        ",",
        "May",
        "-",
        "^",
        "⁶",
        "000",
        ".",
        "e",
        " before ",
    ]
)


@given(st.lists(st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join), max_size=5))
def test_any_texts_get_ordered_pairs_and_smells_within_them(texts):
    scores = [pair["score"] for pair in pairs.rank_pairs(dict(enumerate(texts)), 9).pairs]
    assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1 for score in scores)
    for text, marks in zip(texts, smells.find_smells(texts), strict=True):
        assert all(0 <= start < end <= len(text) for start, end, _ in marks)
        assert requirements.pattern(text) is None or "shall" in text


@pytest.mark.filterwarnings("ignore:.*holds no requirement")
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
