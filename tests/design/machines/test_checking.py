from random import Random

import pytest

from tests.design.machines import naive
from tests.design.machines.networks import (
    condition,
    formula,
    loose_network,
    philosophers,
    private_network,
    random_network,
    spelt,
    workers,
)
from tropism.core.errors import InputError, Interrupted
from tropism.design import machines
from tropism.design.machines import buchi, lassos, search

BUILT_IN = ("no_deadlock", "in_range", "no_conflict", "stable")


def lengths(outcome):
    return {k: (v["holds"], len(v.get("trace", ())) - 1) for k, v in outcome["results"].items()}


def assert_replays(network, rule, verdict):
    run, trace = network.start(), verdict["trace"]
    assert run.state == trace[0]
    ends = [*trace[1:], trace[verdict["loop"]] if "loop" in verdict else None]
    assert len(verdict["steps"]) >= len(trace) - 1
    for step, end in zip(verdict["steps"], ends, strict=False):
        if end is None:
            with pytest.raises(machines.StepError, match=rule):
                run.replay([step])
        else:
            run.replay([step])
        assert run.state == (end or trace[-1])


def counter(top, **transition):
    move = {"from": "s", "to": "s", "event": "tick", "do": {"n": "n + 1"}, **transition}
    machine = {"states": ["s"], "final": ["s"], "transitions": [move]}
    return {"blackboard": {"n": {"range": [0, top]}}, "machines": {"m": machine}}


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("generate", [random_network, loose_network])
def test_counts_verdicts_and_trace_lengths_equal_a_plain_search(generate, seed):
    random = Random(seed)
    document, names = generate(random)
    text = condition(random, names, 0)
    network, space = machines.build(document), naive.explore(document)
    outcome = network.check({"always": {"always": text}, "reachable": {"reachable": text}})
    depths = {
        bool(naive.value(document, text, state)): depth
        for state, depth in zip(space.states[::-1], space.depths[::-1], strict=True)
    }
    expected = {rule: (rule not in space.broken, space.broken.get(rule, -1)) for rule in BUILT_IN}
    expected["always"] = False not in depths, depths.get(False, -1)
    expected["reachable"] = True in depths, depths.get(True, -1)
    assert (outcome["states"], lengths(outcome)) == (len(space.states), expected)
    for rule, verdict in outcome["results"].items():
        if "trace" in verdict:
            assert_replays(network, rule, verdict)


@pytest.mark.parametrize("seed", range(40))
def test_ltl_verdicts_equal_a_plain_check_and_lassos_break_the_formula(seed):
    random = Random(1000 + seed)
    while True:
        document, names = random_network(random)
        if 3 <= (network := machines.build(document)).check()["states"] <= 40:
            break
    space = naive.explore(document)
    for fairness in ("none", "weak") * 2:
        tree = formula(random, [*names, "(x == 1)"], 3)
        verdict = network.check({"p": {"ltl": spelt(tree), "fairness": fairness}})["results"]["p"]
        assert verdict["holds"] == naive.ltl_holds(document, space, tree, fairness == "weak")
        if not verdict["holds"]:
            assert not naive.true_on_lasso(document, tree, verdict["trace"], verdict["loop"])[0]
            assert_replays(network, "p", verdict)


def test_the_lift_has_its_known_results(lift):
    outcome = machines.load(lift).check()
    assert (outcome["states"], outcome["complete"]) == (27, True)
    found = lengths(outcome)
    assert found.pop("served")[0] is False
    assert found == dict.fromkeys([*BUILT_IN, "shut_when_moving"], (True, -1)) | {
        "top_floor": (True, 4)
    }


@pytest.mark.parametrize(("count", "states"), [(3, 14), (4, 34), (6, 198), (14, 228_486)])
def test_philosophers_follow_their_recurrence_and_deadlock(count, states):
    outcome = machines.build(philosophers(count)).check()
    assert outcome["states"] == states
    assert lengths(outcome)["no_deadlock"] == (False, count)
    assert outcome["results"]["exclusive"] == {"holds": True}


def test_weak_fairness_lets_a_waiting_machine_move():
    spin = {"states": ["s"], "transitions": [{"from": "s", "to": "s"}]}
    once = {"states": ["a", "b"], "transitions": [{"from": "a", "to": "b"}]}
    network = machines.build({"schedule": "interleaved", "machines": {"spin": spin, "m": once}})
    rules = {kind: {"ltl": "F(m.b)", "fairness": kind} for kind in ("none", "weak")}
    results = network.check(rules)["results"]
    assert (results["none"]["holds"], results["weak"]["holds"]) == (False, True)


def test_a_state_wider_than_a_word_is_kept_whole():
    document = counter(5, when="n < 5", do={"n": "n + 1", "c": "c - 1"})
    wide = {"range": [-(2**39), 2**39], "initial": 2**39}
    document["blackboard"] |= dict.fromkeys("abc", wide)
    outcome = machines.build(document).check({"p": {"reachable": "n == 5"}})
    assert outcome["states"] == 6
    assert outcome["results"]["p"]["trace"][-1]["c"] == 2**39 - 5


