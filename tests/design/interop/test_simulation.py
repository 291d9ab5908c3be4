from random import Random

import numpy as np
import pytest
from scipy import stats

from tests.design.interop import naive
from tropism.core.errors import InputError
from tropism.design import interop
from tropism.design.interop import intervals, layout, replications

ZERO = {"mean": 0, "low": 0, "high": 0, "verdict": "stable"}


class Keyed:
    """The simulator's own draws, in Python's integers."""

    def __init__(self, seed, replication):
        self.seed, self.replication = seed, replication

    @staticmethod
    def mix(bits, *numbers):
        for number in numbers:
            bits = (bits + (number + 1) * 0x9E3779B97F4A7C15) % 2**64
            bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
            bits ^= bits >> 31
        return bits

    def key(self, kind, name, *numbers):
        return self.mix(layout._key(self.seed, kind, name), self.replication, *numbers)

    def job(self, mission, number, step, purpose):
        purpose = 4 * step + ["gap", "service", "barrier", "delay"].index(purpose)
        return (self.key("mission", mission, number, purpose) >> 11) / 2**53

    def stay(self, subsystem, number):
        return (self.key("subsystem", subsystem, number) >> 11) / 2**53

    def contest(self, own, joint):
        both = self.key("mission", *joint[:2], 4 * joint[2] + 1) ^ self.key("mission", *own[:2])
        return (self.mix(both, 4 * own[2] + 1) >> 11) / 2**53


def random_model(random):
    def law(mean):
        return random.choice([{"exponential": mean}, {"uniform": [mean / 2, mean * 1.5]}])

    def mission(route, own):
        steps = [{"at": at, "time": law(random.uniform(0.3, 2))} for at in route]
        return {"rate": random.uniform(0.1, 0.6), "deadline": 8, "own": own, "steps": steps}

    names = "abc"
    subsystems = {n: {"servers": random.randint(1, 3), "autonomy": random.random()} for n in names}
    for name in random.sample(names, 2):
        recovering = random.choice([0, 2, law(3)])
        subsystems[name]["membership"] = {
            "joined": law(30),
            "recovering": recovering,
            "away": law(4),
        }
    links = [
        {
            "from": a,
            "to": b,
            "delay": law(1),
            "barriers": {"conceptual": 0.1, "technological": 0.05},
        }
        for a in names
        for b in names.replace(a, "")
    ]
    missions = {f"own {n}": mission(n, True) for n in random.sample(names, 2)}
    missions |= {f"m{i}": mission(random.choice(["abc", "ba", "cac", "b"]), False) for i in (1, 2)}
    return {
        "warmup": 20,
        "horizon": 200,
        "subsystems": subsystems,
        "links": links,
        "missions": missions,
    }


@pytest.mark.parametrize("seed", range(10))
def test_given_the_same_draws_the_matrix_equals_that_of_simpy(load, seed):
    model = load(random_model(Random(seed)))

    def means(variant):
        return np.mean([naive.replicate(variant, Keyed(seed, n)) for n in range(2)], axis=0)

    found, base = interop.impact(model, 2, seed, step=0.4), means(model)
    assert [each["mean"] for each in found["indicators"].values()] == pytest.approx(base)
    for lever, row in found["matrix"].items():
        expected = means(naive.raised(model, lever, 0.4)) - base
        assert [cell["mean"] for cell in row.values()] == pytest.approx(expected, abs=1e-12)


def test_the_rescue_agrees_with_its_reference_figures(load, rescue):
    found = interop.impact(load(rescue), 400)
    rows = [found["indicators"], *found["matrix"].values()]
    means = np.array([[cell["mean"] for cell in row.values()] for row in rows])
    reference = [
        [0.658, 0.555, 0.463],
        [0.043, -0.006, 0.025],
        [0.057, 0.023, 0.059],
        [-0.045, -0.007, -0.076],
        [0.030, 0.189, 0.069],
    ]
    assert (abs(means - reference) < 4 * np.array([0.003, 0.006, 0.007])).all()


def test_two_queues_in_a_row_follow_their_formula(load):
    document, exact = naive.tandem(300)
    model = load(document)
    truths = {
        "compatibility": naive.tandem(300, barrier=0.1)[1] - exact,
        "interoperation": naive.tandem(300, delay=0.5)[1] - exact,
    }
    matrices = [interop.impact(model, 6, seed)["matrix"] for seed in range(100)]
    for lever, truth in truths.items():
        cells = [matrix[lever]["performance"] for matrix in matrices]
        assert sum(cell["low"] <= truth <= cell["high"] for cell in cells) >= 95
    assert np.mean([cell["high"] - cell["low"] for cell in cells]) <= 0.08
    performance = interop.simulate(model, 4000)["indicators"]["performance"]
    assert performance["mean"] == pytest.approx(exact, abs=performance["high"] - performance["low"])


