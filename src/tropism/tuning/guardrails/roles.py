"""Giving each decision its role, and the setting that goes with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tropism.tuning.guardrails.evidence import TRIAL, Evidence
from tropism.tuning.guardrails.harm import Barred, barred_by
from tropism.tuning.guardrails.incidents import Directive, Incidents, Verdict
from tropism.tuning.guardrails.incumbents import Contest
from tropism.tuning.guardrails.options import Guard
from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.leeway import Leeway, same_setting
from tropism.tuning.problem.samples import Role
from tropism.tuning.problem.space import Array, Mask
from tropism.tuning.store.vectors import Steps

_REASONS = {
    Directive.AFTER_HARM: "the last step did harm",
    Directive.TRY_BASELINE: "the incumbent was harmed too, and this may cure it",
    Directive.HOLD_STILL: "holding still in an incident that no setting caused",
    Directive.CHECK_RECOVERY: "checking whether the system has recovered",
}


class Assignment(NamedTuple):
    """What to play and why. Harm is judged against `reference`, if that is known."""

    role: Role
    setting: Array
    reason: str
    reference: Array | None


@dataclass
class Caller:
    """What one caller is running."""

    setting: Array
    role: Role = Role.BASELINE
    hold: int = 0
    """The further steps for which its setting has to stand."""


class Standing:
    """What the measurements say about one situation."""

    def __init__(
        self, evidence: Evidence, incidents: Incidents, leeway: Leeway, situation: Array
    ) -> None:
        history = evidence.history
        self._evidence, self._situation = evidence, situation
        streak = incidents.streak(situation)
        self.directive = incidents.directive(situation, streak)
        like = history.like(situation)
        self.is_strange = not len(like) and history.is_strange(situation)
        # While a streak is unexplained, it does not count against the incumbent.
        undecided = history["pending"][like] & (history["roles"][like] != TRIAL)
        is_blind = self.directive is None and len(streak) > 0
        rows = like[~history["aside"][like] & (~undecided | is_blind)]
        values_since, harm_since = incidents.normal_since(situation)
        self._harm_rows = rows[history["serials"][rows] >= harm_since]
        self.contest = Contest(evidence, leeway, rows, values_since)
        self.incumbent = self.contest.incumbent.setting
        self.reference = self.contest.reference(self.contest.incumbent, situation)
        if self.reference is None and len(streak):
            self.reference = history["references"][streak[-1]].copy()

    @cached_property
    def barred(self) -> Barred:
        """The settings that may not be tried here."""
        return barred_by(self._evidence, self._harm_rows, self.contest, self.reference)

    def not_worth_trying(self, settings: Array) -> Mask:
        """Say which settings are barred, or only creep up on the edge of a failure."""
        if not self.contest.incumbent.sound:
            return self.barred(settings)
        ordered = self._evidence.history.space.ordered
        return self.ruled_out(settings) | self.barred.near_failure(
            settings, self.incumbent, ordered
        )

    def ruled_out(self, settings: Array) -> Mask:
        """Say which settings are barred. An incumbent in good standing never is."""
        barred, incumbent = self.barred(settings), self.contest.incumbent
        if incumbent.sound and not incumbent.excess and barred.any():
            barred &= (settings != self.incumbent).any(axis=1)
        return barred

    def is_barred(self, setting: Array) -> bool:
        """Say whether a setting did harm here, or lies beyond one that did."""
        return bool(self.barred(setting[None])[0])

    @property
    def allows_control(self) -> bool:
        """Whether the baseline neither fails nor breaks a limit here."""
        baseline = self.contest.baseline
        return not baseline.excess and (baseline.sound or self.contest.baseline_was_unlucky())

    def proven(self, why: str) -> Assignment:
        """Assign the incumbent."""
        role = Role.BASELINE if self.contest.incumbent is self.contest.baseline else Role.INCUMBENT
        return Assignment(role, self.incumbent, f"the {role}: {why}", self.reference)

    def untuned(self, role: Role, reason: str) -> Assignment:
        """Assign the baseline. It is judged by its own past, and not by the incumbent's."""
        reference = self.contest.reference(self.contest.baseline, self._situation)
        if reference is None and role is not Role.CONTROL:
            reference = self.reference
        return Assignment(role, self.contest.baseline.setting, reason, reference)

    def trial(self, setting: Array, reason: str) -> Assignment:
        """Assign an unproven setting."""
        return Assignment(Role.TRIAL, setting, reason, self.reference)


Propose = Callable[[Standing], tuple[Array, str]]
"""Asks the learner for a setting to try, and its reason."""


