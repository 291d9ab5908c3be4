"""`fit` against anfis-toolbox, in CPU time on one thread, and the commands from cold."""

import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.learn.anfis.problems import jang, peer, smooth
from benchmarks.measure import best_time, cold_command, duration, header, race, row
from tropism.learn.anfis import ANFISRegressor, rmse


def race_fits(work, problem, n_mfs, epochs):
    X, y, new, actual = problem
    ours, theirs = ANFISRegressor(n_mfs), peer(n_mfs, epochs)
    with threadpool_limits(1):
        fast = best_time(lambda: ours.fit(X, y), repeats=2, clock=time.process_time)
        slow = best_time(lambda: theirs.fit(X, y), 1, warm_up=False, clock=time.process_time)
    race(work, fast, "anfis-toolbox", slow, "10×")
    errors = (f"{rmse(actual, model.predict(new).ravel()):.3g}" for model in (ours, theirs))
    row("Its test RMSE", *errors, "no greater")


def time_commands(rows):
    with tempfile.TemporaryDirectory() as folder:
        table = np.column_stack(smooth(rows)[:2])
        np.savetxt(Path(folder, "t.csv"), table, "%.6f", ",", header="a,b,c,d,y", comments="")
        fit = "fit", "t.csv", "--target", "y", "--test", "t.csv", "--out", "m.fis"
        for words in (fit, ("predict", "m.fis", "t.csv", "--json")):
            seconds, peak = cold_command("anfis", *words, cwd=folder)
            target = "500 MB" if rows == 200_000 else ""
            work = f"`anfis {words[0]}`, {rows:,} rows, cold"
            row(work, f"{duration(seconds)}, {peak:.0f} MB", target=target)


def main():
    header()
    time_commands(20_000)
    time_commands(200_000)
    race_fits("16 rules, Mackey–Glass; the peer's defaults", jang(), 2, None)
    race_fits("81 rules, 1,000 rows, 20 epochs", smooth(1000), 3, 20)


if __name__ == "__main__":
    main()
