"""Which of the candidates to keep: the simplest good one, or a team to average."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tropism.learn.identification.arrays import Array, Indices
from tropism.learn.identification.member import Member
from tropism.learn.identification.refine import Fit, Loss, Record, correlation_time
from tropism.learn.identification.starts import regress
from tropism.learn.identification.statespace import StateSpace

CLOSE = 1.03
"""A candidate whose error is within this factor of the best is as good."""
EXACT = 1e-6
"""Errors below this share of an output's spread are rounding."""
WORTHWHILE = 0.9
"""A nonlinear model must cut the linear error to this share, for it is riskier on new inputs."""
MOST_MEMBERS, TEAM_SPREAD = 8, 1.3
MOST_RESTARTS, WARM_UP, RESTART_ROWS = 16, 20, 2000
INDEPENDENT = 3
"""Errors whose correlation time is under so many rows count as independent."""
NOISE_LAGS, MOST_DRIFT = 4, 2.5
SLOW_SHARE = 0.2
"""A mode whose time constant is this share of the record cannot be told from drift."""
SLOW = 0.3
"""A mode is suspect from this share of that time constant."""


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
        return _score(self.errors)

    @property
    def size(self) -> tuple[bool, int, float]:
        """Smaller is simpler."""
        return self.kind != "linear", len(self.fit.dynamics.free), self.score


def _score(errors: Array) -> float:
    counts = np.maximum((errors == errors).sum(axis=0), 1)
    return float(np.sqrt(np.nansum(errors**2, axis=0) / counts).mean()) + EXACT


def choose(found: Sequence[Candidate], records: Sequence[Record], kind: str) -> list[Candidate]:
    """One candidate of this `kind`, or several, best first. All were fitted to `records`."""
    ranked = _by_risk([c for c in found if kind in (c.kind, "auto")], records)
    if kind == "auto" and ranked[0][1].kind != "linear":
        linear = _by_risk([c for c in found if c.kind == "linear"], records)
        ranked = linear if ranked[0][0] > WORTHWHILE * linear[0][0] else ranked
    least, leader = ranked[0]
    close = CLOSE + 1 / max(len(leader.errors), 10)  # on few rows, a small lead is chance
    simplest = min((c for risk, c in ranked if risk <= close * least), key=lambda c: c.size)
    if leader.kind == "linear" and correlation_time([simplest.errors]) >= INDEPENDENT:
        plainest = _plainest([c for c in found if c.kind == "linear"], simplest, records)
        simpler = plainest.size[1] < simplest.size[1] and _slowness(plainest, records) < SLOW
        if kind == "linear" or simpler:
            return [plainest]
    if kind in ("linear", "lpv") or simplest.kind == "lpv" or simplest.score < 3 * EXACT:
        return [simplest]
    team = [c for risk, c in ranked[:MOST_MEMBERS] if risk < TEAM_SPREAD * least]
    if len(team) < 3:  # it takes two to outvote a member that strays
        team = [c for risk, c in ranked[:3] if risk < 2 * least]
    if leader.kind != "linear":
        return team if len(team) >= 3 else [simplest]
    # Errors that are nearly independent rank candidates well enough to trust one.
    together = _score(np.mean([c.errors for c in team], axis=0))
    if correlation_time([simplest.errors]) < INDEPENDENT and simplest.score < CLOSE * together:
        return [simplest]
    team = [c for c in team if c.kind == "linear"]
    if _slowness(leader, records) > SLOW:  # it may have fitted drift, which ARX takes for noise
        others = [c for c in found if c.lags and all(c is not member for member in team)]
        team += [c for risk, c in _by_risk(others, records)[:3] if risk < 3 * least]
    return team


def _plainest(
    found: Sequence[Candidate], chosen: Candidate, records: Sequence[Record]
) -> Candidate:
    """The simplest model whose errors, less what their own past foretells, match the chosen's.

    Under slow noise, states that follow the noise by chance lower the free-run error only.
    """
    most = CLOSE * _innovation(chosen.errors)
    worst = MOST_DRIFT * chosen.score * (1 + _slowness(chosen, records))
    near = [c for c in found if c.score < worst and c.size[1] <= chosen.size[1]]
    scores = [(c, _innovation(c.errors)) for c in near]
    scores = [(c, score * (1 + _slowness(c, records) / 20)) for c, score in scores if score <= most]
    return min(scores, key=lambda pair: (pair[0].size[1], pair[1]))[0]


def _innovation(errors: Array) -> float:
    """The error that is left by an autoregression of each column."""
    left = []
    for column in errors.T:
        windows = sliding_window_view(np.r_[column, [np.nan] * NOISE_LAGS], NOISE_LAGS + 1)
        windows = windows[~np.isnan(windows).any(axis=1)]
        if len(windows) < 5 * NOISE_LAGS:
            return _score(errors)
        past, now = windows[:, :-1], windows[:, -1]
        left.append(np.sqrt(np.mean((now - past @ regress(past, now)) ** 2)))
    return float(np.mean(left)) + EXACT


def _by_risk(
    candidates: Sequence[Candidate], records: Sequence[Record]
) -> list[tuple[float, Candidate]]:
    """The best few, with their errors raised for what held-out rows do not show."""
    risks = [(c.score * (1 + _slowness(c, records)), c) for c in candidates]
    risks.sort(key=lambda pair: pair[0])
    best, simplest = risks[:MOST_RESTARTS], sorted(risks[MOST_RESTARTS:], key=lambda p: p[1].size)
    best += [pair for pair in simplest if pair[0] < 1.1 * best[0][0]][:3]
    return sorted(((risk * _restart(c, records), c) for risk, c in best), key=lambda pair: pair[0])


def _slowness(candidate: Candidate, records: Sequence[Record]) -> float:
    """From 0 to 1, as the slowest time constant nears `SLOW_SHARE` of the longest record."""
    rows = max(len(record.u) for record in records)
    return 1 / max(1.0, (1 - candidate.fit.dynamics.radius) * SLOW_SHARE * rows)


def _restart(candidate: Candidate, records: Sequence[Record]) -> float:
    """How many times worse a run is when it starts halfway, from a short warm-up."""
    index = max(range(len(records)), key=lambda each: len(records[each].u))
    record = records[index].rows(0, 2 * RESTART_ROWS)
    fit, half = Fit(candidate.fit.dynamics, candidate.fit.starts[[index]]), len(record.u) // 2
    if half < 2 * WARM_UP or np.isnan(record.y[half:]).all(axis=0).any():
        return 1.0
    member, whole = Member.of(fit, candidate.delays, [record])
    again = member.predict(record.u[half:], record.y[half : half + WARM_UP])[WARM_UP:]
    if not np.isfinite(again).all():
        return math.inf
    y = record.y[half + WARM_UP :]
    # Errors under a thousandth of the spread are no reason to prefer another model.
    return max(1.0, _score(y - again) / max(_score(y - whole[half + WARM_UP :]), 1e-3))