class Guardrails:
    """Decides what may run, from measurements alone.

    A learner only proposes. Its setting is played as a trial if there is room for one, no harm
    bars it, and nothing more urgent is due; otherwise the caller gets the incumbent.
    """

    def __init__(self, leeway: Leeway, guard: Guard, aim: Aim) -> None:
        self.guard, self._leeway = guard, leeway
        self.evidence = Evidence(leeway.space, guard, aim)
        self._incidents = Incidents(self.evidence, leeway)

    def observe(self, step: Steps) -> Verdict:
        """Take in one measurement, and return what it settles."""
        self.evidence.add(step)
        return self._incidents.observe()

    def standing(self, situation: Array) -> Standing:
        """Return the incumbent of a situation, and what else is known there."""
        return Standing(self.evidence, self._incidents, self._leeway, situation)

    def harm(self, metrics: Array, reference: Array | None, role: Role) -> bool:
        """Say whether readings would be harm, if they were a step's measurement."""
        evidence, rows = self.evidence, metrics[None]
        excess = evidence.utility.aim.excess(rows)
        if reference is None or np.isnan(reference).all():
            return role is Role.TRIAL and bool(excess[0])
        bar = evidence.bar(reference[None])
        return bool(evidence.judge(evidence.utility.of(rows), excess, *bar).harmed[0])

    def assign(
        self,
        standing: Standing,
        caller: Caller,
        propose: Propose,
        *,
        has_room: bool,
        control_due: bool,
        soaking: Array | None,
    ) -> Assignment:
        """Return what a caller plays next, and note that it does.

        `soaking` is the trial that the caller's node has yet to keep for a while.
        """
        assignment = self._urgent(standing, caller, has_room, soaking)
        if assignment is None and control_due and self._can_control(standing, caller):
            assignment = standing.untuned(Role.CONTROL, "a control, to measure the gain")
        if assignment is None:
            assignment = self._tuned(standing, caller, propose, has_room)
        if same_setting(assignment.setting, caller.setting):
            caller.hold = max(caller.hold - 1, 0)
        else:
            is_diagnosing = standing.directive not in (None, Directive.AFTER_HARM)
            caller.hold = 0 if is_diagnosing else max(self.guard.min_hold - 1, 0)
        caller.setting, caller.role = assignment.setting, assignment.role
        return assignment

    def _urgent(
        self, standing: Standing, caller: Caller, has_room: bool, soaking: Array | None
    ) -> Assignment | None:
        """Return what harm, a soak or a hold leaves no choice about."""
        directive = standing.directive
        if (
            soaking is not None
            and directive in (None, Directive.AFTER_HARM)
            and not standing.is_barred(soaking)
        ):
            return standing.trial(soaking, "soaking")
        if directive is Directive.TRY_BASELINE:
            return standing.untuned(Role.BASELINE, f"the baseline: {_REASONS[directive]}")
        if directive and (
            standing.contest.incumbent.sound or directive is not Directive.AFTER_HARM
        ):
            return standing.proven(_REASONS[directive])
        if not caller.hold or standing.is_strange:
            return None
        why = "holding for min_hold steps"
        if caller.role is Role.CONTROL and standing.allows_control:
            return standing.untuned(Role.CONTROL, why)
        if same_setting(caller.setting, standing.incumbent):
            return standing.proven(why)
        if has_room and not standing.is_barred(caller.setting):
            return standing.trial(caller.setting, why)
        return None

    def _can_control(self, standing: Standing, caller: Caller) -> bool:
        baseline = self._leeway.baseline
        if standing.is_strange or not standing.allows_control:
            return False
        return same_setting(self._leeway.towards(baseline, caller.setting), baseline)

    def _tuned(
        self, standing: Standing, caller: Caller, propose: Propose, has_room: bool
    ) -> Assignment:
        if not has_room:
            return standing.proven("enough trials are running")
        if not self.guard.staging and standing.contest.incumbent_is_in_doubt():
            return standing.proven("measured again, to see whether it is still as good")
        challenger = None if self.guard.staging else standing.contest.challenger()
        if challenger is not None and not standing.is_barred(challenger.setting):
            if standing.contest.needs_fresh_incumbent(challenger):
                return standing.proven("measured again, to compare it with a trial")
            wanted, reason = challenger.setting, "replaying a promising trial, to confirm it"
        else:
            wanted, reason = propose(standing)
        if standing.is_strange and not self.guard.staging:
            far = "this situation is far from all that were measured"
            return standing.proven(far if len(self.evidence.history) else "nothing is measured yet")
        setting = self._leeway.towards(wanted, caller.setting)
        if self._leeway.space.steps and not same_setting(setting, wanted):
            reason = f"one step on the way: {reason}"
        if same_setting(setting, standing.incumbent):
            return standing.proven(reason)
        if standing.is_barred(setting):
            return standing.proven("the learner's choice lies at or beyond measured harm")
        return standing.trial(setting, reason)
