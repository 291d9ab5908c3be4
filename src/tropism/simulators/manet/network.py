"""A network's movement and traffic: checked once, and laid out for the simulator."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike

WAYPOINT_COLUMNS = ("node", "time", "x", "y")
TRAFFIC_COLUMNS = ("time", "source", "bytes")

MAX_NODES = 2000
MAX_COPIES = 50_000_000
"""Messages times nodes: every node keeps a record of every message."""
MAX_MESSAGE_BYTES = 65_535
MAX_SECONDS = 1e7
"""Up to here, the clock resolves a few nanoseconds."""
MAX_METRES = 1e9


class Network(NamedTuple):
    """Nodes are numbered from 0. Messages are grouped by source, each group in order of time."""

    nodes: int
    duration: float
    legs: NDArray[np.float64]
    """Rows (start, node, x0, y0, vx, vy) by start: from then on, x = x0 + vx * time."""
    times: NDArray[np.float64]
    sources: NDArray[np.int64]
    sizes: NDArray[np.int64]


def read_network(
    waypoints: PathLike, traffic: PathLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The two arrays that `flood` and `rbcast` take, from tables with their columns."""
    from tropism.core.tables import read_table

    return (
        read_table(waypoints, WAYPOINT_COLUMNS).matrix(WAYPOINT_COLUMNS),
        read_table(traffic, TRAFFIC_COLUMNS).matrix(TRAFFIC_COLUMNS),
    )


def lay_out(waypoints: ArrayLike, traffic: ArrayLike, duration: float) -> Network:
    """Check a network, and put it into the simulator's form."""
    if not 0 <= duration <= MAX_SECONDS:
        raise InputError(f"duration is {duration}; expected 0 to {MAX_SECONDS:,.0f} seconds")
    places = _rows(waypoints, "waypoints", WAYPOINT_COLUMNS)
    if not len(places):
        raise InputError("waypoints: there are none; give each node at least one")
    _require(places, "waypoints", places[:, 0] % 1 == 0, "node is not a whole number")
    near = (np.abs(places[:, 2:]) <= MAX_METRES).all(axis=1)
    _require(places, "waypoints", near, f"lies beyond the limit of {MAX_METRES:g} m")
    names = np.unique(places[:, 0])
    if len(names) > MAX_NODES:
        raise InputError(f"waypoints: {len(names):,} nodes pass the limit of {MAX_NODES:,}")
    messages = _messages(traffic, names, duration)
    times, sources, sizes = messages[np.lexsort(messages.T[[2, 0, 1]])].T
    return Network(
        len(names),
        float(duration),
        _legs(places, names),
        times.copy(),
        np.searchsorted(names, sources),
        sizes.astype(np.int64),
    )


def _rows(given: ArrayLike, name: str, columns: tuple[str, ...]) -> NDArray[np.float64]:
    expected = f"{name}: expected rows of numbers ({', '.join(columns)})"
    try:
        rows = np.atleast_2d(np.asarray(given, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}") from error
    if not rows.size:
        return np.empty((0, len(columns)))
    if rows.shape[1:] != (len(columns),):
        raise InputError(f"{expected}, not an array of shape {rows.shape}")
    _require(rows, name, np.isfinite(rows).all(axis=1), "holds NaN or infinity")
    return rows


def _require(rows: NDArray[np.float64], name: str, good: ArrayLike, cause: str) -> None:
    if not np.all(good):
        shown = ", ".join(f"{value:g}" for value in rows[np.argmin(np.asarray(good))])
        raise InputError(f"{name}, row ({shown}): {cause}")


def _messages(
    traffic: ArrayLike, names: NDArray[np.float64], duration: float
) -> NDArray[np.float64]:
    rows = _rows(traffic, "traffic", TRAFFIC_COLUMNS)
    times, sources, sizes = rows.T
    _require(rows, "traffic", times >= 0, "time is negative")
    _require(rows, "traffic", np.isin(sources, names), "unknown source; it has no waypoint")
    fits = (sizes >= 0) & (sizes <= MAX_MESSAGE_BYTES) & (sizes % 1 == 0)
    _require(rows, "traffic", fits, f"bytes is not a whole number up to {MAX_MESSAGE_BYTES:,}")
    if len(rows) * len(names) > MAX_COPIES:
        raise InputError(
            f"traffic: {len(rows):,} messages times {len(names):,} nodes pass the limit of "
            f"{MAX_COPIES:,}; simulate a shorter time"
        )
    if late := np.count_nonzero(times > duration):
        message = f"traffic: left out {late:,} messages due after the end, at {duration:g} s"
        warnings.warn(message, InputWarning, stacklevel=4)
        rows = rows[times <= duration]
    return rows


def _legs(places: NDArray[np.float64], names: NDArray[np.float64]) -> NDArray[np.float64]:
    """A node rests before its first waypoint and after its last."""
    places = places[np.lexsort((places[:, 1], places[:, 0]))]
    change = np.diff(places, axis=0, append=np.inf)
    same_node = change[:, 0] == 0
    moving = same_node & (change[:, 1] > 0)
    jumps = same_node & ~moving & change[:, 2:].any(axis=1)
    _require(places, "waypoints", ~jumps, "the node is in two places at one time")
    legs = np.zeros((len(names) + len(places), 6))
    resting, walking = legs[: len(names)], legs[len(names) :]
    resting[:, 0], resting[:, 1] = -np.inf, np.arange(len(names))
    resting[:, 2:4] = places[np.searchsorted(places[:, 0], names), 2:]
    walking[:, 0], walking[:, 1] = places[:, 1], np.searchsorted(names, places[:, 0])
    walking[moving, 4:] = change[moving, 2:] / change[moving, 1:2]
    walking[:, 2:4] = places[:, 2:] - walking[:, 4:] * places[:, 1:2]
    return legs[np.argsort(legs[:, 0], kind="stable")]
