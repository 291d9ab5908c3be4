"""The covariance between rows of features.

It is a sum of three terms, each `variance × correlation(r²)` with its own weighted distance r:

- the *joint* term, over all columns, is what the knobs do;
- the *situation* term is what the load does, whatever the setting;
- the *drift* term is what time does, whatever the load.

In the joint term an ordered knob is *sheared* by the numeric inputs, so that its best position
can slide with the situation.
"""

from typing import NamedTuple

import numpy as np

from tropism.tuning.learning.gp.features import Features, Kind
from tropism.tuning.learning.gp.options import Model
from tropism.tuning.problem.space import Array

OFFSET_SHARE = 0.01
VARIANCE_DEVIATION = 2.0
"""The scale of the prior on the logarithm of each variance."""
DRIFT_WEIGHT = 10.0
"""The prior median weight of time in the drift term, which then lasts about thirty steps."""


def correlation(squared_distances: Array) -> Array:
    """Return the rational quadratic correlation (1 + r²/2)⁻²."""
    root = 1 / (1 + 0.5 * squared_distances)
    return root * root


def correlation_slope(correlations: Array) -> Array:
    """Return the derivative of `correlation` by r², given its values."""
    return -correlations * np.sqrt(correlations)


def squared_distances(first: Array, second: Array) -> Array:
    """Return the squared distance between each row of `first` and each of `second`."""
    distances = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.asarray(distances)


class Term(NamedTuple):
    """One term of the kernel. `rows @ transform` are the points whose distance counts."""

    variance: float
    transform: Array


class Kernel(NamedTuple):
    """The terms, the variance of one measurement's noise, and that of a constant offset."""

    terms: tuple[Term, ...]
    noise: float
    offset: float

    @property
    def prior_variance(self) -> float:
        """The variance at any one point."""
        return self.offset + sum(term.variance for term in self.terms)

    def __call__(self, first: Array, second: Array) -> Array:
        """Return the covariance of each row of `first` with each of `second`."""
        covariance = np.full((len(first), len(second)), float(self.offset))
        for variance, transform in self.terms:
            covariance += variance * correlation(
                squared_distances(first @ transform, second @ transform)
            )
        return covariance


class Hyperparameters:
    """Lays the kernel's free numbers out as one vector, with a prior on each.

    The vector holds the logarithms of the noise, and of each term's variance and weights. The
    shear comes last.
    """

    def __init__(self, features: Features, model: Model) -> None:
        kinds, self._features, self._offset = (
            features.kinds,
            features,
            OFFSET_SHARE * model.signal_variance,
        )
        shrink = min(1.0, model.few_knobs / features.knob_count)
        joint = {
            Kind.TIME: model.time_weight,
            Kind.ERA: model.input_weight,
            Kind.INPUT: model.input_weight,
            Kind.NUMBER: model.number_weight * shrink,
            Kind.LEVEL: model.level_weight * shrink,
            Kind.HAMMING: model.hamming_weight * shrink,
        }
        priors = [(model.signal_variance, joint), (model.drift_variance, {Kind.TIME: DRIFT_WEIGHT})]
        if Kind.INPUT in kinds:
            priors.append((model.signal_variance / 4, {Kind.INPUT: 1.0, Kind.ERA: 1.0}))
        medians = [model.noise_variance]
        self.variances: list[int] = []
        self.columns: list[np.ndarray] = []
        """For each term, the columns that it reads."""
        self.weights: list[np.ndarray] = []
        """For each term, where the weight of each of its columns stands in the vector."""
        for variance, weights in priors:
            groups = np.flatnonzero(np.isin(kinds, list(weights)))
            columns = np.flatnonzero(np.isin(features.groups, groups))
            self.variances.append(len(medians))
            self.columns.append(columns)
            self.weights.append(
                len(medians) + 1 + np.searchsorted(groups, features.groups[columns])
            )
            medians += [variance, *(weights[kind] for kind in kinds[groups])]
        self.sheared = np.ix_(features.numeric_inputs, features.ordered_knobs)
        self.shear = slice(len(medians), None)
        shears = len(features.numeric_inputs) * len(features.ordered_knobs)
        self.prior_mean = np.concatenate([np.log(medians), np.zeros(shears)])
        self.prior_deviation = np.repeat(
            [model.prior_deviation, model.shear_deviation], [len(medians), shears]
        )
        self.prior_deviation[[0, *self.variances]] = VARIANCE_DEVIATION
        has_few_values = np.isin(kinds[features.groups], (Kind.LEVEL, Kind.HAMMING))
        self.discrete_weights = np.unique(self.weights[0][has_few_values])
        """Where the weights of the knobs with few values stand in the vector."""

    def kernel(self, vector: Array) -> Kernel:
        """Return the kernel that a vector stands for."""
        terms: list[Term] = []
        for variance, columns, weights in zip(
            self.variances, self.columns, self.weights, strict=True
        ):
            transform = np.zeros((len(self._features.groups), len(columns)))
            transform[columns, np.arange(len(columns))] = 1
            if not terms:
                transform[self.sheared] = vector[self.shear].reshape(transform[self.sheared].shape)
            terms.append(
                Term(float(np.exp(vector[variance])), transform * np.exp(vector[weights] / 2))
            )
        return Kernel(tuple(terms), float(np.exp(vector[0])), self._offset)
