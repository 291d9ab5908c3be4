"""Free-run errors on records that the fit did not see, with eight seconds for each fit."""

import numpy as np

from benchmarks.learn.identification import peers, plants
from benchmarks.measure import data, header, row
from tropism.core.examples import EXAMPLES
from tropism.core.tables import read_table
from tropism.learn.identification import Identifier

SECONDS, WARM_UP, SEEDS = 8, 20, (101, 102)
DAISY = "exchanger", "cstr", "winding", "glassfurnace", "robot_arm", "hairdryer"


def public_records(folder):
    shipped = {name: EXAMPLES / name / f"{name}.yaml" for name in ("tanks", "emps")}
    plain = folder / "emps.yaml"
    for work, files, equations, warmup, unit, peer, target in (
        ("Cascaded tanks, black-box", "tanks_{}.csv", None, 50, "V", "0.568 V", "0.40 V"),
        ("Cascaded tanks, grey-box", "tanks_{}.csv", shipped["tanks"], 50, "V", "0.29 V", "0.28 V"),
        ("Silverbox", "silverbox_{}.csv.gz", None, 50, "mV", "4.34 mV", "0.5 mV"),
        ("EMPS, grey-box", "emps_{}.csv.gz", shipped["emps"], 20, "mm", "7.9 mm", "5 mm"),
        ("EMPS, even friction", "emps_{}.csv.gz", plain, 20, "mm", "7.9 mm", "5 mm"),
    ):  # fmt: skip
        identifier = Identifier(seconds=SECONDS, equations=equations)
        model = identifier.fit_logs(identifier.read([folder / files.format("train")], ["u"], ["y"]))
        error = model.simulate(folder / files.format("test"), warmup).rmse["y"]
        row(work, f"{error * (1 if unit == 'V' else 1000):.3g} {unit}", peer, target)


def silverbox_halves(folder):
    u, y = read_table(folder / "silverbox_train.csv.gz").matrix(["u", "y"]).T
    half = len(u) // 2
    run = Identifier(seconds=SECONDS).fit(u[:half], y[:half]).predict(u[half:], y[half:][:50])
    error = np.sqrt(np.mean((run - y[half:])[50:] ** 2))
    row("Silverbox, second half of the training record", f"{1000 * error:.3g} mV", target="0.6 mV")


def halves(u, y):
    """Our error and the peer's on the second half, and the peer's name."""
    half = len(u) // 2
    name, peer = peers.best_linear(u[:half], y[:half], WARM_UP)
    ours = Identifier(seconds=SECONDS).fit(u[:half], y[:half]).predict
    return *(peers.relative_error(each, u[half:], y[half:], WARM_UP) for each in (ours, peer)), name


def summarise(work, ratios):
    figures = f"{np.exp(np.mean(np.log(ratios))):.2f}; worst {max(ratios):.2f}"
    row(f"{work}: geometric mean of ratios", figures, "1", "0.9; worst 1.15")


def other_plants(folder):
    ratios = []
    for name in DAISY:
        table = read_table(folder / f"{name}.csv")
        u, y = (table.matrix([n for n in table.names if n[0] == letter]) for letter in "uy")
        ours, theirs, peer = halves(u, y)
        ratios.append(ours / theirs)
        row(f"DaISy {name}", f"{ours:.3f} ({ratios[-1]:.2f})", f"{peer}: {theirs:.3f}")
    summarise("DaISy", ratios)
    pairs = [halves(u, y) for seed in SEEDS for _, u, y in plants.families(seed)]
    summarise(f"{len(pairs)} simulated plants", [ours / theirs for ours, theirs, _ in pairs])


def lpv_plant():
    model = Identifier("lpv", SECONDS, schedule=[1]).fit(*plants.lpv_record(101)[:2])
    u, noisy, true = plants.lpv_record(102)
    error = (model.predict(u, noisy[:WARM_UP]) - true)[WARM_UP:].std() / true.std()
    row("Simulated LPV plant: error over spread", f"{error:.1%}", target="5%")
    gains = [model.to_control([p]).dcgain()[0, 0] / plants.lpv_gain(p) for p in (0.1, 0.5, 0.9)]
    row(
        "Simulated LPV plant: worst frozen gain",
        f"{np.abs(np.subtract(gains, 1)).max():.1%}",
        "",
        "5%",
    )


def grey_box_plant():
    identifier = Identifier(seconds=SECONDS, equations=EXAMPLES / "emps/emps.yaml")
    found = identifier.fit_logs(identifier.read([EXAMPLES / "emps/drive.csv"])).summary.parameters
    values = np.array([each.value for each in found.values()])
    worst = np.abs(values / [80, 180, -20, 15, 1] - 1).max()  # scripts/identification_examples.py
    row("Simulated drive: worst parameter", f"{worst:.2%}", target="2%")


def main():
    header()
    public_records(data() / "identification")
    silverbox_halves(data() / "identification")
    other_plants(data() / "identification")
    lpv_plant()
    grey_box_plant()


if __name__ == "__main__":
    main()
