import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.text.odour import Answer, compare, profile
from tropism.text.odour.comparison import MAX_ODOURS
from tropism.text.odour.panel import MAX_TERM_CHARACTERS
from tropism.text.ontology import Concept, Ontology

HERE = Path(__file__).parent
DIAMOND = Ontology(
    [
        *(Concept("food"), Concept("foul"), Concept("drain", parents=["foul"])),
        *(Concept("fruit", parents=["food"]), Concept("sweet", parents=["food"])),
        Concept("jam", parents=["fruit", "sweet"]),
        Concept("pear", parents=["fruit"]),
    ]
)
answers = st.builds(
    Answer,
    st.sampled_from("abcd"),
    st.sampled_from(["lemon", "rose and tar", "sewage", "bread", "not fish", "xqzzt", ""]),
    st.sampled_from(["", "1", "2"]),
    st.sampled_from([0, 0.5, 3, 1e308]),
)


def figures(rows, taxonomy=DIAMOND):
    (odour,) = profile([Answer("x", *row) for row in rows], taxonomy).odours
    return {each.label: (each.support, each.agreement) for each in odour.concepts}


def test_the_papers_two_assessors_agree_on_citrus_then_dairy(cli):
    (odour,) = cli("odour", "profile", HERE / "yoghurt.csv", "--top", 2, "--json").json["odours"]
    found = [(each["label"], each["support"], each["agreement"]) for each in odour["concepts"]]
    assert found == [("citrus", 0.5, 1), ("dairy", 0.375, 1)]


def test_mass_counts_once_by_two_paths_and_score_is_the_product():
    rows = [Answer("x", term, str(at)) for at, term in enumerate(["jam", "pear", "drain"])]
    first, second = profile(rows, DIAMOND, top=2).odours[0].concepts
    assert (first.id, second.id) == ("fruit", "drain")
    assert first.score == pytest.approx(2 / 3 * 2 / 3 * (1 - math.log(3) / math.log(7)))
    assert figures([("jam", "1"), ("food", "2"), ("food", "3"), ("food", "4")]) == {"food": (1, 1)}


def test_an_assessor_of_ten_words_weighs_the_same_as_one_of_two():
    found = figures([("pear", "1")] * 10 + [("drain", "2")] * 2 + [("xqzzt", "3")])
    assert found == {"pear": (0.5, 0.5), "drain": (0.5, 0.5)}


def test_names_that_look_the_same_are_one_and_odours_of_another_case_are_warned_of():
    rows = [("café a", "pear", "Ann"), ("cafe\u0301\u00a0a", "jam", "ann"), ("Café A", "jam")]
    with pytest.warns(InputWarning, match='"café a" and "Café A"'):
        odours = profile([Answer(*row) for row in rows], DIAMOND).odours
    assert [(each.name, each.assessors) for each in odours] == [("café a", 1), ("Café A", 1)]


def test_a_sheet_with_a_mark_semicolons_and_decimal_commas_is_read_and_zero_has_no_weight(cli):
    text = "Odor;Term;Intensity\r\nx;lemon;1,5\r\nx;sewage;0,5\r\nx;rose;0\r\n"
    Path("a.csv").write_bytes(text.encode("utf-8-sig"))
    (odour,) = cli("odour", "profile", "a.csv", "--json").json["odours"]
    assert {c["label"]: c["support"] for c in odour["concepts"]} == {"lemon": 0.75, "sewage": 0.25}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,rose,-1", '"intensity" is "-1'),
        ("x,rose,strong", '"intensity" is "strong"'),
        ("x,rose,inf", '"intensity" is "inf"'),
        (",rose,1", '"odour" is empty'),
        (f"x,{'a' * (MAX_TERM_CHARACTERS + 1)},1", '"term" passes the limit'),
    ],
    ids=["negative", "a word", "infinite", "no odour", "long"],
)
def test_a_bad_row_exits_2_and_is_named(cli, row, cause):
    Path("a.csv").write_text(f"odour,term,intensity\nx,lemon,1\n{row}\n")
    outcome = cli("odour", "profile", "a.csv")
    assert outcome.status == 2
    assert f"a.csv, row 3: {cause}" in outcome.err


def test_loose_words_score_as_plain_ones_and_nonsense_scores_0(cli):
    found = cli("odour", "compare", HERE / "loose-words.csv", "--json").json
    assert (found["odours"], found["unknown"]) == (
        ["plain", "loose", "typo", "nonsense"],
        ["xqzzt"],
    )
    matrix = np.array(found["similarity"])
    assert (matrix[:3, :3] > 0.95).all()
    assert matrix[3].tolist() == [0, 0, 0, 1]


def test_the_terminal_lists_guesses_and_unknown_terms(cli):
    printed = cli("odour", "compare", HERE / "loose-words.csv").out
    assert "Guessed: vineger → vinegar (spelling)" in printed
    assert "Unknown: xqzzt" in printed


@given(st.lists(answers, min_size=1, max_size=12))
def test_similarity_is_a_symmetric_unit_matrix_whose_pairs_stand_alone(rows):
    whole = compare(rows)
    assert whole.odours == list(dict.fromkeys(each.odour for each in rows))
    matrix = whole.similarity
    assert (matrix == matrix.T).all()
    assert ((matrix >= 0) & (matrix <= 1)).all()
    assert (matrix.diagonal() == 1).all()
    pair = compare([each for each in rows if each.odour in whole.odours[:2]]).similarity
    assert pair == pytest.approx(matrix[:2, :2])


def test_nearer_smells_score_higher_and_those_with_nothing_in_common_0():
    terms = ["lemon", "lime", "pear", "cedar", "sewage"]
    scores = compare([{"odor": term, "term": term} for term in terms]).similarity[0]
    assert (np.diff(scores) < 0).all()
    assert scores[-1] == 0


def test_a_users_taxonomy_replaces_ours_and_its_related_links_cross_branches(cli):
    terms = "[Term]\nid: 1\nname: foo\nrelationship: related_to 2\n[Term]\nid: 2\nname: bar\n"
    Path("t.obo").write_text(terms + "[Term]\nid: 3\nname: baz\n")
    Path("a.csv").write_text("odour,term\na,foo\nb,bar\nc,baz\nc,lemon\n")
    found = cli("odour", "compare", "a.csv", "--taxonomy", "t.obo", "--json").json
    _, related, apart = found["similarity"][0]
    assert (apart, found["unknown"]) == (0, ["lemon"])
    assert 0 < related < 0.5


def test_too_many_odours_to_compare_are_refused():
    with pytest.raises(InputError, match="limit"):
        compare([Answer(str(at), "") for at in range(MAX_ODOURS + 1)])


def test_the_report_draws_a_map_and_a_wheel_for_each_odour_and_text_stays_text(cli, open_page):
    name = "<img src=x onerror=alert(1)>"
    Path("a.csv").write_text(f"odour,term\n{name},lemon <b>cake</b>\nb,sewage\nc,xqzzt\n")
    assert cli("odour", "profile", "a.csv", "--report", "r.html").status == 0
    page = open_page(Path("r.html"))
    page.locator(".sunburstlayer .trace").nth(1).wait_for()
    assert page.locator(".sunburstlayer .trace").count() == 2
    assert page.locator(".scatterlayer .textpoint").all_text_contents() == [name, "b"]
    assert page.locator("img").count() == 0
    for text in (name, "lemon <b>cake</b>", "model-labelled", "Unknown: xqzzt"):
        assert text in page.inner_text("body")
