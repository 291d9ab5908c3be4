"""The goal-change experiment (section 4 of the paper): every approach on every seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike
from tropism.core.parallel import executor
from tropism.core.progress import track
from tropism.simulators.manet.approaches import APPROACHES, STEP_COLUMNS, Run, run_approach
from tropism.simulators.manet.scenario import HOURLY_ALPHAS, STEPS
from tropism.simulators.manet.setting import Setting
from tropism.simulators.manet.simulation import rbcast

MAX_SEEDS = 1000
TABLE_3 = {
    "default": (0.4006, 0.1772),
    "selective": (0.4509, 0.1923),
    "multi-dimensional": (0.4495, 0.1928),
    "cumulative": (0.4438, 0.1921),
}
"""The paper's mean delivery ratio and inverse overhead."""


@dataclass(frozen=True)
class Figure:
    """Mean and standard deviation over seeds; one seed has no deviation."""

    mean: float
    sd: float | None


@dataclass(frozen=True)
class Summary:
    """An approach's means over the steps, and its counts at the end."""

    pdr: Figure
    ioh: Figure
    fitness: Figure
    rules: Figure
    simulations: Figure


@dataclass(frozen=True)
class Experiment:
    """The outcome of `goal_change`."""

    seeds: list[int]
    approaches: dict[str, Summary]
    runs: list[Run] = field(metadata={"json": False}, repr=False)

    def gain(self, approach: str, figure: str) -> float:
        """By what share the mean `figure` exceeds that of the defaults."""
        ours, base = (getattr(self.approaches[name], figure) for name in (approach, "default"))
        return float(ours.mean / base.mean - 1)

    def comparison(self) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of our Table 3, beside the paper's."""
        header = ["Approach", "PDR", "Paper's", "IOH", "Paper's", "Fitness", "Rules", "Simulations"]
        rows, default = [], self.approaches["default"]
        for name, ours in self.approaches.items():
            row: list[Any] = [name]
            for column, figure in enumerate(("pdr", "ioh", "fitness")):
                row.append(_beside(getattr(ours, figure).mean, getattr(default, figure).mean, name))
                if figure != "fitness":
                    paper, base = TABLE_3.get(name), TABLE_3["default"]
                    row.append(paper and _beside(paper[column], base[column], name))
            rows.append([*row, round(ours.rules.mean), round(ours.simulations.mean)])
        return header, rows


def _beside(value: float, base: float, name: str) -> str:
    return f"{value:.4f}" + f" ({value / base - 1:+.1%})" * (name != "default")


def goal_change(
    seed: int = 0,
    seeds: int = 3,
    *,
    approaches: Sequence[str] = APPROACHES,
    steps: int = STEPS,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Experiment:
    """Run `approaches`, and always the defaults, on `seeds` consecutive seeds from `seed`.

    Fewer `steps` than 2600 thin the 26 hours out evenly. Work goes to `jobs` processes, or to the
    Dask cluster at `scheduler`; neither changes the result.
    """
    if seed < 0 or not 1 <= seeds <= MAX_SEEDS:
        raise InputError(
            f"seed is {seed} and seeds {seeds}; expected a seed from 0, and 1 to {MAX_SEEDS} seeds"
        )
    if not len(HOURLY_ALPHAS) <= steps <= STEPS:
        raise InputError(f"steps is {steps}; expected {len(HOURLY_ALPHAS)} to {STEPS}")
    for name in approaches:
        if name not in APPROACHES:
            raise InputError(unknown("approach", name, APPROACHES))
    names = [name for name in APPROACHES if name == "default" or name in approaches]
    numbers, schedule = list(range(seed, seed + seeds)), [i * STEPS // steps for i in range(steps)]
    with executor(jobs, scheduler, processes=True) as pool:
        rbcast([(0, 0, 0, 0)], [], duration=0)  # compile once, not in every worker
        longest_first = sorted(names, key=lambda name: name not in ("tuner", "selective"))
        futures = {
            (name, number): pool.submit(run_approach, name, number, schedule)
            for name in longest_first
            for number in numbers
        }
        done = {key: future.result() for key, future in track(futures.items(), "Runs")}
    summaries = {name: _summary([done[name, number] for number in numbers]) for name in names}
    return Experiment(numbers, summaries, [done[name, n] for name in names for n in numbers])


def _summary(runs: list[Run]) -> Summary:
    figures = []
    for run in runs:
        _, alpha, pdr, ioh = run.steps.T[:4]
        fitness = alpha * pdr + (1 - alpha) * ioh
        figures.append((pdr.mean(), ioh.mean(), fitness.mean(), run.rules, run.simulations))
    return Summary(
        *(
            Figure(float(column.mean()), float(column.std(ddof=1)) if len(runs) > 1 else None)
            for column in np.array(figures).T
        )
    )


def write_steps(path: PathLike, experiment: Experiment) -> None:
    """A table with a row for each approach, seed and step."""
    from tropism.core.tables import write_table

    kinds = (int, float, float, float, *map(type, Setting()))

    def rows() -> Iterator[list[Any]]:
        for run in experiment.runs:
            for row in run.steps.tolist():
                cells = (kind(cell) for kind, cell in zip(kinds, row, strict=True))
                yield [run.approach, run.seed, *cells]

    write_table(path, ("approach", "seed", *STEP_COLUMNS), rows())
