"""The sector model of a node's situation (Figure 2 of the paper)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

RING_METRES = (50, 125, 200, 250, 375, 500)
RING_SECTORS = (1, 4, 8, 16, 32, 32)
RINGS = tuple(f"within_{metres}" for metres in RING_METRES)
"""The names of a situation's six figures."""

_EDGES = np.array((0, *RING_METRES))
_CUTS = np.array(RING_SECTORS)
_FIRST = np.cumsum(_CUTS) - _CUTS
_RING_OF = np.repeat(np.arange(len(_CUTS)), _CUTS)


def sector_counts(offsets: ArrayLike) -> NDArray[np.intp]:
    """How many neighbours are in each of the 93 sectors, given their (x, y) from the node.

    Sectors run ring by ring from the inside, anticlockwise from the east.
    """
    x, y = np.asarray(offsets, dtype=np.float64).reshape(-1, 2).T
    rings = np.searchsorted(RING_METRES, np.hypot(x, y))
    near = rings < len(RING_METRES)
    rings, turns = rings[near], np.arctan2(y, x)[near] / (2 * np.pi)
    within = np.floor(turns * _CUTS[rings]).astype(np.intp) % _CUTS[rings]
    return np.bincount(_FIRST[rings] + within, minlength=len(_RING_OF))


def ring_figures(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The square roots of the cumulative ring counts, which turning or mirroring leaves alone.

    >>> ring_figures(sector_counts([(10, 0), (0, 300), (-300, 0), (0, -300)])).tolist()
    [1.0, 1.0, 1.0, 1.0, 2.0, 2.0]
    """
    return np.asarray(np.sqrt(np.cumsum(np.add.reduceat(counts, _FIRST))))


def ring_members(figures: ArrayLike) -> NDArray[np.intp]:
    """The ring of each neighbour, inside out, as near these figures as whole nodes allow.

    >>> ring_members([1, 1, 1, 1, 1.7, 2]).tolist()
    [0, 4, 4, 5]
    """
    cumulative = np.maximum.accumulate(np.rint(np.square(figures))).astype(np.intp)
    return np.repeat(np.arange(len(_CUTS)), np.diff(cumulative, prepend=0))


def place_in_rings(
    rings: NDArray[np.intp], areas: NDArray[np.float64], turns: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Offsets (x, y), each outside that share of its ring's area, and so many turns from east."""
    inner, outer = _EDGES[rings] ** 2, _EDGES[rings + 1] ** 2
    return polar(np.sqrt(inner + areas * (outer - inner)), turns)


def place_in_sectors(counts: NDArray[np.intp], chance: np.random.Generator) -> NDArray[np.float64]:
    """Offsets (x, y) that have these sector counts, each uniform over its sector's area."""
    sectors = np.repeat(np.arange(len(counts)), counts)
    rings, (areas, within) = _RING_OF[sectors], chance.random((2, len(sectors)))
    return place_in_rings(rings, areas, (sectors - _FIRST[rings] + within) / _CUTS[rings])


def polar(lengths: NDArray[np.float64], turns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Vectors (x, y) of these lengths, so many turns anticlockwise from the east."""
    angles = 2 * np.pi * turns
    return np.column_stack((lengths * np.cos(angles), lengths * np.sin(angles)))
