from html import escape
from random import Random

import pytest

from tests.design.machines.charts import contradictions, count, data, random_chart
from tropism.core.errors import InputError, InputWarning
from tropism.core.examples import EXAMPLES
from tropism.design import machines

pytestmark = pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")

BRIEF = machines.Effort(steps_in_doubt=1500)
SAFE = {"safe": {"always": "not bad"}}


def guarded(condition, event="e", script=""):
    return f"""{data("n")}{script and f"<script>{escape(script)}</script>"}<state id="s">
        <transition event="{event}" cond="{escape(condition)}" target="bad"/>
        <transition event="e"/></state><final id="bad"/>"""


def verdict_of(chart, **options):
    """The verdict on `not bad`. A trace must end there, in a new session."""
    verdict = chart.check(SAFE, effort=BRIEF, **options)["results"]["safe"]
    if verdict["holds"] is False:
        session = chart.start()
        session.replay(verdict["steps"])
        assert session.active == ["bad"]
    return verdict


def test_a_chart_is_checked_and_its_traces_replay():
    kettle = machines.load(EXAMPLES / "machine/kettle.scxml")
    rules = {
        "safe": {"always": "not (heating and open)"},
        "full": {"reachable": "heating and cups == 3"},
        "boils": {"ltl": "G(not heating or F(cold))"},
    }
    outcome = kettle.check(rules)
    assert outcome["states"] == 2 * 4 + 3  # cold with any lid and cups; heating, shut, with some
    assert [v["holds"] for v in outcome["results"].values()] == [True] * 6 + [False]
    running, full = kettle.start(), outcome["results"]["full"]
    running.replay(full["steps"])
    assert running.state == full["trace"][6] == {"cups": 3, "active": ["heating", "shut"]}


def test_a_chart_may_deadlock_or_pass_the_limit_on_states(chart):
    stuck = chart('<state><transition event="go" target="b"/></state><state id="b"/>').check()
    assert stuck["results"]["no_deadlock"]["steps"] == [{"event": "go"}]
    endless = chart(f'{data("n")}<state><transition event="e">{count("n")}</transition></state>')
    outcome = endless.check({"p": {"always": "n >= 0"}}, max_states=50)
    assert not outcome["complete"]
    assert {each["holds"] for each in outcome["results"].values()} == {None}


@pytest.mark.parametrize(
    ("event", "condition", "holds"),
    [
        ("door", "_event.name == 'door.forced'", False),
        ("door", "_event.name != 'door'", False),
        ("door", "_event.name == 'window'", True),
        ("door", "_event.name.split('.')[1] === 'forced'", False),
        ("door", "_event.name.length > 99", None),
        ("*", "_event.name === 'alarm'", False),
        ("", "_event && _event.name === 'alarm'", False),
        ("error.sensor", "true", False),
        ("error", "true", False),
        ("done.loading", "true", False),
        ("error.execution", "true", True),
        ("e", "Math.pow(2, n) >= 1", False),
        ("e", "_event.data && _event.data.amount > 100", False),
        ("e", "_event.data.a > 1 && _event.data.a < 2 && _event.data.b.c === 'x'", False),
        ("e", "_event.data === 5", False),
        ("e", "_event.data?.a > 9 && _event.data.a < n", True),
        ("e", "_event.data?.a == 3 && _event.data.a !== 3", False),
        ("e", "_event.data && 'pin' in _event.data", False),
        ("e", "eval('_ev' + 'ent').data?.a > 7", False),
        ("e", "_event.data?.a * _event.data?.a === 1521", None),
        ("e", "Math.random() > 1", None),
        ("e", "new Date().getFullYear() === 1", None),
    ],
)
def test_holds_is_said_only_when_all_events_were_tried(chart, event, condition, holds):
    verdict = verdict_of(chart(guarded(condition, event)))
    assert verdict["holds"] is holds
    assert ("the chart" in verdict.get("reason", "")) == (holds is None)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("_event.name == 'e.forced' and True", False),
        ("_event.data is not None and _event.data.get('a') > 100", False),
        ("_event.data and _event.data['a'] > 9 and _event.data.a < n", True),
        ("_event.data and _event.data.get('a', 0) > 100", False),
        ("_event.data and _event.data.a * _event.data.a == 1521", None),
    ],
)
def test_python_charts_are_probed_too(chart, condition, holds):
    assert verdict_of(chart(guarded(condition), "python"))["holds"] is holds


