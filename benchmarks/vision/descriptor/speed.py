"""`compute` against OpenCV's SIFT on the same keypoints, its memory, and the command from cold."""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import cv2

from benchmarks.measure import best_time, cold_command, data, duration, header, row
from benchmarks.vision.descriptor.protocol import view
from tropism.vision.descriptor import Descriptor, match
from tropism.vision.images import read_image, write_image

TARGETS = {"accurate": "5.4 of SIFT's", "fast": "0.5 of SIFT's", "rsd-hog": "5.4 of SIFT's"}


def race_compute(image, keypoints, work, clock, repeats=3):
    def each(extractor):
        call = partial(extractor.compute, image, keypoints)
        return best_time(call, repeats, warm_up=False, clock=clock) / len(keypoints)

    theirs = each(cv2.SIFT_create())
    for method, target in TARGETS.items():
        ours = each(Descriptor(method))
        figure = f"{duration(ours)} ({ours / theirs:.2f} of SIFT's)"
        row(f"{method}, a keypoint of {work}", figure, f"SIFT {duration(theirs)}", target)


def spare_memory(image, keypoints):
    tracemalloc.start()
    rows = Descriptor().compute(image, keypoints)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{(peak - rows.nbytes) / 2**20:.1f} MB"


def time_commands(images):
    with tempfile.TemporaryDirectory() as folder:
        for times in (1, 10):
            for name, image in zip("ab", images, strict=True):
                scaled = cv2.resize(image, None, fx=times**0.5, fy=times**0.5)
                write_image(Path(folder, f"{name}.png"), scaled)
            seconds, peak = cold_command("match", "a.png", "b.png", cwd=folder)
            work = f"`tropism match`, {scaled.shape[1]}×{scaled.shape[0]}, cold"
            row(work, f"{duration(seconds)}, {peak:.0f} MB")


def main():
    images = [read_image(data() / f"vision/sequences/graf/img{n}.png", "L") for n in (1, 3)]
    image, keypoints, _ = view(images[0])
    for method in TARGETS:
        Descriptor(method).compute(image, keypoints[:1])
    header()
    time_commands(images)
    row("`match`, 800×640, warm", duration(best_time(lambda: match(*images))))
    race_compute(image, keypoints, "2,000, all cores", time.perf_counter)
    cv2.setNumThreads(1)
    race_compute(image, keypoints, "2,000, one thread", time.process_time)
    race_compute(image, keypoints[::10], "200, one thread", time.process_time)
    race_compute(image, keypoints * 10, "20,000, one thread", time.process_time, repeats=1)
    spare = " and ".join(spare_memory(image, keypoints * n) for n in (1, 10))
    row("Memory beyond the rows, 2,000 and 20,000 keypoints", spare, target="no growth")


if __name__ == "__main__":
    main()
