"""Pairs of pictures under known homographies, and the average precision of a descriptor on them."""

from typing import NamedTuple

import cv2
import numpy as np

from tropism.vision.images import read_image

# Kodak's photos by number: the projections learn on the first, settings are chosen on the second.
TRAINING, TUNING, SCORING = (2, 5, 7, 10, 11, 14, 16, 17, 20), (4, 8, 22), (1, 13, 19, 23)
CHANGES = ("zoom", "tilt", "blur", "noise", "light", "jpeg", "depth")
KEYPOINTS, PIXELS, SIZE_RATIO, FEWEST = 2000, 3, 1.5, 10


class View(NamedTuple):
    image: np.ndarray
    keypoints: tuple
    homography: np.ndarray  # from the first view of its sequence


def view(image, homography=None):
    keypoints = cv2.SIFT_create(KEYPOINTS).detect(image, None)
    return View(image, keypoints, np.eye(3) if homography is None else homography)


def photo(data, number):
    return read_image(data / f"vision/kodak/kodim{number:02}.png", "L")


def real_sequence(folder):
    """A folder laid out as the Oxford affine sequences are."""
    pictures = {path.stem: path for path in folder.glob("img*")}
    others = [
        view(read_image(pictures[f"img{path.name[4:-1]}"], "L"), np.loadtxt(path))
        for path in sorted(folder.glob("H1to*p"))
    ]
    return [view(read_image(pictures["img1"], "L")), *others]


def _turn(angle):
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def changed(image, random, zoom=0, tilt=0, blur=0, noise=0, light=0, jpeg=0, depth=0):
    """Another shot of a flat scene, and its homography. Each change has a strength up to 1.

    At 1: zoomed out 4× and turned at will, tilted by 60°, blurred by 4 pixels, noise of 30 grey
    levels, gamma 2 at 40% of the light, JPEG quality 4, and 40% of the scene in blobs that
    parallax has moved off the plane. Every shot moves a little and has noise.
    """
    height, width = image.shape
    if depth:
        relief = cv2.resize(random.random((8, 8)), (width, height), interpolation=cv2.INTER_CUBIC)
        nearer = relief < np.quantile(relief, 0.4 * depth)
        image = np.where(nearer, np.roll(image, (15, 40), (0, 1)), image)
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    slant, scale = np.radians(60 * tilt), 4.0**-zoom
    lean = np.array([[np.cos(slant), 0, 0], [0, 1, 0], [np.sin(slant) / (2 * width), 0, 1]])
    axis, spin = random.uniform(0, 2 * np.pi), random.uniform(-1, 1) * (np.pi if zoom else 0.05)
    homography = centre @ np.diag([scale, scale, 1]) @ _turn(spin - axis) @ lean @ _turn(axis)
    homography = homography @ np.linalg.inv(centre)

    # Drawn three times too large and averaged down, as a sensor would, so that it does not alias.
    finer = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]]) @ homography
    shot = cv2.warpPerspective(image, finer, (3 * width, 3 * height), borderValue=int(image.mean()))
    shot = cv2.resize(shot, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    if blur:
        shot = cv2.GaussianBlur(shot, (0, 0), 4 * blur)
    shot = 255 * (1 - 0.6 * light) * (shot / 255) ** (1 + light)
    shot += (1.5 + 28.5 * noise) * random.standard_normal(shot.shape, np.float32)
    shot = shot.clip(0, 255).round().astype(np.uint8)
    if jpeg:
        quality = [cv2.IMWRITE_JPEG_QUALITY, round(80 * 0.05**jpeg)]
        shot = cv2.imdecode(cv2.imencode(".jpg", shot, quality)[1], cv2.IMREAD_GRAYSCALE)
    return shot, homography


def made_sequences(data, numbers, strengths=(0.5, 1)):
    """A sequence for each photo and kind of change, as {(change, photo): views}."""
    sequences = {}
    for number in numbers:
        first, random = view(photo(data, number)), np.random.default_rng(number)
        for change in CHANGES:
            others = [view(*changed(first.image, random, **{change: s})) for s in strengths]
            sequences[change, number] = [first, *others]
    return sequences


def right_pairs(first, other):
    """The indices (a, b) of all keypoints that show the same place at the same size."""
    if not first.keypoints or not other.keypoints:
        return np.empty(0, int), np.empty(0, int)
    a, b = (np.array([(*k.pt, k.size) for k in each.keypoints]) for each in (first, other))
    mapped = np.column_stack([a[:, :2], np.ones(len(a))]) @ other.homography.T
    zoom = np.sqrt(abs(np.linalg.det(other.homography) / mapped[:, 2] ** 3))
    places = mapped[:, :2] / mapped[:, 2:]
    i, j = np.nonzero(abs(places[:, :1] - b[:, 0]) <= PIXELS)
    near = np.linalg.norm(places[i] - b[j, :2], axis=1) <= PIXELS
    alike = abs(np.log(b[j, 2] / (a[i, 2] * zoom[i]))) <= np.log(SIZE_RATIO)
    return i[near & alike], j[near & alike]


def average_precision(a, b, right):
    """Nearest neighbours ranked by their ratio to the second nearest. NaN with too few to find."""
    findable = len(np.unique(right[0]))
    if findable < FEWEST:
        return np.nan
    squares = ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(1e-12)
    rows, nearest = np.arange(len(a)), squares.argmin(1)
    least = squares[rows, nearest]
    squares[rows, nearest] = np.inf
    order = np.argsort(least / squares.min(1), kind="stable")
    hits = np.isin(rows * len(b) + nearest, right[0] * len(b) + right[1])[order]
    return (hits.cumsum() / (rows + 1))[hits].sum() / findable


def score(describe, views):
    """The mean AP of `describe(image, keypoints)` from the first view to each other one."""
    first, *others = views
    a = describe(first.image, first.keypoints)
    return np.nanmean(
        [
            average_precision(a, describe(each.image, each.keypoints), right_pairs(first, each))
            for each in others
            if each.keypoints
        ]
    )


def sift(image, keypoints, width=6):
    """OpenCV's SIFT, with its window of 6 sizes stretched to `width`."""
    stretched = [
        cv2.KeyPoint(*k.pt, k.size * width / 6, k.angle, k.response, k.octave) for k in keypoints
    ]
    return cv2.SIFT_create().compute(image, stretched)[1]


def root_sift(image, keypoints, width=6):
    vectors = sift(image, keypoints, width)
    return np.sqrt(vectors / vectors.sum(1, keepdims=True).clip(1e-12))


def corner_error(found, true, shape):
    """The mean distance between where two homographies put the corners of a picture."""
    corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]]) * (np.array(shape[1::-1]) - 1.0)
    ours, theirs = (cv2.perspectiveTransform(corners, np.array(each)) for each in (found, true))
    return np.linalg.norm(ours - theirs, axis=2).mean()
