"""The peers, the simulated panel and the measures that the benchmarks and tests share."""

import io
import subprocess

import cv2
import numpy as np
from numpy.linalg import inv
from PIL import Image, ImageCms, ImageDraw, ImageFont

from tropism.vision.display import simulate_deficiency
from tropism.vision.display.colorimetry import SRGB, delta_e, srgb_to_lab, to_lab
from tropism.vision.display.deficiency import CODES, STEPS
from tropism.vision.display.icc import BRADFORD, D50

LOW, HIGH = 8, 90
PRIMARIES = 250 * np.array([[0.577, 0.186, 0.188], [0.297, 0.627, 0.075], [0.027, 0.071, 0.991]])
GAMMAS = np.array([2.05, 2.25, 2.45])


def panel(rgb):
    """XYZ of a simulated wide-gamut panel with a gamma for each channel and some crosstalk."""
    light = rgb**GAMMAS
    light = light * (1 - 0.02 * np.roll(light, 1, axis=-1))
    return light @ PRIMARIES.T + [0.24, 0.25, 0.3]


def panel_patches(count=200, noise=0.002, seed=0):
    """Ramps of grey and of each channel, then random colours, as an instrument reads them."""
    rng = np.random.default_rng(seed)
    ramps = np.linspace(0, 1, 16)[:, None, None] * np.vstack([np.ones(3), np.eye(3)])
    rgb = np.rint(np.vstack([ramps.reshape(-1, 3)[3:], rng.random((count - 61, 3))]) * 255) / 255
    return rgb, panel(rgb) * rng.normal(1, noise, (len(rgb), 1))


def seen(frame):
    """CIELAB of the light that the simulated panel gives for a frame."""
    return to_lab(panel(frame / 255), panel(np.ones(3)))


def as_srgb(frame):
    """The sRGB codes of the light that the simulated panel gives for a frame."""
    light = (panel(frame / 255) / panel(np.ones(3))[1] @ inv(SRGB).T).clip(0, 1)
    return CODES[np.rint(light * STEPS).astype(int)]


def write_ti3(path, rgb, xyz):
    """Patches as a normalised .ti3 file."""
    white = xyz[(rgb == 1).all(axis=1)].mean(axis=0)
    rows = np.column_stack([rgb * 100, xyz * 100 / white[1]])
    lines = [f"{i} " + " ".join(f"{value:.5f}" for value in row) for i, row in enumerate(rows, 1)]
    path.write_text(
        'CTI3\n\nDESCRIPTOR "A simulated display"\nDEVICE_CLASS "DISPLAY"\nCOLOR_REP "RGB_XYZ"\n'
        f'LUMINANCE_XYZ_CDM2 "{white[0]:.4f} {white[1]:.4f} {white[2]:.4f}"\n'
        'NORMALIZED_TO_Y_100 "YES"\n\nNUMBER_OF_FIELDS 7\nBEGIN_DATA_FORMAT\n'
        "SAMPLE_ID RGB_R RGB_G RGB_B XYZ_X XYZ_Y XYZ_Z\nEND_DATA_FORMAT\n\n"
        f"NUMBER_OF_SETS {len(rows)}\nBEGIN_DATA\n" + "\n".join(lines) + "\nEND_DATA\n"
    )
    return path


def colprof(ti3, algorithm, *options):
    """Have ArgyllCMS make a profile; its path."""
    command = ["colprof", "-qm", f"-a{algorithm}", *options, "-O", ti3.with_suffix(".icc")]
    subprocess.run([*command, ti3.with_suffix("")], check=True, capture_output=True)
    return ti3.with_suffix(".icc")


def argyll(train, rgb, algorithm, folder):
    """XYZ that ArgyllCMS predicts, rescaled in luminance to the training patches."""
    # -bn spares the slow inverse table, which is not read here.
    profile = colprof(write_ti3(folder / "train.ti3", train.rgb, train.xyz), algorithm, "-bn")
    asked = "".join(f"{r} {g} {b}\n" for r, g, b in np.vstack([train.rgb, rgb]))
    command = ["icclu", "-v0", "-ia", "-px", profile]
    answer = subprocess.run(command, input=asked, text=True, check=True, capture_output=True)
    xyz = np.array([line.split()[:3] for line in answer.stdout.splitlines()], dtype=float)
    white = train.reading(1)
    xyz, measured = xyz * white[1] / xyz[: len(train), 1].max(), to_lab(train.xyz, white)
    scale = min(
        np.linspace(0.95, 1.05, 401),
        key=lambda each: delta_e(to_lab(each * xyz[: len(train)], white), measured).mean(),
    )
    return xyz[len(train) :] * scale


def littlecms(profile, rgb):
    """CIELAB that LittleCMS reads from a profile's bytes, at 8 bits, relative colorimetric."""
    image = Image.fromarray(np.rint(rgb * 255).astype(np.uint8)[None])
    source, lab = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("LAB")
    transform = ImageCms.buildTransform(source, lab, "RGB", "LAB", renderingIntent=1)
    light, a, b = (np.array(band)[0] for band in transform.apply(image).split())
    return np.column_stack([light / 2.55, a - 128.0, b - 128.0])


