"""A linearised plant's step responses, and their sums over the blocks of a horizon."""

import numpy as np

from tropism.learn.identification.arrays import Array, Indices

BLOCK_GROWTH = 0.3
"""A block of moves lasts this share of the time before it, and at least one sample."""
SETTLED = 0.02
"""A response has settled once it stays within this share of its size from its last value."""


def step_responses(A: Array, B: Array, C: Array, D: Array, rows: int) -> Array:
    """The outputs [rows, m, k] from the row in which each input steps by one."""
    seen, power = C[None], A
    while len(seen) < rows:  # doubling takes a few products in place of one for each row
        seen, power = np.concatenate([seen, seen @ power]), power @ power
    return np.concatenate([D[None], seen[: rows - 1] @ B]).cumsum(axis=0)


def settling_rows(responses: Array) -> int:
    """After how many rows all `responses` have settled; for an integrator, its slope has."""
    sizes = np.abs(responses).max(axis=0)
    late = np.abs(responses[-1] - responses[len(responses) // 2])
    slopes = np.diff(responses, axis=0, prepend=0)
    shapes = np.where(late > 0.4 * sizes, slopes, responses)
    away = np.abs(shapes - shapes[-1]) > SETTLED * np.abs(shapes).max(axis=0)
    # A coupling that is lost beside the output's main one does not count.
    away &= sizes > SETTLED * sizes.max(axis=1, keepdims=True)
    return int(np.flatnonzero(away.any(axis=(1, 2))).max(initial=0)) + 1


def block_edges(horizon: int) -> Indices:
    """The samples at which blocks start, and then the horizon.

    >>> block_edges(20).tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 18, 20]
    """
    edges = [0]
    while edges[-1] < horizon:
        edges.append(min(horizon, edges[-1] + max(1, int(BLOCK_GROWTH * edges[-1]))))
    return np.array(edges)


def block_effects(responses: Array, edges: Indices) -> Array:
    """Each output at samples 1 to the horizon [m × horizon, k × blocks], for each block's move.

    A move is spread evenly over its block. `responses` start one sample after the step.
    """
    horizon, m, _ = responses.shape
    sums = np.concatenate([np.zeros_like(responses[:1]), responses.cumsum(axis=0)])
    since = np.maximum(np.arange(1, horizon + 1)[:, None] - edges, 0)
    ramps = -np.diff(sums[since], axis=1) / np.diff(edges)[:, None, None]
    return np.asarray(ramps.transpose(2, 0, 3, 1).reshape(m * horizon, -1))
