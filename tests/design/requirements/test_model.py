from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.documents import write_yaml
from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.core.expressions import parse
from tropism.design import requirements
from tropism.design.requirements.contradictions import contradictions
from tropism.design.requirements.enterprise import MAX_RULES, Enterprise


@pytest.fixture
def findings(tmp_path):
    def of(**model):
        write_yaml(tmp_path / "a.yaml", model)
        found = requirements.check(tmp_path / "a.yaml")["findings"]
        return sorted((each["rule"], *each["subjects"]) for each in found)

    return of


def two_rules(one, other, seconds=30, **variables):
    rules = {"a": {"when": one, "then": {"out": 0}}, "b": {"when": other, "then": {"out": 1}}}
    declared = {name: {"range": bounds} for name, bounds in (variables | {"out": (0, 1)}).items()}
    return list(contradictions(Enterprise(variables=declared, rules=rules), seconds))


def test_the_joinery_has_exactly_its_eight_faults():
    outcome = requirements.check(EXAMPLES / "requirements/joinery.yaml")
    assert [(each["rule"], *each["subjects"]) for each in outcome["findings"]] == [
        ("undefined", "delivery note"),
        ("unused", "offcuts"),
        ("unplayed", "driver"),
        ("idle", "driver"),
        ("unequipped", "bill", "accounts package"),
        ("unreachable", "bill"),
        ("disagreement", "build"),
        ("contradiction", "loyal", "small"),
    ]
    witness = outcome["findings"][-1]["witness"]
    assert witness["regular"] is True and 300 <= witness["amount"] < 500
    assert outcome["patterns"] == {"R1": "event", "R2": None}


def test_synonyms_and_letter_case_name_the_same_thing(findings):
    assert not findings(
        glossary={"order": ["purchase order"]},
        partners=["customer"],
        objects=["order"],
        domains={"sales": {"receives": [{"object": "Purchase Order", "from": "Customer"}]}},
        tasks=[{"name": "price", "trigger": "order"}, {"name": "Price", "trigger": "ORDER"}],
    )


def test_each_kind_of_name_can_be_undefined(findings):
    found = findings(
        domains={"d": {"receives": [{"object": "a", "from": "b"}]}},
        roles={"r": {"domain": "c"}},
        units={"u": {"parent": "e", "posts": {"p": {"roles": ["r", "f"], "resources": ["g"]}}}},
        tasks=[{"name": "t", "role": "r", "rules": ["h"]}],
        requirements=[{"text": "It shall work.", "task": "i"}],
    )
    assert found == [("undefined", name) for name in "abcefghi"]


def test_tasks_that_wait_for_each_other_never_start(findings):
    tasks = [
        {"name": "lay", "trigger": "hen", "outputs": ["egg"]},
        {"name": "hatch", "trigger": "egg", "inputs": ["heat"], "outputs": ["hen"]},
    ]
    assert findings(objects=["hen", "egg", "heat", "spare"], tasks=tasks) == [
        ("unproduced", "heat"),
        ("unreachable", "hatch"),
        ("unreachable", "lay"),
    ]


SIDES = st.sampled_from(
    ["x", "y", "x", "y", "3", "11", "17", "-2", "x + y", "x % 7", "2 * y", "x // 3 - y", "-x * y"]
)
TESTS = st.builds("{} {} {}".format, SIDES, st.sampled_from(["<", "<=", "==", "!=", ">"]), SIDES)
CONDITIONS = TESTS | st.builds("{} {} {}".format, TESTS, st.sampled_from(["and", "or not"]), TESTS)


@given(CONDITIONS, CONDITIONS)
def test_contradictions_agree_with_trying_every_value(monkeypatch, one, other):
    monkeypatch.setattr("tropism.design.requirements.boxes.SMALL", 50)
    both = parse(f"({one}) and ({other})").evaluate
    possible = any(both({"x": x, "y": y}) for x, y in product(range(-5, 25), range(22)))
    found = two_rules(one, other, x=(-5, 24), y=(0, 21))
    assert [each["rule"] for each in found] == ["contradiction"] * possible
    assert all(both(each["witness"]) for each in found)


def test_huge_ranges_are_decided_by_their_constants():
    huge = dict.fromkeys("xyz", (0, 10**12))
    assert not two_rules("x < y and y < z", "z <= x", **huge)
    (found,) = two_rules("70000 < x < y", "y < z < 70004", **huge)
    assert found["witness"] == {"x": 70001, "y": 70002, "z": 70003}


def test_arithmetic_on_wide_ranges_is_decided():
    wide = dict.fromkeys("xy", (0, 100_000))
    assert not two_rules("x + y < 500", "x + y >= 500", **wide)
    (found,) = two_rules("x + y == 77777", "x - y == 11111", **wide)
    assert found["witness"] == {"x": 44444, "y": 33333}


def test_a_search_that_runs_out_of_time_says_so():
    found = two_rules("(x + y) % 2 == 0", "(x - y) % 2 == 1", 0.3, x=(0, 10**6), y=(0, 10**6))
    assert [each["rule"] for each in found] == ["undecided"]


def test_values_that_are_written_differently_may_agree(findings):
    rules = {"a": {"when": "x == 2", "then": {"y": "x + 1"}}, "b": {"then": {"y": 3}}}
    assert not findings(variables={n: {"range": [0, 9]} for n in "xy"}, rules=rules)


def test_a_bad_rule_names_its_place(findings):
    with pytest.raises(InputError, match=r'rules\.a\.when: .*unknown name "amont"'):
        findings(variables={"amount": {"range": [0, 9]}}, rules={"a": {"when": "amont > 1"}})
    with pytest.raises(InputError, match=f"at most {MAX_RULES}"):
        findings(rules={f"r{n}": {} for n in range(MAX_RULES + 1)})
