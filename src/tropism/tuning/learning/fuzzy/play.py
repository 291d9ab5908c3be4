"""Playing on a model: when to hold a setting, when to search, and how boldly."""

import math
import random

import numpy as np

from tropism.tuning.goal import Aim
from tropism.tuning.learning.fuzzy import judging
from tropism.tuning.learning.fuzzy.bench import BASELINE, CURRENT, MARGIN, SCORE, SLOPE
from tropism.tuning.learning.fuzzy.choice import DICE, Chooser, Effort, Temper
from tropism.tuning.learning.fuzzy.scouting import scout
from tropism.tuning.learning.fuzzy.shape import QUIET
from tropism.tuning.learning.protocol import Proposal, Terms
from tropism.tuning.space import Array

FIRST_BOLDNESS, LAST_BOLDNESS, BOLDNESS_HALF_LIFE = 2.5, 1.2, 300
LEAST_CAUTION, MOST_CAUTION = 0.4, 2.5
CALMING, FRIGHT = 100, 0.4
"""Stress starts at 1, fades over so many steps, and rises by so much at each harm."""
NOISY_CAUTION, MOST_DIN, SHY = 0.4, 4.0, 0.75
"""In noise, harm takes longer to show: play is less bold, more cautious and slower to calm."""
HARM = 1.5
"""A loss of so many times `max_loss`, beyond the noise."""
STEPS_PER_HOLD, MOST_HOLDS = 150, 4
"""A choice stands one step longer for each so many measurements."""
NEAR, JUMP = 0.4, 0.6
"""Moves of the situation, in the rules' distance, that end a hold, and that widen the search."""
LET_DOWN, LEAST_LET_DOWN = 2.0, 0.02
"""A hold ends at a measurement so many noises, and this share, below what was expected."""
LOCAL, WIDE = Effort(seeds=0, rounds=2), Effort(seeds=24, rounds=4)
QUICK, CROWDED_FROM = Effort(seeds=8, rounds=1), 500
"""With many callers and measurements, each search only carries on from those made nearby."""
WIDE_EVERY, SCOUT_EVERY = 3, 4
UNSURE = 0.01
CONTROL_EVERY, CONTROL_YOUTH, CONTROL_DIN, CONTROL_GAIN = 6, 20, 1.5, 4.0
"""Every so many searches, and ever more seldom, the baseline is a control: up to so many
measurements, and later above this noise while the gain is within so many deviations of nothing."""

HOLDING = "holding: the situation has barely moved"
CONTROL = "the baseline, measured again for comparison"
STRANGE = "the baseline: this situation is far from all that have been measured"
LEAST_BAD = "the least bad: no setting is expected to keep the limits"


def proposal(chooser: Chooser, row: int, terms: Terms) -> Proposal:
    """A row of the bench as the setting to play, with the reason for it."""
    bench, (gain, deviation) = chooser.bench, chooser.gain(row)
    outlook = f"{gain:+.1%} ± {deviation:.1%} over the baseline"
    if row == BASELINE and chooser.is_strange():
        reason = STRANGE
    elif chooser.breaks_limit(row):
        reason = LEAST_BAD
    elif row == BASELINE:
        reason = "the baseline: nothing else is both safe and more promising"
    elif row == CURRENT:
        reason = f"staying, since no move repays its cost: {outlook}"
    elif terms.explore and deviation > max(gain / 2, UNSURE):
        reason = f"exploring within the allowed loss: {outlook}"
    else:
        reason = f"the most promising: {outlook}"
    setting = (terms.baseline, terms.current)[row] if row <= CURRENT else bench.settings[row].copy()
    judging.hold(bench, row)
    return Proposal(setting, chooser.expected, reason)


