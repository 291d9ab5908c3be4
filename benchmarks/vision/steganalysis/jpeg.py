"""Error on the outputs of Debian's steghide and outguess, and speed, beside sealwatch's DCTR."""

import tempfile
import time
from pathlib import Path

import numpy as np
import sealwatch
from PIL import Image

from benchmarks.measure import best_time, header, race, row
from benchmarks.vision.steganalysis import protocol
from benchmarks.vision.steganalysis.protocol import embed, share
from tropism.vision.steganalysis import FldEnsemble, detect, extract, train

QUALITY, SIDE, FOLDS, PAYLOADS = 75, 256, 4, (0.1,)


def write_covers(folder, photos):
    """The files of the photos' tiles, each with its fold. A photo lies in one fold."""
    folder.mkdir()
    folds = {}
    for number, photo in enumerate(photos):
        for place, tile in enumerate(protocol.tiles(photo, SIDE)):
            folds[path := folder / f"{number:02}-{place}.jpg"] = number % FOLDS
            Image.fromarray(tile).save(path, quality=QUALITY)
    return folds


def dctr(path):
    return np.concatenate(
        [v.ravel() for v in sealwatch.dctr.extract_from_file(path, QUALITY).values()]
    )


def errors(pairs, folds, simulated, features):
    """Ours on real stegos, ours on simulated ones, and DCTR. A file not judged is an error."""
    wrong = []
    for fold in range(FOLDS):
        known = [cover for cover in pairs if folds[cover] != fold]
        seen, unseen = (
            [path for cover in pairs if (cover in known) == side for path in (cover, pairs[cover])]
            for side in (True, False)
        )
        truth = np.array(["cover", "stego"] * (len(unseen) // 2))
        real = train(known, stegos=[pairs[cover] for cover in known], jobs=1).detector
        verdicts = [
            [f.verdict for f in detect(unseen, d, jobs=1).images] for d in (real, simulated[fold])
        ]
        peer = FldEnsemble(random_state=0, n_jobs=1)
        peer.fit([features[path] for path in seen], ["cover", "stego"] * len(known))
        verdicts.append(peer.predict([features[path] for path in unseen]))
        wrong.append(np.array(verdicts) != truth)
    return np.hstack(wrong).mean(axis=1)


def main(folder):
    random, photos = np.random.default_rng(0), protocol.kodak()
    folds = write_covers(folder / "covers", photos)
    simulated = [
        train([path for path in folds if folds[path] != fold], jobs=1).detector
        for fold in range(FOLDS)
    ]
    header()
    features = {path: dctr(path) for path in folds}
    for tool in ("steghide", "outguess"):
        for payload in PAYLOADS:
            (made := folder / f"{tool}-{payload}").mkdir()
            pairs = {
                c: made / c.name for c in folds if embed(tool, c, made / c.name, payload, random)
            }
            features |= {path: dctr(path) for path in pairs.values()}
            real, default, peer = errors(pairs, folds, simulated, features)
            ours = f"{real:.3f} with `--stegos`, {default:.3f} by default"
            row(f"Error, {tool} at {payload} bits, {len(pairs)} pairs", ours, f"DCTR {peer:.3f}")
    strangers = {
        "other sources": protocol.other_sources(),
        "resized photos": [each for photo in photos[::FOLDS] for each in protocol.resized(photo)],
        "twice compressed": [x for photo in photos[::FOLDS] for x in protocol.once_jpeg(photo)],
    }
    for name, pictures in strangers.items():
        found = detect(list(write_covers(folder / name, pictures)), simulated[0], jobs=1).images
        unjudged = np.mean([each.verdict == "unsuitable" for each in found])
        alarms = share([each.verdict == "stego" for each in found])
        row(f"False alarms, {name}", f"{alarms}; not judged {unjudged:.0%}")
    Image.fromarray(photos[0]).save(whole := folder / "whole.jpg", quality=QUALITY)
    ours = best_time(lambda: extract(whole, "jpeg", jobs=1), clock=time.process_time)
    peer = best_time(lambda: dctr(whole), 1, warm_up=False, clock=time.process_time)
    race("Features of a 768×512 file, one core each", ours, "DCTR", peer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
