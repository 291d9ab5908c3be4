import argparse
import calendar
import json
import token
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.design.reliability import oracles
from tropism.core.errors import InputError, InputWarning
from tropism.design.reliability import measure, python, scattering, sources
from tropism.design.reliability.java import outline_java

HERE = Path(__file__).parent
LEDGER = (HERE / "cases/java/Ledger.java").read_text()
PROBES = (HERE / "programs/port/port/Idioms.aj").read_bytes()
AWKWARD = '''package p;
@interface Tag {
    String value() default "/*";
}
enum Mode {
    ON { int bits() { return 1; } };
    int bits() { return '"'; }
    interface Inner { void run(); }
}
class Box<T extends Comparable<T>> {
    Runnable task = new Runnable() { public void run() {} };
    /** Not code. */
    @Tag("*/")
    <V> Box(V aspect) {
        class Local { void pointcut() {} }
        String text = """
            // code
            """;
    }
}
'''


def figures(result):
    return [(each.locc, each.cdo, each.dosc, each.dosm) for each in result.concerns]


@pytest.mark.parametrize(
    ("language", "totals", "expected"),
    [
        ("java", (2, 3, 30), [(5, 2, 0.96, 2 / 3), (12, 2, 1, 0.72)]),
        ("python", (2, 3, 15), [(4, 2, 1, 2 / 3)]),
    ],
)
def test_the_worked_cases(language, totals, expected):
    result = measure(HERE / "cases" / language, HERE / "cases" / language / "concerns.yaml")
    assert (result.classes, result.operations, result.lines) == totals
    assert figures(result) == [pytest.approx(each) for each in expected]


def test_scattering_on_argoumls_units(data):
    units = pl.read_csv(data / "reliability/argouml/units.csv.gz")
    for concern in json.loads((data / "reliability/argouml/expected.json").read_text())["concerns"]:
        for kind, metric in (("class", "dosc"), ("operation", "dosm")):
            lines = units.filter(kind=kind)[concern["name"]].to_numpy()
            assert scattering(lines) == pytest.approx(concern[metric], abs=1e-8)


def test_units_are_javacs(tmp_path, program):
    program("javac")
    files = {"Ledger.java": LEDGER, "Box.java": AWKWARD}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ours = {name: oracles.units(outline_java(name, text.encode())) for name, text in files.items()}
    assert ours == oracles.javac(tmp_path)


def test_comment_marks_in_strings_are_code(measured):
    assert measured({"Box.java": AWKWARD}).lines == len(AWKWARD.splitlines()) - 1


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16"])
def test_encodings_and_crlf_change_nothing(measured, encoding):
    text = LEDGER.replace("codes ready", "clés déjà prêtes, très bien").replace("\n", "\r\n")
    result = measured({"Ledger.java": text.encode(encoding)}, r"matching: ['\bLOG\b.*[;)]$']")
    assert (result.lines, *figures(result)[0]) == pytest.approx((30, 5, 2, 0.96, 2 / 3))


@pytest.mark.parametrize(
    ("name", "text"), [("Bad.java", "class Bad {\n void f( {\n}"), ("bad.py", "x = 1\ndef f(:\n")]
)
def test_a_file_that_does_not_parse_is_named_and_the_rest_measured(measured, name, text):
    with pytest.warns(InputWarning, match=rf"{name}, line \d: does not parse"):
        result = measured({name: text, "Ledger.java": LEDGER})
    assert (result.classes, len(result.skipped)) == (2, 1)


@pytest.mark.parametrize(
    ("selectors", "locc"),
    [
        ("files: ['**/*.py']", 5),
        ("files: ['*.py']", 1),
        ("files: [app]", 4),
        ("files: ['app/[l-m]*.py']", 4),
        ("lines: ['app/log.py:1-3', 'app/log.py:3']", 2),
        ("elements: [app.log.Sink.write]", 2),
        ("elements: [app.log.Sink], files: [main.py]", 4),
    ],
)
def test_selectors_choose_a_union_of_code_lines(measured, selectors, locc):
    log = "import os\n# remark\nclass Sink:\n    def write(self):\n        pass\n"
    assert measured({"app/log.py": log, "main.py": "x = 1\n"}, selectors).concerns[0].locc == locc


@pytest.mark.parametrize("selector", ["files: x", "lines: 'x:1'", "elements: x", "matching: zebra"])
def test_a_selector_that_matches_nothing_is_reported(measured, selector):
    with pytest.warns(InputWarning, match="no code line matches"):
        assert figures(measured({"Ledger.java": LEDGER}, selector)) == [(0, 0, 0, 0)]


