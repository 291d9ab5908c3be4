"""Timing and printing, shared by the benchmarks. Each prints one Markdown table."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def data():
    """The folder of public data sets."""
    if "TROPISM_DATA" not in os.environ:
        sys.exit("set TROPISM_DATA to the folder of public data")
    return Path(os.environ["TROPISM_DATA"]).resolve()


def best_time(work, repeats=3, warm_up=True, clock=time.perf_counter):
    """The least seconds that `work()` takes, after one untimed call."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def cold_command(*words, cwd=None):
    """Seconds and peak megabytes of `tropism WORDS` in a new process."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        command = [sys.executable, "-m", "tropism", *map(str, words)]
        process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(errors.read().decode())
    return seconds, usage.ru_maxrss / 1024


def duration(seconds):
    """Seconds in the unit that suits them."""
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def header():
    print("| Work | Ours | Peer | Target |\n|---|---|---|---|", flush=True)


def row(work, ours, peer="", target=""):
    print(f"| {work} | {ours} | {peer} | {target} |", flush=True)


def race(work, ours, peer_name, peer, target=""):
    """A row for two times in seconds, with their ratio."""
    row(work, f"{duration(ours)} ({peer / ours:.1f}×)", f"{peer_name} {duration(peer)}", target)