@pytest.mark.parametrize(
    ("script", "holds"),
    [
        ("let c = 0; function f() { return (c = (c + 1) % 4) === 3 }", False),
        ("const a = []; const f = () => a.push(1) === 3", False),
        ("const m = new Map([[0, 0]]); var f = () => m.set(0, m.get(0) + 1).get(0) === 3", False),
        ("class C { k = 0; f() { return (this.k ^= 1) > 1 } } var c = new C, f = _=>c.f()", True),
        ("function f() { return [1, 2].some(x => x > 2) }", True),
        ("var f = (() => { let c = 0; return () => ++c === 500 })()", None),
        ("class C { #k = 0; f() { return ++this.#k > 500 } } var c = new C, f = () => c.f()", None),
        ("var i = function*() { for (let n = 0;;) yield n++ }(), f = _=>i.next().value>500", None),
        ("Math.k = 0; function f() { return ++Math.k === 500 }", None),
    ],
)  # fmt: skip
def test_data_that_scripts_keep_is_seen_or_leaves_a_doubt(chart, script, holds):
    assert verdict_of(chart(guarded("f()", script=script)))["holds"] is holds


def test_an_event_that_is_kept_for_later_is_not_taken_for_empty(chart):
    body = """<datamodel><data id="x"/></datamodel><state id="s">
        <transition event="e"><assign location="x" expr="_event"/><raise event="look"/></transition>
        <transition event="look" cond="x.data &amp;&amp; x.data.a > 3" target="bad"/></state>
        <final id="bad"/>"""
    assert verdict_of(chart(body), events=["e"])["holds"] is False


def test_the_search_goes_on_past_an_error_that_no_transition_takes(chart):
    body = """<state><transition event="e" target="bad"><log expr="missing"/></transition></state>
        <state id="bad"/>"""
    results = chart(body).check(SAFE)["results"]
    assert results["safe"]["holds"] is False
    assert "missing is not defined" in results["in_range"]["cause"]


def test_logging_an_event_or_listing_the_names_leaves_no_doubt(chart):
    log = """<log expr="_event.name + ': ' + JSON.stringify(_event.data)"/>"""
    assert verdict_of(chart(guarded("false").replace('"e"/>', f'"e">{log}</transition>')))["holds"]
    lengthy = chart(guarded("_event.name.length > 1"))
    assert verdict_of(lengthy, events=["e"])["holds"] is True
    assert verdict_of(lengthy, events=["e.*"])["holds"] is False


def test_stored_data_is_guessed_and_properties_still_read_it(chart):
    stored = chart(f"""{data("level")}<state><transition event="set" cond="_event.data">
        <assign location="level" expr="_event.data.to"/></transition></state>""")
    rules = {"low": {"always": "level < 5"}, "any": {"always": "level != 77"}}
    results = stored.check(rules, effort=BRIEF)
    assert [results["results"][name]["holds"] for name in ("low", "any")] == [False, None]


def race(first, second, condition):
    """`go` sets a second timer while the first may be pending."""
    return f"""<state id="top"><onentry><send event="first" delay="{first}"/></onentry>
        <state id="a"><transition event="go" target="b"/><transition event="first" target="ok"/>
        </state><state id="b"><onentry><send event="second" delay="{second}"/></onentry>
        <transition event="{condition}" target="bad"/><transition event="first second" target="ok"/>
        </state></state><final id="ok"/><final id="bad"/>"""


@pytest.mark.parametrize(
    ("first", "second", "winner", "after"),
    [
        ("5s", "3s", "second", 0),
        ("5s", "3s", "first", 2),
        ("1h", "100ms", "first", 3599.9),
        ("5s", "5s", "second", None),
        ("3s", "5s", "second", None),
    ],
)
def test_an_event_may_come_at_any_time_between_timers(chart, first, second, winner, after):
    verdict = verdict_of(chart(race(first, second, winner)), events=["go"])
    assert verdict["holds"] is (after is None)
    if after is not None:
        assert verdict["steps"] == [{"event": "go", "after": after}, {"timer": winner}]


def test_time_passes_unless_a_timer_is_set_again_and_again(chart):
    body = """<state id="s"><onentry><send id="t" event="ring" delay="5s"/></onentry>
        <onexit><cancel sendid="t"/></onexit><transition event="ring" target="end"/>
        <transition event="kick" {}/></state><final id="end"/>"""
    for target, holds in (("", True), ('target="s"', False)):
        outcome = chart(body.format(target)).check({"p": {"ltl": "F(end)"}}, events=["kick"])
        assert outcome["results"]["p"]["holds"] is holds


def test_timers_that_pile_up_leave_a_doubt(chart):
    body = """<state id="s"><onentry><send event="t" delay="5s"/></onentry>
        <transition event="e" target="s"/></state><final id="bad"/>"""
    assert 'timer "t" is pending 5 times' in verdict_of(chart(body))["reason"]


