"""A capacity fitted to rated examples, and how far it can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tropism.core.choquet import Capacity, Floats

TWIN_GAP = 0.1
"""Two criteria cannot be told apart if their difference varies by less than this share of one."""


@dataclass(frozen=True)
class CapacityFit:
    """How well a capacity fits the examples that it was made from. Errors are in overall score.

    Attributes
    ----------
    examples
        The number of rated examples.
    rmse
        The root mean squared error on examples that the fit did not see, by cross-validation.
        It is None if there is only one example.
    constant_rmse
        The same error for the mean rating, which ignores all criteria.
    training_rmse
        The error on the examples themselves.
    warnings
        Reasons not to trust the capacity, as sentences.
    """

    examples: int
    rmse: float | None
    constant_rmse: float | None
    training_rmse: float
    warnings: tuple[str, ...] = ()

    def summary(self) -> str:
        """The errors in one line."""
        if self.rmse is None:
            return "one example, so the error is unknown"
        return (
            f"RMSE {self.rmse:.3g} on unseen examples (a constant: {self.constant_rmse:.3g}), "
            f"from {self.examples:,} examples"
        )


def fit_capacity(
    profiles: Floats,
    ratings: Floats,
    names: Sequence[str],
    *,
    folds: int = 5,
    max_error_ratio: float = 0.7,
    significance: float = 0.02,
) -> tuple[Capacity, CapacityFit]:
    """Fit a capacity as `Capacity.fit` does, and test it on examples that it has not seen.

    Parameters
    ----------
    profiles, ratings
        Scores of shape (examples, criteria), and each example's overall score, all from 0 to 1.
    names
        The criteria.
    folds
        The number of parts in the cross-validation.
    max_error_ratio
        The fit is called poor above this share of a constant's error. At 0.7 it explains half
        of the ratings' variance.
    significance
        The chance of wrongly saying that ratings fall as some criterion rises.

    Returns
    -------
    The capacity fitted to all examples, and its errors and warnings.

    Raises
    ------
    InputError
        If there are no examples, or too many criteria for a fit.
    """
    capacity, size = Capacity.fit(profiles, ratings, names), len(ratings)
    training = _rms(capacity.choquet(profiles) - ratings)
    doubts = list(_doubtful_criteria(profiles, ratings, names, significance))
    doubts += _twins(profiles, names) if size > len(names) else ()
    if size <= len(names):
        doubts.append(f"{size} examples are too few to weigh {len(names)} criteria; add more")
    if size == 1:
        return capacity, CapacityFit(size, None, None, training, tuple(doubts))
    predicted, mean = np.empty(size), np.empty(size)
    for fold in range(min(folds, size)):
        held = np.arange(size) % folds == fold
        predicted[held] = Capacity.fit(profiles[~held], ratings[~held]).choquet(profiles[held])
        mean[held] = ratings[~held].mean()
    error, constant = _rms(predicted - ratings), _rms(mean - ratings)
    if error > max_error_ratio * constant:
        verdict = "worse than" if error > constant else "little better than"
        doubts.append(
            f"the capacity fits the ratings {verdict} a constant (RMSE {error:.3g} against "
            f"{constant:.3g}), so do not trust its importances or the plan"
        )
    return capacity, CapacityFit(size, error, constant, training, tuple(doubts))


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _twins(profiles: Floats, names: Sequence[str]) -> Iterator[str]:
    """Pairs of criteria whose scores are so nearly equal that either could carry the weight."""
    for one, other in combinations(range(len(names)), 2):
        spread = profiles[:, one].std()
        if np.std(profiles[:, one] - profiles[:, other]) < TWIN_GAP * spread:
            yield (
                f'"{names[one]}" and "{names[other]}" rise and fall together in the examples, so '
                "how they share their importance is a guess; add examples in which they differ"
            )


def _doubtful_criteria(
    profiles: Floats, ratings: Floats, names: Sequence[str], significance: float
) -> Iterator[str]:
    """Criteria that a capacity cannot weigh: those that never vary, and those that run backwards.

    A capacity never falls as a score rises, but a linear regression can, so a t-test on its
    slopes finds the latter.
    """
    from scipy.special import stdtr

    design = profiles - profiles.mean(axis=0)
    inverse = np.linalg.pinv(design, rcond=1e-9)
    slopes = inverse @ ratings
    freedom = len(ratings) - len(names) - 1
    residuals = ratings - ratings.mean() - design @ slopes
    noise = np.sqrt(residuals @ residuals / max(freedom, 1)) + 1e-6
    for name, scores, slope, weights in zip(names, profiles.T, slopes, inverse, strict=True):
        if not np.ptp(scores):
            yield f'"{name}" is the same in every example, so its importance is a guess'
        elif freedom > 0:
            chance = stdtr(freedom, slope / (noise * np.linalg.norm(weights)))
            if chance < significance / len(names):
                yield (
                    f'the ratings fall as "{name}" rises (slope {slope:.2g}), but a higher score '
                    "must be better; give 1 minus its score, in the examples and under criteria"
                )
