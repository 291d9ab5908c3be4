"""Make the files of `tropism example display`. Run as `python -m scripts.display_example`."""

import cv2
import numpy as np

from benchmarks.vision.display.protocol import panel_patches, write_ti3, write_video
from tropism.core.examples import EXAMPLES
from tropism.vision.images import write_image


def room(lamp=False):
    """A dim room with a glaring window."""
    y, x = np.mgrid[:240, :360]
    glow = 0.5 + np.exp(-((x - 270) ** 2 + (y - 80) ** 2) / 25_000)
    scene = np.empty((240, 360, 3), np.uint8)
    scene[:], scene[175:] = (34, 31, 27), (27, 18, 12)
    for left in range(-200, 560, 40):
        cv2.line(scene, (180 + (left - 180) // 2, 175), (left, 240), (17, 11, 8), 1, cv2.LINE_AA)
    cv2.rectangle(scene, (18, 50), (78, 175), (24, 17, 14), -1)
    cv2.circle(scene, (70, 118), 3, (58, 50, 26), -1, cv2.LINE_AA)
    for corner, opposite in (
        ((105, 140), (195, 147)),
        ((110, 147), (115, 205)),
        ((185, 147), (190, 205)),
    ):
        cv2.rectangle(scene, corner, opposite, (46, 30, 18), -1)
    for centre, colour in ((128, (62, 16, 14)), (148, (20, 46, 16)), (168, (16, 24, 62))):
        cv2.circle(scene, (centre, 131), 8, colour, -1, cv2.LINE_AA)
    scene = (scene * glow[..., None]).astype(np.uint8)
    scene[30:130, 220:330] = (236, 246, 255)
    cv2.circle(scene, (300, 112), 17, (214, 238, 206), -1, cv2.LINE_AA)
    cv2.circle(scene, (245, 52), 11, (255, 255, 250), -1, cv2.LINE_AA)
    scene[78:82, 220:330] = scene[30:130, 273:277] = (52, 48, 44)
    if lamp:
        cv2.circle(scene, (140, 45), 30, (255, 250, 230), -1, cv2.LINE_AA)
    return scene


if __name__ == "__main__":
    folder = EXAMPLES / "display"
    write_ti3(folder / "monitor.ti3", *panel_patches(150))
    write_image(folder / "room.png", room())
    clip = (
        cv2.resize(room(n // 3 % 2), (180, 120), interpolation=cv2.INTER_AREA) for n in range(12)
    )
    write_video(folder / "room.avi", clip, rate=6)
