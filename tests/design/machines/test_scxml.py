import pytest

from tests.design.machines.charts import count, data
from tropism.core.errors import InputError, InputWarning
from tropism.design import machines
from tropism.design.machines.scxml import library, session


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
    "action",
    ['<log expr="open(1)"/>', '<log expr="_name.upper()"/>', '<send event="e" target="outside"/>'],
)
def test_an_error_that_no_transition_takes_is_a_warning(chart, action):
    with pytest.warns(InputWarning, match="line 1: .*no transition takes error.execution"):
        chart(f"<state><onentry>{action}</onentry></state>").start()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<state id="a"><transition target="b"/></state>', 'unknown state "b"'),
        ('<state id="a"/><state id="a"/>', "used twice"),
        ("<state><onEntry/></state>", 'did you mean "onentry"'),
        ('<script src="absent.js"/><state/>', "is not a file in or under the chart's folder"),
        ("", "has no states"),
    ],
)
def test_a_faulty_chart_is_refused_by_name(chart, body, cause):
    with pytest.raises(InputError, match=cause):
        chart(body)


def test_a_chart_past_the_limit_of_size_is_refused(chart, monkeypatch):
    monkeypatch.setattr(library, "MAX_CHART_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        chart("<state/>" * 20)


def test_charts_that_never_rest_end_with_an_error(chart, monkeypatch):
    monkeypatch.setattr(session, "MAX_MICROSTEPS", 500)
    monkeypatch.setattr(session, "MAX_TIMERS", 500)
    loop = data("n") + '<state id="s"><transition target="s">{}</transition></state>'
    with pytest.raises(machines.StepError, match="stable is broken"):
        chart(loop.format('<assign location="n" expr="[n.length]"/>')).start()
    with pytest.raises(machines.StepError, match="500 microsteps"):
        chart(loop.format(count("n"))).start()
    clock = chart("""<state id="s"><onentry><send event="t" delay="1s"/></onentry>
        <transition event="t" target="s"/></state>""")
    with pytest.raises(machines.StepError, match="500 timers"):
        clock.start().finish()


def test_an_invoked_chart_takes_parameters_and_answers_its_parent(chart, write):
    child = """<datamodel><data id="n" expr="0"/></datamodel>
        <state><transition event="double" target="end">
          <send target="#_parent" event="half"><param name="n" expr="n / 2"/></send>
        </transition></state>
        <final id="end"><donedata><content expr="[n * 2]"/></donedata></final>"""
    write("child.scxml", f"<scxml>{child}</scxml>")
    running = chart(f"""{data("half", "twice")}<state id="s">
        <invoke id="kid" src="file:child.scxml" autoforward="true"><param name="n" expr="8"/>
          <finalize><assign location="half" expr="half || _event.data.n"/></finalize></invoke>
        <transition event="done.invoke.kid" cond="_event.invokeid === 'kid'" target="end">
          <assign location="twice" expr="_event.data[0]"/></transition>
        </state><final id="end"/>""").start()
    running.step("double")
    assert running.state == {"half": 4, "twice": 16, "active": ["end"]}


def test_a_cancelled_chart_is_silent_and_starts_afresh(chart):
    child = f"""<scxml>{data("n")}<state><onentry>{count("n")}
          <send target="#_parent" event="hello" namelist="n"/>
          <send target="#_parent" event="bad" delay="1s"/></onentry>
        <onexit><send target="#_parent" event="bad"/></onexit></state></scxml>"""
    running = chart(f"""{data("total")}<state><transition event="bad" target="bad"/>
        <state id="on"><invoke><content>{child}</content></invoke>
          <transition event="hello"><assign location="total" expr="total + _event.data.n"/>
          </transition><transition event="flip" target="off"/></state>
        <state id="off"><transition event="flip" target="on"/></state>
        </state><final id="bad"/>""").start()
    running.run(["flip"] * 3)
    running.finish()
    assert running.state == {"total": 2, "active": ["off"]}


def test_a_chart_kept_as_a_value_is_invoked_and_addressed_by_its_new_id(chart):
    running = chart("""<datamodel><data id="id"/><data id="kid"><scxml><state>
          <transition event="ping"><send targetexpr="_event.origin" event="pong"/></transition>
          <onentry><send target="#_parent" event="ready"/></onentry></state></scxml></data>
        </datamodel><state id="s"><invoke idlocation="id"><content expr="kid"/></invoke>
          <transition event="ready"><send targetexpr="'#_' + id" event="ping"/></transition>
          <transition event="pong" cond="id.startsWith('s.')" target="end"/></state>
        <final id="end"/>""").start()
    assert running.active == ["end"]


def test_a_chart_that_invokes_itself_meets_a_limit(chart):
    with pytest.raises(InputError, match="charts run"):
        chart('<state><invoke src="c.scxml"/></state>').start()


@pytest.mark.parametrize("source", ["../secret.txt", "link.txt", "{}/secret.txt"])
def test_src_reads_nothing_outside_the_folder_of_the_chart(tmp_path, write, source):
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/link.txt").symlink_to(write("secret.txt", "1"))
    body = f'<datamodel><data id="x" src="{source.format(tmp_path)}"/></datamodel><state/>'
    with pytest.raises(InputError, match="not a file in or under"):
        machines.load(write("charts/c.scxml", f"<scxml>{body}</scxml>"))


def test_a_chart_runs_as_the_editor_of_qt_saves_it(write):
    write("till.js", "const rate = 2;\nfunction price() { return rate * _event.data.n; }")
    text = """<?xml version="1.0" encoding="UTF-8"?>
      <scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" binding="early" initial=""
        xmlns:qt="http://www.qt.io/2015/02/scxml-ext" qt:editorversion="4" datamodel="ecmascript">
      <qt:editorinfo initialGeometry="0;0;-20;-20;40;40"/><script src="till.js"/>
      <datamodel><data id="sum" expr="0" src=""><qt:editorinfo/></data><data id="x" expr=""/>
      </datamodel><initial><qt:editorinfo/><transition type="external" target="s"/></initial>
      <state id="s"><qt:editorinfo geometry="1;2"/><onentry/>
        <transition type="internal" event="buy.*" target="" cond=""><qt:editorinfo/>
          <script>sum += price();</script><send event="sold" delay="" target="" type=""/>
        </transition></state></scxml>"""
    running = machines.load(write("c.scxml", text)).start()
    running.step("buy.tea", n=3)
    assert running.state == {"sum": 6, "x": None, "rate": 2, "active": ["s"]}


@pytest.mark.parametrize("language", ["ecmascript", "python"])
@pytest.mark.parametrize(("finalize", "values"), [("<finalize/>", [5, 6, 3]), ("", [1, 2, 3])])
def test_an_empty_finalize_takes_back_what_the_child_returns(chart, language, finalize, values):
    given = "".join(f'<data id="{name}" expr="{n}"/>' for n, name in enumerate("abc", 1))
    running = chart(
        f"""<datamodel>{given}</datamodel><state><invoke namelist="a c">
        <param name="p" location="b"/><content><scxml version="1.0"><final><onentry>
        <send target="#_parent" event="e"><param name="a" expr="5"/><param name="p" expr="6"/>
        </send></onentry></final></scxml></content>{finalize}</invoke></state>""",
        language,
    ).start()
    assert [running.state[name] for name in "abc"] == values
