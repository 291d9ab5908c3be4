import pytest

from tests.design.machines.networks import philosophers, ring
from tropism.core.documents import write_yaml
from tropism.design import machines

MARKUP = "<img src=x onerror=alert(1)>"
ARRIVED = {"cabin": "idle", "door": "open", "door.waited": 0, "floor": 1, "goal": 1}


def test_check_prints_the_outcome_and_fails_with_a_violation(cli, lift):
    outcome = cli("machine", "check", lift, "--json")
    assert (outcome.status, outcome.json) == (1, machines.load(lift).check())
    assert "fails on a run that repeats" in cli("machine", "check", lift).out


def test_an_incomplete_check_never_says_holds(cli):
    write_yaml("ring.yaml", ring())
    assert cli("machine", "check", "ring.yaml").status == 0
    outcome = cli("machine", "check", "ring.yaml", "--max-states", 10)
    assert outcome.status == 1
    assert "incomplete" in outcome.out
    assert "holds" not in outcome.out


def test_a_written_trace_replays(cli, lift):
    write_yaml("p.yaml", philosophers(4))
    for path, rule in (("p.yaml", "no_deadlock"), (lift, "top_floor")):
        results = cli("machine", "check", path, "--traces", "t", "--json").json["results"]
        replayed = cli("machine", "run", path, "--input-file", f"t/{rule}.csv", "--json")
        assert replayed.json == {"state": results[rule]["trace"][-1]}


@pytest.mark.parametrize(
    "text",
    [
        "event,wanted,blocked,remarks\ncall,1,false,first\nTick,,,\ntick,,,\n",
        "event,wanted,blocked\ncall,1,false\n,1,\n,,\n,,off\n",
        "\ufeffMy ride\n\nBlocked;Wanted;Event\nNO;1;CALL\n0;1,0;\n\nno;1;\n",
    ],
)
def test_a_table_of_inputs_is_read_as_people_save_it(cli, lift, write, text):
    outcome = cli("machine", "run", lift, "--input-file", write("in.csv", text), "--json")
    assert outcome.json == {"state": ARRIVED}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wanted\n1\n7\n", "row 3"),
        ("event\ncall\nring\n", "row 3: unknown event"),
        ("wantd,blocked\n1,0\n", 'did you mean "wanted"'),
    ],
)
def test_a_faulty_table_names_its_place(cli, lift, write, text, cause):
    outcome = cli("machine", "run", lift, "--input-file", write("in.csv", text))
    assert outcome.status == 2
    assert cause in outcome.err


def test_events_and_steps_join(cli, lift, write):
    words = "--input-file", write("in.csv", "wanted\n1\n"), "--events", "call", "--steps", 3
    assert cli("machine", "run", lift, *words, "--json").json == {"state": ARRIVED}


def test_a_run_that_breaks_a_rule_stops_before_it(cli):
    document = ring()
    document["machines"]["ring"]["data"]["n"]["range"] = [0, 1]
    write_yaml("ring.yaml", document)
    outcome = cli("machine", "run", "ring.yaml", "--events", "next,next,next", "--json")
    assert (outcome.status, outcome.json["broken"]) == (1, ["in_range"])
    assert outcome.json["state"] == {"ring": "s1", "ring.n": 1}


def test_a_chart_logs_to_standard_error(cli, write):
    text = """<scxml><state><onentry><log label="at" expr="1 + 1"/></onentry>
        <transition event="go" target="end"/></state><final id="end"/></scxml>"""
    outcome = cli("machine", "run", write("c.scxml", text), "--events", "go", "--json")
    assert (outcome.json, outcome.err) == ({"active": ["end"]}, "at: 2\n")


def test_inspect_counts_objects(cli):
    cli("example", "effbd")
    found = cli("machine", "inspect", "effbd.ecore", "cafe.xmi", "--json").json
    assert found["classes"]["Exit"] == ["after", "loop", "name", "parent"]
    assert (found["objects"]["Function"], found["unresolved"]) == (7, [])


def test_names_stay_text_in_the_report_and_in_traces(cli, open_page, tmp_path):
    move = {"from": "a", "to": MARKUP, "event": "=1+1"}
    machine = {"states": ["a", MARKUP], "transitions": [move]}
    write_yaml("n.yaml", {"name": MARKUP, "events": ["=1+1"], "machines": {MARKUP: machine}})
    cli("machine", "check", "n.yaml", "--report", "r.html", "--traces", "t")
    page = open_page(tmp_path / "r.html")
    assert page.inner_text("h1") == MARKUP
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True]
    assert "'=1+1" in (tmp_path / "t/no_deadlock.csv").read_text()
    replayed = cli("machine", "run", "n.yaml", "--input-file", "t/no_deadlock.csv", "--json")
    assert replayed.json == {"state": {MARKUP: MARKUP}}
