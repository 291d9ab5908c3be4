"""How the inputs of a table move together, so that an impossible combination is noticed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tropism.learn.anfis.shapes import Floats

MOST_INPUTS = 50
ROWS_PER_INPUT = 20
"""With more inputs of numbers than the first, or fewer rows than this, no relation is learned."""
MOST_UNEXPLAINED = 0.25
"""An input has a relation if the others leave at most this share of its variance."""
TOLERANCE = 2.5
"""As a multiple of the distance within which 99.9% of the training rows lie."""
LEAST_TOLERANCE = 0.25
"""In standard deviations of the input, so that rounding does not break an exact relation."""


@dataclass(frozen=True)
class Relation:
    """The input numbered `input` lies within `tolerance` of a linear formula of the others."""

    input: int
    slopes: tuple[float, ...]
    constant: float
    tolerance: float

    def expected(self, rows: Floats) -> Floats:
        """What the other inputs of each row say that this one should be."""
        expected: Floats = rows @ np.array(self.slopes) + self.constant
        return expected


def learn_relations(rows: Floats, numeric: Sequence[int]) -> tuple[Relation, ...]:
    """Regress each of the `numeric` inputs on the others, and keep the close fits."""
    spans = np.ptp(rows, axis=0)
    varying = [at for at in numeric if spans[at] > 0]
    if not 1 < len(varying) <= min(MOST_INPUTS, len(rows) // ROWS_PER_INPUT):
        return ()
    means = rows[:, varying].mean(axis=0)
    table = (rows[:, varying] - means) / spans[varying]
    spreads = table.std(axis=0) * spans[varying]
    table /= table.std(axis=0)
    # Row i of the inverse correlations, over its diagonal, gives the residual of column i.
    precision = np.linalg.inv(table.T @ table / len(table) + 1e-4 * np.eye(len(varying)))
    relations = []
    for place, weights in enumerate(precision / np.diag(precision)[:, None]):
        residuals = table @ weights
        if residuals.var() <= MOST_UNEXPLAINED:
            slopes = np.zeros(rows.shape[1])
            slopes[varying] = -weights * (spreads[place] / spreads)
            slopes[varying[place]] = 0
            reach = max(TOLERANCE * np.quantile(abs(residuals), 0.999), LEAST_TOLERANCE)
            constant, tolerance = means[place] - slopes[varying] @ means, reach * spreads[place]
            relations.append(
                Relation(varying[place], tuple(slopes.tolist()), float(constant), float(tolerance))
            )
    return tuple(relations)
