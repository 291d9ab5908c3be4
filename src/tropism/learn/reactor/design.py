"""The design workflow: identify a model, then let the tuner choose the controller's weights."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np
from threadpoolctl import threadpool_limits

from tropism.core.errors import InputError
from tropism.core.progress import track
from tropism.learn.reactor import lpv
from tropism.learn.reactor.baseline import PI
from tropism.learn.reactor.loop import EFFLUENT_WEAR, Run, close_loop
from tropism.learn.reactor.mpc import MPC, Tuning, Weights, shape_of
from tropism.learn.reactor.scenario import Scenario
from tropism.tuning import Goal, Minimize, Real, Tuner

BANDS = {"t_avg_error": 1.5, "axial_offset": 5.0}
"""Where no scenario states a limit."""
RANGES = {
    "t_avg_margin": (0.02, 0.4),
    "axial_margin": (0.05, 1.0),
    "ripple_share": (0.5, 1.3),
    "effluent_cost": (3.0, 30.0),
    "patience": (0.005, 0.2),
}
TRIALS_EACH = 20
_TROUBLES = {
    "noise": {"power": 0.002, "t_avg": 0.05, "axial_offset": 0.1},
    "frequency": [(0.008, 1500), (0.005, 400)],
    "limits": BANDS,
}
BUILT_IN = [
    Scenario.model_validate({"schedule": schedule, "plant": plant, **_TROUBLES})
    for schedule, plant in (
        ([(0, 1), (1, 1), (2, 0.85), (8, 0.85), (9, 1), (14, 1)], {"moderator": -27}),
        ([(0, 1), (2, 1), (4.5, 0.55), (11, 0.55), (13.5, 1), (26, 1)], {"rod_worth": 7.4}),
        ([(0, 1), (2, 1), (3.6, 0.4), (10, 0.4), (11.6, 1), (26, 1)], {"moderator": -34}),
    )
]
"""Shallow, usual and steep days, on plants that differ from the model."""


@dataclass(frozen=True)
class Trial:
    """One run of a scenario. `excess` sums the shares by which its limits were passed."""

    depth: float
    ramp: float
    weights: Mapping[str, float]
    figures: Mapping[str, float]
    wear_ratio: float
    excess: float
    met: bool


@dataclass(frozen=True)
class Design:
    """The result of `design_controller`.

    Attributes
    ----------
    controller
        The tuned controller.
    model_rmse
        Its model's free-run error for each state.
    bands
        The limits on temperature error and axial offset that it keeps.
    scenarios
        Each scenario's best trial.
    trials, interrupted
        How many runs were made, and whether Ctrl-C cut in.
    """

    controller: MPC = field(repr=False, metadata={"json": False})
    model_rmse: Mapping[str, float]
    bands: Mapping[str, float]
    scenarios: Sequence[Trial]
    trials: int
    interrupted: bool


def design_controller(
    scenarios: Sequence[Scenario] = (), *, seconds: float = 30.0, seed: int = 0
) -> Design:
    """Identify the plant, and tune a predictive controller for it.

    Parameters
    ----------
    scenarios
        What to tune on; three built-in days by default. Their tightest limits are the bands. Each
        is run at least once, and keeps the weights of its best run.
    seconds
        About how long to tune.
    seed
        Of the transients and of the tuner.

    Returns
    -------
    Design
        The controller, and how it did.
    """
    if not seconds > 0:
        raise InputError(f"seconds is {seconds}; expected a positive number")
    deadline, scenarios = time.monotonic() + seconds, list(scenarios) or BUILT_IN
    bands = {}
    for name, usual in BANDS.items():
        limits = [getattr(scenario.limits, name) for scenario in scenarios]
        bands[name] = min((limit for limit in limits if limit is not None), default=usual)
    with threadpool_limits(1, user_api="blas"):
        search = _WeightSearch(lpv.identify(seed), bands, scenarios, seed)
        interrupted = search.tune(deadline)
    best = [min(each, key=lambda trial: (trial.excess, trial.wear_ratio)) for each in search.trials]
    tunings = [Tuning(depth=t.depth, ramp=t.ramp, weights=Weights(**t.weights)) for t in best]
    return Design(
        MPC(search.model, list(bands.values()), tunings),
        dict(zip(lpv.STATES, search.model.rmse.tolist(), strict=True)),
        bands,
        best,
        sum(map(len, search.trials)),
        interrupted,
    )


class _WeightSearch:
    """The weights are the knobs, a schedule's shape the situation, and the figures the metrics."""

    def __init__(
        self, model: lpv.Lpv, bands: Mapping[str, float], scenarios: Sequence[Scenario], seed: int
    ) -> None:
        self.model, self.bands, self.scenarios = model, bands, scenarios
        self.shapes = [shape_of(np.array(scenario.schedule)) for scenario in scenarios]
        self.baselines = [max(close_loop(scenario, PI()).wear, 1.0) for scenario in scenarios]
        self.trials: list[list[Trial]] = [[] for _ in scenarios]
        defaults = Weights().model_dump()
        self.tuner = Tuner(
            knobs={name: Real(*RANGES[name], defaults[name], log=True) for name in defaults},
            situation={"depth": Real(0, 0.85), "ramp": Real(0, 1)},
            metrics={name: Minimize() for name in (*bands, "rod_travel", "effluent")},
            goal=Goal.formula(f"-(rod_travel + {EFFLUENT_WEAR} * effluent)", at_most=bands),
            background=False,
            seed=seed,
        )
        for index, shape in enumerate(self.shapes):
            self.tuner.learn(shape, defaults, self._try(index, defaults))

    def tune(self, deadline: float) -> bool:
        """Go round the scenarios until time is up. Returns whether Ctrl-C cut in."""
        count, longest = TRIALS_EACH * len(self.scenarios), 0.0
        try:
            for index in track(islice(cycle(range(len(self.scenarios))), count), "Tuning", count):
                began = time.monotonic()
                if began + longest > deadline:
                    break
                decision = self.tuner.suggest(self.shapes[index])
                self.tuner.report(decision, self._try(index, decision.setting))
                longest = max(longest, time.monotonic() - began)
        except KeyboardInterrupt:
            return True
        return False

    def _try(self, index: int, setting: Mapping[str, float]) -> dict[str, float]:
        """Run and record a trial. Its wear is given in shares of the PI's, to compare scenarios."""
        scenario, shape, baseline = self.scenarios[index], self.shapes[index], self.baselines[index]
        tuning = Tuning(**shape, weights=Weights(**setting))
        run = close_loop(scenario, MPC(self.model, list(self.bands.values()), [tuning]))
        excess = _excess(run, scenario)
        self.trials[index].append(
            Trial(
                tuning.depth, tuning.ramp, dict(setting),
                run.figures, run.wear / baseline, excess, not excess,
            )
        )  # fmt: skip
        return {n: v if n in self.bands else v / baseline for n, v in run.figures.items()}


def _excess(run: Run, scenario: Scenario) -> float:
    limits = scenario.limits.model_dump(exclude_none=True)
    return float(sum(max(run.figures[n] - most, 0) / (most or 1) for n, most in limits.items()))
