import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import UnavailableError
from tropism.text.odour import Answer, default_taxonomy, profile
from tropism.text.ontology import Concept, Ontology
from tropism.text.words import words


def reading(term, **options):
    return profile([Answer("x", term)], **options).terms[0]


def concepts(term, **options):
    return [match.label for match in reading(term, **options).matches]


@pytest.mark.parametrize(
    ("plain", "loose"),
    [
        ("lemon", ["LEMONS", "lemony", "lemonish", "lemon-like", "smells like a lemon", "lemmon"]),
        ("rotten egg", ["Rotten_Eggs", "rotten-egg", "slightly rotten egg odour", "roten egg"]),
        ("berry", ["berries", "Bérry"]),
        ("smoke", ["smoky", "strong smoke", "strongly smoked", "not sweet but smoky"]),
        ("sulphur", ["sulphuric", "sulphurous", "sulphru"]),
        ("plastic", ["plasticky"]),
        ("fruit", ["fruity, other than citrus"]),
    ],
)
def test_a_loose_wording_reaches_the_concept_of_the_plain_word(plain, loose):
    assert {term: concepts(term) for term in loose} == {term: [plain] for term in loose}


def test_the_longest_labels_inside_a_phrase_are_taken():
    assert concepts("lemon cake") == ["lemon", "cake"]
    assert concepts("warm orange blossom and tar") == ["warm", "orange blossom", "tar"]


def test_a_word_of_degree_counts_only_by_itself():
    assert concepts("strong") == ["heavy"]
    assert concepts("strong lemon") == ["lemon"]


@pytest.mark.parametrize(
    "term",
    [
        *("not sweet", "no smoke or tar", "doesn't smell of fish", "smoke-free", "no smell"),
        *("smoke absent", "fruit missing", "smoky? no", "smoke: none", "Smoke (absent)", "smoke=0"),
        *("smoke not detected", "smoke and tar absent", "smoke/tar gone", "no smoke/tar"),
        *("missing fruit", "absence of smoke", "absent: smoke", "smoky? not at all", "w/o smoke"),
        *("the smoke has disappeared", "smoke wasn't there", "smoke no longer present"),
        *("not smoky, fruity or sweet", "no smoke, tar, or fish", "smoke n/a"),
    ],
)
def test_a_negated_term_has_no_weight_and_is_not_unknown(term):
    (odour,) = profile([Answer("x", term)]).odours
    assert (odour.concepts, odour.unknown) == ([], [])


@pytest.mark.parametrize(
    "term",
    [
        *("lemon, smoke absent", "smoke gone, lemon", "lemon but smoke is not present"),
        *("smoky? no, lemon", "lemon, not strong", "lemon not too much", "lemon not sweet"),
        *("lemon not absent", "lemon and nothing more", "lemon, no smoke", "lemon, missing tar"),
    ],
)
def test_a_denial_leaves_the_rest_of_the_term(term):
    assert concepts(term) == ["lemon"]


@pytest.mark.parametrize("term", ["xqzzt", "Blue xqzzt", "smells like", "12", "?", "lemn", "house"])
def test_a_term_that_matches_nothing_is_listed_as_written(term):
    (odour,) = profile([Answer("x", term)]).odours
    assert (odour.concepts, odour.unknown) == ([], [term])


def test_an_unknown_word_beside_a_known_one_is_listed_too():
    read = reading("sewage xqzzt, blorp")
    assert (read.ignored, read.unknown) == (["xqzzt"], ["blorp"])


@pytest.mark.parametrize(
    ("term", "label", "how"), [("kumquat", "citrus", "wordnet"), ("vineger", "vinegar", "spelling")]
)
def test_a_guess_says_how_it_was_made(term, label, how):
    (match,) = reading(term).matches
    assert (match.label, match.how) == (label, how)
    assert 0 < match.closeness < 1


def test_wordnet_leads_to_no_label_by_another_of_its_senses():
    assert concepts("firecracker") == ["gunpowder"]
    assert concepts("peculiar") == concepts("product") == concepts("acetate") == []


def test_wordnet_serves_a_users_own_taxonomy():
    assert concepts("kumquat", taxonomy=Ontology([Concept("1", "citrus")])) == ["citrus"]


@pytest.mark.parametrize(
    ("term", "family"),
    [
        *[("orange", "fruit"), ("lime", "fruit"), ("rose", "floral")],
        *[("clove", "sweet spice"), ("cinnamon", "sweet spice"), ("tar", "burnt")],
        *[("cheese", "rancid"), ("sweat", "rancid"), ("landfill", "foul"), ("exhaust", "chemical")],
    ],
)
def test_things_are_grouped_by_how_they_smell(term, family):
    taxonomy, (match,) = default_taxonomy(), reading(term).matches
    assert family in map(taxonomy.label, taxonomy.ancestors(match.id))


def test_each_label_of_the_shipped_taxonomy_names_one_concept():
    taxonomy = default_taxonomy()
    labels = [tuple(words(label)) for id in taxonomy.ids for label in taxonomy.labels(id)]
    assert len(labels) == len(set(labels))


pieces = st.sampled_from(["not ", "lemon", " and ", "-free", "n't", ",", " ", "s", "½", "İ"])


@given(st.lists(pieces | st.text(max_size=3), min_size=1).map("".join).filter(str.strip))
def test_any_text_is_matched_negated_or_listed(term):
    read = reading(term)
    assert read.matches or read.negated or read.unknown


def test_embeddings_guess_only_at_what_is_near_a_label():
    pytest.importorskip("onnxruntime")
    own = Ontology([Concept("1", "chocolate"), Concept("2", "sewage")])
    assert concepts("chocolatier", taxonomy=own) == []
    try:
        (match,) = reading("chocolatier", taxonomy=own, embeddings=True).matches
    except UnavailableError as error:
        pytest.skip(str(error))
    assert (match.label, match.how) == ("chocolate", "embedding")
    assert reading("xqzzt", taxonomy=own, embeddings=True).unknown == ["xqzzt"]
