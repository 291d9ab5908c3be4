"""Draw the pictures of `tropism example match`: a poster, a slanted view of it, and another one."""

from pathlib import Path

import cv2
import numpy as np

from tropism.vision.images import write_image

FOLDER = Path(__file__).parents[1] / "src/tropism/examples/match"
WIDTH, HEIGHT = 480, 360
SLANT = np.array([[0.78, -0.2, 105], [0.27, 0.8, -5], [0.0005, 0.0001, 1]])


def poster(seed):
    random = np.random.default_rng(seed)
    size = np.array([2 * WIDTH, 2 * HEIGHT])
    canvas = cv2.resize(random.integers(90, 230, (4, 5), np.uint8), size.tolist())
    for reach in np.geomspace(120, 12, 320):
        centre, shade = random.random(2) * size, int(random.integers(256))
        outline = centre + random.uniform(-reach, reach, (random.integers(3, 7), 2))
        cv2.fillConvexPoly(canvas, cv2.convexHull(outline.astype(np.int32)), shade, cv2.LINE_AA)
    return cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def main():
    FOLDER.mkdir(exist_ok=True)
    slanted = cv2.warpPerspective(poster(1), SLANT, (WIDTH, HEIGHT), borderValue=70)
    for name, pixels in {"poster": poster(1), "slanted": slanted, "other": poster(2)}.items():
        write_image(FOLDER / f"{name}.png", pixels)


if __name__ == "__main__":
    main()
