"""Features, costs and one learner against sealwatch and conseal, and the command from cold."""

import tempfile
import time
from pathlib import Path

import conseal
import numpy as np
import sealwatch
from sealwatch.ensemble_classifier.base_learner import BaseLearner
from threadpoolctl import threadpool_limits

from benchmarks.measure import best_time, cold_command, data, duration, header, race, row
from tropism.vision.images import read_image, write_image
from tropism.vision.steganalysis import FldEnsemble, cost_map, features

PAIRS, SUBSPACE = 2500, 1200


def race_features(image):
    def peer():
        sealwatch.crm.extract(image, Tc=3)
        for channel in range(3):
            sealwatch.srmq1.extract(image[:, :, channel])

    theirs = best_time(peer, repeats=1, warm_up=False, clock=time.process_time)
    ours = best_time(lambda: features(image, "scrmq1", jobs=1), clock=time.process_time)
    race("SCRMQ1 of 512×512, one core each", ours, "sealwatch", theirs, "0.5 s; 118×")
    ours = best_time(lambda: features(image, jobs=1), clock=time.process_time)
    race("All 21,157 features, one core each", ours, "sealwatch's SCRMQ1", theirs, "0.8 s; 74×")


def race_costs(channel):
    for method, peer in (("s-uniward", conseal.suniward), ("wow", conseal.wow)):
        ours = best_time(lambda method=method: cost_map(channel, method))
        theirs = best_time(lambda peer=peer: peer._costmap.compute_cost(channel), repeats=1)
        race(f"Cost map, {method.upper()}", ours, "conseal", theirs, "20×")


def race_learner():
    """Our time includes a share of the standardising and the out-of-bag votes."""
    random, learners = np.random.default_rng(0), 21
    covers = random.standard_normal((PAIRS, 2 * SUBSPACE))
    stegos = covers + random.normal(0.03, 0.1, covers.shape)
    X, y = np.vstack([covers, stegos]), np.repeat([0, 1], PAIRS)
    subspace, drawn = random.permutation(X.shape[1])[:SUBSPACE], random.integers(PAIRS, size=PAIRS)
    with threadpool_limits(1):
        theirs = best_time(lambda: BaseLearner().fit(covers, stegos, subspace, drawn))
        ours = best_time(lambda: FldEnsemble(learners, SUBSPACE, 0, 1).fit(X, y), repeats=1)
    race("One learner, 2,500 pairs × 1,200", ours / learners, "sealwatch", theirs, "2.7×")


def time_commands(image):
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            write_image(Path(folder, "a.bmp"), np.tile(image, (copies, 1, 1)))
            seconds, peak = cold_command("stego", "features", "a.bmp", "--out", "f.npz", cwd=folder)
            work = f"`stego features`, 512×{512 * copies}, cold"
            row(work, f"{duration(seconds)}, {peak:.0f} MB")


def main():
    image = read_image(data() / "vision/covers/seal3.png")
    header()
    time_commands(image)
    race_features(image)
    race_costs(image[:, :, 1].copy())
    race_learner()


if __name__ == "__main__":
    main()
