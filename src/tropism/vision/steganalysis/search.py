"""Growing an ensemble, with its subspace and size chosen by out-of-bag error.

After Kodovský, Fridrich and Holub (2012).
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from tropism.core.parallel import executor
from tropism.core.progress import track
from tropism.vision.steganalysis.committee import Committee
from tropism.vision.steganalysis.learners import Learner, Sample, fit_learner

MOST_LEARNERS = 501
MOST_DIMENSIONS = 3200
"""The largest subspace that the search tries."""

_FIRST_DIMENSIONS = 800
_TRIAL_LEARNERS = 51
_BATCH = 50  # even, so that the count stays odd and no vote ties
_TOLERANCE = 0.005  # a smaller change in the error is no change
_SMOOTHING = 5


@dataclass(frozen=True)
class Fit:
    """An ensemble, and how it does on the groups that each learner left out."""

    committee: Committee
    scores: NDArray[np.float64]
    """Each row's share of "stego" votes, among the learners that did not see it."""
    error: float
    trials: dict[int, float]
    """The error of a small ensemble, for each size of subspace that was tried."""


def detection_error(
    scores: NDArray[np.float64], stego: NDArray[np.bool_], quorum: float = 0.5
) -> float:
    """The mean of the false-alarm and miss rates. A tied vote is half an error.

    >>> detection_error(np.array([0.1, 0.9, 0.8]), np.array([False, False, True]))
    0.25
    """
    alarms = (np.sign(scores - quorum) + 1) / 2
    return float(alarms[~stego].mean() + 1 - alarms[stego].mean()) / 2


@dataclass
class _Growth:
    """The learners of one size of subspace, with the error after each."""

    sample: Sample
    dimensions: int
    seed: int
    pool: Executor
    learners: list[Learner] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._votes, self._voters = np.zeros((2, len(self.sample.stego)))

    @property
    def scores(self) -> NDArray[np.float64]:
        undecided = np.full(len(self._votes), 0.5)
        return np.asarray(np.divide(self._votes, self._voters, undecided, where=self._voters > 0))

    @property
    def error(self) -> float:
        return float(np.mean(self.errors[-_SMOOTHING:]))

    @property
    def settled(self) -> bool:
        """Whether the smoothed error has stayed in a narrow band for a whole batch."""
        recent = self.errors[-_BATCH - _SMOOTHING :]
        smoothed = np.convolve(recent, np.full(_SMOOTHING, 1 / _SMOOTHING), "valid")
        return bool(np.ptp(smoothed) <= max(_TOLERANCE, 2 / len(self._votes)))

    def grow_to(self, count: int) -> None:
        numbers = range(len(self.learners), count)
        seeds = [np.random.SeedSequence([self.seed, number]) for number in numbers]
        fitted = self.pool.map(partial(fit_learner, self.sample, self.dimensions), seeds)
        for learner in track(fitted, f"Learners of {self.dimensions} features", len(seeds)):
            self.learners.append(learner)
            self._votes += learner.votes & learner.out_of_bag
            self._voters += learner.out_of_bag
            self.errors.append(detection_error(self.scores, self.sample.stego))


def fit_ensemble(
    sample: Sample, learners: int | None, dimensions: int | None, seed: int, jobs: int | None
) -> Fit:
    """Fit that many learners of that many dimensions; None asks for a search."""
    # Whole learners keep the cores busier than BLAS does, and the result is the same on any number.
    with threadpool_limits(1, "blas"), executor(jobs) as pool:
        tried: dict[int, _Growth] = {}

        def error_at(size: int) -> float:
            if size not in tried:
                tried[size] = _Growth(sample, size, seed, pool)
                tried[size].grow_to(min(learners or _TRIAL_LEARNERS, _TRIAL_LEARNERS))
            return tried[size].error

        size = dimensions or min(_FIRST_DIMENSIONS, len(sample.columns))
        error_at(size)
        most = min(MOST_DIMENSIONS, len(sample.columns))
        for factor in () if dimensions else (2, 2**0.5):
            while error_at(size) > _TOLERANCE:
                rival = min(_neighbours(size, factor, most, tried), key=error_at, default=size)
                if error_at(rival) >= error_at(size) - _TOLERANCE:
                    break
                size = rival
        trials = {each: tried[each].error for each in sorted(tried)}
        growth = tried[size]
        growth.grow_to(learners or _TRIAL_LEARNERS + _BATCH)
        while learners is None and len(growth.learners) < MOST_LEARNERS and not growth.settled:
            growth.grow_to(len(growth.learners) + _BATCH)
    subspaces, weights, thresholds, *_ = map(np.array, zip(*growth.learners, strict=True))
    return Fit(Committee(subspaces, weights, thresholds), growth.scores, growth.errors[-1], trials)


def _neighbours(centre: int, factor: float, most: int, tried: Iterable[int]) -> list[int]:
    """The sizes a factor below and above, unless one within a tenth of them has been tried."""
    sizes = (max(1, round(centre / factor)), min(most, round(centre * factor)))
    return [size for size in sizes if all(abs(size - other) > size / 10 for other in tried)]
