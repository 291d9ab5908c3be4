"""The features of an image: the spatial and colour rich models, and the gradient features.

Only runs down columns are ever counted, because whole rows then go through vector instructions.
Runs along rows are those down the columns of the transposed image, under transposed filters.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError, unknown
from tropism.core.parallel import executor
from tropism.vision.steganalysis.cooccurrence import Counting, count_runs, residual_levels
from tropism.vision.steganalysis.pixels import Pixels, checked, tiles
from tropism.vision.steganalysis.submodels import (
    CLASSES,
    FIRST_ORDER,
    Named,
    ResidualClass,
    colour_submodels,
    spatial_submodels,
)

KINDS = ("srmq1", "scrmq1", "gradient", "all")
GREY_FEATURES, COLOUR_FEATURES, GRADIENT_FEATURES = 12_753, 21_157, 3_000

_SPATIAL = Counting(limit=2, length=4, stride=2)
_COLOUR = Counting(limit=3, length=3, stride=1)
_GRADIENT = Counting(limit=1, length=4, stride=4)
_GRADIENT_STEPS = {"q01": 0.1, "q03": 0.3, "q05": 0.5, "q07": 0.7, "q09": 0.9, "q1": 1.0}
_TIE = 1e-9  # differences of cosines often equal a threshold, up to rounding
_ALONG, _DOWN = 0, 1


def features(
    image: ArrayLike, kind: str = "all", jobs: int | None = None
) -> dict[str, NDArray[np.float64]]:
    """Compute the rich-model and gradient features of an image.

    Parameters
    ----------
    image
        uint8, grey (H, W) or RGB (H, W, 3). A grey image has the spatial submodels only.
    kind
        "srmq1" (12,753 spatial values, summed over the channels), "scrmq1" (with 5,404 colour
        values), "gradient" (3,000) or "all".
    jobs
        The threads that share the work; by default one for each core.

    Returns
    -------
    dict
        The values of each submodel, in order of name.

    Raises
    ------
    InputError
        If the kind is unknown, or the image is not as described or under 8 pixels a side.

    Examples
    --------
    >>> found = features(np.zeros((16, 16, 3), np.uint8))
    >>> len(found), sum(map(len, found.values()))
    (135, 21157)
    """
    check_kind(kind)
    pixels = checked(image)
    colour = pixels.shape[2] == 3
    if kind == "gradient" and not colour:
        raise InputError("a grey image has no gradient features; they compare colour channels")
    models = {"": [_gradient_model(pixels)] * (colour and kind in ("gradient", "all"))}
    families = CLASSES if kind != "gradient" else ()
    models["_q1"] = [_rich_model(pixels, each, colour and kind != "srmq1") for each in families]
    parts = defaultdict(list)
    with executor(jobs) as pool:
        begun: list[tuple[str, Any]] = [
            (end, pool.submit(partial(list, model))) for end in models for model in models[end]
        ]
        for ending, submodels in begun:
            for name, values in submodels.result():
                parts[name + ending].append(values)
    return {name: np.concatenate(parts[name]) for name in sorted(parts)}


def check_kind(kind: str) -> None:
    """Refuse an unknown kind of features."""
    if kind not in KINDS:
        raise InputError(unknown("kind", kind, KINDS))


def feature_row(image: ArrayLike, kind: str = "all") -> NDArray[np.float32]:
    """`features`, end to end and on one core. The gradient features, if any, come first."""
    return np.concatenate(list(features(image, kind, jobs=1).values()), dtype=np.float32)


class _Tile(NamedTuple):
    direction: int
    filters: NDArray[np.int16]
    planes: NDArray[np.int16]
    """(rows, channels, columns)."""
    shared: int
    """Rows of residuals that the tile above has too."""


def _tiles(pixels: Pixels, family: ResidualClass, border: int) -> Iterator[_Tile]:
    """The transposed image and then the image, in tiles whose residuals lose `border` pixels."""
    filters = np.array(list(family.filters.values()))
    overlap = _SPATIAL.length - 1
    for direction in (_ALONG, _DOWN):
        view = pixels if direction == _DOWN else pixels.swapaxes(0, 1)
        taps = filters if direction == _DOWN else filters.swapaxes(1, 2)
        for rows, columns in tiles(view.shape, border + overlap, border):
            planes = view[rows, columns].swapaxes(1, 2).astype(np.int16, order="C")
            yield _Tile(direction, taps, planes, overlap if rows.start else 0)


def _as_maps(levels: NDArray[np.int8]) -> tuple[NDArray[np.int8], int]:
    """(filters, rows, ...) as `count_runs` takes it."""
    return np.ascontiguousarray(levels).reshape(len(levels), -1), levels[0, 0].size


def _scaled(tables: NDArray[np.int64], total: int) -> NDArray[np.float64]:
    return np.asarray(tables * (total / tables.sum(axis=-1, keepdims=True)))


def _rich_model(pixels: Pixels, family: ResidualClass, with_colour: bool) -> Named:
    # Rounding r / c with halves away from zero reaches k where |r| ≥ (k - ½)c.
    thresholds = np.ceil((np.arange(_COLOUR.limit) + 0.5) * family.divisor)
    runs = np.zeros((2, len(family.groups), _SPATIAL.bins), np.int64)
    triples = np.zeros((len(family.groups), _COLOUR.bins), np.int64)
    for direction, filters, planes, shared in _tiles(pixels, family, 2 * family.margin):
        levels = residual_levels(planes, filters, thresholds)
        count_runs(*_as_maps(levels), family.members, _SPATIAL, runs[direction])
        if with_colour and direction == _DOWN:
            by_channel = levels[:, shared:].swapaxes(1, 2)
            count_runs(*_as_maps(by_channel), family.members, _COLOUR, triples)
    yield from spatial_submodels(
        family, family.name, _scaled(runs, pixels.shape[2]), _SPATIAL.limit
    )
    if with_colour:
        yield from colour_submodels(family, _scaled(triples, 1), _COLOUR.limit)


def _gradient_model(pixels: Pixels) -> Named:
    family = FIRST_ORDER
    thresholds = np.array(list(_GRADIENT_STEPS.values())) / 2 - _TIE
    runs = np.zeros((len(thresholds), 2, len(family.groups), _GRADIENT.bins), np.int64)
    for direction, filters, planes, _ in _tiles(pixels, family, 2 * family.margin + 1):
        cosines = np.empty((len(planes) - 1, 2, planes.shape[2] - 1))
        _gradient_cosines(planes, cosines)
        maps = _as_maps(residual_levels(cosines, filters, thresholds))
        for step, tables in enumerate(runs):
            count_runs(*maps, family.members, _GRADIENT._replace(dead_zone=step), tables[direction])
    for step_name, tables in zip(_GRADIENT_STEPS, runs, strict=True):
        for name, values in spatial_submodels(family, "g", _scaled(tables, 2), _GRADIENT.limit):
            yield f"{name}_{step_name}", values


@kernel
def _gradient_cosines(planes: NDArray[np.int16], cosines: NDArray[np.float64]) -> None:
    """The cosine of the angle from the red gradient to the green one, and to the blue one."""
    for y in range(len(cosines)):
        red, red_below = planes[y, 0], planes[y + 1, 0]
        for other in range(2):
            line, below, out = planes[y, other + 1], planes[y + 1, other + 1], cosines[y, other]
            for x in range(len(out)):
                a, b = float(red[x + 1] - red[x]), float(red_below[x] - red[x])
                c, d = float(line[x + 1] - line[x]), float(below[x] - line[x])
                out[x] = (a * c + b * d) / np.sqrt(max((a * a + b * b) * (c * c + d * d), 1.0))
