"""Learn the projections of the "accurate" and "fast" descriptors from nine of Kodak's photos.

    TROPISM_DATA=... python -m scripts.train_descriptor

Kodak released the photos for unrestricted use. The benchmarks score other ones.
"""

import cv2
import numpy as np
from scipy.linalg import eigh

from benchmarks.measure import data
from benchmarks.vision.descriptor import protocol
from tropism.core.files import write_model
from tropism.vision.descriptor import methods
from tropism.vision.descriptor.extractor import as_frames
from tropism.vision.descriptor.sampling import build_pyramid

SHOTS = 16  # of each photo, and of its mirror image
CHANCES = dict.fromkeys(protocol.CHANGES, 0.2) | {"tilt": 0.6, "zoom": 0.4}
RIDGE, STEPS, BATCH, SHARPNESS, RATE = 0.1, 700, 512, 10, 0.02


def alike_pairs(first, other):
    """The right pairs whose angles agree within 45°, as frames of each view."""
    i, j = protocol.right_pairs(first, other)
    a, b = as_frames(first.keypoints)[i], as_frames(other.keypoints)[j]
    if not len(a):
        return a, b
    ends = np.stack([a[:, :2], a[:, :2] + np.column_stack([np.cos(a[:, 3]), np.sin(a[:, 3])])])
    tails, heads = cv2.perspectiveTransform(ends, other.homography)
    alike = np.cos(np.arctan2(*(heads - tails).T[::-1]) - b[:, 3]) > np.cos(np.pi / 4)
    return a[alike], b[alike]


def scene(image, random):
    """A picture, the frames of its pairs, and each other shot with its half of them."""
    first, frames, shots = protocol.view(image), [], []
    for _ in range(SHOTS):
        drawn = {name: random.uniform(0.1, 1) for name, p in CHANCES.items() if random.random() < p}
        other = protocol.view(*protocol.changed(image, random, **drawn))
        a, b = alike_pairs(first, other)
        frames.append(a)
        shots.append((other.image, b))
    return image, np.vstack(frames), shots


def pairs_of(method, image, frames, shots):
    """The histograms on both sides of a scene's pairs, and the place that each pair shows."""
    unique, which = np.unique(frames, axis=0, return_inverse=True)
    a = methods.nested_histograms(build_pyramid(image), unique, method)[which]
    b = np.vstack([methods.nested_histograms(build_pyramid(i), f, method) for i, f in shots])
    return a, b, (frames[:, 0] + 1j * frames[:, 1]).astype(np.complex64)


def whitening(groups, length):
    """The axes along which keypoints differ most, against how two shots of one keypoint differ."""
    within = sum((d := (a - b)[::3]).T @ d for a, b, _ in groups).astype(float)
    total = sum((d := b[::3].copy()).T @ d for _, b, _ in groups).astype(float)
    within += RIDGE * np.trace(within) / len(within) * np.eye(len(within))
    axes = eigh(total, within)[1][:, ::-1][:, :length]
    return (axes / axes.std()).astype(np.float32)


def refine(axes, groups, random):
    """Descend a softmax loss that asks each row to pick its partner among those of its photo."""
    momentum = energy = 0
    for step in range(STEPS):
        first, second, places = groups[random.integers(len(groups))]
        drawn = random.integers(len(places), size=BATCH)
        rows = np.vstack([first[drawn], second[drawn]])
        vectors = rows @ axes
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors /= lengths
        a, b = np.split(vectors, 2)
        same_place = abs(places[drawn, None] - places[drawn]) < protocol.PIXELS
        np.fill_diagonal(same_place, False)
        odds = np.exp(SHARPNESS * (a @ b.T - 1)) * ~same_place
        errors = odds / odds.sum(1, keepdims=True) + odds / odds.sum(0)
        errors[np.diag_indices(BATCH)] -= 2
        pull = np.vstack([errors @ b, errors.T @ a])
        slope = rows.T @ ((pull - vectors * (vectors * pull).sum(1, keepdims=True)) / lengths)
        momentum = 0.9 * momentum + 0.1 * slope
        energy = 0.99 * energy + 0.01 * (slope**2).mean()
        axes -= RATE * (1 - step / STEPS) * momentum / np.sqrt(energy / (1 - 0.99 ** (step + 1)))
    return axes


def main():
    random, model = np.random.default_rng(0), {"credit": "Learned from Kodak's photos PCD0992"}
    photos = [protocol.photo(data(), number) for number in protocol.TRAINING]
    scenes = [scene(image, random) for photo in photos for image in (photo, photo[:, ::-1].copy())]
    for method in methods.GRIDS:
        groups = [pairs_of(method, *each) for each in scenes]
        count = sum(len(b) for _, b, _ in groups)
        mean = sum(b.sum(0) for _, b, _ in groups) / count
        for a, b, _ in groups:
            a -= mean
            b -= mean
        axes = refine(whitening(groups, methods.LENGTHS[method]), groups, random)
        model |= {f"{method}_mean": mean, f"{method}_axes": axes.T.astype(np.float16)}
        print(f"{method}: {len(mean)} values, learned on {count:,} pairs")
    write_model(methods.PROJECTIONS, methods.KIND, methods.VERSION, model)


if __name__ == "__main__":
    main()
