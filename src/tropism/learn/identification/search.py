"""Choosing a black-box model: candidates are fitted on some rows and ranked on the others."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tropism.core.errors import InputError
from tropism.learn.identification import starts, validation
from tropism.learn.identification.arrays import Array, Indices, Mask
from tropism.learn.identification.choice import EXACT, Candidate, Chooser
from tropism.learn.identification.refine import (
    Fit,
    Loss,
    Record,
    correlation_time,
    refine,
    residuals,
    shoot,
)
from tropism.learn.identification.settings import SearchSpace, Settings
from tropism.learn.identification.statespace import SOFT_RAMP, TANH, StateSpace, within_circle
from tropism.learn.identification.structures import Base, Grown
from tropism.learn.identification.validation import Validation


def sample(records: Sequence[Record], rows: int) -> list[Record]:
    """The records if they have at most so many rows, else a few stretches spread over them."""
    if sum(len(record.u) for record in records) <= rows:
        return list(records)
    length = rows // 4
    pieces = [r.rows(i, i + length) for r in records for i in range(0, len(r.u), length)]
    longest = max(len(piece.u) for piece in pieces)
    pieces = [piece for piece in pieces if 2 * len(piece.u) > longest]
    return [
        pieces[i] for i in np.unique(np.linspace(0, len(pieces) - 1, rows // longest, dtype=int))
    ]


def sensor_limits(y: Array) -> Array:
    """The floor and ceiling [2, m] at which readings pile up, or infinity."""
    limits = np.array([[-np.inf], [np.inf]]).repeat(y.shape[1], axis=1)
    for index, column in enumerate(y.T):
        levels, counts = np.unique(column[column == column], return_counts=True)
        for side, end in enumerate((0, -1) if len(levels) > 20 else ()):
            resting = np.argmax(column != levels[end])  # a plant that starts at rest is no limit
            if counts[end] - resting > max(5, 0.005 * len(column), 4 * np.quantile(counts, 0.9)):
                limits[side, index] = levels[end]
    return limits


def _held_out(record: Record, space: SearchSpace) -> Mask:
    """Every so-manyth block of rows, where each block has as many readings."""
    read = (record.y == record.y).any(axis=1)
    blocks = (np.cumsum(read) - 1).clip(0) * space.blocks // max(int(read.sum()), 1)
    return np.asarray(blocks % space.held_every == space.held_every - 1)


class Search:
    """One search over scaled `records`, of which some blocks of rows are held out."""

    def __init__(
        self,
        records: Sequence[Record],
        kind: str,
        schedule: Sequence[int],
        seed: int | None,
        settings: Settings,
    ) -> None:
        self.all, self.kind, self.schedule = records, kind, schedule
        self.settings, self.space = settings, settings.search
        self.records = sample(records, self.space.max_rows)
        self.random = np.random.default_rng(seed)
        self.limits = sensor_limits(np.concatenate([record.y for record in records]))
        if kind in ("linear", "lpv"):
            self.limits[:] = [[-np.inf], [np.inf]]
        self.held = [_held_out(record, self.space) for record in self.records]
        if not any(held.any() for held in self.held):
            least = self.space.blocks
            raise InputError(f"the experiments are too short; log one of {least} readings or more")
        self.found: list[Candidate] = []
        self.interrupted = False

    @np.errstate(all="ignore")
    def run(self, seconds: float) -> tuple[list[Candidate], Validation]:
        """The model to keep, or those to average, refitted on all rows; and their validation."""
        began = time.monotonic()
        rows = sum(len(record.u) for record in self.all)
        searching = seconds * self.space.search_share / (1 if rows <= self.space.max_rows else 1.3)
        try:
            linear = searching if self.kind == "linear" else seconds * self.space.linear_share
            self._try_linear(began + linear)
            self._try_arx()
            if not self.found:
                raise InputError("no stable model fits these records; log a longer experiment")
            if self.kind != "linear":
                self._try_grown(began + searching)
        except KeyboardInterrupt:
            if not self._ranked("linear" if self.kind == "auto" else self.kind):
                raise
            self.interrupted, seconds = True, 0
        if self.kind != "auto" and not self._ranked(self.kind):
            raise InputError(f"every {self.kind} model diverges on these records; try another kind")
        chooser = Chooser(self.records, self.settings.selection)
        chosen = chooser.choose(self.found, self.kind)
        checked = self._validate(chosen, (began + seconds - time.monotonic()) / 4)
        if self.kind == "auto":
            chosen, checked = self._hedged(chosen, checked, chooser, began + seconds)
        members = []
        for index, candidate in enumerate(chosen):
            share = (began + seconds - time.monotonic()) / (len(chosen) - index)
            members.append(self._refit(candidate, share if index else max(share, 1e-3)))
        members = [member for member in members if math.isfinite(member.fit.error)]
        if not members:
            fallback = self._ranked("linear")[0]
            return [self._refit(fallback, 0)], self._validate([fallback], 0)
        return members, checked

    def _hedged(
        self, chosen: list[Candidate], checked: Validation, chooser: Chooser, deadline: float
    ) -> tuple[list[Candidate], Validation]:
        """The choice, set against plain ARX models on the last rows, and joined by them if close.

        Rows held out between fitted ones flatter a model that has learnt the drift of a record.
        The last rows do not, and ARX takes drift for noise.
        """
        rivals = [(c, self._validate([c], 0)) for c in self._arx_candidates(self.records)]
        rivals.sort(key=lambda pair: pair[1].error())
        runs, limits = [each.runs[0] for _, each in rivals], self.settings.selection
        if not rivals or not math.isfinite(plain := checked._replace(runs=runs[:3]).error()):
            return chosen, checked
        if any(candidate.kind != "linear" for candidate in chosen):
            leads = chosen[0].score < limits.clear_lead * self._ranked("linear")[0].score
            if leads or checked.error("nonlinear") < limits.worthwhile * plain:
                return chosen, checked
            chosen = chooser.choose(self._ranked("linear"), "auto")
            checked = self._validate(chosen, (deadline - time.monotonic()) / 4)
        if checked.error() < plain * (limits.clear_lead if chosen[1:] else limits.tolerated_lag):
            return chosen, checked
        count = min(len(chosen), len(rivals))
        team = [*chosen[:count], *(candidate for candidate, _ in rivals[:count])]
        return team, checked._replace(runs=[*checked.runs[:count], *runs[:count]])

    def _validate(self, chosen: Sequence[Candidate], seconds: float) -> Validation:
        heads, fits = validation.heads(self.records, self.settings.checks.validation_share), []
        for candidate in chosen:
            early = [starts.delayed(record, candidate.delays) for record in heads]
            deadline = time.monotonic() + seconds / len(chosen)
            fit = self._arx(early, candidate.lags) if candidate.lags else None
            fit = fit or refine(candidate.fit, early, candidate.loss, deadline=deadline)
            fits.append((fit, [starts.delayed(r, candidate.delays) for r in self.records]))
        return validation.run_on(fits, heads)

    def _training(self, delays: Indices, fill: bool = False) -> list[Record]:
        records = [starts.filled(r) if fill else r for r in self.records]
        return [
            starts.delayed(Record(record.u, np.where(held[:, None], np.nan, record.y)), delays)
            for record, held in zip(records, self.held, strict=True)
        ]

    def _judge(
        self, kind: str, fit: Fit[StateSpace], delays: Indices, loss: Loss, lags: int = 0
    ) -> float:
        """Keep a fit unless it diverges, and give its score."""
        errors = []
        for start, record, held in zip(fit.starts, self.records, self.held, strict=True):
            outputs = self._sound_run(fit.dynamics, start, starts.delayed(record, delays))
            if outputs is None:
                return math.inf
            missed = np.where(held[:, None], record.y - outputs, np.nan)
            errors.append(missed[held | np.roll(held, -1)])
        self.found.append(Candidate(kind, fit, delays, loss, np.concatenate(errors), lags))
        return self.found[-1].score

    def _ranked(self, *kinds: str) -> list[Candidate]:
        return sorted((c for c in self.found if c.kind in kinds), key=lambda c: c.score)

    def _try_linear(self, deadline: float) -> None:
        k, m = self.records[0].u.shape[1], self.records[0].y.shape[1]
        none = np.zeros(k, dtype=np.int64)
        movable = [column for column in range(k) if column not in self.schedule]
        found = starts.find_delays([starts.filled(record) for record in self.records], movable)
        options = [none, found] if found.any() else [none]
        if found.max() > 3:
            options.append(np.maximum(found - 2, 0))
        whole = [self._training(delays, fill=True) for delays in options]
        spaces = [
            [each for h in self.space.horizons if (each := starts.subspace(records, h)) is not None]
            for records in whole
        ]
        readings = sum(int((r.y == r.y).sum()) for r in self.records)
        scores: list[float] = []
        for order in self.space.orders:
            if order > 1 and order * (k + m + 1) > readings / 4:
                break
            scores.append(math.inf)
            for delays, records, space in zip(options, whole, spaces, strict=True):
                pairs = [starts.realise(o, order) for o in space if order <= (len(o) - 1) * m]
                if order % m == 0 and (full := starts.arx(records, order // m)) is not None:
                    pairs.append((full[:order, :order], full[order:, :order]))
                pairs = pairs or [(np.diag(np.linspace(0.9, 0.1, order)), np.ones((m, order)))]
                scores[-1] = min(scores[-1], self._try_order(pairs, delays, deadline))
                if self.found and time.monotonic() > deadline:
                    return
            stalled = order >= 4 + m and min(scores[-3:]) * self.settings.selection.close > min(
                scores[:-3]
            )
            if stalled or scores[-1] < 3 * EXACT:
                break

    def _try_arx(self) -> None:
        """ARX models as they are: one-step errors are little moved by drift."""
        none = np.zeros(self.records[0].u.shape[1], dtype=np.int64)
        for candidate in self._arx_candidates(self._training(none)):
            self._judge("linear", candidate.fit, none, Loss(), candidate.lags)

    def _arx_candidates(self, records: Sequence[Record]) -> Iterator[Candidate]:
        """An ARX model of each order, not yet judged."""
        none, m = np.zeros(records[0].u.shape[1], dtype=np.int64), records[0].y.shape[1]
        for lags in self.space.arx_lags:
            if lags * m <= self.space.max_arx_states and (fit := self._arx(records, lags)):
                yield Candidate("linear", fit, none, Loss(), np.zeros((0, m)), lags)

    def _arx(self, records: Sequence[Record], lags: int) -> Fit[StateSpace] | None:
        if (weights := starts.arx(records, lags)) is None:
            return None
        n = len(weights) - self.limits.shape[1]
        weights[:n, :n] = within_circle(weights[:n, :n], 1.0)
        dynamics = StateSpace.linear(weights, self.limits)
        start = Fit(dynamics.frozen(), np.zeros((len(records), dynamics.order)))
        heads = [record.rows(0, max(20, 3 * lags)) for record in records]
        return refine(start, heads, steps=1, damping=1e-6)

    def _try_order(
        self, pairs: Sequence[tuple[Array, Array]], delays: Indices, deadline: float
    ) -> float:
        """Complete each (A, C) by least squares, and refine the best."""
        records, fits = self._training(delays), []
        for A, C in pairs:
            n, k = len(A), len(delays)
            weights = np.pad(np.vstack([within_circle(A, 1.0), C]), ((0, 0), (0, k + 1)))
            free = np.zeros(weights.shape, dtype=bool)
            free[:, n:-1] = free[n:, -1] = True
            slow = np.abs(np.linalg.eigvals(A)).max() > 0.999
            free[:n, -1] = slow  # an integrator's drift is no output offset
            dynamics = replace(StateSpace.linear(weights, self.limits), free=free.ravel())
            start = Fit(dynamics, np.zeros((len(records), n)))
            fits.append(refine(start, records, steps=1, damping=1e-9))
        fit = min(fits, key=lambda each: each.error)
        if not math.isfinite(fit.error):
            return math.inf
        scores = [self._judge("linear", fit, delays, Loss())]
        fit = Base.of(fit, records).fit
        tried = [fit]
        if fit.dynamics.radius > self.space.shooting_radius:
            length = max(50, sum(len(record.u) for record in records) // 40)
            tried.append(shoot(fit, records, Loss(), length, deadline))
        fits = [refine(each, records, steps=20, deadline=deadline) for each in tried]
        fit = min(fits, key=lambda each: each.error)
        scores.append(self._judge("linear", fit, delays, Loss()))
        errors = np.concatenate(residuals(fit, records))
        products = errors[1:] * errors[:-1]
        colour = np.nansum(products) / np.sum(errors[1:][products == products] ** 2)
        if colour > self.space.coloured_noise:  # whitened errors then tell more of the dynamics
            loss = Loss(colour=min(float(colour), 0.995))
            fit = refine(fit, records, loss, steps=12, deadline=deadline)
            scores.append(self._judge("linear", fit, delays, loss))
        return min(scores)

    def _bases(self) -> list[tuple[Base, Indices]]:
        """The best linear model of each of a few low orders, the most promising first."""
        best: dict[int, Candidate] = {}
        for candidate in self._ranked("linear"):
            if not candidate.lags and candidate.fit.dynamics.order <= self.space.max_grown_states:
                best.setdefault(candidate.fit.dynamics.order, candidate)
        penalty = self.space.order_penalty
        chosen = sorted(best.values(), key=lambda c: c.score * penalty**c.fit.dynamics.order)[:3]
        if 2 in best and all(each is not best[2] for each in chosen):
            chosen.append(best[2])
        return [(Base.of(c.fit, self._training(c.delays)), c.delays) for c in chosen]

    def _structures(self, base: Base) -> Iterator[tuple[str, Callable[[], Grown]]]:
        n, m = base.order, self.limits.shape[1]
        if self.schedule:
            yield from (
                ("lpv", partial(base.scheduled, self.schedule, bends)) for bends in (0, 1, 3)
            )
        if self.kind != "lpv":
            for make in (
                partial(base.polynomial, 3, 3, True, slice(0, n)),
                partial(base.polynomial, 2, 4, True, slice(None)),
                partial(base.bent, True, False, (0.15, 0.4, 0.6, 0.85)),
                partial(base.bent, False, True, (0.1, 0.35, 0.65, 0.9)),
                partial(base.polynomial, 3, m, False, slice(None)),
                partial(base.polynomial, 3, 0, True, slice(None)),
                partial(base.bent, True, True, (0.2, 0.8)),
                partial(base.neural, 3, SOFT_RAMP, self.random),
                partial(base.neural, 3, TANH, self.random),
            ):
                yield "nonlinear", make

    def _try_grown(self, deadline: float) -> None:
        """Try each structure on the first base, the better ones on the others, then new units."""
        bases = self._bases()
        best = self._ranked("linear")[0].score
        if not bases or (best < 3 * EXACT and self.kind == "auto"):
            return
        allowance = (deadline - time.monotonic()) / 6
        results: dict[tuple[int, int], float] = {}

        def attempt(which: int, kind: str, make: Callable[[], Grown]) -> float:
            now = time.monotonic()
            if now > deadline and (self.kind == "auto" or self._ranked(self.kind)):
                return math.inf
            return self._try_structure(
                kind, make(), bases[which][1], min(deadline, now + allowance)
            )

        for which, (base, _) in enumerate(bases):
            menu = list(enumerate(self._structures(base)))
            if which:
                menu = sorted(menu, key=lambda item: results[0, item[0]])[:4]
            for index, (kind, make) in menu:
                results[which, index] = attempt(which, kind, make)
        if self.kind == "lpv" or min(results.values()) * self.settings.selection.close > best:
            return
        promise = [min(v for key, v in results.items() if key[0] == i) for i in range(len(bases))]
        order = np.argsort(promise)[:2]
        for turn in range(self.space.neural_restarts):
            which = int(order[turn // 2 % len(order)])
            count, shape = 4 + turn // 4 % 3, (SOFT_RAMP, TANH)[turn % 2]
            attempt(which, "nonlinear", partial(bases[which][0].neural, count, shape, self.random))

    def _try_structure(self, kind: str, grown: Grown, delays: Indices, deadline: float) -> float:
        """Refine under a stiff prior, then under looser ones for as long as that helps."""
        (fit, stiffness), records, best = grown, self._training(delays), math.inf
        if len(stiffness) > self.space.max_weights and (
            self.kind == "auto" or self._ranked(self.kind)
        ):
            return best
        memory = correlation_time(residuals(fit, records))
        for strength in self.space.prior_strengths:
            loss = Loss(shrink=stiffness * strength * memory)
            fit = refine(fit, records, loss, steps=25, deadline=deadline, tolerance=2e-3)
            score = self._judge(kind, fit, delays, loss)
            if score >= best and math.isfinite(best):
                del self.found[len(self.found) - math.isfinite(score) :]
                break
            if math.isfinite(best):
                del self.found[-2]
            gained, best = score * 1.01 < best, score
            if not gained or time.monotonic() > deadline:
                break
        return best

    def _refit(self, candidate: Candidate, seconds: float) -> Candidate:
        """Fitted to all rows, if there is time and the result is sound."""
        deadline = time.monotonic() + seconds
        records = [starts.delayed(record, candidate.delays) for record in self.all]
        fit = candidate.fit
        if sum(len(r.u) for r in records) > self.space.max_rows:
            first = np.tile(fit.starts[0], (len(records), 1))
            heads = [record.rows(0, 1000) for record in records]
            settled = refine(Fit(fit.dynamics.frozen(), first), heads, steps=8, damping=1e-6)
            fit = Fit(fit.dynamics, settled.starts)
        fit = refine(fit, records, steps=0)
        if candidate.lags:
            return replace(candidate, fit=self._arx(records, candidate.lags) or fit)
        if seconds <= 0:
            return replace(candidate, fit=fit)
        new = refine(fit, records, candidate.loss, deadline=deadline, tolerance=3e-4, damping=1e-5)
        head = records[0].rows(0, self.space.max_rows)
        sound = self._sound_run(new.dynamics, new.starts[0], head) is not None
        return replace(candidate, fit=new if sound else fit)

    def _sound_run(self, dynamics: StateSpace, start: Array, record: Record) -> Array | None:
        """The free run, unless it diverges on these inputs, or on wider ones."""
        blind = Record(record.u, np.full(record.y.shape, np.nan))
        trials = [dynamics.run(start, blind)[0]]
        if not dynamics.is_linear:
            wider = blind._replace(u=self.space.stress * blind.u[::-1])
            trials.append(dynamics.run(start, wider)[0] / 3)
        bound = 10 * (1 + np.nanmax(np.abs(record.y), initial=0))
        return trials[0] if np.abs(trials).max() < bound else None
