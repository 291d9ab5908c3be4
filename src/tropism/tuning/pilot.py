"""From a learner's proposals to settings that may be played, and the way back to a good one."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tropism.core.errors import InputError
from tropism.tuning.goal import Aim
from tropism.tuning.history import within_ranges
from tropism.tuning.knobs import Choice, Integer, number
from tropism.tuning.learning.protocol import Forecast, Learner, Proposal, Samples, Terms
from tropism.tuning.space import Array, Space, Values

RECENT = 256
GOOD_AMONG = 48
"""The last good setting is looked for among so many measurements."""


@dataclass(frozen=True)
class Care:
    """The options that bound risk and change; see `Tuner`."""

    max_loss: float
    change_cost: float
    min_hold: int

    def __post_init__(self) -> None:
        for name in ("max_loss", "change_cost"):
            if number(getattr(self, name), name) < 0:
                raise InputError(f"{name} is {getattr(self, name)}; expected a share, 0 or more")
        Integer(0, 10**9).check(self.min_hold, "min_hold")


class Pilot:
    """Holds any learner to the largest steps, the constraints, `min_hold` and frozen knobs."""

    def __init__(
        self, space: Space, learner: Learner, aim: Aim, baseline: Values, care: Care
    ) -> None:
        self._space, self._learner, self._min_hold = space, learner, care.min_hold
        self.baseline = self.setting = dict(baseline)
        """`setting` is the one in force."""
        self.frozen: dict[str, Any] = {}
        start = space.positions(baseline)
        self._widest = (
            np.zeros(len(start)),
            np.array(
                [
                    len(k.options) - 1.0 if isinstance(k, Choice) else 1.0
                    for k in space.knobs.values()
                ]
            ),
        )
        self.terms = Terms(aim, start, start, *self._widest, care.max_loss, care.change_cost)
        self.recent: deque[tuple[int, Array, Array, Array]] = deque(maxlen=RECENT)
        """The last measurements, as rows of `Samples`."""
        self._hold = 0

    def aim_at(self, aim: Aim) -> None:
        """A new goal ends a hold."""
        self.terms.aim, self._hold = aim, 0

    def move_to(self, setting: Values, positions: Array | None = None) -> None:
        """Note the setting in force."""
        if setting == self.setting and positions is None:
            return
        space, terms = self._space, self.terms
        self.setting = setting = dict(setting) | self.frozen
        terms.current = space.positions(setting) if positions is None else positions
        if space.steps:
            terms.low, terms.high = (ends.copy() for ends in self._widest)
            for index, (name, knob) in enumerate(space.knobs.items()):
                if (step := space.steps.get(name)) and name not in self.frozen:
                    assert not isinstance(knob, Choice)
                    terms.low[index] = knob.position(max(setting[name] - step, knob.low))
                    terms.high[index] = knob.position(min(setting[name] + step, knob.high))

    def freeze(self, name: str, value: Any) -> None:
        """Leave a knob at a value from now on."""
        space, index = self._space, list(self._space.knobs).index(name)
        self.frozen[name] = within_ranges(space, {name: value}, self.setting)[name]
        self.baseline = self.baseline | self.frozen
        self.terms.baseline = space.positions(self.baseline)
        for ends in self._widest:
            ends[index] = self.terms.baseline[index]
        self.move_to(self.setting, space.positions(self.setting | self.frozen))

    def step(self, situation: Array, explore: bool) -> Proposal:
        """Choose the next setting, and take it to be in force."""
        terms = self.terms
        if self._hold:
            self._hold -= 1
            return self.impose(situation, self.setting, "holding for min_hold steps")
        chosen = self._learner.choose(
            situation, terms if explore else replace(terms, explore=False)
        )
        if chosen.setting is terms.current:
            return chosen
        wanted, before = self._setting_at(chosen.setting), self.setting
        setting = self.reachable(wanted)
        if setting == wanted:
            self.move_to(setting, chosen.setting)
        else:
            chosen = self.impose(situation, setting, f"on the way to {chosen.reason}")
        if self.setting != before:
            self._hold = max(self._min_hold - 1, 0)
        return chosen

    def _setting_at(self, positions: Array) -> dict[str, Any]:
        return self.baseline if positions is self.terms.baseline else self._space.setting(positions)

    def reachable(self, wanted: Values) -> dict[str, Any]:
        """As near to `wanted` as one step may go."""
        space = self._space
        setting = space.within_step(wanted, self.setting) | self.frozen
        return self.setting if space.constraints and space.broken_constraint(setting) else setting

    def impose(self, situation: Array, setting: Values, reason: str) -> Proposal:
        """Play a setting that the learner did not choose."""
        self.move_to(setting)
        current = self.terms.current
        forecast = self._learner.forecast(situation[None], current[None], self.terms)
        return Proposal(current, forecast and forecast.expected[0], reason)

    def free_terms(self, aim: Aim | None = None) -> Terms:
        """Terms for a question: no exploring, and no regard for the setting in force."""
        (low, high), terms = self._widest, self.terms
        return replace(
            terms, aim=aim or terms.aim, low=low, high=high, change_cost=0, explore=False
        )

    def best(self, situation: Array, aim: Aim | None = None) -> tuple[dict[str, Any], Proposal]:
        """The setting believed best."""
        chosen = self._learner.choose(situation, self.free_terms(aim))
        setting = (
            self.setting
            if chosen.setting is self.terms.current
            else self._setting_at(chosen.setting)
        )
        setting = setting | self.frozen
        return dict(self.baseline) if self._space.broken_constraint(setting) else setting, chosen

    def hear(self, serial: int, situation: Array, setting: Array, metrics: Array) -> None:
        """Teach one measurement. A failure or a broken limit ends a hold."""
        self._learner.learn(serial, situation, setting, metrics)
        self.recent.append((serial, situation, setting, metrics))
        if self._hold and (np.isnan(metrics).all() or not self.terms.aim.keeps_limits(metrics)):
            self._hold = 0

    def review(self, last: int) -> tuple[Samples, Forecast | None] | None:
        """The last measurements, and what is now believed of them."""
        rows = [row for row in list(self.recent)[-last:] if not np.isnan(row[1]).any()]
        if not rows:
            return None
        samples = Samples(*map(np.array, zip(*rows, strict=True)))
        return samples, self._learner.forecast(samples.situations, samples.settings, self.terms)

    def last_good(self, unless: Values | None = None) -> dict[str, Any]:
        """The last setting that kept the limits and is believed no worse than the baseline."""
        if reviewed := self.review(GOOD_AMONG):
            samples, forecast = reviewed
            sound = ~np.isnan(samples.metrics).all(axis=1) & self.terms.aim.keeps_limits(
                samples.metrics
            )
            bad = [unless]
            for row in reversed(range(len(sound))):
                setting = self._space.setting(samples.settings[row]) | self.frozen
                if not sound[row]:
                    bad.append(setting)
                elif (
                    setting not in bad
                    and (forecast is None or forecast.gain[row] >= 0)
                    and np.allclose(self._space.positions(setting), samples.settings[row])
                    and not self._space.broken_constraint(setting)
                ):
                    return setting
        return dict(self.baseline)
