import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from tests.text.indexing import naive
from tropism.core.errors import InputError
from tropism.text.indexing import forest, linear, mentions, selection, usi
from tropism.text.indexing.lexicon import Lexicon
from tropism.text.indexing.relations import relate
from tropism.text.neighbours import rows_of
from tropism.text.ontology import Concept, Ontology
from tropism.text.ontology.hierarchy import pack

seeds = st.integers(0, 2**32)
phrases = st.lists(st.sampled_from("bcdfg"), min_size=1, max_size=3).map(" ".join)
texts = st.lists(st.sampled_from("bcdfgxyz"), max_size=20).map(" ".join)


def collection(random, size=14):
    """A random hierarchy, and the subjects of a few documents."""
    ontology = Ontology(
        Concept(str(at), parents=[str(up) for up in random.integers(at + 1, size=2)])
        for at in range(size)
    )
    sizes = random.integers(1, 6, random.integers(1, 6))
    return ontology, [set(random.choice(ontology.ids, each).tolist()) for each in sizes]


@given(seeds, st.sampled_from([0, 0.01, 0.1]))
def test_usi_reaches_the_objective_of_plain_greedy_removal(seed, mu):
    ontology, neighbours = collection(np.random.default_rng(seed))
    ours, plain = (
        naive.objective(method(neighbours, ontology, mu), neighbours, ontology, mu)
        for method in (usi, naive.usi)
    )
    assert ours == pytest.approx(plain)


def test_usi_keeps_what_the_neighbours_share_and_needs_no_neighbours():
    flat = Ontology(map(Concept, "abcd"))
    assert usi([{"a", "b"}, {"a", "c"}, {"a", "d"}], flat, mu=0.1) == ["a"]
    assert usi([], flat) == usi([set()], flat) == []


def test_usi_refuses_a_negative_mu_and_too_many_headings():
    flat = Ontology(Concept(str(at)) for at in range(selection.MAX_HEADINGS + 1))
    with pytest.raises(InputError, match="mu is -1"):
        usi([{"1"}], flat, mu=-1)
    with pytest.raises(InputError, match="limit"):
        usi([flat.ids], flat)


@given(st.lists(st.lists(phrases, min_size=1, max_size=3), min_size=1, max_size=4), texts, texts)
def test_mentions_and_coverage_agree_with_a_plain_scan(named, first, second):
    ontology = Ontology(Concept(str(at), own[0], own[1:]) for at, own in enumerate(named))
    lexicon = Lexicon("en")
    labels, encoded = mentions.index_labels(ontology, lexicon), lexicon.read([first, second])
    anchors = {label: s for s in range(len(lexicon)) for label in labels.anchored.at(s)}
    stems = [labels.stems.at(label).tolist() for label in range(len(anchors))]
    found = mentions.find_mentions(encoded, labels).tolist()
    weights = np.arange(1, len(lexicon) + 1, dtype=np.float32)
    shares = mentions.coverage(encoded.stems, pack([range(len(named))] * 2), labels, weights)
    for at in range(2):
        text = encoded.stems.at(at).tolist()
        expected = naive.mentions(text, [(own, anchors[n]) for n, own in enumerate(stems)])
        assert {row[1]: tuple(row[2:5]) for row in found if row[0] == at} == expected
        for concept, ours in enumerate(np.split(shares, 2)[at]):
            own = stems[labels.starts[concept] : labels.starts[concept + 1]]
            assert ours == pytest.approx(naive.coverage(text, own, weights), abs=1e-6)


@given(seeds)
def test_relations_agree_with_their_definitions(seed):
    random = np.random.default_rng(seed)
    ontology, neighbours = collection(random)
    strengths, size = random.random((len(ontology), 2)), len(ontology)
    related = relate(
        ontology.hierarchy,
        pack([range(size)]),
        strengths,
        np.array([[*range(len(neighbours)), -1]], np.int32),
        pack([sorted(ontology.positions(own)) for own in neighbours]),
    )
    assert related[:, :-1] == pytest.approx(naive.relations(ontology, ontology.ids, strengths))
    assert [ontology.ids[at] for at in related[:, -1].nonzero()[0]] == usi(neighbours, ontology)


@given(seeds)
def test_descent_agrees_with_dense_arithmetic(seed):
    random = np.random.default_rng(seed)
    vectors, subjects = random.random((6, 5)) * (random.random((6, 5)) < 0.5), random.random((6, 3))
    subjects, order = 1.0 * (subjects < 0.4), random.integers(6, size=12)
    steps, weights = random.random(3, np.float32), random.random((6, 3), np.float32)
    expected = naive.descend(vectors, subjects, order, steps, weights)
    linear._descend(
        *(rows_of(sparse.csr_array(m)) for m in (vectors, subjects)), order, steps, weights
    )
    assert weights == pytest.approx(expected, abs=1e-4)


@settings(max_examples=4)
@given(seeds)
def test_flattened_trees_give_scikit_learns_probabilities(seed):
    rows = np.random.default_rng(seed).random((600, 4), np.float32)
    model = HistGradientBoostingClassifier(max_iter=30).fit(
        rows, rows[:, 0] * rows[:, 1] > rows[:, 2]
    )
    chances = forest.flatten(model).chances(rows, hopeless=-np.inf)
    assert chances == pytest.approx(model.predict_proba(rows)[:, 1])
