"""Mean AP against SIFT and RootSIFT on the same keypoints, and the homographies of `match`.

Folders given as arguments, laid out as the Oxford affine sequences, are scored as well.
"""

import sys
from collections import defaultdict
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.measure import data, header, row
from benchmarks.vision.descriptor import protocol
from tropism.vision.descriptor import Descriptor, match, rsd_hog
from tropism.vision.descriptor.methods import GRIDS, LENGTHS, PAPER_WINDOW

WIDEST, NARROWER = GRIDS["accurate"][-1][0].width, PAPER_WINDOW.width
PEERS = {
    "SIFT": protocol.sift,
    "RootSIFT": protocol.root_sift,
    f"RootSIFT at {NARROWER:g}": partial(protocol.root_sift, width=NARROWER),
    f"RootSIFT at {WIDEST:g}": partial(protocol.root_sift, width=WIDEST),
}


def ours(method):
    return lambda image, keypoints: Descriptor(method).compute(image, keypoints)[1]


def listed(scores, names):
    return ", ".join(f"{name} {scores[name]:.3f}" for name in names)


def precision(sequences):
    describers = {method: ours(method) for method in LENGTHS} | PEERS
    kinds, gains = defaultdict(list), {}
    for (kind, number), views in sequences.items():
        scores = {name: protocol.score(each, views) for name, each in describers.items()}
        kinds[kind].append(list(scores.values()))
        gains[f"{kind} {number}".strip()] = scores["accurate"] - scores["RootSIFT"]
    means = {kind: np.mean(scores, axis=0) for kind, scores in kinds.items()}
    for kind, values in means.items():
        scores = dict(zip(describers, values, strict=True))
        row(f"AP, {kind}", listed(scores, LENGTHS), listed(scores, PEERS))
    mean = dict(zip(describers, np.mean(list(means.values()), axis=0), strict=True))
    for method, peer, width, target in (
        ("accurate", "RootSIFT", WIDEST, f"RootSIFT + 0.05: {mean['RootSIFT'] + 0.05:.3f}"),
        ("fast", "SIFT", NARROWER, "SIFT's"),
        ("rsd-hog", "SIFT", NARROWER, f"0.8 of SIFT's: {0.8 * mean['SIFT']:.3f}"),
    ):
        beside = [peer, *(name for name in PEERS if name.endswith(f"at {width:g}"))]
        row(f"Mean AP, {method}", f"{mean[method]:.3f}", listed(mean, beside), target)
    worst = min(gains, key=gains.get)
    work = f"Least gain of accurate on RootSIFT in {len(gains)} sequences"
    row(work, f"{gains[worst]:+.3f} ({worst})", target="−0.01")


def homographies(sequences):
    """The real pairs, and the hardest view of each made sequence."""
    errors = {}
    for (kind, number), (first, *others) in sequences.items():
        for n, other in enumerate(others[-1:] if number else others, 1):
            found = match(first.image, other.image).homography
            errors[f"{kind} {number or n}"] = (
                np.inf
                if found is None
                else protocol.corner_error(found, other.homography, first.image.shape)
            )
    over = ", ".join(f"{name}: {error:.1f}" for name, error in errors.items() if error > 4)
    figure = f"median {np.median(list(errors.values())):.2f} px; over 4 px: {over or 'none'}"
    row(f"`match`, corner error on {len(errors)} pairs", figure, target="4 px")
    scenes = {number or kind: views[0].image for (kind, number), views in sequences.items()}
    results = [match(a, b) for a, b in combinations(scenes.values(), 2)]
    false = sum(each.homography is not None for each in results)
    figure = f"{false} homographies; at most {max(each.inliers for each in results)} inliers"
    row(f"`match`, {len(results)} unrelated pairs", figure, target="none")


def main():
    real = data() / "vision/sequences"
    folders = [real / "graf", real / "iguazu", *map(Path, sys.argv[1:])]
    sequences = {(folder.name, ""): protocol.real_sequence(folder) for folder in folders}
    sequences |= protocol.made_sequences(data(), protocol.SCORING)
    header()
    reference = np.load(real / "rsd-hog-patches.npz")
    distances = np.linalg.norm(rsd_hog(reference["patches"]) - reference["descriptors"], axis=1)
    row("`rsd_hog`, farthest from a reference patch", f"{distances.max():.4f}", target="0.02")
    homographies(sequences)
    precision(sequences)


if __name__ == "__main__":
    main()