def adapted_lab(xyz, white):
    """CIELAB of measurements once Bradford's transform has taken their white to D50."""
    return to_lab(xyz @ BRADFORD.T / (BRADFORD @ white) * (BRADFORD @ D50) @ inv(BRADFORD).T, D50)


def write_video(path, frames, rate=25):
    """Frames as a lossless video, written by OpenCV."""
    writer = None
    for frame in frames:
        size = frame.shape[1::-1]
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), rate, size)
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def opencv_route(method):
    """The paper's route: equalise Y, and scale it between the grey codes of the limits."""
    greys = panel(np.repeat(np.arange(256)[:, None], 3, axis=1) / 255)[:, 1]
    first, last = np.searchsorted(greys, LOW), np.searchsorted(greys, HIGH) - 1
    table = np.rint(np.linspace(first, last, 256)).astype(np.uint8)
    equalise = cv2.equalizeHist if method == "global" else cv2.createCLAHE(2, (8, 8)).apply

    def route(frame):
        luma, *chroma = cv2.split(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb))
        merged = cv2.merge([cv2.LUT(equalise(luma), table), *chroma])
        return cv2.cvtColor(merged, cv2.COLOR_YCrCb2RGB)

    return route


def judge(photo, ours, theirs):
    """Detail against the peer's, its correlation with the source's, hue shift, share of chroma."""
    source, shown = srgb_to_lab(photo / 255), seen(ours)
    steps = [np.diff(lab[..., 0], axis=1).ravel() for lab in (source, shown, seen(theirs))]
    before, after = (lab[..., 1] + 1j * lab[..., 2] for lab in (source, shown))
    change = after[abs(before) > 10] / before[abs(before) > 10]
    return (
        abs(steps[1]).mean() / abs(steps[2]).mean(),
        np.corrcoef(steps[0], steps[1])[0, 1],
        np.median(abs(np.angle(change, deg=True))),
        np.median(abs(change)),
    )


def flicker(enhance, photo, frames=30):
    """Mean change in L* a frame of the rest, while a third blinks white every three frames."""
    third, lit = photo.shape[1] // 3, photo.copy()
    lit[:, :third] = 255
    shown = [seen(enhance(lit if n // 3 % 2 else photo)[::4, third::4]) for n in range(frames)]
    return abs(np.diff(np.array(shown)[..., 0], axis=0)).mean()


def unsettled(enhancer, before, after):
    """Mean distance in L* from the still picture's result, 90 frames after a cut."""
    enhancer.reset()
    still = enhancer(after)
    enhancer.reset()
    enhancer(before)
    for _ in range(90):
        last = enhancer(after)
    return abs(seen(last) - seen(still))[..., 0].mean()


PAGES = {
    "dark grey on grey": {"ink": 60, "ground": 90},
    "pale grey on white": {"ink": 225, "ground": 250},
    "light on dark": {"ink": 90, "ground": 60},
    "coloured": {"ink": (200, 120, 120), "ground": (230, 200, 160)},
    "one small line": {"ink": 150, "ground": 180, "size": 12, "lines": 1},
    "magnified": {"ink": 100, "ground": 140, "size": 160},
    "noisy": {"ink": 60, "ground": 90, "noise": 3},
    "unevenly lit": {"ink": 130, "ground": 160, "noise": 2, "shading": 60},
}


def page(ink, ground, size=18, lines=99, noise=0.0, shading=0, shape=(360, 640), seed=0):
    """Lines of text as a frame, with masks of the strokes' cores and of the ground near them."""
    cover = Image.new("L", shape[::-1])
    text = "\n".join(["Take two tablets a day with food, and none at night"] * lines)
    ImageDraw.Draw(cover).text((12, 10), text, 255, ImageFont.load_default(size), spacing=size // 2)
    share = np.asarray(cover)[..., None] / 255
    frame = share * np.broadcast_to(ink, 3) + (1 - share) * np.broadcast_to(ground, 3)
    frame += np.linspace(-shading, shading, shape[1])[:, None] / 2
    frame += np.random.default_rng(seed).normal(0, noise, share.shape)
    near = cv2.dilate(np.asarray(cover), np.ones((9, 9))) > 0
    return (
        frame.round().clip(0, 255).astype(np.uint8),
        share[..., 0] > 0.8,
        near & (share[..., 0] == 0),
    )


def contrast(frame, strokes, ground):
    """The ratio of the mean luminances of a page's ground and strokes, on the simulated panel."""
    lights = [panel(frame[mask] / 255)[:, 1].mean() for mask in (strokes, ground)]
    return max(lights) / min(lights)


def confused_pairs(photo, shown, kind, pairs=20_000, seed=1):
    """The share of random pixel pairs that differ by 10 in the photo, and by under 5 for the
    viewer in what is shown. The unit is CIEDE2000."""
    chosen = np.random.default_rng(seed).integers(photo[..., 0].size, size=(2, pairs))
    normal = delta_e(*srgb_to_lab(photo.reshape(-1, 3)[chosen] / 255))
    viewer = delta_e(*srgb_to_lab(simulate_deficiency(shown.reshape(-1, 3)[chosen], kind) / 255))
    return ((normal > 10) & (viewer < 5)).mean()
