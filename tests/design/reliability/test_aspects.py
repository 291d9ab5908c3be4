import csv
import warnings
from dataclasses import astuple
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.design.reliability import oracles
from tropism.core.errors import InputWarning
from tropism.design.reliability import measure

HERE = Path(__file__).parent
CLIENT = """import org.far.Remote;
class Client {
    Remote remote;
    void send() {}
    void work() {
        remote.send();
        remote.next().send();
        send();
    }
}
"""
WORDS = "call( execution( within( args( target( get( cflow( if( p( ) ) ( * .. . + ! && || , @ new"


def probing(pointcut):
    aspect = f"aspect A {{\n pointcut p(): p();\n before(): {pointcut} {{}}\n}}"
    return {"Client.java": CLIENT, "A.aj": aspect}


def lines(points):
    return [each.line for each in points]


def test_the_shop_is_advised_as_ajc_recorded():
    result = measure(HERE / "cases/shop")
    _, *rows = csv.reader((HERE / "cases/shop/advised.csv").read_text().splitlines())
    assert [list(map(str, astuple(each))) for each in result.advised] == rows
    # AccountTiming: 3 lines, 9 of Timed and 3 advised. Audit: 11 lines and 5 advised.
    found = [(each.name, each.locc, each.cdo) for each in result.concerns]
    assert found == [("shop.AccountTiming", 15, 4), ("shop.Audit", 16, 4)]


@pytest.mark.parametrize("name", ["port", "annotated"])
def test_join_points_are_ajcs(name, program):
    program("ajc")
    expected = oracles.ajc(HERE / "programs" / name)
    assert expected
    assert oracles.advised(measure(HERE / "programs" / name)) == expected


@pytest.mark.parametrize(
    ("pointcut", "advised", "unresolved"),
    [
        ("call(void Client.send())", [8], [7]),
        ("call(* org.far.Remote.send(..))", [6], [7]),
        ("call(* send(..))", [6, 7, 8], []),
        ("call(void send())", [8], [6, 7]),
    ],
)
def test_calls_that_hang_on_a_librarys_types_are_listed(measured, pointcut, advised, unresolved):
    result = measured(probing(pointcut))
    assert (lines(result.advised), lines(result.unresolved)) == (advised, unresolved)


@pytest.mark.parametrize(
    ("pointcut", "cause"),
    [
        ("call(* *(..)) &&", "does not parse"),
        ("missing()", 'no pointcut "missing"'),
        ("p()", "refers to itself"),
        ("within(*) && " * 2000 + "within(*)", "longer than 20,000"),
    ],
    ids=["syntax", "missing", "cycle", "long"],
)
def test_advice_that_cannot_be_read_is_named(measured, pointcut, cause):
    with pytest.warns(InputWarning, match=rf"A\.aj, line 3: .*{cause}"):
        assert measured(probing(pointcut)).advised == []


def test_newer_java_is_typed(measured):
    text = """record Pair(Pair next, int size) {
        int sum(Object thing) {
            var other = next();
            other.size();
            if (thing instanceof Pair pair) pair.size();
            java.util.List.of(this).forEach(each -> each.next.size());
            return java.util.List.of(this).size();
        }
    }"""
    result = measured(probing("call(* Pair.size())") | {"Pair.java": text})
    assert lines(result.advised) == [4, 5, 6]


def test_long_sums_are_typed_and_deep_nests_named(measured):
    body = "class {0} {{ int f() {{ return {1}; }} }}"
    files = {"Sum.java": body.format("Sum", "+".join(["f()"] * 3000))}
    files["Nest.java"] = body.format("Nest", "(" * 3000 + "f()" + ")" * 3000)
    with pytest.warns(InputWarning, match=r"Nest\.java, line 1: nests too deeply"):
        result = measured(probing("call(int f())") | files)
    assert [each.file for each in result.advised] == ["Sum.java"]


def test_cyclic_classes_end(measured):
    text = "class X extends Y { void f() { f(); } }\nclass Y extends X {}\nclass Z<T extends T> {}"
    assert lines(measured(probing("call(* X.f())") | {"X.java": text}).advised) == [1]


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*WORDS.split(), "Client", "* *(..)", "if(true)"]), max_size=6))
def test_any_pointcut_is_matched_or_warned_of(measured, words):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        assert measured(probing(" ".join(words))).classes >= 1


@pytest.mark.parametrize(
    "pointcut",
    [
        "call(new(..))",
        "set(* *)",
        "get(* weight)",
        "call(* next())",
        "handler(*)",
        "execution(* run())",
    ],
)
def test_skipping_code_that_cannot_match_loses_nothing(measured, pointcut):
    files = {path.name: path.read_text() for path in (HERE / "programs/port").rglob("*.java")}
    alone = measured(probing(pointcut) | files).advised
    assert alone
    assert measured(probing(f"!!{pointcut}")).advised == alone
