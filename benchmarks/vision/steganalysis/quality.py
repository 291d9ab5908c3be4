"""Agreement with the Matlab outputs, error on unseen photos, and growth to 24 megapixels."""

import tempfile
from pathlib import Path

import numpy as np
from sealwatch.ensemble_classifier.fld_ensemble_trainer import FldEnsembleTrainer

from benchmarks.measure import cold_command, data, duration, header, row
from tropism.vision.images import read_image, write_image
from tropism.vision.steganalysis import FldEnsemble, cost_map, features, simulate
from tropism.vision.steganalysis.rich_models import GRADIENT_FEATURES, feature_row

CROP, FOLDS = 128, 4


def agreement(folder):
    worst = 0
    for path in sorted(folder.glob("rich-models/*q1.npz")):
        cover = path.name.split(".")[0]
        found = features(read_image(folder / f"covers/{cover}.png", "L" if "-" in cover else "RGB"))
        worst = max(worst, *(abs(found[k] - values).max() for k, values in np.load(path).items()))
    row("Features: largest difference from Matlab", f"{worst:.1e}", "", "1e-6")
    worst = 0
    for path in sorted(folder.glob("costs/*.npz")):
        channel = read_image(folder / f"covers/{path.stem}.png", "L")
        for method, costs in np.load(path).items():
            worst = max(worst, abs(cost_map(channel, method) / costs - 1)[costs < 100].max())
    row("Costs under 100: largest relative difference", f"{worst:.1e}", "", "1e-3")


def growth(photo):
    with tempfile.TemporaryDirectory() as folder:
        for height, width in ((2000, 3000), (4000, 6000)):
            write_image(Path(folder, "a.bmp"), np.tile(photo, (8, 8, 1))[:height, :width])
            seconds, peak = cold_command("stego", "features", "a.bmp", "--out", "f.npz", cwd=folder)
            work = f"`stego features`, {height * width // 10**6} megapixels"
            row(work, f"{duration(seconds)}, {peak:.0f} MB", "", "linear, under 2 GB")


def crop_pairs(photos):
    """Rows of features, cover and stego in turn, and the photo of each."""
    random, rows, groups = np.random.default_rng(0), [], []
    for number, photo in enumerate(photos):
        for top, left in np.ndindex(len(photo) // CROP, photo.shape[1] // CROP):
            cover = photo[top * CROP :, left * CROP :][:CROP, :CROP]
            rows += [feature_row(cover), feature_row(simulate(cover, "s-uniward", 0.2, random))]
            groups += [number, number]
    return np.array(rows), np.array(groups)


def detection(photos):
    X, groups = crop_pairs(photos)
    y, fold = np.arange(len(X)) % 2, groups // 2 % FOLDS

    def mistakes(predict, X):
        wrong = np.zeros(len(X), bool)
        for held_out in (fold == number for number in range(FOLDS)):
            wrong[held_out] = predict(X[~held_out], ~held_out, X[held_out]) != y[held_out]
        return wrong

    def ours(*settings):
        def predict(known, rows, unseen):
            model = FldEnsemble(*settings, random_state=0)
            return model.fit(known, y[rows], groups[rows]).predict(unseen)

        return predict

    def peer(known, _, unseen):
        covers, stegos = known[::2].astype(float), known[1::2].astype(float)
        trainer = FldEnsembleTrainer(covers, stegos, seed=0, L=101, d_sub=400, verbose=0)
        return trainer.train()[0].predict(unseen) > 0

    for name, first in (("with", 0), ("without", GRADIENT_FEATURES)):
        wrong = mistakes(ours(), np.sqrt(X[:, first:]))
        folds = ", ".join(f"{wrong[fold == number].mean():.3f}" for number in range(FOLDS))
        work = f"Error {name} gradient features"
        row(
            f"{work}, 8 photos that chose no setting",
            f"{wrong[groups % 2 == 1].mean():.3f}",
            "",
            "0.18",
        )
        row(f"{work}, all 16 (each fold)", f"{wrong.mean():.3f} ({folds})", "", "0.18")
    row(
        "Error on plain features, 101 learners of 400",
        f"{mistakes(ours(101, 400), X).mean():.3f}",
        f"sealwatch {mistakes(peer, X).mean():.3f}",
        "at most 0.02 above",
    )


def main():
    folder = data() / "vision"
    photos = [read_image(path) for path in sorted(folder.glob("kodak/*.png"))]
    header()
    growth(photos[0])
    agreement(folder)
    detection(photos)


if __name__ == "__main__":
    main()