def test_an_invoked_chart_is_searched_with_its_parent(chart):
    child = """<scxml><state><transition event="key" cond="_event.data === {}" target="end"/>
        </state><final id="end"/></scxml>"""
    body = """<state id="s"><invoke autoforward="true"><content>{}</content></invoke>
        <transition event="done.invoke" target="bad"/><transition event="again" target="s"/>
        </state><final id="bad"/>"""
    assert verdict_of(chart(body.format(child.format(42))))["steps"] == [
        {"event": "key", "data": 42}
    ]
    assert verdict_of(chart(body.format(child.format("1 &amp;&amp; false"))))["holds"]


def test_traces_with_data_and_timers_replay_from_their_table(cli, chart):
    body = race("5s", "3s", "first").replace('"go"', '"go" cond="_event.data?.a === \'-1\'"')
    chart(body.replace('<final id="bad"/>', '<state id="bad"/>'))
    cli("machine", "check", "c.scxml", "--always", "not bad", "--events", "go", "--traces", "t")
    replayed = cli("machine", "run", "c.scxml", "--input-file", "t/always.csv", "--json")
    assert replayed.json == {"active": ["bad"]}


def test_other_columns_of_a_table_are_the_fields_of_an_event(cli, chart, write):
    chart(guarded("_event.data.amount === 2.5 && _event.data.who === 'x' && _event.data.ok"))
    table = write("in.csv", "Event;amount;who;ok\ne;1;y;\ne;2,5;x;TRUE\n")
    replayed = cli("machine", "run", "c.scxml", "--input-file", table, "--json")
    assert replayed.json == {"active": ["bad"]}


def test_no_random_run_contradicts_a_verdict(write):
    totals = []
    for random in map(Random, range(25)):
        chart = machines.load(write("c.scxml", random_chart(random)))
        totals.append(contradictions(chart, random, runs=5))
    proofs, wrong = map(sum, zip(*totals, strict=True))
    assert proofs > 10
    assert wrong == 0


@pytest.mark.parametrize("language", ["ecmascript", "python"])
@pytest.mark.parametrize("field", ["origin", "origintype", "sendid"])
def test_nothing_is_proved_of_a_chart_that_asks_who_sent_an_event(chart, field, language):
    verdict = verdict_of(chart(guarded(f"_event.{field} == 'panel'"), language))
    assert verdict["holds"] is None
    assert f"_event.{field}" in verdict["reason"]


def test_a_chart_may_log_who_sent_an_event(chart):
    logs = '<state><transition event="e"><log expr="_event.origin"/></transition></state>'
    assert verdict_of(chart(f'{logs}<state id="bad"/>'))["holds"] is True


def test_nothing_is_proved_of_a_state_that_is_only_passed_through(chart):
    passing = chart("""<state id="s"><transition event="e" target="bad"/></state>
        <state id="bad"><transition target="s"/></state><state id="never"/>""")
    rules = SAFE | {"reached": {"reachable": "bad"}, "other": {"always": "not never"}}
    results = passing.check(rules)["results"]
    assert [results[name]["holds"] for name in rules] == [None, None, True]
    assert '"bad" is entered and left' in results["safe"]["reason"]


def test_an_outside_event_overtakes_one_that_the_chart_sends_with_a_delay(chart):
    racing = chart("""<state><onentry><send event="own" delay="1ms"/></onentry>
        <transition event="own" target="done"/><transition event="e" target="bad"/></state>
        <final id="done"/><final id="bad"/>""")
    assert verdict_of(racing, events=["e"])["holds"] is False


@pytest.mark.parametrize("slip", ["clsoe", "Close", "closed"])
def test_a_misspelt_event_proves_nothing(chart, slip):
    with pytest.raises(InputError, match='did you mean "close"'):
        chart(guarded("true", "close")).check(SAFE, events=[slip])


def test_an_event_that_no_transition_takes_is_named(chart):
    door = chart(guarded("true", "door.forced"))
    with pytest.warns(InputWarning, match='no transition takes the unknown event "door"'):
        assert verdict_of(door, events=["door"])["holds"] is True
    assert door.definition.unheard(["*", "door.*", "door.forced.twice", "do.*"]) == ["do.*"]


def test_a_column_gives_its_field_in_any_letter_case(cli, chart, write, tmp_path):
    chart(guarded("_event.data.netAmount > 100"))
    table = write("steps.csv", "EVENT,NETAMOUNT\ne,101\n")
    done = cli("machine", "run", tmp_path / "c.scxml", "--input-file", table, "--json")
    assert done.json == {"active": ["bad"]}
