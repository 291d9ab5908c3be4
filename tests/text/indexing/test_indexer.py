from pathlib import Path

import numpy as np
import pytest

from benchmarks.text.indexing.baseline import Knn, columns, micro_f1
from tropism.core.errors import InputError
from tropism.core.files import read_model, write_model
from tropism.text.indexing import Indexer, read_corpus
from tropism.text.ontology import Concept, Ontology

RAGGED = Path(__file__).with_name("ragged-corpus.tsv")
BOATS = RAGGED.parents[1] / "ontology/no-language.ttl"
TOPICS = Ontology(
    [Concept(f"t{at}", f"topic{at}") for at in range(40)] + [Concept("new", "Fever, Yellow")]
)


def made_up(count, seed):
    """Each text has words typical of its three topics, and names the first two."""
    random, texts, subjects = np.random.default_rng(seed), [], []
    for _ in range(count):
        own = random.choice(40, 3, replace=False)
        typical = [f"w{topic}x{word}" for topic in own for word in random.integers(6, size=4)]
        noise = [f"n{word}" for word in random.integers(300, size=10)]
        texts.append(" ".join([f"topic{own[0]} topic{own[1]}", *typical, *noise]))
        subjects.append([f"t{topic}" for topic in own])
    return texts, subjects


@pytest.fixture(scope="module")
def trained():
    return Indexer(TOPICS).fit(*made_up(300, 0))


@pytest.fixture
def boats(cli):
    return cli("index", "train", RAGGED, "--vocab", BOATS, "--out", "m.npz", "--json")


def test_the_reranker_beats_usi_and_scores_itself_as_counting_does(trained):
    texts, gold = made_up(100, 1)
    reranked = micro_f1(trained.predict(texts), gold)
    assert (
        reranked > 0.9 > micro_f1(Indexer(TOPICS, "usi").fit(*made_up(300, 0)).predict(texts), gold)
    )
    assert trained.evaluate(texts, gold).micro_f1 == pytest.approx(reranked)


def test_an_inverted_label_finds_a_heading_that_training_never_saw(trained):
    assert "new" in [each.id for each in trained.suggest(["Yellow fever"], top=3)[0]]


def test_one_seed_gives_one_model_and_saving_keeps_it(trained, tmp_path):
    texts, _ = made_up(20, 2)
    Indexer(TOPICS).fit(*made_up(300, 0)).save(tmp_path / "m.npz")
    assert Indexer.load(tmp_path / "m.npz").suggest(texts) == trained.suggest(texts)


def test_a_texts_subjects_do_not_depend_on_the_others(trained):
    texts = [*made_up(3, 3)[0], "", "zzz"]
    assert trained.predict(texts) == [trained.predict([text])[0] for text in texts]
    assert trained.predict(["", " .", "zzz"]) == [[], [], []]
    assert trained.predict([]) == []


@pytest.mark.parametrize("method", ["rerank", "usi"])
@pytest.mark.parametrize("texts", [["a b"], [""], ["same"] * 120, [""] * 120], ids=len)
def test_a_corpus_with_nothing_to_tell_documents_apart_still_trains(method, texts):
    indexer = Indexer(TOPICS, method).fit(texts, [["t1"]] * len(texts))
    assert indexer.predict(["", texts[0]])[0] == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Indexer(TOPICS).predict(["a"]), "not trained"),
        (lambda: Indexer(TOPICS, "knn"), "unknown method"),
        (lambda: Indexer(TOPICS).fit("text", [["t1"]]), "a list of texts"),
        (lambda: Indexer(TOPICS).fit(["a", "b"], [["t1"]]), "2 texts but 1"),
        (lambda: Indexer(TOPICS).fit(["a"], [[]]), "nothing to learn"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_ragged_corpus_trains_and_its_losses_are_counted(boats):
    assert (boats.status, boats.json["documents"]) == (0, 3)
    skipped, dropped = (line for line in boats.err.splitlines() if line.startswith("warning"))
    assert "skipped 1 " in skipped
    assert skipped.endswith("line 3")
    assert "dropped 1 " in dropped
    assert dropped.endswith("line 4")


def test_suggest_keeps_the_order_and_the_place_of_an_empty_document(cli, boats):
    Path("a.txt").write_text("A canoe\ntrip")
    Path("b.txt").write_text("")
    Path("c.tsv").write_text("The ferry\nA dugout\n")
    found = cli("index", "suggest", "a.txt", "b.txt", "c.tsv", "--model", "m.npz", "--json").json
    assert [each["id"] for each in found["documents"]] == ["a.txt", "b.txt", "c.tsv:1", "c.tsv:2"]
    labels = [[subject["label"] for subject in each["subjects"]] for each in found["documents"]]
    assert [each[:1] for each in labels] == [["canoe"], [], ["ferry"], ["canoe"]]


def test_top_gives_that_many_by_falling_score_and_a_bad_file_spoils_no_other(cli, boats):
    Path("a.txt").write_text("A canoe on the lake by the island")
    outcome = cli("index", "suggest", "no.txt", "a.txt", "--model", "m.npz", "--top", 2, "--json")
    first, second = outcome.json["documents"][0]["subjects"]
    assert first["score"] > second["score"]
    assert (outcome.status, outcome.json["errors"][0]["file"]) == (2, "no.txt")


def test_eval_sums_the_counts_over_documents(cli, boats):
    Path("a.tsv").write_text(
        "canoe\t<urn:boats:canoe> <urn:boats:boat>\nferry\t<urn:boats:ferry>\n"
    )
    scores = cli("index", "eval", "a.tsv", "--model", "m.npz", "--json").json
    assert scores.pop("f1_at_5") == pytest.approx((2 / 3 + 1) / 2)
    assert scores.pop("ndcg") == pytest.approx((1 / (1 + 1 / np.log2(3)) + 1) / 2)
    assert scores == pytest.approx(
        {"documents": 2, "micro_f1": 4 / 5, "micro_precision": 1, "micro_recall": 2 / 3}
    )


def test_a_corpus_with_nothing_left_exits_2_and_writes_no_model(cli):
    Path("a.tsv").write_text("no tab\nan airship\t<urn:boats:zeppelin>\n")
    outcome = cli("index", "train", "a.tsv", "--vocab", BOATS, "--out", "m.npz")
    assert outcome.status == 2
    assert "no document has a subject" in outcome.err
    assert not Path("m.npz").exists()


def test_a_model_that_lacks_a_part_is_called_damaged(cli, boats):
    content = read_model("m.npz", "indexer", 1)
    del content["pairs"]
    write_model("m.npz", "indexer", 1, content)
    outcome = cli("index", "eval", RAGGED, "--model", "m.npz")
    assert outcome.status == 2
    assert "damaged" in outcome.err


def test_on_pubmed_the_reranker_is_well_ahead_of_nearest_neighbours(data):
    mesh = Ontology.read(data / "text/indexing/mesh-2024.txt.gz")
    documents = read_corpus(data / "text/indexing/pubmed-dev.tsv.gz", mesh)
    train, (texts, gold) = columns(documents[::3]), columns(documents[1::3])
    ours, peer = (
        micro_f1(m.predict(texts), gold) for m in (Indexer(mesh).fit(*train), Knn(*train))
    )
    assert ours > peer + 0.065
