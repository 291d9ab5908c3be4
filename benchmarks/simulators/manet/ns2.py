"""Networks of our own making, and ns-2 as the peer. Its scripts are in `$TROPISM_DATA/manet`."""

import csv
import re
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.measure import data
from tropism.simulators.manet import Setting, flood, rbcast, read_network


@dataclass
class Case:
    """Flooding if `setting` is a jitter, else R-BCast."""

    stem: Path
    duration: float
    setting: float | Setting

    @property
    def files(self):
        return f"{self.stem}.waypoints.csv", f"{self.stem}.traffic.csv"

    def ours(self):
        """A function from a seed to our outcome, with the files read already."""
        arrays = read_network(*self.files)
        if isinstance(self.setting, Setting):
            protocol, options = rbcast, {"setting": self.setting._asdict()}
        else:
            protocol, options = flood, {"jitter": self.setting}
        return lambda seed=0: protocol(*arrays, duration=self.duration, seed=seed, **options)

    def ns2(self, seed=1):
        """Received, transmissions and CPU seconds."""
        reliable = isinstance(self.setting, Setting)
        script = data() / "manet" / ("rbcast.tcl" if reliable else "flood.tcl")
        parameters = self.setting if reliable else [self.setting]
        words = ["ns", script, *self.files, self.duration, seed, *parameters]
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        printed = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        return *map(int, re.search(r"result (\d+) (\d+)", printed.stdout).groups()), seconds


def reference_runs(table):
    """Each case of a table of ns-2's results, with its row."""
    for row in csv.DictReader((data() / "manet" / table).read_text().splitlines()):
        if "jitter" in row:
            setting = float(row["jitter"])
        else:
            setting = Setting(*(type(v)(row[k]) for k, v in Setting()._asdict().items()))
        yield (
            Case(data() / "manet/scenarios" / row["scenario"], float(row["duration"]), setting),
            row,
        )


def write_network(stem, chance, nodes, side, speed, senders, rate, size):
    """Nodes that turn every 10 s, with traffic from 8 s to 18 s."""
    turns = np.cumsum(chance.normal(0, 7 * speed, (nodes, 3, 2)), axis=1)
    places = np.clip(chance.uniform(0, side, (nodes, 1, 2)) + turns, 0, side)
    waypoints = [(n, 10 * k, *places[n, k]) for n in range(nodes) for k in range(3)]
    traffic = sorted(
        (time, source, size)
        for source in range(senders)
        for time in 8 + (np.arange(10 * rate) + chance.random()) / rate
    )
    for kind, header, rows in (
        ("waypoints", "node,time,x,y", waypoints),
        ("traffic", "time,source,bytes", traffic),
    ):
        np.savetxt(f"{stem}.{kind}.csv", rows, "%.8g", ",", header=header, comments="")
