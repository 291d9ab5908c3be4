from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.design.machines.scxml import ecmascript, python
from tropism.design.machines.scxml.datamodel import ExecutionError, Host

WORDS = "x r . a 1 0 2.5 'a' None ( ) [ ] { } , : + - * / % < == ~ in not .get In len"


@pytest.fixture
def value(chart):
    def evaluate(text, language="ecmascript", script=""):
        script = script and f"<script>{escape(script)}</script>"
        assign = f'<assign location="x" expr="{escape(text)}"/>'
        body = f'<datamodel><data id="x"/></datamodel>{script}<state><onentry>{assign}</onentry>'
        return chart(body + "</state>", language).start().state["x"]

    return evaluate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[true === 1, 1 < 5 < 3, null === undefined]", [False, True, False]),
        ("[[1, 2, 3][-1] === 3, '' + [1, 2], ~5]", [False, "1,2", -6]),
        ("'DIGIT.7'.substr(6) + Math.pow(2, 3)", "78"),
        ("[-7 % 3, '1' == 1, ![], [] == [], 1 / 0]", [-1, True, False, False, float("inf")]),
        ("[10, 9, 1].sort().map(n => `${n}`).join('\\0');", "1\x0010\x009"),
        ("{a: 2 ** 53 + 1, b: 0.1 + 0.2}", {"a": 2**53, "b": 0.1 + 0.2}),
        ("7 // a remark", 7),
        ("[typeof require, typeof process, typeof std, typeof fetch]", ["undefined"] * 4),
    ],
)
def test_ecmascript_has_the_values_of_the_standard(value, text, expected):
    assert value(text) == expected


def test_scripts_share_their_declarations_with_expressions(value):
    script = """'use strict'; const k = 2; let n = 3; class A { f() { return k * n; } }
        var failed = false; try { k = 5; } catch { failed = true; }
        Promise.resolve().then(() => n++);"""
    assert value("[new A().f(), k]", script=script) == [8, 2]
    with pytest.warns(InputWarning, match="k is a constant"):
        value("k = 1", script=script)


@pytest.mark.parametrize(
    ("opening", "is_strict"),
    [('"use strict";', True), ("// a\n'other'\n'use strict'\n", True), ('0; "use strict";', False)],
)
def test_a_script_is_strict_if_it_says_so_and_still_shares_its_variables(value, opening, is_strict):
    script = """var refused = 0, early = count(), {a, b: [c]} = {a: 1, b: [2]}, none
        try { Object.freeze({a: 1}).a = 2 } catch { refused++ }
        try { undeclared = 1 } catch { refused++ }
        for (var i = 0; i < 3; i++) for (var [key] of [["k"]]) if (i) var last = i
        function count() { var own = 5; return own }
        function unbound() { return this === undefined }
        function* more() { var own = 1; yield (a += own) } // the end"""
    text = "[refused, early, c, i, key, last, more().next().value, a, typeof own, (0, unbound)()]"
    expected = [2 * is_strict, 5, 2, 3, "k", 2, 2, 2, "undefined", is_strict]
    assert value(text, script=opening + script) == expected


@pytest.mark.parametrize(
    ("content", "text", "expected"),
    [
        ('{"a": [1, 2]}', "d.a[1]", 2),
        ("  two\n words ", "d", "two words"),
        (
            '<b xmlns=""><i n="1"/><i n="2">t</i></b>',
            "d.getElementsByTagName('i')[1].getAttribute('n')",
            "2",
        ),
    ],
)
def test_content_is_json_xml_or_text_and_survives_a_send(chart, write, content, text, expected):
    write("d.txt", content)
    for source in (f'<data id="d">{content}</data>', '<data id="d" src="file:d.txt"/>'):
        running = chart(f"""<datamodel>{source}</datamodel><state>
            <onentry><send event="e"><content expr="d"/></send></onentry><transition event="e">
            <script>d = _event.data; var x = {text};</script></transition></state>""").start()
        assert running.state["x"] == expected


@pytest.mark.parametrize(
    "script",
    ["for (;;) try { for (;;); } catch {}", "var a = []; for (;;) a.push(Array(1e4).fill(0))"],
)
def test_a_script_is_stopped_at_the_limits(value, monkeypatch, script):
    monkeypatch.setattr(ecmascript, "MAX_SECONDS", 0.2)
    monkeypatch.setattr(ecmascript, "MAX_MEMORY", 2**23)
    with pytest.raises(InputError, match="was stopped"):
        value("1", script=script)


def test_one_seed_gives_one_sequence_and_dates_follow_the_virtual_clock(chart):
    timed = chart("""<script>var r = Math.random(), t = Date.now();</script><state>
        <onentry><send event="e" delay="2h"/></onentry>
        <transition event="e"><assign location="t" expr="new Date() - t"/></transition></state>""")
    sessions = [timed.start(seed) for seed in (1, 1, 2)]
    sessions[0].finish()
    assert sessions[0].state["t"] == pytest.approx(7_200_000, abs=1)
    assert sessions[0].state["r"] == sessions[1].state["r"] != sessions[2].state["r"]


def test_python_has_its_own_meaning(value):
    text = "[-7 % 3, '1' == 1, not [], ~5, True is 1, 1 < 5 < 3, 'ab' * 2]"
    assert value(text, "python") == [2, False, True, -6, False, False, "abab"]


def test_a_chart_is_run_in_the_language_that_it_is_written_in(value):
    assert value("len([1]) and -7 % 3", "") == 2
    assert value("[1].length && -7 % 3", "") == -1
    with pytest.warns(InputWarning, match="run as Python"):
        assert value("1 and None is None") is True
    with pytest.warns(InputWarning, match="run as Ecmascript"):
        assert value("!0 && 2", "python") == 2


@pytest.mark.parametrize(
    ("text", "language", "script", "cause"),
    [
        ("str(1)", "python", "", "unknown function"),
        ("'a'.upper()", "python", "", "not allowed"),
        ("1", "python", "x = 1", "needs datamodel"),
        ("1 and 2", "ecmascript", "x = 1", "is Python"),
        ("new Intl.NumberFormat()", "ecmascript", "", "has no Intl"),
        ("ready()", "cplusplus:Model:model.h", "", "unknown datamodel"),
        ("'ab' * 999999999", "python", "", "limit"),
    ],
)
def test_what_we_cannot_run_is_refused_and_not_the_charts_error(
    value, text, language, script, cause
):
    with pytest.raises(InputError, match=cause):
        value(text, language, script)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map("".join))
def test_any_python_text_has_a_value_or_one_of_our_errors(text):
    try:
        assert python.Python({"x": [1, 2], "r": {"a": 1}}, Host()).literal(text)
    except (ExecutionError, InputError) as error:
        assert str(error)
