"""Frames beside the OpenCV route, fitting beside ArgyllCMS, cold commands and a long video."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import best_time, cold_command, data, duration, header, race, row
from benchmarks.vision.display import protocol
from benchmarks.vision.display.protocol import HIGH, LOW
from tropism.core.parallel import cores
from tropism.vision.display import DisplayModel, Enhancer, icc_profile, read_measurements
from tropism.vision.images import read_image

PHOTOS = data() / "vision/kodak"


def frames(model):
    photos = [read_image(PHOTOS / f"kodim{n}.png") for n in ("01", "14", "22")]
    for method, target in (("global", "3×"), ("local", "2.5×")):
        for size, jobs in (((1280, 720), cores()), ((1280, 720), 1), ((3840, 2160), cores())):
            cv2.setNumThreads(jobs)
            shots = [cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC) for photo in photos]
            routes = Enhancer(model, LOW, HIGH, method, jobs=jobs), protocol.opencv_route(method)
            repeats = 40 if size[1] == 720 else 4
            ours, peer = (
                np.mean([best_time(partial(route, shot), repeats) for shot in shots])
                for route in routes
            )
            work = f"{method}, {size[0]}×{size[1]}, threads: {jobs}"
            race(work, ours, "OpenCV", peer, target if size[1] == 720 else "")


def fits(folder):
    patches = read_measurements(data() / "vision/displays/dell-up2516d.ti3")
    ti3 = protocol.write_ti3(folder / "peer.ti3", patches.rgb, patches.xyz)
    ours = best_time(lambda: icc_profile(DisplayModel().fit_measurements(patches)))
    peer = best_time(lambda: protocol.colprof(ti3, "s"), 1, warm_up=False)
    race("Fit and profile, 175 patches", ours, "`colprof -qm -as`", peer)
    long = protocol.write_ti3(folder / "long.ti3", *protocol.panel_patches(8250))
    for count, path in (
        (175, ti3),
        (825, data() / "vision/displays/thinkpad-x61.ti3"),
        (8250, long),
    ):
        cold(f"fit --icc`, {count} patches", "fit", path, "--icc", folder / "out.icc")


def cold(work, *words):
    seconds, megabytes = cold_command("display", *words)
    row(f"Cold `display {work}", f"{duration(seconds)}, {megabytes:.0f} MB")


def commands(model, folder):
    model.save(folder / "model.json")
    options = ("--display", folder / "model.json", "--low", LOW, "--high", HIGH, "--out")
    photo = PHOTOS / "kodim14.png"
    cold_command("display", "enhance", photo, *options, folder / "out.png")  # fills the cache
    cold("enhance`, a photo", "enhance", photo, *options, folder / "out.png")
    small = read_image(photo)[:240, :320]
    for count in (60, 600):
        video = protocol.write_video(
            folder / "in.avi", (np.roll(small, n, 1) for n in range(count))
        )
        cold(f"enhance`, {count} frames of 320×240", "enhance", video, *options, folder / "out.mkv")


if __name__ == "__main__":
    header()
    fitted = DisplayModel().fit(*protocol.panel_patches())
    with tempfile.TemporaryDirectory() as scratch:
        commands(fitted, Path(scratch))
        fits(Path(scratch))
    frames(fitted)
