from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.core.examples import EXAMPLES
from tropism.design import machines
from tropism.design.machines.scxml import document, session, values
from tropism.design.machines.scxml.values import DataModel, ExecutionError

ROOT = '<scxml xmlns="http://www.w3.org/2005/07/scxml" datamodel="{}">{}</scxml>'
WORDS = "x r . a from length 1 0 2.5 'a' null ( ) [ ] { } , : ? + - * / % < == === ! && || typeof"
WORDS += " in not Math.max .concat .slice .get .indexOf In len"


def count(name):
    return f'<assign location="{name}" expr="{name} + 1"/>'


def data(*names):
    return "<datamodel>{}</datamodel>".format("".join(f'<data id="{n}" expr="0"/>' for n in names))


@pytest.fixture
def chart(write):
    def load(body, language="ecmascript"):
        return machines.load(write("c.scxml", ROOT.format(language, body)))

    return load


@pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")
def test_every_w3c_test_ends_in_pass(data):
    endings = {}
    for path in (data / "modelling/scxml").glob("*.scxml"):
        running = machines.load(path).start()
        running.finish()
        endings[path.name] = running.active
    assert len(endings) >= 66
    assert {name: active for name, active in endings.items() if active != ["pass"]} == {}


def test_a_self_transition_reenters_its_state_and_leaves_its_parent_alone(chart):
    running = chart(f"""{data("entries", "exits", "outer")}
        <state id="p"><onexit>{count("outer")}</onexit>
          <state id="s"><onentry>{count("entries")}</onentry><onexit>{count("exits")}</onexit>
            <transition event="again" target="s"/></state></state>""").start()
    running.step("again")
    assert running.state == {"entries": 2, "exits": 1, "outer": 0, "active": ["s"]}


@pytest.mark.parametrize("events", ["ab", "ba", "aab"])
def test_a_parallel_state_is_done_once_in_any_order(chart, events):
    regions = "".join(
        f'<state><state><transition event="{e}" target="{e}"/></state><final id="{e}"/></state>'
        for e in "ab"
    )
    running = chart(f"""{data("n")}<parallel id="p">{regions}
        <transition event="done.state.p">{count("n")}</transition></parallel>""").start()
    running.run(events)
    assert running.state == {"n": 1, "active": ["a", "b"]}


@pytest.mark.parametrize(("kind", "back"), [("deep", "b2"), ("shallow", "b1")])
def test_history_returns_as_deep_as_it_is(chart, kind, back):
    running = chart(f"""<state id="p"><history id="h" type="{kind}"/>
          <transition event="out" target="q"/>
          <state id="a"><transition event="on" target="b2"/></state>
          <state id="b"><state id="b1"/><state id="b2"/></state></state>
        <state id="q"><transition event="in" target="h"/></state>""").start()
    running.run(["on", "out", "in"])
    assert running.active == [back]


def test_delays_pass_on_a_virtual_clock_in_order_of_time(chart):
    running = chart("""<state id="s"><onentry><send event="late" delay="2d"/>
          <send event="never" delay="1s" id="n"/><send event="early" delay="1d"/>
          <cancel sendid="n"/></onentry>
          <transition event="early" target="t"/><transition event="*" target="bad"/></state>
        <state id="t"><transition event="late" target="good"/></state>
        <final id="good"/><final id="bad"/>""").start()
    assert running.active == ["s"]
    running.finish()
    assert running.active == ["good"]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("ecmascript", "!0 == 1 && (null || 'a') + 1 === 'a1'", True),
        ("python", "not 0 and None is None", True),
        ("ecmascript", "1 > 2 ? 'a' : 2 > 1 ? [1, {b: 2}][1].b : 3", 2),
        ("ecmascript", "[-7 % 3, '1' == 1, '1' === 1, ![]]", [-1, True, False, False]),
        ("python", "[-7 % 3, '1' == 1, not []]", [2, False, True]),
        ("ecmascript", "typeof nothing === 'undefined' && typeof(1)", "number"),
        ("ecmascript", "{'from': 'a && b'}.from.length", 6),
        ("ecmascript", "[1].concat(2).concat([3]).slice(1).indexOf(3) + Math.round(2.5)", 4),
        ("ecmascript", "_ioprocessors.scxml.location == '#_scxml_' + _sessionid", True),
    ],
)
def test_expressions_have_the_meaning_of_their_language(chart, language, text, expected):
    body = f'<datamodel><data id="x" expr="{escape(text)}"/></datamodel><state/>'
    assert chart(body, language).start().state["x"] == expected


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map("".join), st.booleans())
def test_any_expression_has_a_plain_value_or_is_an_execution_error(text, ecmascript):
    model = DataModel({"x": [1, 2], "r": {"a": 1}}, bool, ecmascript=ecmascript)
    try:
        assert isinstance(model.value(text), int | float | str | list | dict | None)
    except ExecutionError as error:
        assert str(error)


@pytest.mark.parametrize(
    "action",
    ['<log expr="open(1)"/>', '<log expr="_name.upper()"/>', '<send event="e" target="outside"/>'],
)
def test_an_error_that_no_transition_takes_is_a_warning(chart, action):
    with pytest.warns(InputWarning, match="line 1: .*no transition takes error.execution"):
        chart(f"<state><onentry>{action}</onentry></state>").start()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<state><invoke/></state>", "<invoke> is not supported"),
        ("<script>x</script><state/>", "<script> is not supported"),
        ('<datamodel><data id="x" src="x.json"/></datamodel><state/>', "src= is not supported"),
        ('<state id="a"><transition target="b"/></state>', 'unknown state "b"'),
        ('<state id="a"/><state id="a"/>', "used twice"),
        ("<state><onEntry/></state>", 'did you mean "onentry"'),
        ("", "has no states"),
    ],
)
def test_a_faulty_chart_is_refused_by_name(chart, body, cause):
    with pytest.raises(InputError, match=cause):
        chart(body)


def test_a_chart_past_the_limit_of_size_is_refused(chart, monkeypatch):
    monkeypatch.setattr(document, "MAX_CHART_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        chart("<state/>" * 20)


def test_charts_that_never_rest_end_with_an_error(chart, monkeypatch):
    monkeypatch.setattr(session, "MAX_MICROSTEPS", 500)
    monkeypatch.setattr(session, "MAX_TIMERS", 500)
    monkeypatch.setattr(values, "MAX_ITEMS", 500)
    loop = data("n") + '<state id="s"><transition target="s">{}</transition></state>'
    with pytest.raises(machines.StepError, match="stable is broken"):
        chart(loop.format("")).start()
    with pytest.raises(machines.StepError, match="500 microsteps"):
        chart(loop.format(count("n"))).start()
    with pytest.raises(InputError, match="500 items"):
        chart(loop.format("""<assign location="n" expr="'a' + n + n"/>""")).start()
    clock = chart("""<state id="s"><onentry><send event="t" delay="1s"/></onentry>
        <transition event="t" target="s"/></state>""")
    with pytest.raises(machines.StepError, match="500 timers"):
        clock.start().finish()
    with pytest.raises(InputError, match="can be run, not checked"):
        clock.check()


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
