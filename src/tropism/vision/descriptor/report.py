"""The page of a match: the matched points, and one picture laid over the other."""

from collections.abc import Sequence

import numpy as np

from tropism.core.errors import needs_extra
from tropism.core.files import PathLike
from tropism.core.reports import COLOURS, Block, facts, heading, picture, table, write_report
from tropism.vision.descriptor.extractor import as_grey
from tropism.vision.descriptor.geometry import Matrix, depths, mapped, shrunk
from tropism.vision.descriptor.matching import Match
from tropism.vision.images import Pixels, encode_image

with needs_extra("vision"):
    import cv2

SHOWN_PIXELS = 600_000
MOST_LINES = 80
GAP = 12
LONGEST_SIDE = 16_000  # of what JPEG and OpenCV's warp take, with room for two side by side
OUTLIER, OUTLINE, INLIER = (tuple(bytes.fromhex(COLOURS[n][1:])) for n in (1, 4, 5))


def write_match_report(
    path: PathLike, result: Match, first: Pixels, second: Pixels, names: Sequence[str] = ("A", "B")
) -> None:
    """Write a page that draws what `match(first, second)` found.

    Parameters
    ----------
    path
        The HTML file.
    result
        What `match` gave.
    first, second
        The pictures that it was given.
    names
        What to call them.
    """
    (a, shrink_a), (b, shrink_b) = _shown(first), _shown(second)
    starts, ends = mapped(shrink_a, result.points[:, 0]), mapped(shrink_b, result.points[:, 1])
    figures = {
        "Keypoints in A": result.keypoints[0],
        "Keypoints in B": result.keypoints[1],
        "Matches": result.matches,
        "Inliers": result.inliers,
    }
    caption = (
        f"A (left) is {names[0]}; B is {names[1]}. Inliers are blue and other matches red. "
        f"Lines join up to {MOST_LINES} of them."
    )
    blocks: list[Block] = [
        facts(figures),
        f"No homography: {result.reason}." if result.reason else "The pictures share a plane.",
        heading("Matches"),
        _jpeg(_side_by_side(a, b, starts, ends, result.is_inlier.tolist()), caption),
    ]
    if result.homography is not None:
        blocks += [
            heading("Overlay"),
            _jpeg(
                _overlay(a, b, shrink_b @ result.homography @ np.linalg.inv(shrink_a)),
                "A, warped into the outline, is magenta and B is green. Where they agree the "
                "picture is grey; coloured fringes show where they do not line up.",
            ),
            heading("Homography from A to B"),
            table(["x", "y", "1"], [[f"{x:.8g}" for x in row] for row in result.homography]),
        ]
    write_report(path, f"Match of {names[0]} and {names[1]}", blocks)


def _shown(image: Pixels) -> tuple[Pixels, Matrix]:
    return shrunk(as_grey(image), SHOWN_PIXELS, LONGEST_SIDE)


def _jpeg(pixels: Pixels, caption: str) -> Block:
    return picture(encode_image(pixels, ".jpg"), caption, "image/jpeg")


def _side_by_side(a: Pixels, b: Pixels, starts: Matrix, ends: Matrix, good: list[bool]) -> Pixels:
    left = a.shape[1] + GAP
    canvas = np.full((max(len(a), len(b)), left + b.shape[1], 3), 255, np.uint8)
    canvas[: len(a), : a.shape[1]], canvas[: len(b), left:] = a[..., None], b[..., None]
    pairs = np.stack([starts, np.add(ends, (left, 0))], axis=1).round().astype(int).tolist()
    every = len(pairs) // MOST_LINES + 1
    for n, (pair, is_inlier) in enumerate(zip(pairs, good, strict=True)):
        colour = INLIER if is_inlier else OUTLIER
        for point in pair:
            cv2.circle(canvas, point, 2, colour, cv2.FILLED, cv2.LINE_AA)
        if n % every == 0:
            cv2.line(canvas, pair[0], pair[1], colour, 1, cv2.LINE_AA)
    return canvas


def _overlay(a: Pixels, b: Pixels, homography: Matrix) -> Pixels:
    size = b.shape[1], b.shape[0]
    places = np.indices(size).T.reshape(-1, 2).astype(np.float64)
    in_front = depths(np.linalg.inv(homography).astype(np.float64), places).reshape(b.shape) > 0
    covered = (cv2.warpPerspective(np.ones_like(a), homography, size) > 0) & in_front
    warped = np.where(covered, cv2.warpPerspective(a, homography, size), b).astype(np.uint8)
    canvas = np.dstack([warped, b, warped])
    outline, _ = cv2.findContours(covered.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(canvas, outline, -1, OUTLINE, 2, cv2.LINE_AA)
    return canvas
