"""The time of a step beside XCSF and Optuna. Add `million` for a million steps and a restart."""

import math
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np

from benchmarks.measure import cold_command, duration, header, race, row
from benchmarks.tuning.families import FAMILIES, yardstick
from tropism import Minimize, Real, Tuner

PROBLEM = FAMILIES["peaks"](0)


def timed(suggest, report, steps=yardstick.STEPS):
    """Seconds of each step. `suggest` gives a handle and the setting as an array."""
    seconds = np.empty(steps)
    for step, inputs in enumerate(PROBLEM.situations[:steps]):
        situation = dict(zip(yardstick.SITUATION, inputs.tolist(), strict=True))
        start = time.perf_counter()
        handle, setting = suggest(inputs, situation)
        seconds[step] = time.perf_counter() - start
        setting = yardstick.as_array(setting) if isinstance(setting, dict) else setting
        metrics = (PROBLEM.response(inputs, setting) + PROBLEM.noise[step]).tolist()
        metrics = dict(zip(yardstick.METRICS, metrics, strict=True))
        start = time.perf_counter()
        report(handle, metrics)
        seconds[step] += time.perf_counter() - start
    return seconds


def ours(steps=yardstick.STEPS, **options):
    declared = yardstick.KNOBS, yardstick.SITUATION, yardstick.METRICS
    with Tuner(*declared, background=False, seed=0, **options) as tuner:

        def suggest(_, situation):
            decision = tuner.suggest(situation)
            return decision, decision.setting

        return timed(suggest, tuner.report, steps)


def xcsf_steps():
    """64 fixed settings as its actions, and 2,000 rules."""
    import xcsf

    rng = np.random.default_rng(0)
    actions = np.c_[rng.random((64, 6)), rng.integers(3, size=64)]
    xcs = xcsf.XCS(x_dim=4, y_dim=1, n_actions=64, pop_size=2000, omp_num_threads=1, random_state=0)

    def suggest(inputs, _):
        xcs.init_trial()
        xcs.init_step()
        return None, actions[xcs.decision(inputs, True)]

    def report(_, metrics):
        xcs.update(sum(metrics.values()) / 2, True)
        xcs.end_step()
        xcs.end_trial()

    return timed(suggest, report)


def optuna_steps(steps, storage=None, random=False):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = (optuna.samplers.RandomSampler if random else optuna.samplers.TPESampler)(seed=0)
    study = optuna.create_study(direction="maximize", sampler=sampler, storage=storage)

    def suggest(*_):
        trial = study.ask()
        setting = {f"real_{i}": trial.suggest_float(f"real_{i}", 0, 1) for i in range(4)}
        setting |= {f"integer_{i}": trial.suggest_int(f"integer_{i}", 0, 15) for i in range(2)}
        return trial, setting | {"choice": trial.suggest_categorical("choice", yardstick.CHOICES)}

    return timed(suggest, lambda trial, metrics: study.tell(trial, sum(metrics.values())), steps)


def bowl_tuner(knobs, **options):
    declared = {f"k{i}": Real(0, 1) for i in range(knobs)}, ["load"], {"cost": Minimize()}
    return Tuner(*declared, background=False, seed=0, **options)


def bowl_steps(tuner, steps):
    rng, seconds = np.random.default_rng(0), np.empty(steps)
    for step in range(steps):
        load, noise = 0.5 + 0.4 * math.sin(step / 50), rng.lognormal(0, 0.02)
        start = time.perf_counter()
        decision = tuner.suggest({"load": load})
        seconds[step] = time.perf_counter() - start
        cost = noise * (
            1 + sum((x - load) ** 2 / i for i, x in enumerate(decision.setting.values(), 1))
        )
        start = time.perf_counter()
        tuner.report(decision, {"cost": cost})
        seconds[step] += time.perf_counter() - start
    return seconds


def both(seconds):
    return f"{duration(np.median(seconds))} / {duration(seconds.mean())}"


def million(folder):
    with bowl_tuner(7, store=f"{folder}/million.db") as tuner:
        seconds = bowl_steps(tuner, 10**6)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row("Steps 1,000 to 11,000 with SQLite: median / mean", both(seconds[1000:11_000]))
    row(
        "… the last 10,000 of a million",
        f"{both(seconds[-10_000:])}, {peak:.0f} MB",
        "",
        "the same; 300 MB",
    )
    start, code = time.perf_counter(), "from benchmarks.tuning.speed import bowl_tuner as t;"
    code += f"t(7, store='{folder}/million.db').suggest({{'load': 0.5}})"
    subprocess.run([sys.executable, "-c", code], check=True)
    row(
        "… a new process, to its first suggestion", duration(time.perf_counter() - start), "", "5 s"
    )


def usual(folder):
    ours(200)
    mine, peer = (min((run() for _ in range(3)), key=np.median) for run in (ours, xcsf_steps))
    steps = f"{duration(mine.mean())} ({mine.mean() / peer.mean():.1f} XCSF steps)"
    work = "`suggest` + `report`, mean with all relearning inline"
    row(work, steps, f"XCSF {duration(peer.mean())}", "3 steps")
    race("… beside Optuna", mine.mean(), "its TPE, first 300 steps,", optuna_steps(300).mean())
    row("With the SQLite store: median / mean", both(ours(store=f"{folder}/tuner.db")))
    for knobs in (2, 30):
        row(f"{knobs} knobs: median / mean", both(bowl_steps(bowl_tuner(knobs), 2600)))
    for words in (["--help"], ["demo"]):
        seconds, megabytes = cold_command(*words)
        target = "60 s" if words == ["demo"] else "300 ms"
        row(f"`tropism {words[0]}`, cold", f"{duration(seconds)}, {megabytes:.0f} MB", "", target)
    code = "import time; t = time.perf_counter(); import tropism; print(time.perf_counter() - t)"
    row(
        "`import tropism`",
        duration(float(subprocess.check_output([sys.executable, "-c", code]))),
        "",
        "50 ms",
    )


if __name__ == "__main__":
    header()
    with tempfile.TemporaryDirectory() as scratch:
        (million if "million" in sys.argv else usual)(scratch)