@pytest.mark.parametrize(
    ("write", "rule", "cause"),
    [
        ("n + 1", "in_range", '"m #1: s -> s" sets n to 3, outside [0, 2]'),
        ("1 // n", "in_range", '"m #1: s -> s" divides by zero'),
        ("2", "no_conflict", "two writes give n different values"),
    ],
)
def test_a_broken_write_names_its_variable(write, rule, cause):
    document = counter(2, do={"n": write})
    if rule == "no_conflict":
        document["machines"]["other"] = counter(2)["machines"]["m"]
    assert machines.build(document).check()["results"][rule]["cause"] == cause


def test_a_search_past_its_limit_decides_only_what_it_saw():
    rules = {
        "far": {"always": "n < 500"},
        "near": {"always": "n < 5"},
        "seen": {"reachable": "n == 3"},
        "unseen": {"reachable": "n == 500"},
        "ends": {"ltl": "F(n == 999)"},
    }
    network = machines.build(counter(999, when="n < 999"))
    outcome = network.check(rules, max_states=100)
    assert (outcome["states"], outcome["complete"]) == (100, False)
    decided = {k: v["holds"] for k, v in outcome["results"].items() if v["holds"] is not None}
    assert decided == {"near": False, "seen": True}
    assert network.check(max_states=1000)["complete"]
    assert not network.check(seconds=0)["complete"]


def test_ctrl_c_keeps_the_states_found(monkeypatch):
    def interrupt(self, status):
        raise KeyboardInterrupt

    monkeypatch.setattr(search._Search, "_make_room", interrupt)
    with pytest.raises(Interrupted) as stop:
        machines.build(philosophers(5)).check()
    assert not stop.value.best["complete"]
    assert {each["holds"] for each in stop.value.best["results"].values()} == {None}


def test_inputs_that_no_guard_reads_cost_nothing():
    document = counter(3, when="i0 and n < 3") | {"inputs": {f"i{n}": False for n in range(60)}}
    assert machines.build(document).check()["states"] == 4


@pytest.mark.parametrize(
    ("document", "options", "cause"),
    [
        (counter(1), {"max_states": 0}, "limit on states"),
        (counter(10**9, event=None), {}, "limit of 10,000,000 rounds"),
        (counter(1, when="i < 0") | {"inputs": {"i": {"range": [0, 10**9]}}}, {}, "narrow"),
        (
            counter(1),
            {"properties": {"p": {"ltl": " or ".join(f"G(n == {k})" for k in range(70))}}},
            "split the property",
        ),
    ],
)
def test_work_past_a_limit_is_refused(document, options, cause):
    with pytest.raises(InputError, match=cause):
        machines.build(document).check(**options)


@pytest.mark.parametrize(("module", "limit"), [(buchi, "MAX_NODES"), (lassos, "MAX_VERTICES")])
def test_a_product_past_its_limit_is_refused(lift, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=r"properties.served: .*limit.*split"):
        machines.load(lift).check()


def test_the_reduction_keeps_every_verdict_and_its_traces_replay():
    smaller = 0
    for random in map(Random, range(150)):
        document, names = private_network(random)
        text, network = condition(random, names, 0), machines.build(document)
        rules = {"always": {"always": text}, "reachable": {"reachable": text}}
        fairness = random.choice(["none", "none", "none", "weak"])
        rules["ltl"] = {"ltl": spelt(formula(random, names, 3)), "fairness": fairness}
        full, reduced = network.check(rules), network.check(rules, exact_states=0)
        smaller += reduced["states"] < full["states"]
        for rule, verdict in reduced["results"].items():
            assert verdict["holds"] == full["results"][rule]["holds"]
            if "trace" in verdict:
                assert_replays(network, rule, verdict)
    assert smaller > 30


def test_only_a_space_that_is_too_large_is_reduced():
    few = machines.build(workers(5)).check()
    assert (few["states"], "reduced" in few) == (4**5 + 5 * 4**4, False)
    many = machines.build(workers(12)).check(
        {"pair": {"always": "not (w0.e and w1.e)"}}, max_states=20_000
    )
    assert (many["complete"], many["reduced"], many["states"] < 15_372) == (True, True, True)
    assert all(verdict["holds"] for verdict in many["results"].values())


def test_private_counting_and_idling_are_reduced_too():
    document = workers(10)
    for machine in document["machines"].values():
        machine["data"] = {"n": {"range": [0, 5]}}
        machine["transitions"] = [
            {"from": "a", "to": "a", "when": "n < 5", "do": {"n": "n + 1"}},
            {"from": "a", "to": "b", "when": "n == 5", "do": {"n": 0}},
            {"from": "b", "to": "b"},
            *machine["transitions"][1:],
        ]
    assert machines.build(document).check(max_states=1000)["complete"]


def test_what_the_reduction_cannot_keep_stays_undecided():
    rules = {"next": {"ltl": "G(not w0.e or X(w0.e or w0.a))"}}
    outcome = machines.build(workers(12)).check(rules, max_states=20_000)
    holds = {name: outcome["results"][name]["holds"] for name in ("one_inside", "next")}
    assert (holds, outcome["complete"]) == ({"one_inside": True, "next": None}, False)
