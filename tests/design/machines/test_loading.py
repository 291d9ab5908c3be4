import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.design import machines
from tropism.design.machines import terms

WORDS = "floor door . open waited self 1 0 true None 'a' ( ) [ ] , + - * // % < == in not and or"
WORDS += " if else for x min max abs all any sum len G U"


def test_on_and_off_are_names_and_a_chase_is_unstable(write):
    text = """
    machines:
      lamp:
        states: [off, on, yes, no]
        transitions: [{from: off, to: on}, {from: on, to: off}]
    """
    outcome = machines.load(write("n.yaml", text)).check()
    assert outcome["states"] == 1
    assert outcome["results"]["stable"]["holds"] is False
    assert outcome["results"]["stable"]["trace"] == [{"lamp": "off"}]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("when: door.closed", "when: door.shut", 'line 18: .*unknown member of door "shut"'),
        ("when: door.closed", "when: open('x')", 'unknown function "open"'),
        ("when: door.closed", "when: door.__class__", "unknown member"),
        ("when: door.closed", "when: floor / 2", "not allowed"),
        ("when: door.closed", "when: 2 ** 99", "not allowed"),
        ("when: door.closed", "when: door", "is no number"),
        ("when: door.closed", "when: G(door.closed)", 'unknown function "G"'),
        ("when: door.closed", f"when: floor * {2**61}", r"limit of 2\*\*61"),
        ("when: door.closed", "wen: door.closed", "unknown key"),
        ("to: moving, when", "to: movng, when", 'did you mean "moving"'),
        ("event: call", "event: ring", 'unknown event "ring"'),
        ("{goal: wanted}", "{wanted: goal}", "cannot be written"),
        ("floor: {range: [0, 2], initial: 0}", "floor: {range: [0, 2], initial: 3}", "outside"),
        ("floor: {range: [0, 2], initial: 0}", "floor: 0", "range"),
        ("floor == 2 and", "blocked and", "reads the state only"),
        ("top_floor:", "stable:", "built-in"),
    ],
)
def test_a_faulty_network_is_refused_with_its_cause(lift, write, old, new, cause):
    assert old in lift.read_text()
    with pytest.raises(InputError, match=cause):
        machines.load(write("n.yaml", lift.read_text().replace(old, new)))


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_any_formula_is_decided_or_refused(lift, text):
    try:
        outcome = machines.load(lift).check({"p": {"ltl": text}})
    except InputError as error:
        assert "properties.p" in str(error)
    else:
        assert outcome["results"]["p"]["holds"] in (True, False)


def test_formulas_that_unroll_too_far_are_refused(lift, monkeypatch):
    monkeypatch.setattr(terms, "MAX_TERMS", 1000)
    loops = " ".join(f"for {name} in [1, 2, 3, 4, 5]" for name in "abcdefghijkl")
    with pytest.raises(InputError, match="unroll past the limit"):
        machines.load(lift).check({"p": {"always": f"sum(floor {loops})"}})
