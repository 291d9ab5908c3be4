"""Which of the candidates to keep: the simplest good one, or a team to average."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tropism.learn.identification.arrays import Array, Indices
from tropism.learn.identification.member import Member
from tropism.learn.identification.refine import Fit, Loss, Record, correlation_time
from tropism.learn.identification.settings import Selection
from tropism.learn.identification.starts import regress
from tropism.learn.identification.statespace import StateSpace

EXACT = 1e-6
"""Errors below this share of an output's spread are rounding."""
RESTART_ROWS = 2000
"""A run from halfway is this long at most, which bounds its cost."""


@dataclass(frozen=True)
class Candidate:
    """A fit, how it was made, and its errors [rows, m] on the rows that it did not see.

    A row of NaN parts each block of errors from the next. An ARX model has `lags`, and is
    refitted by regression.
    """

    kind: str
    fit: Fit[StateSpace]
    delays: Indices
    loss: Loss
    errors: Array
    lags: int = 0

    @property
    def score(self) -> float:
        return mean_error(self.errors)

    @property
    def size(self) -> tuple[bool, int, float]:
        """Smaller is simpler."""
        return self.kind != "linear", len(self.fit.dynamics.free), self.score


def mean_error(errors: Array) -> float:
    """The mean over the outputs of the RMS error."""
    counts = np.maximum((errors == errors).sum(axis=0), 1)
    return float(np.sqrt(np.nansum(errors**2, axis=0) / counts).mean()) + EXACT


@dataclass(frozen=True)
class Chooser:
    """Ranks candidates that were all fitted to `records`."""

    records: Sequence[Record]
    settings: Selection

    def choose(self, found: Sequence[Candidate], kind: str) -> list[Candidate]:
        """One candidate of this `kind`, or several to average, best first."""
        settings = self.settings
        linear = [c for c in found if c.kind == "linear"]
        ranked = self._by_risk([c for c in found if kind in (c.kind, "auto")])
        if kind == "auto" and ranked[0][1].kind != "linear":
            rivals = self._by_risk(linear)
            ranked = rivals if ranked[0][0] > settings.worthwhile * rivals[0][0] else ranked
        least, leader = ranked[0]
        close = settings.close + 1 / max(len(leader.errors), 10)  # on few rows, a lead is chance
        simplest = min((c for risk, c in ranked if risk <= close * least), key=lambda c: c.size)
        independent = correlation_time([simplest.errors]) < settings.independent_rows
        if leader.kind == "linear" and not independent:
            plainest = self._plainest(linear, simplest)
            simpler = plainest.size[1] < simplest.size[1]
            if kind == "linear" or (simpler and self._slowness(plainest) < settings.suspect_share):
                return [plainest]
        if kind in ("linear", "lpv") or simplest.kind == "lpv" or simplest.score < 3 * EXACT:
            return [simplest]
        team = [
            c for risk, c in ranked[: settings.max_members] if risk < settings.team_spread * least
        ]
        if len(team) < 3:  # it takes two to outvote a member that strays
            team = [c for risk, c in ranked[:3] if risk < 2 * least]
        if leader.kind != "linear":
            return team if len(team) >= 3 else [simplest]
        # Errors that are nearly independent rank candidates well enough to trust one.
        together = mean_error(np.mean([c.errors for c in team], axis=0))
        if independent and simplest.score < settings.close * together:
            return [simplest]
        return [c for c in team if c.kind == "linear"]

    def _plainest(self, found: Sequence[Candidate], chosen: Candidate) -> Candidate:
        """The simplest model whose errors, less what their own past foretells, match the chosen's.

        Under slow noise, states that follow the noise by chance lower the free-run error only.
        """
        most = self.settings.close * self._innovation(chosen.errors)
        worst = self.settings.max_drift * chosen.score * (1 + self._slowness(chosen))
        near = [c for c in found if c.score < worst and c.size[1] <= chosen.size[1]]
        scores = [(c, self._innovation(c.errors)) for c in near]
        scores = [(c, s * (1 + self._slowness(c) / 20)) for c, s in scores if s <= most]
        return min(scores, key=lambda pair: (pair[0].size[1], pair[1]))[0]

    def _innovation(self, errors: Array) -> float:
        """The error that is left by an autoregression of each column."""
        left, lags = [], self.settings.noise_lags
        for column in errors.T:
            windows = sliding_window_view(np.r_[column, [np.nan] * lags], lags + 1)
            windows = windows[~np.isnan(windows).any(axis=1)]
            if len(windows) < 5 * lags:
                return mean_error(errors)
            past, now = windows[:, :-1], windows[:, -1]
            left.append(np.sqrt(np.mean((now - past @ regress(past, now)) ** 2)))
        return float(np.mean(left)) + EXACT

    def _by_risk(self, candidates: Sequence[Candidate]) -> list[tuple[float, Candidate]]:
        """The best few, with their errors raised for what held-out rows do not show."""
        risks = [(c.score * (1 + self._slowness(c)), c) for c in candidates]
        risks.sort(key=lambda pair: pair[0])
        best, rest = risks[: self.settings.shortlist], risks[self.settings.shortlist :]
        rest.sort(key=lambda pair: pair[1].size)
        best += [pair for pair in rest if pair[0] < 1.1 * best[0][0]][:3]
        return sorted(((risk * self._restart(c), c) for risk, c in best), key=lambda pair: pair[0])

    def _slowness(self, candidate: Candidate) -> float:
        """From 0 to 1, as the slowest time constant nears `drift_share` of the longest record."""
        rows = max(len(record.u) for record in self.records)
        return 1 / max(1.0, (1 - candidate.fit.dynamics.radius) * self.settings.drift_share * rows)

    def _restart(self, candidate: Candidate) -> float:
        """How many times worse a run is when it starts halfway, from a short warm-up."""
        index = max(range(len(self.records)), key=lambda each: len(self.records[each].u))
        record, warm_up = self.records[index].rows(0, 2 * RESTART_ROWS), self.settings.warm_up
        fit, half = Fit(candidate.fit.dynamics, candidate.fit.starts[[index]]), len(record.u) // 2
        if half < 2 * warm_up or np.isnan(record.y[half:]).all(axis=0).any():
            return 1.0
        member, whole = Member.of(fit, candidate.delays, [record])
        again = member.predict(record.u[half:], record.y[half : half + warm_up])[warm_up:]
        if not np.isfinite(again).all():
            return math.inf
        y = record.y[half + warm_up :]
        # Errors under a thousandth of the spread are no reason to prefer another model.
        return max(1.0, mean_error(y - again) / max(mean_error(y - whole[half + warm_up :]), 1e-3))
