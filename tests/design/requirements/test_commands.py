import io
from pathlib import Path

import pytest

from tropism.core.documents import write_yaml
from tropism.core.examples import EXAMPLES
from tropism.design import requirements

FOLDER = EXAMPLES / "requirements"
ANSWERS = (FOLDER / "answers.txt").read_text().splitlines()


@pytest.fixture
def new(cli, monkeypatch):
    def answer(name, lines, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return cli("requirements", "new", name, "--json", *options)

    return answer


def test_guided_entry_gives_a_model_that_passes_its_check(new, cli):
    assert new("a.yaml", ANSWERS).json["complete"]
    checked = cli("requirements", "check", "a.yaml", "--json")
    assert checked.status == 0
    assert list(checked.json["patterns"].values()) == ["event", "state", "event", "state"]


def test_guided_entry_goes_on_where_it_stopped(new):
    answers = [*ANSWERS[:12], "", *ANSWERS[13:]]
    new("whole.yaml", answers)
    done = [new("parts.yaml", [line, "stop"]).json["complete"] for line in answers]
    assert done == [False] * (len(answers) - 1) + [True]
    assert Path("parts.yaml").read_text() == Path("whole.yaml").read_text()


def test_an_answer_that_cannot_be_used_is_asked_again(new):
    new("good.yaml", ANSWERS)
    slips = [*ANSWERS[:3], "order", *ANSWERS[3:17], "when loafs > 1 then discount = 1", ""]
    outcome = new("slips.yaml", [*slips, *ANSWERS[17:]])
    assert "THING from PARTNER" in outcome.err and 'did you mean "loaves"' in outcome.err
    assert Path("slips.yaml").read_text() == Path("good.yaml").read_text()


def test_guided_entry_adds_to_a_file_and_keeps_what_it_holds(new):
    content = "# ours\nenterprise: Mill\npartners: [farm]\nrequirements:\n  - {id: 007, text: a}\n"
    Path("a.yaml").write_text(content)
    new("a.yaml", ["", "baker"], "--again")
    assert Path("a.yaml").read_text() == content.replace("[farm]", "[farm, baker]")


def test_good_files_are_checked_together_beside_a_bad_one(cli):
    for name, years in (("a.csv", 6), ("b.csv", 10)):
        Path(name).write_text(f"id,text\nR1,The shop shall keep bills for {years} years.\n")
    assert cli("requirements", "check", "a.csv").status == 0
    assert cli("requirements", "check", "a.csv", "b.csv").status == 1
    outcome = cli("requirements", "check", "a.csv", "absent.md", "b.csv", "--json")
    (pair,) = outcome.json["pairs"]
    assert (pair["a"], pair["b"], pair["kind"]) == ("a.csv:R1", "b.csv:R1", "conflict")
    assert (outcome.status, outcome.json["errors"][0]["file"]) == (2, "absent.md")


def test_a_repeated_identifier_hides_no_requirement(cli):
    Path("a.csv").write_text("id,text\nR1,It shall beep.\nR1,Beep.\n")
    outcome = cli("requirements", "check", "a.csv", "--json")
    assert outcome.json["patterns"] == {"R1": "ubiquitous", "R1 (2)": None}


def test_a_word_of_several_meanings_is_shown_once_and_fails_no_check(cli):
    Path("a.csv").write_text("id,text\nA,It shall end a call.\nB,Each call shall be billed.\n")
    outcome = cli("requirements", "check", "a.csv")
    assert (outcome.status, outcome.out.count("call")) == (0, 1)
    smells = cli("requirements", "check", "a.csv", "--json").json["smells"]
    assert [(each["id"], each["kind"]) for each in smells] == [("A", "polysemy"), ("B", "polysemy")]


def test_pairs_that_top_leaves_out_are_counted_and_fail_the_check(cli):
    Path("a.csv").write_text("text\n" + "It shall beep.\n" * 4)
    outcome = cli("requirements", "check", "a.csv", "--top", "0")
    assert outcome.status == 1 and "3 more pairs are not listed" in outcome.out
    assert "4 of 4 requirements have no identifier" in outcome.err


def test_read_converts_but_never_over_its_input(cli):
    assert cli("requirements", "read", FOLDER / "wishes.md", "--out", "a.xlsx").status == 0
    assert cli("requirements", "read", "a.xlsx", "--out", "a.xlsx").status == 2
    found = cli("requirements", "read", "a.xlsx", "--json").json
    assert found == requirements.read(FOLDER / "wishes.md")


def test_the_report_has_three_drawings_and_keeps_text_as_text(cli, open_page):
    tag = "<i>x</i>"
    model = {
        "enterprise": tag,
        "domains": {tag: {"receives": [{"object": tag, "from": tag}]}},
        "units": {tag: {"parent": "b"}, "b": {"parent": tag}},
        "tasks": [{"name": tag, "trigger": tag, "outputs": [tag]}],
        "requirements": [{"id": tag, "text": f"{tag} shall be easy."}, f"{tag} shall not be easy."],
    }
    write_yaml("a.yaml", model)
    assert cli("requirements", "check", "a.yaml", "--report", "a.html").status == 1
    page = open_page(Path("a.html"))
    assert page.locator("i").count() == 0
    assert [tag in text for text in page.locator("svg").all_text_contents()] == [True] * 3
    assert "easy" in page.locator("mark").all_text_contents()
    assert "Declare it" in page.inner_text("body")
