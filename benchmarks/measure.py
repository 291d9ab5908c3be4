"""Timing and printing, shared by the benchmarks. Each prints one Markdown table."""

import os
import subprocess
import sys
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


# A child inherits its parent's peak memory, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cold_command(*words, cwd=None):
    """Seconds and peak megabytes of `tropism WORDS` in a new process."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "tropism", *map(str, words)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True)
    status, seconds, kilobytes = map(float, done.stdout.split())
    if status not in (0, 1):
        sys.exit(done.stderr)
    return seconds, kilobytes / 1024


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