class Player:
    """The state of play, which outlasts each model."""

    def __init__(self, seed: int) -> None:
        self.holds, self.stress = 0, 1.0
        self._random, self._searches = random.Random(seed), 0
        self._held: Proposal | None = None
        self._chooser: Chooser | None = None
        self._aim: Aim | None = None
        self._moved = math.inf
        self._control_at: float = CONTROL_EVERY
        self._din = 1.0
        """The noise, in multiples of what is quiet."""
        self._limits: list[tuple[int, float, float]] = []

    def hold(self, chooser: Chooser, situation: Array, terms: Terms) -> Proposal | None:
        """The last choice again, if it still stands."""
        held, self._moved = self._held, math.inf
        if held and held.setting is terms.current and terms.aim is self._aim:
            if chooser is not self._chooser:
                return None
            self._moved = judging.glance(*chooser.parts, situation)
            if self.holds and self._moved < NEAR:
                self.holds -= 1
                return held
        return None

    def search(
        self, chooser: Chooser, situation: Array, terms: Terms, clock: float, seen: int
    ) -> Proposal:
        """A new choice, after `seen` measurements."""
        youth = 1 / (1 + seen / BOLDNESS_HALF_LIFE)
        most_caution = MOST_CAUTION + NOISY_CAUTION * (self._din - 1)
        temper = Temper(
            (LAST_BOLDNESS + (FIRST_BOLDNESS - LAST_BOLDNESS) * youth) / self._din**SHY,
            LEAST_CAUTION + (most_caution - LEAST_CAUTION) * self.stress,
        )
        chooser.begin(situation, terms, clock, temper)
        self._din = min(max(chooser.noise / chooser.unit / QUIET, 1.0), MOST_DIN)
        self._searches += 1
        if self._moved == math.inf and chooser.is_strange():
            self._held = None
            return proposal(chooser, BASELINE, terms)
        wide = self._moved > JUMP or not self._searches % WIDE_EVERY
        effort = WIDE if wide else LOCAL
        if terms.crowded and seen > CROWDED_FROM and terms.aim is self._aim:
            effort = QUICK._replace(rounds=int(not self._searches % WIDE_EVERY))
        row = chooser.search(effort, self._random.randrange(DICE))
        if not self._searches % SCOUT_EVERY:
            row = scout(chooser, row, self._random.randrange(DICE))
        if self._searches >= self._control_at and self._needs_control(chooser, row, terms, seen):
            self._held, self._control_at = None, self._searches + CONTROL_EVERY / youth
            return proposal(chooser, BASELINE, terms)._replace(reason=CONTROL)
        chosen = proposal(chooser, row, terms)
        self._watch_for(chooser, terms.aim)
        self._held = chosen if chosen.reason is LEAST_BAD else chosen._replace(reason=HOLDING)
        self.holds = min(seen // STEPS_PER_HOLD, MOST_HOLDS)
        return chosen

    def _needs_control(self, chooser: Chooser, row: int, terms: Terms, seen: int) -> bool:
        """Whether to measure the baseline again. At first that shows the noise. Later, in much
        noise, nothing else tells what a slowly changing load does from what the settings do."""
        gain, deviation = chooser.gain(row)
        unsure = self._din > CONTROL_DIN and deviation > max(gain / CONTROL_GAIN, QUIET)
        return bool(
            (seen < CONTROL_YOUTH or unsure)
            and chooser.model.surrogate is None
            and chooser.bench.marks[SCORE, BASELINE] > -judging.RISKY / 2
            and ((terms.low <= terms.baseline) & (terms.baseline <= terms.high)).all()
        )

    def _watch_for(self, chooser: Chooser, aim: Aim) -> None:
        """Lay out what would let the new choice down, as a plane in the metrics' own units."""
        warp, expected = chooser.model.frame.warp, chooser.expected
        sizes = np.where(warp.linear, warp.units, np.hypot(warp.units, expected))
        self._slopes = (chooser.bench.figures[CURRENT, SLOPE, : len(sizes)] / sizes).dot
        self._floor = self._slopes(expected) - LET_DOWN * chooser.noise
        self._floor -= LEAST_LET_DOWN * chooser.unit
        if aim is not self._aim:
            self._limits = aim.limits
        self._chooser, self._aim = chooser, aim

    def hear(self, setting: Array, metrics: Array) -> None:
        """End the hold if this measurement of its setting is a let-down, or a failure."""
        if self._held and setting is self._held.setting:
            if not self._slopes(metrics) > self._floor:
                self.holds = 0
            for index, lower, upper in self._limits:
                if not lower <= metrics[index] <= upper:
                    self.holds = 0

    def feel(self, chooser: Chooser, gains: Array) -> None:
        """Grow calm or wary, by the measured gains over the baseline."""
        harm = -HARM * chooser.bench.dials[MARGIN] - 2 * chooser.noise
        calming = CALMING * self._din**2
        for gain in gains.tolist():
            self.stress = min(self.stress * (1 - 1 / calming) + FRIGHT * (gain < harm), 1.0)

    def age(self, steps: int) -> None:
        """Count measurements from elsewhere as calm steps."""
        self.holds, self.stress = 0, self.stress * math.exp(-steps / CALMING)
