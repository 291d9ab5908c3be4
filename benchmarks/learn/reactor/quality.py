"""The controller of `design --seconds 30` against the PI, on scenarios that it was not tuned on."""

import numpy as np

from benchmarks.measure import data, header, row
from tropism.core.tables import read_table
from tropism.learn.reactor import Scenario, design_controller, read_scenario, simulate, verify

DRAWN = 16


def open_loop(path):
    ours, table = simulate(path), read_table(path)
    for name, target in (("power", 0.001), ("t_avg", 0.02), ("axial_offset", 0.05)):
        gap = np.abs(getattr(ours, name) - table.numbers(name)).max()
        row(f"Open loop: largest gap to Radau in {name}", f"{gap:.1g}", target=target)


def drawn_scenario(random, sines):
    """A day or two of dips to as low as 0.4, at up to 0.4 an hour, on a plant unlike the model."""
    points = [(0.0, 1.0)]
    for _ in range(random.integers(1, 3)):
        for load in (random.uniform(0.4, 0.8), 1.0):
            hour, before = points[-1]
            hour += random.uniform(3, 10)
            points += [(hour, before), (hour + abs(load - before) / random.uniform(0.1, 0.4), load)]
    return Scenario(
        schedule=[*points, (points[-1][0] + 8, 1.0)],
        frequency=sines if random.random() < 0.3 else [],
        plant={"moderator": random.uniform(-36, -26), "rod_worth": random.uniform(7.2, 8.8)},
        noise={"power": 0.002, "t_avg": 0.05, "axial_offset": 0.1} if random.random() < 0.5 else {},
    )


def describe(run):
    return (
        "{t_avg_error:.2f} K, {axial_offset:.2f}, {rod_travel:.0f} steps, {effluent:.1f} t".format(
            **run.figures
        )
    )


def main(seed=101):
    folder = data() / "identification/reactor"
    header()
    open_loop(folder / "transient.csv")
    controller = design_controller(seconds=30).controller
    for name, target in (("load_follow", 0.65), ("frequency", 0.5)):
        scenario = read_scenario(folder / f"{name}.yaml")
        result = verify(scenario, controller)
        row(f"`{name}.yaml`", describe(result.run), f"PI: {describe(result.baseline)}", "1.5 K, 5")
        row(f"`{name}.yaml`: wear", f"{result.wear / result.baseline_wear:.2f}", "PI: 1", target)
    random = np.random.default_rng(seed)
    results = [verify(drawn_scenario(random, scenario.frequency), controller) for _ in range(DRAWN)]
    ratios = [result.wear / result.baseline_wear for result in results]
    worst = [
        max(result.figures[name] for result in results) for name in ("t_avg_error", "axial_offset")
    ]
    work = f"{DRAWN} drawn scenarios"
    row(f"{work}: widest excursions", "{:.2f} K, {:.2f}".format(*worst), target="1.5 K, 5")
    row(f"{work}: wear", f"mean {np.mean(ratios):.2f}, worst {max(ratios):.2f}", "PI: 1", 0.65)
    row(f"{work}: solver fallbacks", sum(result.fallbacks for result in results))


if __name__ == "__main__":
    main()
