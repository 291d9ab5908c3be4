"""The default ensemble: recentred members and the user's own, weighted in one regression."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from tropism.core.compiled import kernel
from tropism.learn.bci import regression
from tropism.learn.bci.frames import Frame, recentre, row_length
from tropism.learn.bci.members import POOLED_SPREAD, Members, targets_of
from tropism.learn.bci.regression import OFFSET, Regression, absorb, answer, project
from tropism.learn.bci.tangent import channel_gains, normalise, normalise_all, tangents
from tropism.learn.bci.trials import MAX_CALIBRATION, Trials
from tropism.learn.ensemble.scores import Floats

LABELLED = 192
"""Labelled trials kept, shared among the classes, unless the calibration had more."""

RECENT = 96
"""The latest trials are kept, labelled or not. At most this many pass between two recentrings."""

GROWTH = 1.0
"""Early on, recentre whenever the trials have grown by this share. Oftener gains nothing."""

CONFIDENCE = 2.5
"""Log-odds for each unit of score."""

_KEPT = ("shapes", "powers", "targets", "trusts")


@kernel
def _step(
    covariance: Floats,
    gains: Floats,
    shapes: Floats,
    powers: Floats,
    place: int,
    frame: Frame,
    fit: Regression,
    count: int,
    transfer: float,
    scores: Floats,
) -> int:
    """Keep a trial at `place`, put its row in `fit.rows[count]`, and classify it."""
    powers[place] = normalise(covariance, gains, shapes[place])
    vector = tangents(shapes[place : place + 1], powers[place : place + 1], frame.white)[0]
    row = fit.rows[count]
    for i in range(len(vector)):
        row[i] = (vector[i] - frame.centre[i]) * frame.scale
    np.dot(frame.directions, row[: len(vector)], row[len(vector) :])
    project(fit, count)
    return answer(fit, count, transfer, scores)


class RecentredEnsemble:
    """One user's session, in memory that is set aside at its start."""

    def __init__(self, members: Members, calibration: Trials) -> None:
        count, channels, _ = calibration.covariances.shape
        classes = members.directions.shape[1]
        self.gains = channel_gains(calibration.covariances)
        quota = max(LABELLED // classes, int(np.bincount(calibration.codes).max()))
        self._set_aside(members, channels, quota)
        self.shapes[:count], self.powers[:count] = normalise_all(
            calibration.covariances, self.gains
        )
        self.targets[:count], self.trusts[:count] = self.certain[calibration.codes], 1
        self.held = count
        self._recentre()

    def _set_aside(self, members: Members, channels: int, quota: int) -> None:
        classes = members.directions.shape[1]
        self.members, self.transfer = members, members.transfer / POOLED_SPREAD
        self.quota = quota
        room = self.quota * classes + 2 * RECENT
        self.shapes, self.powers = np.empty((room, channels, channels)), np.empty(room)
        self.targets, self.trusts = np.zeros((room, classes)), np.zeros(room)
        self.certain = targets_of(np.eye(classes))
        self.fit = Regression(
            np.empty((room, row_length(members, channels))),
            np.empty((room, room)),
            np.empty((2 * classes, room)),
        )
        self.scores = np.zeros(classes)

    def content(self) -> dict[str, Any]:
        """The kept trials and the members, from which `restored` finds all else again."""
        trials = {name: getattr(self, name)[: self.held] for name in _KEPT}
        counts = {"quota": self.quota, "settled": self.settled}
        return trials | counts | {"gains": self.gains} | self.members._asdict()

    @classmethod
    def restored(cls, content: Mapping[str, Any], classes: int) -> Self:
        """The session of which `content` was taken. Kernels trust shapes, so all are checked."""

        def array(name: str, *shape: int) -> Floats:
            values = np.array(content[name], dtype=np.float64).reshape(shape)
            if not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite")
            return values

        self, channels, held = cls.__new__(cls), len(content["gains"]), len(content["powers"])
        size, quota = len(content["spreads"]), int(content["quota"])
        if not (size and 0 < content["settled"] <= held <= content["settled"] + RECENT):
            raise ValueError("the counts do not match")
        if not LABELLED // classes <= quota <= MAX_CALIBRATION // classes:
            raise ValueError("the quota is impossible")
        directions = array("directions", size, classes, channels * (channels + 1) // 2 + 1)
        members = Members(directions, array("spreads", size), float(content["transfer"]))
        self._set_aside(members, channels, quota)
        self.gains = array("gains", channels, channels)
        for name in _KEPT:
            store = getattr(self, name)
            store[:held] = array(name, held, *store.shape[1:])
        self.held = int(content["settled"])
        self._recentre()
        for place in range(self.settled, held):  # the steps since the last recentring
            trial = slice(place, place + 1)
            self.fit.rows[self.count] = self.frame.rows(self.shapes[trial], self.powers[trial])[0]
            project(self.fit, self.count)
            answer(self.fit, self.count, self.transfer, self.scores)
            if self.trusts[place]:
                absorb(self.fit, self.count, self.targets[place], self.trusts[place])
                self.count += 1
        self.held = held
        return self

    def step(self, covariance: Floats) -> int:
        """Classify one trial, and keep it for the next recentring."""
        if self.held >= self.due:
            self._forget()
            self._recentre()
        trial = covariance, self.gains, self.shapes, self.powers, self.held
        self.trusts[self.held] = 0
        self.held += 1
        return _step(*trial, self.frame, self.fit, self.count, self.transfer, self.scores)

    def belief(self) -> list[float]:
        """The chance of each class at the last step."""
        odds = [math.exp(CONFIDENCE * score) for score in self.scores.tolist()]
        total = sum(odds)
        return [each / total for each in odds]

    def learn(self, chances: Floats, trust: float) -> None:
        """Take the chance that each class was the true one at the last step."""
        target = np.dot(chances, self.certain, self.targets[self.held - 1])
        self.trusts[self.held - 1] = trust
        absorb(self.fit, self.count, target, trust)
        self.count += 1

    def probabilities(self, covariances: Floats) -> Floats:
        """The chances [trials, classes], without adapting."""
        rows = self.frame.rows(*normalise_all(covariances, self.gains))
        coefficients, offsets = self._coefficients()
        scores = rows @ coefficients.T + offsets
        odds = np.exp(CONFIDENCE * scores)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def weights(self) -> Floats:
        """Each member's share of the scores' spread on the labelled trials; the user's is last."""
        size, classes, _ = self.members.directions.shape
        rows, (coefficients, _) = self.fit.rows[: self.count], self._coefficients()
        end = rows.shape[1]
        starts = [0, *range(end - size * classes, end + 1, classes)]
        parts = map(slice, starts, starts[1:])
        spreads = np.array([np.linalg.norm(rows[:, p] @ coefficients[:, p].T) for p in parts])
        spreads[0] += 1e-12  # where nothing tells the classes apart
        return np.asarray(np.roll(spreads / spreads.sum(), -1))

    def _coefficients(self) -> tuple[Floats, Floats]:
        """The posterior mean [classes, row], and each class's constant."""
        mean = regression.pooled_mean(self.fit.solved, self.count, self.transfer)
        duals = regression.duals(self.fit, self.count, mean)
        coefficients = duals @ self.fit.rows[: self.count]
        coefficients[:, -len(duals) :] += mean * np.eye(len(duals))
        return coefficients, OFFSET * duals.sum(axis=1)

    def _forget(self) -> None:
        """Keep the latest trials, and the latest labelled ones of each class."""
        if self.held <= RECENT:
            return
        keep = np.arange(self.held) >= self.held - RECENT
        codes = np.where(self.trusts[: self.held], self.targets[: self.held].argmax(axis=1), -1)
        for code in range(len(self.scores)):
            keep[np.flatnonzero(codes == code)[-self.quota :]] = True
        kept = np.flatnonzero(keep)
        self.held = len(kept)
        for store in (self.shapes, self.powers, self.targets, self.trusts):
            store[: self.held] = store[kept]

    def _recentre(self) -> None:
        """Measure all kept trials from their present mean, and fit afresh."""
        held = self.held
        labelled = self.trusts[:held].nonzero()[0]
        targets = self.targets[labelled]
        self.frame, rows, products = recentre(
            self.shapes[:held], self.powers[:held], labelled, targets, self.members
        )
        self.count: int = len(rows)
        self.fit.rows[: self.count] = rows
        self.fit.factor[: self.count, : self.count] = products
        regression.absorb_all(self.fit, targets, self.trusts[labelled])
        self.settled: int = held
        self.due: int = held + min(math.ceil(GROWTH * held), RECENT)
