"""A control step, the plant against SciPy's Radau, and the commands from cold."""

import tempfile
from pathlib import Path

from benchmarks.measure import best_time, cold_command, duration, header, race, row
from tests.learn.reactor import naive
from tropism.core.documents import write_yaml
from tropism.core.examples import EXAMPLES
from tropism.learn.reactor import Plant, close_loop, load_controller, read_scenario
from tropism.learn.reactor.openloop import FINE_STEP

FILES = EXAMPLES / "reactor"


def race_plant():
    holds = [(300, 1 - 0.01 * index, 30 + index, 30 + 2 * index, 0, 0, 1) for index in range(12)]

    def ours():
        plant = Plant(step=FINE_STEP)
        for hold in holds:
            plant.hold(*hold)

    race("An hour of the plant", best_time(ours), "Radau", best_time(lambda: naive.run(holds), 1))


def time_commands(folder):
    points = (0, 1), (2, 1), (5, 0.5), (11, 0.5), (14, 1)
    days = [[24 * day + hour, load] for day in range(20) for hour, load in points]
    write_yaml(folder / "long.yaml", {"schedule": [*days, [480, 1]]})
    for work, words in {
        "`reactor simulate`, 12 hours": ("simulate", FILES / "inputs.csv"),
        "`reactor design --seconds 5`": ("design", "--seconds", 5, "--out", "c.json"),
        "`reactor verify`, 2 days": (
            "verify",
            FILES / "load_follow.yaml",
            "--controller",
            "c.json",
        ),
        "`reactor verify`, 20 days": ("verify", "long.yaml", "--controller", "c.json"),
    }.items():
        seconds, peak = cold_command("reactor", *words, cwd=folder)
        row(f"{work}, cold", f"{duration(seconds)}, {peak:.0f} MB")


def main():
    header()
    with tempfile.TemporaryDirectory() as folder:
        time_commands(Path(folder))
        controller = load_controller(Path(folder, "c.json"))
    for name in ("frequency", "load_follow"):
        run = close_loop(read_scenario(FILES / f"{name}.yaml"), controller)
        row(f"A control step in `{name}.yaml`, mean", duration(run.step_seconds), target="5 ms")
    race_plant()


if __name__ == "__main__":
    main()
