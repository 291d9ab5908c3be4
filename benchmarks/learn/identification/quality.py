"""Free-run errors on records that the fit did not see, with eight seconds for each fit."""

import numpy as np

from benchmarks.learn.identification import peers, plants
from benchmarks.measure import data
from tropism.core.examples import EXAMPLES
from tropism.core.tables import read_table
from tropism.learn.identification import Identifier

SECONDS, WARM_UP, SEEDS = 8, 20, (101, 102)
DAISY = "exchanger", "cstr", "winding", "glassfurnace", "robot_arm", "hairdryer"


def row(*cells):
    print("| " + " | ".join([*cells, "", "", ""][:4]) + " |", flush=True)


def rmse(predict, u, y, warmup):
    return peers.relative_error(predict, u, y, warmup) * y[warmup:].std()


def public_records(folder):
    for work, files, unit, size in (
        ("Cascaded tanks", "tanks_{}.csv", "V", 1),
        ("Silverbox", "silverbox_{}.csv.gz", "mV", 1000),
    ):
        train, test = (
            np.hsplit(read_table(folder / files.format(part)).matrix(["u", "y"]), 2)
            for part in ("train", "test")
        )
        head = [each[:16_000] for each in train]
        models = (
            Identifier(seconds=SECONDS).fit(*train).predict,
            peers.best_narx(*head, 50),
            peers.best_linear(*head, 50)[1],
        )
        row(work, *(f"{size * rmse(each, *test, 50):.3g} {unit}" for each in models))
    for name, files, warmup, unit, size in (
        ("tanks", "tanks_{}.csv", 50, "V", 1),
        ("emps", "emps_{}.csv.gz", 20, "mm", 1000),
    ):
        identifier = Identifier(seconds=SECONDS, equations=EXAMPLES / name / f"{name}.yaml")
        model = identifier.fit_logs(identifier.read([folder / files.format("train")], ["u"], ["y"]))
        error = model.simulate(folder / files.format("test"), warmup).rmse["y"]
        row(f"Grey-box, `{name}.yaml`", f"{size * error:.3g} {unit}")


def halves(u, y):
    """The errors on the second half: ours, SysIdentPy's and the linear peer's."""
    half = len(u) // 2
    first = u[:half], y[:half]
    models = (
        Identifier(seconds=SECONDS).fit(*first).predict,
        peers.best_narx(*first, WARM_UP),
        peers.best_linear(*first, WARM_UP)[1],
    )
    return [peers.relative_error(each, u[half:], y[half:], WARM_UP) for each in models]


def summarise(work, errors):
    ours, *others = np.transpose(errors)
    ratios = [ours / theirs for theirs in others]
    figures = (f"median {np.median(each):.2f}; worst {each.max():.2f}" for each in ratios)
    row(f"{work}: ours over the peer's", "", *figures)


def other_plants(folder):
    errors = []
    for name in DAISY:
        table = read_table(folder / f"{name}.csv")
        u, y = (table.matrix([n for n in table.names if n[0] == letter]) for letter in "uy")
        errors.append(halves(u, y))
        row(f"DaISy {name}", *(f"{each:.3f}" for each in errors[-1]))
    summarise("DaISy", errors)
    errors = [halves(u, y) for seed in SEEDS for _, u, y in plants.families(seed)]
    summarise(f"{len(errors)} simulated plants", errors)


def lpv_plant():
    model = Identifier("lpv", SECONDS, schedule=[1]).fit(*plants.lpv_record(101)[:2])
    u, noisy, true = plants.lpv_record(102)
    error = (model.predict(u, noisy[:WARM_UP]) - true)[WARM_UP:].std() / true.std()
    row("Simulated LPV plant: error over spread", f"{error:.1%}")
    gains = [model.to_control([p]).dcgain()[0, 0] / plants.lpv_gain(p) for p in (0.1, 0.5, 0.9)]
    row(
        "Simulated LPV plant: worst frozen gain",
        f"{np.abs(np.subtract(gains, 1)).max():.1%}",
    )


def grey_box_plant():
    identifier = Identifier(seconds=SECONDS, equations=EXAMPLES / "emps/emps.yaml")
    found = identifier.fit_logs(identifier.read([EXAMPLES / "emps/drive.csv"])).summary.parameters
    values = np.array([each.value for each in found.values()])
    worst = np.abs(values / [80, 180, 15, 1] - 1).max()  # scripts/identification_examples.py
    row("Simulated drive: worst parameter", f"{worst:.2%}")


def main():
    print("| Record | Ours | SysIdentPy | ARX or N4SID |\n|---|---|---|---|")
    public_records(data() / "identification")
    other_plants(data() / "identification")
    lpv_plant()
    grey_box_plant()


if __name__ == "__main__":
    main()