def test_one_seed_gives_one_result_whatever_the_order_of_keys_and_the_cores(load, rescue):
    def reversed_keys(value):
        if isinstance(value, dict):
            return {key: reversed_keys(value[key]) for key in reversed(value)}
        return value

    first = interop.impact(load(rescue), 100, 7, jobs=1)
    turned = load(reversed_keys(rescue) | {"links": rescue["links"][::-1]})
    assert repr(interop.impact(turned, 100, 7, jobs=2)) == repr(first)
    assert interop.impact(turned, 100, 8) != first


def test_idle_levers_are_exactly_stable_and_integrity_needs_a_membership(load):
    found = interop.impact(load(naive.tandem(100, barrier=0, delay=0)[0]))
    undefined = {"mean": None, "low": None, "high": None, "verdict": "undetermined"}
    for lever, row in found["matrix"].items():
        assert row == {"performance": ZERO, "integrity": undefined, "stability": ZERO}
        assert found["needed"][lever] == {"integrity": None}


def test_fixed_times_that_add_up_to_the_deadline_are_on_time(load):
    document, _ = naive.tandem(200, barrier=0, delay=0.1, deadline=0.6)
    document["subsystems"] = {"a": {"servers": 50}, "b": {"servers": 50}}
    steps = [{"at": "a", "time": 0.2}, {"at": "b", "time": 0.1}, {"at": "b", "time": 0.2}]
    document["missions"]["m"]["steps"] = steps
    assert interop.simulate(load(document))["indicators"]["stability"]["low"] == 1
    document["missions"]["m"]["deadline"] = 0.599999
    assert interop.simulate(load(document))["indicators"]["performance"]["high"] == 0


def test_an_overloaded_queue_grows_and_the_run_ends(load):
    found = interop.simulate(load(naive.tandem(100_000, rate=10, delay=7)[0]), 2)
    assert found["missions"]["m"]["jobs"] == pytest.approx(100_000, rel=0.01)
    assert (found["missions"]["m"]["on_time"], found["busy"]["a"]) == (0, pytest.approx(1))


def test_a_distant_deadline_costs_nothing_unless_jobs_starve(load, rescue, monkeypatch):
    rescue["missions"]["rescue"]["deadline"] = 1e12
    found = interop.simulate(load(rescue))["missions"]["rescue"]
    assert found["on_time"] == pytest.approx(0.96 * 0.94 * 0.95, abs=0.01)
    rescue["subsystems"]["hospital"]["membership"]["away"] = 1e11
    monkeypatch.setattr(replications, "MAX_EVENTS", 10_000)
    with pytest.raises(InputError, match="shorten the longest deadline"):
        interop.simulate(load(rescue))


def test_too_many_subsystems_are_refused(rescue):
    rescue["subsystems"] |= {str(n): {} for n in range(100_000)}
    with pytest.raises(ValueError, match="at most 100000"):
        interop.Model.model_validate(rescue)


def test_single_places_are_ranked(load, rescue):
    model = load(rescue)
    ranking = {(p["sub_requirement"], p["at"]): p["effects"] for p in interop.rank(model)}
    assert len(ranking) == 6
    assert list(ranking)[-1] == ("autonomy", "hospital")
    whole = interop.impact(model)["matrix"]["reversibility"]["integrity"]
    assert ranking["reversibility", "hospital"]["integrity"]["mean"] == whole["mean"]


@pytest.mark.parametrize(
    ("mean", "spread", "verdict"),
    [
        (0.005, 0.001, "stable"),
        (0.1, 0.01, "increase"),
        (-0.1, 0.01, "decrease"),
        (0.02, 0.1, "undetermined"),
    ],
)
def test_verdicts_come_from_student_intervals(mean, spread, verdict):
    values = mean + spread * np.array([-1, 1] * 5)
    low, high = stats.t.interval(1 - 0.05 / 12, 9, mean, stats.sem(values))
    found = intervals.effect(np.append(values, np.nan), 0.05 / 12, 0.01)
    assert found == pytest.approx({"mean": mean, "low": low, "high": high, "verdict": verdict})


def test_the_replications_said_to_be_needed_are_the_least_that_settle_a_cell():
    values = 0.02 + 0.1 * np.array([-1, 1] * 5)
    count = intervals.needed(values, 0.05 / 12, 0.01)
    halves = [
        stats.t.isf(0.05 / 24, n - 1) * values.std(ddof=1) / n**0.5 for n in (count - 1, count)
    ]
    assert halves[0] > 0.02 >= halves[1]
