from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.text.hedges import Detector, scopes

WORDS = """may might suggest that either or if whether some say according to the drug cells binds is
be bound by not but which , ; ( ) . " appears possible X-induced of and A May 𝛼 İ clearly""".split()  # noqa: SIM905
PROSE = st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join)


def hedges(detector, text):
    return [
        (" … ".join(map(each.excerpt, hedge.cue)), each.excerpt(hedge.scope), hedge)
        for each in detector.annotate(text)
        for hedge in each.hedges
    ]


@pytest.mark.parametrize("domain", ["science", "general"])
def test_a_month_and_cues_inside_words_are_no_cues(domain, cases):
    found = hedges(Detector.load(domain=domain), (cases / "lookalikes.txt").read_text())
    assert [each[:2] for each in found] == [("may", "may extend under load")]


@pytest.mark.parametrize(
    "text", ["Theresa May spoke.", "May is warm.", "He opened a can.", "It ended in may 2020."]
)
def test_names_and_nouns_are_no_modals(general, text):
    assert not hedges(general, text)


def test_a_scope_stops_at_but_and_at_its_sentence(science, cases):
    text = (cases / "scope-ends.txt").read_text()
    assert [each.uncertain for each in science.annotate(text)] == [True, False, True, False]
    assert [scope for _, scope, _ in hedges(science, text)] == [
        "may lower blood pressure",
        "suggest that the receptor might bind calcium",
        "might bind calcium",
    ]


def test_offsets_hold_with_a_mark_crlf_and_astral_characters(science, cases):
    text = (cases / "wrapped-bom.txt").read_bytes().decode("utf-8-sig")
    first, second = science.annotate_file(cases / "wrapped-bom.txt")
    assert [text[each.start : each.end] for each in (first, second)] == [first.text, second.text]
    assert (second.hedges[0].cue, second.hedges[0].scope) == (((42, 49),), (42, 72))


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("Protein X appears to regulate growth.", "Protein X appears to regulate growth"),
        ("In yeast, the site may be bound by zinc.", "the site may be bound by zinc"),
        ("The putative receptor binds the ligand.", "putative receptor"),
        ("A role for zinc cannot be excluded.", "A role for zinc cannot be excluded"),
        ("Zinc, which may block the channel, activates the pump.", "may block the channel"),
        ("Data suggest that A binds B, but C does not.", "suggest that A binds B"),
        ("We ask whether Ras, found in ants, is lost.", "whether Ras, found in ants, is lost"),
        ("Zinc may block the channel [12].", "may block the channel"),
    ],
)
def test_scopes_follow_bioscope(science, text, scope):
    assert hedges(science, text)[0][1] == scope


def test_a_cue_may_have_two_parts(general):
    (found,) = hedges(general, "The defect is either genetic or acquired.")
    assert found[:2] == ("either … or", "either genetic or acquired")


@pytest.mark.parametrize(
    ("text", "kind", "source", "uncertain"),
    [
        ("It is probably broken.", "epistemic", None, True),
        ("We believe that it binds.", "doxastic", "We", True),
        ("The authors speculate that it binds.", "doxastic", "The authors", True),
        ("Smith et al. suggest that it binds.", "epistemic", "Smith et al.", True),
        ("According to Dr. Smith, the valve may leak.", "epistemic", "Dr. Smith", True),
        ("We tested whether it binds.", "investigation", None, True),
        ("It stops unless it is fed.", "condition", None, True),
        ("It is said that a king slept here.", "weasel", None, True),
        ("Many critics claim that it hurts.", "weasel", "Many critics", True),
        ("It took roughly an hour.", "vague", None, False),
        ("She is an outstanding cook.", "peacock", None, False),
    ],
)
def test_each_kind_has_its_source_and_verdict(general, text, kind, source, uncertain):
    (sentence,) = general.annotate(text)
    (hedge,) = sentence.hedges
    assert (hedge.kind, hedge.source, sentence.uncertain) == (kind, source, uncertain)


@given(PROSE | st.text())
def test_scopes_hold_their_cues_nest_and_stay_in_their_sentence(general, text):
    for sentence in general.annotate(text):
        assert text[sentence.start : sentence.end] == sentence.text
        assert sentence.uncertain == any(hedge.uncertain for hedge in sentence.hedges)
        for hedge in sentence.hedges:
            assert sentence.start <= hedge.scope[0] <= hedge.cue[0][0]
            assert hedge.cue[-1][1] <= hedge.scope[1] <= sentence.end
        for (a, b), (c, d) in combinations([hedge.scope for hedge in sentence.hedges], 2):
            assert not (a < c < b < d or c < a < d < b)


@given(PROSE | st.text())
def test_the_parts_of_a_relation_stand_in_text_order_at_their_offsets(general, text):
    for found in general.relations(text):
        parts = found.subject, found.relation, found.object
        assert all(text[part.start : part.end] == part.text != "" for part in parts)
        assert found.subject.end <= found.relation.start < found.relation.end <= found.object.start


@given(st.lists(PROSE.filter(bool), max_size=5))
def test_predict_agrees_with_annotating_lines(science, lines):
    found = science.annotate("\r\n".join(lines), lines=True)
    assert [each.text for each in found] == lines
    assert science.predict(lines).tolist() == [each.uncertain for each in found]


def test_a_megabyte_with_no_stop_takes_no_walk_along_its_scopes(science, monkeypatch):
    monkeypatch.delattr(scopes, "Surroundings")
    clause = "the long-acting anticoagulant may block the transmembrane receptor and "
    count = 2**20 // len(clause)
    (sentence,) = science.annotate(clause * count)
    found = [sentence.excerpt(hedge.scope) for hedge in sentence.hedges]
    assert found == ["may block the transmembrane receptor"] * count


def test_misuse_is_named(science):
    with pytest.raises(InputError, match='did you mean "general"'):
        Detector.load(domain="generl")
    with pytest.raises(InputError, match="list of sentences"):
        science.predict("It may rain.")


def test_the_parser_gives_scopes_and_relations():
    pytest.importorskip("en_core_web_sm")
    detector = Detector.load(parser="spacy")
    text = "Although zinc may block the channel, copper activates the pump."
    assert hedges(detector, text)[0][1] == "may block the channel"
    assert [(each.subject.text, each.uncertain) for each in detector.relations(text)] == [
        ("zinc", True),
        ("copper", False),
    ]
