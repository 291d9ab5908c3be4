"""The whole `measure` command against lizard, in CPU time, and `estimate` from cold."""

import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.design.reliability.jdk import unpack
from benchmarks.measure import best_time, cold_command, data, duration, header, race, row

CONCERNS = r"concerns: {errors: {matching: ['\bthrow\b']}, events: {files: ['**/event/*']}}"
ASPECT = "aspect Painting { before(): call(void java.awt.Component+.repaint(..)) {} }"


def children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_time(work, repeats=1):
    return best_time(work, repeats, warm_up=False, clock=children)


def main():
    header()
    with tempfile.TemporaryDirectory() as folder:
        small, large, concerns = (Path(folder, name) for name in ("small", "large", "map.yaml"))
        lines = unpack(small, "java.desktop/", 300_000)
        concerns.write_text(CONCERNS)

        def measure(sources, *options):
            return cold_command("reliability", "measure", sources, "--concerns", concerns, *options)

        lizard = [sys.executable, "-m", "lizard", "-l", "java", small]
        theirs = cpu_time(lambda: subprocess.run(lizard, stdout=subprocess.DEVNULL))
        ours = cpu_time(lambda: measure(small), repeats=2)
        race(f"`measure`, {lines:,} lines, cold, CPU time", ours, "lizard", theirs, "3×")
        (small / "Painting.aj").write_text(ASPECT)
        ours = cpu_time(lambda: measure(small))
        race("The same, with an aspect on calls", ours, "lizard", theirs)
        library = Path(folder, "python")
        skipped = shutil.ignore_patterns("test", "tests", "site-packages", "__pycache__", "*.so")
        shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=skipped)
        lizard[-2:] = "python", library
        theirs = cpu_time(lambda: subprocess.run(lizard, stdout=subprocess.DEVNULL))
        race("The same, on Python's library", cpu_time(lambda: measure(library)), "lizard", theirs)
        lines = unpack(large, "java.", 3_000_000)
        seconds, peak = measure(large)
        row(f"`measure`, {lines:,} lines, all cores", f"{duration(seconds)}, {peak:.0f} MB")
    train, test = (data() / f"reliability/promise/ant-{name}.csv" for name in ("1.6", "1.7"))
    options = "--target", "bug", "--inputs", "wmc,cbo,rfc,loc"
    seconds, peak = cold_command("reliability", "estimate", train, "--test", test, *options)
    row("`estimate`, ant 1.6 to 1.7, cold", f"{duration(seconds)}, {peak:.0f} MB")


if __name__ == "__main__":
    main()
