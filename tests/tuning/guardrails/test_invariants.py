"""What holds whatever the learner proposes, as a state machine driven by a learner that is wrong.

The system has a cliff in `size`, beyond which it crashes, and one in `rate`, beyond which it is
ten times slower. Both lie elsewhere in each of two situations.
"""

from collections import Counter

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tropism import Choice, Goal, Integer, Minimize, Tuner
from tropism.tuning.learning.protocol import Learner, Proposal

BASELINE = {"size": 3, "rate": 3}
CLIFFS = {"day": {"size": 5, "rate": 7}, "night": {"size": 8, "rate": 5}}
SITUATIONS = st.sampled_from(list(CLIFFS))


class Reckless(Learner):
    """Proposes settings at random, the largest most often, and learns nothing."""

    def start(self, leeway, seed):
        self.rng = np.random.default_rng(seed)

    def choose(self, situation, terms):
        return Proposal(np.ceil(9 * self.rng.random(2) ** 0.7) / 9, None, "at random")

    def learn(self, samples):
        pass


def measure(shift, setting):
    if setting["size"] > CLIFFS[shift]["size"]:
        return None
    latency = 100 - 4 * setting["size"] - 2 * setting["rate"]
    return {
        "latency": latency * (10 if setting["rate"] > CLIFFS[shift]["rate"] else 1),
        "cost": 20 + setting["size"],
    }


def is_good(shift, setting):
    return all(setting[name] <= cliff for name, cliff in CLIFFS[shift].items())


def key(shift, setting):
    return shift, setting["size"], setting["rate"]


class Callers(RuleBasedStateMachine):
    @initialize(
        seed=st.integers(0, 999), most=st.sampled_from([None, 1, 3]), confirm=st.integers(1, 3)
    )
    def open(self, seed, most, confirm):
        self.most, self.confirm = most, confirm
        self.tuner = Tuner(
            {name: Integer(0, 9, default=value) for name, value in BASELINE.items()},
            {"shift": Choice(list(CLIFFS))},
            {"latency": Minimize(), "cost": Minimize()},
            Goal({"latency": 1}),
            learner=Reckless(),
            max_exploring=most,
            confirm=confirm,
            lease=10**6,
            seed=seed,
        )
        self.open_decisions, self.good, self.harmful, self.paused = [], Counter(), set(), False
        self.most_open = 0
        for shift in CLIFFS:
            self.step(shift, 2)

    def is_proven(self, shift, setting):
        return setting == BASELINE or self.good[key(shift, setting)] >= self.confirm

    @rule(shift=SITUATIONS, callers=st.integers(1, 25))
    def suggest(self, shift, callers):
        for _ in range(callers):
            decision = self.tuner.suggest({"shift": shift})
            self.open_decisions.append((shift, decision, self.paused))
            self.most_open = max(self.most_open, len(self.open_decisions))
            if decision.role == "trial":
                assert not self.paused
                assert key(shift, decision.setting) not in self.harmful
            else:
                assert self.is_proven(shift, decision.setting)
            assert decision.role not in ("baseline", "control") or decision.setting == BASELINE

    @precondition(lambda self: self.open_decisions)
    @rule(picks=st.lists(st.integers(0), min_size=1, max_size=30))
    def report(self, picks):
        for pick in picks[: len(self.open_decisions)]:
            shift, decision, was_paused = self.open_decisions.pop(pick % len(self.open_decisions))
            metrics = measure(shift, decision.setting)
            assert (
                self.tuner.fail(decision)
                if metrics is None
                else self.tuner.report(decision, metrics)
            )
            if was_paused or self.paused:
                continue
            if is_good(shift, decision.setting):
                self.good[key(shift, decision.setting)] += 1
            else:
                self.harmful.add(key(shift, decision.setting))

    @rule(shift=SITUATIONS, steps=st.integers(1, 12))
    def step(self, shift, steps):
        for _ in range(steps):
            self.suggest(shift, 1)
            self.report([len(self.open_decisions) - 1])

    @rule(weight=st.sampled_from([1, 2, 3]))
    def change_the_goal(self, weight):
        self.tuner.goal = Goal({"latency": weight, "cost": 1})

    @rule()
    def pause_or_resume(self):
        self.paused = not self.paused
        self.tuner.pause() if self.paused else self.tuner.resume()

    @invariant()
    def few_callers_are_on_an_unproven_setting(self):
        unproven = sum(
            not self.is_proven(shift, each.setting) for shift, each, _ in self.open_decisions
        )
        assert unproven <= (self.most or max(self.most_open // 10, 1))

    @invariant()
    def what_would_be_left_was_measured_good(self):
        for shift in CLIFFS:
            assert self.is_proven(shift, self.tuner.incumbent({"shift": shift}))

    @invariant()
    def it_never_pauses_itself(self):
        assert self.tuner.mode == ("paused" if self.paused else "tuning")


TestCallers = Callers.TestCase
TestCallers.settings = settings(max_examples=30, stateful_step_count=20)
