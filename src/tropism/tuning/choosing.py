"""One decision's setting, from the orders, the guardrails, the controls and the learner."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError
from tropism.tuning.following import Follower
from tropism.tuning.guardrails import Assignment, Caller, Guard
from tropism.tuning.guardrails.exposure import has_room
from tropism.tuning.guardrails.roles import Standing
from tropism.tuning.learning.protocol import Learner, Proposal, Terms
from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.knobs import Integer, number
from tropism.tuning.problem.leeway import Leeway, same_setting
from tropism.tuning.problem.samples import NO_ROLE, ROLE_CODES, Role
from tropism.tuning.problem.space import Array
from tropism.tuning.proof import ControlSchedule, Gain
from tropism.tuning.proof.review import Review
from tropism.tuning.store.records import Exposure

MOST_CALLERS = 100_000


@dataclass(frozen=True)
class Strategy:
    """The options of `Tuner` that say what is worth trying."""

    max_loss: float
    change_cost: float
    controls: bool
    trials: int | None
    try_first: tuple[Array, ...]

    def __post_init__(self) -> None:
        for name in ("max_loss", "change_cost"):
            if number(getattr(self, name), name) < 0:
                raise InputError(f"{name} is {getattr(self, name)}; expected a share, 0 or more")
        if self.trials is not None:
            Integer(1, 10**9).check(self.trials, "trials")


class Choice(NamedTuple):
    """An assignment, and the metrics that the learner expects of it, if any."""

    assignment: Assignment
    expected: Array | None


class Chooser:
    """Asks each part its own question: what to try, what may run, and when to play a control."""

    def __init__(
        self,
        follower: Follower,
        learner: Learner,
        leeway: Leeway,
        guard: Guard,
        strategy: Strategy,
        seed: int,
    ) -> None:
        self._follower, self._learner, self._leeway = follower, learner, leeway
        self._guard, self._strategy = guard, strategy
        self._schedule = ControlSchedule(seed)
        self._review = Review()
        self._callers: OrderedDict[str | None, Caller] = OrderedDict()

    def caller(self, node: str | None, current: Array | None) -> Caller:
        """Return what a node is running. All callers without a name count as one."""
        if node not in self._callers:
            if len(self._callers) >= MOST_CALLERS:
                self._callers.popitem(last=False)
            self._callers[node] = Caller(self._leeway.baseline)
        caller = self._callers[node]
        if current is not None and not same_setting(current, caller.setting):
            caller.setting, caller.hold = current, 0
        return caller

    def knows(self, node: str | None) -> bool:
        """Say whether this node has been given a setting since the tuner was opened."""
        return node in self._callers

    def end_holds(self) -> None:
        """Let every caller move at its next step, as after a new goal."""
        for caller in self._callers.values():
            caller.hold = 0

    def terms(self, aim: Aim) -> Terms:
        """Return the terms of a question, which explores nothing and leaves no trace."""
        baseline = self._leeway.baseline
        low, high = self._leeway.reach(None)
        return Terms(
            aim, baseline, baseline, low, high, self._strategy.max_loss, self._strategy.change_cost
        )

    def imposed(self, situation: Array, caller: Caller, assignment: Assignment) -> Choice:
        """Return an assignment that the learner had no say in."""
        caller.setting, caller.role, caller.hold = assignment.setting, assignment.role, 0
        return Choice(assignment, self.expected(situation, assignment.setting))

    def tuned(
        self, situation: Array, caller: Caller, exposure: Exposure, soaking: Array | None
    ) -> Choice:
        """Return what a caller plays while the tuner is tuning."""
        guardrails, proposals = self._follower.guardrails, []

        def propose(standing: Standing) -> tuple[Array, str]:
            proposals.append(self._propose(situation, standing, caller, exposure))
            return proposals[0].setting, proposals[0].reason

        assignment = guardrails.assign(
            guardrails.standing(situation),
            caller,
            propose,
            has_room=has_room(exposure, self._guard),
            control_due=self._control_is_due(exposure),
            soaking=soaking,
        )
        if (
            proposals
            and proposals[0].expected is not None
            and same_setting(proposals[0].setting, assignment.setting)
        ):
            return Choice(assignment, proposals[0].expected)
        return Choice(assignment, self.expected(situation, assignment.setting))

    def expected(self, situation: Array, setting: Array) -> Array | None:
        """Return the metrics that the learner expects of a setting, if it can tell."""
        expected = self._learner.expect(situation[None], setting[None])
        return None if expected is None else expected[0]

    def _propose(
        self, situation: Array, standing: Standing, caller: Caller, exposure: Exposure
    ) -> Proposal:
        history, strategy = self._follower.history, self._strategy
        for setting in strategy.try_first if len(history) else ():
            is_measured = history.id_of(setting) in history["setting_ids"][~history["aside"]]
            if not is_measured and not standing.is_barred(setting):
                return Proposal(setting, None, "a setting from try_first")
        terms = self.terms(self._follower.guardrails.evidence.utility.aim)
        terms.current, terms.incumbent = caller.setting, standing.incumbent
        terms.barred = standing.not_worth_trying
        terms.low, terms.high = self._leeway.reach(caller.setting)
        terms.explore, terms.open_trials = True, exposure.trials
        if strategy.trials is not None:
            played = (
                np.count_nonzero(history["roles"] != NO_ROLE)
                if not history.thinnings
                else self._follower.serial
            )
            terms.remaining = max(strategy.trials - int(played) - exposure.callers, 0)
        return self._learner.choose(situation, terms)

    def _control_is_due(self, exposure: Exposure) -> bool:
        if not self._strategy.controls or self._guard.staging or exposure.controls:
            return False
        roles = self._follower.history["roles"]
        steps = roles[roles != NO_ROLE]
        controls = np.flatnonzero(steps == ROLE_CODES[Role.CONTROL])
        age = len(steps) + exposure.callers
        since_control = age - 1 - controls[-1] if len(controls) else age

        def is_clear() -> bool:
            gain = self.gain()
            return gain is not None and gain.verdict != "unknown"

        return self._schedule.is_due(
            self._follower.serial + exposure.callers, age, int(since_control), is_clear
        )

    def gain(self) -> Gain | None:
        """Return the gain that the controls show, or without controls the model's estimate.

        Under `max_step` there may be none, since the baseline can be out of one step's reach.
        """
        evidence = self._follower.guardrails.evidence
        if self._strategy.controls and not self._guard.staging:
            gain = self._review.measured(
                evidence.history, evidence.utility, list(evidence.goal_keys)
            )
            if gain is not None or not self._leeway.space.steps:
                return gain
        return self._review.estimated(
            evidence.history, evidence.utility, self._leeway.baseline, self._learner.forecast
        )
