"""Make the files of `tropism example bci`: simulated people who imagine moving a hand."""

from pathlib import Path

import edfio
import numpy as np
from scipy import signal

from tropism.learn.bci import Person

FOLDER = Path(__file__).parent.parent / "src/tropism/examples/bci"
SITES = {
    "FC3": (-2, 1), "FC4": (2, 1), "C3": (-2, 0), "Cz": (0, 0),
    "C4": (2, 0), "CP3": (-2, -1), "CP4": (2, -1), "Pz": (0, -2),
}  # fmt: skip
RATE, SECONDS, TRIALS, RHYTHMS = 80, 4, 50, 12


def session(seed):
    """Signals [channels, trials, samples] in µV, and hands. Each damps the far side's rhythm."""
    random = np.random.default_rng(seed)
    places = np.vstack([[(2, 0), (-2, 0)], random.uniform(-3, 3, (RHYTHMS - 2, 2))])
    places += random.normal(0, 0.25, places.shape)
    mixing = np.exp(-((np.array([*SITES.values()])[:, None] - places) ** 2).sum(axis=2) / 3)
    hands = random.permutation(np.arange(TRIALS) % 2)
    strengths = random.lognormal(2.5, 0.2, (RHYTHMS, TRIALS, 1))
    strengths[hands, np.arange(TRIALS)] *= 0.65
    band = signal.butter(2, (8, 26), "bandpass", fs=RATE, output="sos")
    rhythms = signal.sosfilt(band, random.normal(size=(RHYTHMS, TRIALS, RATE * SECONDS)))
    signals = np.tensordot(mixing, rhythms * strengths, 1)
    return signals + random.normal(0, 1.5, signals.shape), hands


def main():
    (FOLDER / "sources").mkdir(parents=True, exist_ok=True)
    for number in range(1, 5):
        signals, hands = session(number)
        covariances = np.einsum("its,jts->tij", signals, signals) / signals.shape[2]
        person = Person("", covariances, np.array(["left", "right"])[hands], list(SITES))
        person.save(FOLDER / f"sources/person{number}.npz")
    signals, hands = session(0)
    channels = [
        edfio.EdfSignal(samples.ravel(), RATE, label=f"EEG {name}", physical_dimension="uV")
        for name, samples in zip(SITES, signals, strict=True)
    ]
    cues = [edfio.EdfAnnotation(SECONDS * n, None, f"T{hand + 1}") for n, hand in enumerate(hands)]
    edfio.Edf(channels, annotations=cues).write(FOLDER / "session.edf")


if __name__ == "__main__":
    main()
