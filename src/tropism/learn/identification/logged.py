"""An LPV model of a plant whose states are all logged, as a simulator's can be."""

from collections.abc import Sequence

import numpy as np

from tropism.learn.identification.arrays import Array, Mask
from tropism.learn.identification.refine import Fit, Record, refine, residuals
from tropism.learn.identification.starts import regress
from tropism.learn.identification.statespace import StateSpace


def fit_logged_states(
    experiments: Sequence[tuple[Array, Array]], schedule: int, links: Mask, steps: int = 8
) -> tuple[Array, Array]:
    """Fit `x[k+1] = (M[0] + p M[1]) @ (x, u, 1)` to a plant whose states are all logged.

    Parameters
    ----------
    experiments
        Pairs of inputs [T, k] and states [T, n].
    schedule
        The place of `p` among the inputs.
    links
        What each state may depend on [n, n + k].
    steps
        Steps on the free-run error, from the least-squares fit of single steps.

    Returns
    -------
    tuple
        `M` [2, n, n + k + 1] in the data's units, and each state's free-run RMSE.
    """
    joined = np.concatenate([np.hstack([x, u]) for u, x in experiments])
    centre, scale = joined.mean(axis=0), joined.std(axis=0)
    n, one = links.shape
    tables = [(np.hstack([x, u]) - centre) / scale for u, x in experiments]
    now = np.concatenate([table[:-1] for table in tables])
    following = np.concatenate([table[1:, :n] for table in tables])
    features = np.column_stack([now, np.ones(len(now)), now * now[:, [n + schedule]]])
    free = np.zeros((2 * n, 2 * one + 1), dtype=bool)
    free[:n] = np.column_stack([links, np.ones(n), links])
    weights = np.eye(2 * n, 2 * one + 1, -n)
    weights[:, n:] = 0
    for state in range(n):
        weights[state, free[state]] = regress(features[:, free[state]], following[:, state])
    limits = np.array([[-np.inf], [np.inf]]).repeat(n, axis=1)
    products = np.array([(j, n + schedule, one) for j in range(one)])
    network = StateSpace.linear(weights[:, : one + 1], limits).network
    dynamics = StateSpace(network._replace(weights=weights, products=products), free.ravel())
    records = [Record(table[:, n:].copy(), table[:, :n].copy()) for table in tables]
    start = Fit(dynamics, np.array([table[0, :n] for table in tables]))
    fit = refine(start, records, steps=steps, damping=1e-6) if steps else start
    errors = np.sqrt(np.mean(np.concatenate(residuals(fit, records)) ** 2, axis=0)) * scale[:n]

    weights = fit.dynamics.network.weights[:n]
    scaling = np.diag(np.r_[1 / scale, 1])
    scaling[:-1, -1] = -centre / scale
    fixed = scale[:n, None] * weights[:, : one + 1] @ scaling
    fixed[:, -1] += centre[:n]
    varying = scale[:n, None] * weights[:, one + 1 :] @ scaling[:-1] / scale[n + schedule]
    return np.array([fixed - centre[n + schedule] * varying, varying]), errors
