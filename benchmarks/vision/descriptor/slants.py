"""`match` on steep planes, beside OpenCV's `AffineFeature` (ASIFT), on one core each."""

import time

import cv2
import numpy as np

from benchmarks.measure import data, duration, header, row
from benchmarks.vision.descriptor import protocol
from tropism.vision.descriptor import match

SLANTS, PIXELS = (60, 78), 5


def affine_feature(first, second):
    """ASIFT with its defaults, FLANN, the ratio test and MAGSAC."""
    extractor = cv2.AffineFeature_create(cv2.SIFT_create())
    (a, rows_a), (b, rows_b) = (extractor.detectAndCompute(each, None) for each in (first, second))
    pairs = cv2.FlannBasedMatcher({"algorithm": 1, "trees": 4}).knnMatch(rows_a, rows_b, k=2)
    good = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(good) < 4:
        return None
    points = np.array([(a[each.queryIdx].pt, b[each.trainIdx].pt) for each in good])
    return cv2.findHomography(points[:, 0].copy(), points[:, 1].copy(), cv2.USAC_MAGSAC, 3)[0]


def scored(find, pairs):
    """How many homographies are right and wrong, and the median time."""
    errors, times = [], []
    for first, second, true in pairs:
        start = time.process_time()
        found = find(first, second)
        times.append(time.process_time() - start)
        errors.append(np.nan if found is None else protocol.corner_error(found, true, first.shape))
    right, wrong = (np.array(errors) <= PIXELS).sum(), (np.array(errors) > PIXELS).sum()
    return f"{right} of {len(pairs)} right, {wrong} wrong, {duration(np.median(times))}"


def main():
    cv2.setNumThreads(1)
    photos = [protocol.photo(data(), number) for number in protocol.SCORING]
    random = np.random.default_rng(0)
    match(photos[0], photos[0])
    header()
    for slant in SLANTS:
        pairs = [
            (photo, *protocol.changed(photo, random, tilt=slant / 60, zoom=zoom))
            for photo in photos
            for zoom in (0.01, 0.3)
        ]
        ours = scored(lambda a, b: match(a, b).homography, pairs)
        plain = scored(lambda a, b: match(a, b, tilts=False).homography, pairs)
        peer = scored(affine_feature, pairs)
        row(f"A plane at {slant}°", f"{ours}; without tilts {plain}", f"AffineFeature {peer}")
    unrelated = [(a, b, np.eye(3)) for a, b in zip(photos, photos[1:] + photos[:1], strict=True)]
    row("Unrelated photos", scored(lambda a, b: match(a, b).homography, unrelated))


if __name__ == "__main__":
    main()
