"""Learning from measurements at once, between two rebuilds of the model."""

import math

import numpy as np

from tropism.core.compiled import kernel
from tropism.tuning.learning.fuzzy.bench import (
    BASELINE,
    POINT,
    PULLS,
    WEIGHT,
    WHITE,
    Bench,
    mean_at,
    put,
    situate,
    variance_at,
)
from tropism.tuning.learning.fuzzy.rules import (
    NOISE,
    Rules,
    append,
)
from tropism.tuning.learning.fuzzy.shape import LEAST_OUTLIER, LUCKY, UNLUCKY
from tropism.tuning.space import Array

KNOWN, SURPRISING = 0.7, 2.0
"""A measurement waits for the next rebuild if the model's variance there is below this share of
the noise, unless it misses by so many deviations."""

FAMILIAR, SHARP = 0.25, 0.007**2
"""A miss tells of a change in the system only where the variance is below this share of the
noise, and a little more. Elsewhere the model may just be wrong."""


@kernel
def absorb(
    rules: Rules,
    prior: Rules,
    bench: Bench,
    samples: tuple[Array, Array, Array],
    signs: Array,
) -> tuple[Array, Array, Array]:
    """Learn (situations, settings, outputs), each as a new rule if it tells something new.

    Gives the errors of prediction [n, outputs], the same in deviations if on familiar ground,
    and each measurement's gain over what the baseline would have done. An output whose sign is 0
    has no outliers.
    """
    situations, settings, targets = samples
    errors, misses, gains = np.zeros_like(targets), np.zeros_like(targets), np.zeros(len(targets))
    none = bench.scratch[0, PULLS, :0]
    for row in range(len(targets)):
        situate(rules, prior, bench, situations[row])
        for output in range(len(signs)):
            target, work = targets[row, output], bench.scratch[output]
            if target != target:
                continue
            put(rules, bench, bench.settings[BASELINE])
            ahead = target - mean_at(rules, prior, bench, output, none)
            gains[row] += bench.limits[WEIGHT, output] * ahead
            put(rules, bench, settings[row])
            error = target - mean_at(rules, prior, bench, output, none)
            variance, noise = variance_at(rules, output, work), rules.sizes[output, NOISE]
            deviation = math.sqrt(variance + noise)
            errors[row, output] = error
            misses[row, output] = (
                error / deviation if variance < FAMILIAR * noise + SHARP else np.nan
            )
            if variance < KNOWN * noise and abs(error) < SURPRISING * deviation:
                continue
            if signs[output]:
                most = deviation * (LUCKY if error * signs[output] > 0 else UNLUCKY)
                error = math.copysign(min(abs(error), max(most, LEAST_OUTLIER)), error)
            if rules.counts[output] < rules.weights.shape[1]:
                point = work[POINT, : rules.transform.shape[2]]
                append(rules, output, point, work[WHITE], error, variance + noise)
    return errors, misses, gains
