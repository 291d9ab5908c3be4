"""A trial with its feedback against pyriemann's `MDM.predict`, and the commands from cold."""

import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import best_time, cold_command, data, duration, header, race, row
from tropism.learn.bci import read_person

cpu_time = partial(best_time, clock=time.process_time)


def a_trial(model, trials, labels, length, feedback):
    """The mean time of a trial in a session, its recentrings included."""
    stream = [(trials[n % len(trials)], labels[n % len(trials)]) for n in range(10, 10 + length)]
    times = []
    for _ in range(7):
        model.fit(trials[:10], labels[:10])
        start = time.process_time()
        for trial, label in stream:
            answer = model.step(trial)
            if feedback == "labels":
                model.feedback(label=label)
            elif feedback == "errp":
                model.feedback(error=answer != label)
        times.append(time.process_time() - start)
    return min(times) / length


def a_prediction(trials, labels):
    from pyriemann.classification import MDM  # late, or it counts in the commands' memory

    peer = MDM().fit(trials[:10], labels[:10])
    return cpu_time(lambda: [peer.predict(trial[None]) for trial in trials]) / len(trials)


def race_trials(user, others):
    from tropism.learn.bci import TransferClassifier

    model = TransferClassifier([(each.covariances, each.labels) for each in others])
    session = user.covariances, user.labels
    for length, feedback in [(80, "labels"), (80, "errp"), (80, "none"), (2000, "labels")]:
        ours = a_trial(model, *session, length, feedback)
        work = f"A trial of {length}, feedback {feedback}, 16 channels"
        race(work, ours, "`MDM.predict`", a_prediction(*session), "4×; about 30 µs")
    ours = a_trial(model.set_params(method="paper"), *session, 80, "labels")
    race("A trial of 80, the paper's ensemble", ours, "`MDM.predict`", a_prediction(*session))
    signals = np.random.default_rng(0).normal(size=(90, 64, 200))
    session = signals @ signals.mT, np.arange(90) % 2
    ours = a_trial(TransferClassifier([session] * 4), *session, 80, "labels")
    race(
        "A trial of 80, feedback labels, 64 channels", ours, "`MDM.predict`", a_prediction(*session)
    )


def time_commands(user, others):
    def timed(work, *words):
        seconds, peak = cold_command("bci", *words, "--json", cwd=folder)
        row(f"{work}, cold", f"{duration(seconds)}, {peak:.0f} MB")

    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            runs = [data() / "eeg/S001R04.edf"] * copies
            cut = "--events", "T1=left,T2=right", "--out", "a.npz"
            timed(f"`bci features`, {2 * copies} minutes of 64 channels", "features", *runs, *cut)
            rows = np.arange(copies * len(user.labels)) % len(user.labels)
            longer = replace(user, covariances=user.covariances[rows], labels=user.labels[rows])
            longer.save(Path(folder, "b.npz"))
            options = "--feedback", "labels", "--sources", *(each.name for each in others)
            timed(f"`bci replay`, {len(rows)} trials", "replay", "b.npz", *options)


def main():
    user, *others = map(read_person, sorted(data().glob("eeg/*.npz")))
    header()
    time_commands(user, others)
    race_trials(user, others)


if __name__ == "__main__":
    main()
