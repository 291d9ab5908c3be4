import json
import subprocess
import sys
from math import log2

import httpx
import pytest
from annif_client import AnnifClient

from tropism.core.errors import InputError
from tropism.text.indexing import Indexer, read_corpus, service
from tropism.text.ontology import Concept, Ontology

BOATS = Ontology([Concept(f"urn:boats:{name}", name) for name in ("canoe", "ferry", "yacht")])
CANOE, FERRY, YACHT = BOATS.ids
RECORDS = [
    {"text": "A canoe on the lake", "subjects": [{"uri": CANOE}]},
    {"metadata": {"title": "The night ferry"}, "subjects": [{"label": "ferry"}]},
    {"text": "Sails", "metadata": {"title": "A yacht"}, "subjects": [{"uri": YACHT}]},
]
TEXTS = ["A canoe on the lake", "The night ferry", "A yacht\nSails"]


@pytest.fixture(scope="module")
def indexer():
    return Indexer(BOATS).fit(TEXTS, [[id] for id in BOATS.ids])


@pytest.fixture(scope="module")
def url(indexer, tmp_path_factory):
    model = tmp_path_factory.mktemp("models") / "boats.npz"
    indexer.save(model)
    command = [sys.executable, "-m", "tropism", "index", "serve", model, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def test_json_documents_are_read_from_a_folder_a_list_and_lines(tmp_path):
    (tmp_path / "folder").mkdir()
    for number, record in enumerate(RECORDS):
        (tmp_path / f"folder/{number}.json").write_text(json.dumps(record, indent=2))
    (tmp_path / "list.json").write_text(json.dumps(RECORDS, indent=2))
    (tmp_path / "batch.json").write_text(json.dumps({"documents": RECORDS}))
    for name in ("lines.json", "lines.jsonl"):
        (tmp_path / name).write_text("\n".join(map(json.dumps, RECORDS)))
    for path in tmp_path.iterdir():
        found = [(each.text, *each.subjects) for each in read_corpus(path, BOATS)]
        assert found == list(zip(TEXTS, BOATS.ids, strict=True))


def test_a_damaged_json_document_is_refused_at_its_line(tmp_path):
    (tmp_path / "a.json").write_text('{\n"text": "a",\n"subjects": [,]\n}')
    with pytest.raises(InputError, match="line 3: is not valid JSON"):
        read_corpus(tmp_path / "a.json", BOATS)


def test_f1_at_5_and_ndcg_follow_annif(indexer):
    text = "A canoe on the lake, and a ferry"
    assert [each.id for each in indexer.suggest([text], top=10)[0]] == [CANOE, FERRY, YACHT]
    scores = indexer.evaluate([text, text], [[CANOE], [FERRY, YACHT]])
    assert scores.f1_at_5 == pytest.approx((2 / 4 + 4 / 5) / 2)
    assert scores.ndcg == pytest.approx((1 + (1 / log2(3) + 1 / 2) / (1 + 1 / log2(3))) / 2)


def test_annifs_client_works_unchanged(url, indexer):
    assert url.startswith("http://127.0.0.1:")
    client = AnnifClient(api_base=url)
    assert "Annif" in client.api_info["title"]
    assert client.projects == [client.get_project("boats")]
    text = "Canoe & ferry = café"
    expected = [
        {"uri": each.id, "label": each.label, "notation": None, "score": each.score}
        for each in indexer.suggest([text], top=10)[0]
    ]
    assert client.suggest("boats", text) == expected
    assert client.suggest("boats", text, limit=1) == expected[:1]
    assert client.suggest("boats", text, threshold=1.0) == client.suggest("boats", "") == []
    batch = [{"text": text, "document_id": "a"}, {"text": "", "metadata": {"title": text}}]
    assert client.suggest_batch("boats", batch, limit=1) == [
        {"results": expected[:1], "document_id": id} for id in ("a", None)
    ]
    assert client.detect_language("the boat is here", ["en"])["results"][0]["language"] == "en"
    with pytest.raises(ValueError, match="Project 'cars' not found"):
        client.suggest("cars", text)


@pytest.mark.parametrize(
    ("path", "sent", "status", "cause"),
    [
        ("suggest", {"data": {"limit": 1}}, 400, "text: Field required"),
        ("suggest", {"data": {"text": "a", "limit": -1}}, 400, "limit"),
        ("suggest", {"data": {"text": "a", "language": "fi"}}, 400, '"fi" not supported'),
        ("suggest", {"json": {"text": "a"}}, 415, "Content-Type"),
        ("suggest", {"data": {"text": "a"}, "headers": {"Host": "example.org"}}, 403, "Host"),
        ("suggest-batch", {"content": b"{"}, 400, "Invalid JSON"),
        ("suggest-batch", {"content": b" " * (service.MAX_BODY_BYTES + 1)}, 413, "32 MiB"),
        ("learn", {"json": []}, 403, "train it again"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(url, path, sent, status, cause):
    answer = httpx.post(f"{url}projects/boats/{path}", timeout=None, trust_env=False, **sent)
    assert (answer.status_code, answer.json()["status"]) == (status, status)
    assert cause in answer.json()["detail"]
