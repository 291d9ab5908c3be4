from pathlib import Path

import pytest

from tropism.text.hedges import report


def test_detect_prints_the_fields_of_the_interface(cli):
    Path("a.txt").write_bytes(b"\xef\xbb\xbfIt is.\r\n\r\n It may leak. Or not\r\n")
    outcome = cli("hedges", "detect", "./a.txt", "--lines", "--json")
    first, second = outcome.json["sentences"]
    assert (outcome.status, first["uncertain"], first["hedges"]) == (0, False, [])
    assert second.pop("probability") > 0.5
    assert second.pop("hedges")[0]["cue"] == [[14, 17]]
    text = " It may leak. Or not"
    assert second == {"file": "./a.txt", "start": 10, "end": 30, "text": text, "uncertain": True}


def test_relations_prints_the_fields_of_the_interface(cli):
    Path("a.txt").write_text("Zinc may block repair.")
    assert cli("hedges", "relations", "a.txt", "--json").json["relations"] == [
        {
            "file": "a.txt",
            "subject": {"text": "Zinc", "start": 0, "end": 4},
            "relation": {"text": "may block", "start": 5, "end": 14},
            "object": {"text": "repair", "start": 15, "end": 21},
            "uncertain": True,
            "negated": False,
            "kind": "epistemic",
            "source": None,
        }
    ]


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b" \r\n"])
def test_an_empty_file_gives_no_sentences(cli, content):
    Path("a.txt").write_bytes(content)
    outcome = cli("hedges", "detect", "a.txt", "--json")
    assert (outcome.status, outcome.json["sentences"]) == (0, [])


def test_bad_files_are_listed_beside_the_results_of_good_ones(cli):
    Path("a.txt").write_text("It may leak.")
    Path("b.gz").write_text("not packed")
    outcome = cli("hedges", "detect", "absent.txt", "b.gz", "a.txt", "--json")
    assert (outcome.status, len(outcome.json["sentences"])) == (2, 1)
    assert [error["file"] for error in outcome.json["errors"]] == ["absent.txt", "b.gz"]


def test_a_trained_model_serves_eval(cli):
    cli("example", "hedges")
    trained = cli("hedges", "train", "labelled.tsv", "--out", "m.npz", "--json").json
    assert (trained["sentences"], trained["uncertain"]) == (12, 6)
    scores = cli("hedges", "eval", "labelled.tsv", "--model", "m.npz", "--json").json
    assert (scores["sentence"]["f1"], scores["cue"]) == (1, None)


def test_reports_colour_cues_and_keep_users_text_as_text(cli, open_page):
    text = "We believe that zinc may block <img src=x onerror=alert(1)> repair."
    Path("<i>.txt").write_text(text)
    cli("hedges", "detect", "<i>.txt", "--report", "r.html")
    page = open_page(Path("r.html"))
    assert page.inner_text(".sentence.uncertain") == text
    cues = page.locator(".sentence mark")
    assert cues.all_inner_texts() == ["believe", "may"]
    colours = cues.evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")
    assert len(set(colours)) == 2
    assert page.locator("img, i").count() == 0
    Path("<i>.txt").write_text("Zinc blocks the <b>pump</b>.")
    cli("hedges", "relations", "<i>.txt", "--report", "r.html")
    page = open_page(Path("r.html"))
    assert "<i>.txt" in page.inner_text("body")
    assert "the <b>pump" in page.inner_text("table")


def test_a_report_says_when_it_is_cut_short(cli):
    Path("a.txt").write_text("It is. " * (report.MAX_SHOWN + 1))
    cli("hedges", "detect", "a.txt", "--report", "r.html")
    assert "Only the first 5,000 sentences" in Path("r.html").read_text()