@pytest.mark.parametrize("selector", ["lines: ['a:9-2']", "matching: ['(']", "file: [a]"])
def test_a_bad_map_names_its_line(measured, selector):
    with pytest.raises(InputError, match=r"map\.yaml, line 2"):
        measured({"Ledger.java": LEDGER}, selector)


def test_a_huge_file_is_left_out(measured):
    with pytest.warns(InputWarning, match="limit of 32 MiB"):
        assert measured({"a.py": bytes(sources.MAX_SOURCE_BYTES + 1), "b.py": "x = 1"}).lines == 1


def test_workers_give_the_same_result(monkeypatch):
    monkeypatch.setattr(sources, "BYTES_PER_WORKER", 1)
    assert measure(HERE / "cases", jobs=2) == measure(HERE / "cases")


@settings(max_examples=200)
@given(st.integers(0, len(PROBES)), st.integers(0, 20), st.text('(){}:;"/*. \n', max_size=2))
def test_damaged_aspectj_is_outlined_or_raises_our_error(at, lost, added):
    text = PROBES[:at] + added.encode() + PROBES[at + lost :]
    with suppress(InputError):
        assert len(outline_java("A.aj", text).code) == text.count(b"\n") + 1


MODERN_JAVA = """import module java.base;

class Shapes extends Thread {
    record Dot(@Tag({1}) int x) { int \\u0074wice() { return 2 * x; } }

    Shapes(int size) {
        if (size < 0) throw new IllegalArgumentException("}");
        super();
    }

    int weight(Object o) {
        return switch (o) { case Shapes.Dot(int x) -> x; case Long _, Byte _ -> 1; };
    }
}
"""
MODERN_PYTHON = """type Pair[T = int] = tuple[T, T]
class Box[T: (int, str) = int, *Ts = *tuple[int, ...]]:
    def get(self):
        return (self.
    item, t"{self}")
for pair in *map(f, a.b), *(x.split(":")[0] for x in y):
    named = *map(f, a.b), *(x.partition(":")[0] for x in y)
"""


@pytest.mark.parametrize("aspect", ["", "aspect A { before(): call(* weight(..)) {} }"])
def test_java_25_and_python_3_14_are_measured(measured, aspect):
    files = {"Shapes.java": MODERN_JAVA, "box.py": MODERN_PYTHON, "A.aj": aspect}
    result = measured(files, "elements: [Shapes.Dot.twice, box.Box.get]")
    assert (result.classes, result.operations) == (4 + bool(aspect), 4 + bool(aspect))
    assert (result.skipped, result.concerns[-1].locc) == ([], 4)


def test_a_compact_source_file_is_a_class_under_its_own_name(measured):
    text = "int count;\nvoid main() {\n    count++;\n}\nrecord Dot(int x) {}\n"
    result = measured({"Hello.java": text}, "elements: [Hello.main, Hello.Dot]")
    assert (result.classes, result.operations, result.concerns[-1].locc) == (2, 1, 4)


@pytest.mark.parametrize("code", ["int x = ;", "f(;", "<<<<<<< HEAD", "if (x) {"])
def test_a_broken_method_is_named(measured, code):
    with pytest.warns(InputWarning, match="does not parse"):
        assert measured({"A.java": f"class A {{ void f() {{ {code} }} }}"}).classes == 0


AWKWARD_PYTHON = '''def first(a=(1, ")")):
    """Doc.

    # no comment
    """
    text = """
def inside(): pass

"""  # remark
    return text
def second():
    x = (1,
2)
    def inner():
        "doc"
    y = 1 + \\
3
def third():
    "not a docstring".strip()
    return f"{a["#"]}" + (
        "x")
'''


def test_the_skeleton_of_python_gives_the_outline_of_the_whole(monkeypatch):
    def outlines():
        found = [python.outline_python("a.py", text) for text in texts]
        return [(o.code.tolist(), *o.class_of[o.code], *o.operation_of[o.code]) for o in found]

    library = [Path(module.__file__).read_bytes() for module in (argparse, calendar, token)]
    awkward = [AWKWARD_PYTHON, AWKWARD_PYTHON.partition("def third")[0], MODERN_PYTHON]
    texts = [*library, *map(str.encode, awkward), library[0].replace(b"\n", b"\r\n")]
    bones = python.skeleton(python.without_prose(library[0]))
    assert bones.count(b"return ") < library[0].count(b"return ") / 2
    quick = outlines()
    monkeypatch.setattr(python, "without_prose", lambda text: None)
    assert quick == outlines()


@pytest.mark.parametrize("code", ["x = = 1", "g(", "<<<<<<< HEAD", "x = 'open", "x = 1 $ 2"])
def test_a_broken_function_is_named(measured, code):
    with pytest.warns(InputWarning, match="does not parse"):
        assert measured({"a.py": f"def f():\n    {code}\n    return 1\n"}).classes == 0
