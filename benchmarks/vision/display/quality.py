"""Model error beside ArgyllCMS, profiles through LittleCMS, and pictures beside OpenCV."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import data, header, row
from benchmarks.vision.display import protocol
from benchmarks.vision.display.protocol import HIGH, LOW
from tropism.vision.display import (
    DisplayModel,
    Enhancer,
    RampModel,
    correct_deficiency,
    delta_e,
    icc_profile,
    read_measurements,
)
from tropism.vision.display.characterisation import held_out
from tropism.vision.display.colorimetry import to_lab
from tropism.vision.images import read_image


def displays(folder):
    ratios, profiles = [], []
    for path in sorted((data() / "vision/displays").glob("*.ti3")):
        patches = read_measurements(path)
        tested, white = held_out(patches, 0), patches.reading(1)
        train, test = patches.only(~tested), patches.only(tested)
        model = DisplayModel().fit_measurements(train)
        predictions = [
            model.predict(test.rgb),
            RampModel.from_measurements(train).predict(test.rgb),
        ]
        predictions += [protocol.argyll(train, test.rgb, kind, folder) for kind in "sX"]
        errors = delta_e(to_lab(np.array(predictions), white), to_lab(test.xyz, white)).mean(axis=1)
        ours, paper, peer = *errors[:2], errors[2:].min()
        ratios.append(ours / peer)
        peers = f"ArgyllCMS {peer:.3f}, the paper's model {paper:.3f}"
        row(f"Mean ΔE00, {path.stem}", f"{ours:.3f} ({ratios[-1]:.2f})", peers, "1 of ArgyllCMS")
        read = protocol.littlecms(icc_profile(model), test.rgb)
        profiles.append(delta_e(read, protocol.adapted_lab(test.xyz, white)).mean())
    row("Mean ratio to ArgyllCMS", f"{np.mean(ratios):.2f}", "", "0.7")
    row("Profile through LittleCMS, mean ΔE00", span(profiles), "", "0.7")


def span(values):
    return f"{np.min(values):.2f} to {np.max(values):.2f}, mean {np.mean(values):.2f}"


def outside(light):
    return ((light < LOW) | (light > HIGH)).mean()


def pictures(method):
    paths = sorted((data() / "vision/kodak").glob("*.png"))
    photos, model = list(map(read_image, paths)), DisplayModel().fit(*protocol.panel_patches())
    enhancer, route = Enhancer(model, LOW, HIGH, method), protocol.opencv_route(method)
    scores, peer_scores, escapes = [], [], []
    for photo in photos:
        enhancer.reset()
        ours, theirs = enhancer(photo), route(photo)
        scores.append(protocol.judge(photo, ours, theirs))
        peer_scores.append(protocol.judge(photo, theirs, theirs))
        lights = model.predict(ours / 255), protocol.panel(ours / 255), protocol.panel(theirs / 255)
        escapes.append([outside(each[..., 1]) for each in lights])
    by_model, on_panel, peer = np.max(escapes, axis=0)
    ours = f"{by_model:.2%} by the model, {on_panel:.2%} on the panel"
    row(f"{method}: pixels outside, worst photo", ours, f"{peer:.1%}", "none")
    names = ("detail", "correlation", "hue shift, °", "chroma kept")
    targets = ("0.9", "0.8", "at most 6", "0.5")
    for i, (name, target) in enumerate(zip(names, targets, strict=True)):
        values, theirs = np.array(scores)[:, i], np.array(peer_scores)[:, i]
        missed = values > 6 if i == 2 else values < float(target)
        note = "".join(f"; missed on {paths[n].stem}" for n in np.flatnonzero(missed))
        row(f"{method}: {name}", span(values) + note, span(theirs), target)
    small = [photo[:512:2, :512:2] for photo in photos[::4]]
    flickers, lags = [], []
    for before, after in zip(small, small[1:] + small[:1], strict=True):
        enhancer.reset()
        flickers.append([protocol.flicker(each, before) for each in (enhancer, route)])
        lags.append(protocol.unsettled(enhancer, before // 4, after))
    ours, peer = np.max(flickers, axis=0)
    row(f"{method}: flicker, L* a frame", f"{ours:.2f}", f"{peer:.2f}", "at most 1")
    row(f"{method}: L* from the still, 90 frames after a cut", f"{max(lags):.3f}", "", "at most 1")


def pages(model):
    for method in ("local", "global"):
        enhancer, route, ours, theirs = (
            Enhancer(model, LOW, HIGH, method),
            protocol.opencv_route(method),
            [],
            [],
        )
        for settings in protocol.PAGES.values():
            frame, *masks = protocol.page(**settings)
            enhancer.reset()
            ours.append(protocol.contrast(enhancer(frame), *masks))
            theirs.append(protocol.contrast(route(frame), *masks))
        row(
            f"{method}: contrast of faint text on {len(ours)} pages",
            span(ours),
            span(theirs),
            "4.5",
        )


def corrections(model):
    """On the photos that chose no setting; alone, and as part of redrawing within the limits."""
    photos = list(map(read_image, sorted((data() / "vision/kodak").glob("*.png"))[1::2]))
    for kind in ("protan", "deutan", "tritan"):
        enhancers, shares = [Enhancer(model, LOW, HIGH, correct=each) for each in (None, kind)], []
        for photo in photos:
            shown = [photo, correct_deficiency(photo, kind)]
            for enhancer in enhancers:
                enhancer.reset()
                shown.append(protocol.as_srgb(enhancer(photo)))
            shares.append([protocol.confused_pairs(photo, each, kind) for each in shown])
        plain, alone, limited, both = np.mean(shares, axis=0)
        ours, peer = (
            f"{a:.2%}; within the limits {b:.2%}" for a, b in ((alone, both), (plain, limited))
        )
        row(f"Pairs that a {kind} viewer confuses", ours, f"uncorrected {peer}", "half")


if __name__ == "__main__":
    header()
    fitted = DisplayModel().fit(*protocol.panel_patches())
    pages(fitted)
    corrections(fitted)
    pictures("global")
    pictures("local")
    with tempfile.TemporaryDirectory() as scratch:
        displays(Path(scratch))
