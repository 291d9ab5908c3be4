"""The simulator against ns-2, in CPU time, and its command from a cold start."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import best_time, cold_command, duration, header, race, row
from benchmarks.simulators.manet.ns2 import Case, reference_runs, write_network
from tropism.simulators.manet import Setting

if __name__ == "__main__":
    header()
    for work, table in (("Flooding", "ns2.csv"), ("R-BCast", "ns2-rbcast.csv")):
        cases = [case for case, _ in reference_runs(table)]
        ours = sum(best_time(case.ours(), clock=time.process_time) for case in cases)
        peer = sum(case.ns2()[2] for case in cases)
        race(f"{work}, {len(cases)} reference runs", ours, "ns-2", peer, "50×")
    with tempfile.TemporaryDirectory() as folder:
        for nodes in (50, 500):
            case = Case(Path(folder) / "network", 20, Setting())
            write_network(
                case.stem, np.random.default_rng(0), nodes, 140 * nodes**0.5, 5, 4, 3, 512
            )
            ours = best_time(case.ours(), clock=time.process_time)
            if nodes == 50:
                race(f"R-BCast, {nodes} nodes", ours, "ns-2", case.ns2()[2], "50×")
            else:  # ns-2 alone would take longer than all the rest
                row(f"R-BCast, {nodes} nodes", duration(ours))
            seconds, megabytes = cold_command(
                "reproduce", "broadcast", *case.files, "--duration", 20
            )
            row(f"`reproduce broadcast`, {nodes} nodes", f"{duration(seconds)}, {megabytes:.0f} MB")
