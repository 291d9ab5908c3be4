"""Checking against SPIN, running against two Python libraries, and reading against pyecore."""

import gzip
import re
import subprocess
import tempfile
from pathlib import Path

import statemachine.io
import transitions
from pyecore.resources import ResourceSet

from benchmarks.measure import best_time, cold_command, data, duration, header, race, row
from tests.design.machines.networks import philosophers, ring, workers
from tropism.core.documents import write_yaml
from tropism.core.examples import EXAMPLES
from tropism.design import machines

EVENTS = 100_000
ECORE = "http://www.eclipse.org/emf/2002/Ecore"
WORKERS = """bit lock; byte inside;
active [12] proctype worker() {
  do :: skip; skip; skip;
        d_step { !lock -> lock = 1; inside++; assert(inside < 2) };
        d_step { lock = 0; inside-- }
  od
}"""


def promela(count):
    """The same philosophers, as one process of indivisible moves: the least work for SPIN."""
    lines = [f"bit fork{i}; byte p{i};" for i in range(count)] + ["active proctype table() { do"]
    for i in range(count):
        left, right, p = f"fork{i}", f"fork{(i + 1) % count}", f"p{i}"
        lines += [
            f":: d_step {{ {p} == 0 && !{left} -> {left} = 1; {p} = 1 }}",
            f":: d_step {{ {p} == 1 && !{right} -> {right} = 1; {p} = 2 }}",
            f":: d_step {{ {p} == 2 -> {left} = 0; {right} = 0; {p} = 0 }}",
        ]
    return "\n".join([*lines, "od }"])


def race_spin(folder):
    def spin():
        for command in ("spin -a p.pml", "gcc -O2 -DSAFETY -DBFS -o pan pan.c", "./pan -c0 -w22"):
            done = subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
        assert b"1331714 states, stored" in done.stdout

    def ours(count, *options):
        write_yaml(folder / "p.yaml", philosophers(count))
        return cold_command("machine", "check", "p.yaml", *options, cwd=folder)

    (folder / "p.pml").write_text(promela(16))
    ours(3, "--ltl", "G(F(p0.eating))")
    row("`machine check`, 3 philosophers, cold", duration(ours(3)[0]))
    seconds, peak = ours(16)
    theirs = best_time(spin, repeats=1, warm_up=False)
    race("16 philosophers, 1,331,714 states", seconds, "SPIN", theirs, "5 s")
    row("Its peak memory", f"{peak:.0f} MB", "", "500 MB")
    for work, (seconds, peak) in {
        "The same with a fair LTL formula": ours(16, "--ltl", "G(F(p0.eating))", "--fair"),
        "18 philosophers, 7,761,798 states": ours(18),
    }.items():
        row(work, f"{duration(seconds)}, {peak:.0f} MB")


def race_reduction(folder):
    """SPIN gets a process for each worker, which it can reduce, and its default search."""
    (folder / "w.pml").write_text(WORKERS)
    write_yaml(folder / "w.yaml", workers(12))
    printed = []

    def spin():
        for command in ("spin -a w.pml", "gcc -O2 -DSAFETY -o pan pan.c", "./pan -m1000000"):
            done = subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
        assert b"errors: 0" in done.stdout and b"too small" not in done.stdout
        printed.append(done.stdout)

    theirs = best_time(spin, repeats=3, warm_up=False)
    ours = min(cold_command("machine", "check", "w.yaml", cwd=folder)[0] for _ in range(3))
    race("12 workers and a lock, with partial-order reduction", ours, "SPIN", theirs)
    stored = int(re.search(rb"(\d+) states, stored", printed[0])[1])
    row("Its states", f"{machines.build(workers(12)).check()['states']:,}", f"SPIN {stored:,}")


def race_steps():
    class Counter:
        n = 0

        def count(self):
            self.n = (self.n + 1) % 1000

    peer, states = Counter(), [f"s{i}" for i in range(7)]
    machine = transitions.Machine(peer, states, "s0", auto_transitions=False)
    machine.add_ordered_transitions(trigger="next", after="count")
    run, events = machines.build(ring()).start(), ["next"] * EVENTS
    theirs = best_time(lambda: [peer.next() for _ in events], repeats=1, warm_up=False)
    race("`run` of 100,000 events", best_time(lambda: run.run(events)), "transitions", theirs, "7×")
    single = best_time(lambda: [run.step(event) for event in events], repeats=1)
    race("The same, one `step` at a time", single, "transitions", theirs)


def race_charts():
    path = EXAMPLES / "machine/kettle.scxml"
    events = ["lift", "fill", "close", "press", "boil", "pour"] * 500
    run, peer = machines.load(path).start(), statemachine.io.load(path)()
    theirs = best_time(lambda: [peer.send(event) for event in events], repeats=1)
    race("SCXML, 3,000 events", best_time(lambda: run.run(events)), "python-statemachine", theirs)
    assert set(run.active) <= set(peer.configuration_values)


def race_xmi(folder):
    """pyecore gets a copy without the `platform:/` links on which it fails."""
    text = gzip.decompress((data() / "modelling/ecore/UML.ecore.gz").read_bytes()).decode()
    edited = re.sub(r"platform:/[\w./]+/Types.ecore#//\w+", f"{ECORE}#//EString", text)
    (folder / "UML.ecore").write_text(text)
    (folder / "edited.ecore").write_text(re.sub(r"platform:/[\w./]+/Ecore.ecore", ECORE, edited))
    theirs = best_time(lambda: ResourceSet().get_resource(str(folder / "edited.ecore")), 1, False)
    ours = best_time(lambda: machines.inspect(folder / "UML.ecore"))
    race("`inspect` of UML.ecore", ours, "pyecore", theirs, "0.4 s; 4×")
    row(
        "The same command, cold",
        duration(cold_command("machine", "inspect", folder / "UML.ecore")[0]),
    )


def main():
    header()
    with tempfile.TemporaryDirectory() as folder:
        race_spin(Path(folder))
        race_reduction(Path(folder))
        race_steps()
        race_charts()
        race_xmi(Path(folder))


if __name__ == "__main__":
    main()
