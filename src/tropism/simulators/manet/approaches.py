"""The rows of the experiment, each a `Tuner` on R-BCast's parameters, and one run of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism import Goal, Integer, Maximize, Real, Tuner
from tropism.simulators.manet.scenario import ALPHAS, STEPS, Sandbox, alpha_at, goal_change_step
from tropism.simulators.manet.sectors import RINGS
from tropism.simulators.manet.setting import Setting
from tropism.simulators.manet.simulation import simulate
from tropism.tuning.learning.xcs import XCS, Cumulative, MultiDimensional, Selective
from tropism.tuning.sandbox.evolution import (
    CumulativeSearch,
    EvolutionStrategy,
    SelectiveSearch,
    SmsEmoa,
)

_DEFAULT = Setting()
KNOBS = {
    "delay": Real(0.001, 1, _DEFAULT.delay, log=True),
    "allowed_hello_loss": Integer(1, 10, _DEFAULT.allowed_hello_loss),
    "hello_interval": Real(0.5, 10, _DEFAULT.hello_interval, log=True),
    "hello_jitter": Real(0, 2, _DEFAULT.hello_jitter),
    "packet_count": Integer(1, 100, _DEFAULT.packet_count, log=True),
    "minimum_difference": Real(0.05, 5, _DEFAULT.minimum_difference, log=True),
    "nack_timeout": Real(0.02, 2, _DEFAULT.nack_timeout, log=True),
    "nack_retries": Integer(0, 10, _DEFAULT.nack_retries),
}
"""The ranges are ours."""
GOALS = {alpha: Goal({"pdr": alpha, "ioh": 1 - alpha}) for alpha in ALPHAS}
MATCH_RADIUS = 1.5

_LAYERS: dict[str, tuple[type[XCS], Callable[[], Any]]] = {
    "selective": (Selective, EvolutionStrategy),
    "multi-dimensional": (MultiDimensional, EvolutionStrategy),
    "cumulative": (Cumulative, EvolutionStrategy),
    "layer2-multi-criterial": (MultiDimensional, SmsEmoa),
    "layer2-selective": (MultiDimensional, lambda: SelectiveSearch(GOALS.values())),
    "layer2-cumulative": (MultiDimensional, lambda: CumulativeSearch(GOALS.values())),
}
APPROACHES = ("default", *_LAYERS, "tuner")
STEP_COLUMNS = ("step", "alpha", "pdr", "ioh", *Setting._fields)


@dataclass(frozen=True)
class Run:
    """One approach on one seed."""

    approach: str
    seed: int
    steps: NDArray[np.float64]
    """A row of `STEP_COLUMNS` for each step in which node 0 had a neighbour."""
    rules: int
    simulations: int


def run_approach(approach: str, seed: int, steps: Sequence[int]) -> Run:
    """Play these steps. The network's own chance is the same for every approach."""
    sandbox, learner, search = Sandbox(seed), None, None
    if approach in _LAYERS:
        layer1, layer2 = _LAYERS[approach]
        learner, search = layer1(GOALS.values(), radius=MATCH_RADIUS), layer2()
    tuner = Tuner(
        knobs=KNOBS,
        situation=RINGS,
        metrics={"pdr": Maximize(scale=1.0), "ioh": Maximize(scale=1.0)},
        goal=GOALS[alpha_at(steps[0])],
        simulator=sandbox,
        background=False,
        seed=seed,
        learner=learner,
        search=search,
    )
    rows, luck = [], np.random.default_rng([seed, 3]).integers(2**63, size=STEPS)
    for index in steps:
        step, alpha, setting = goal_change_step(seed, index), alpha_at(index), _DEFAULT
        if not step.sectors.any():
            continue
        if tuner.goal != GOALS[alpha]:
            tuner.goal = GOALS[alpha]
        if approach != "default":
            decision = tuner.suggest(sandbox.observe(step.sectors))
            setting = Setting(**decision.setting)
        outcome = simulate(step.network(), setting, luck[index])
        if approach != "default":
            tuner.report(decision, {"pdr": outcome.delivery_ratio, "ioh": outcome.inverse_overhead})
        rows.append((index, alpha, outcome.delivery_ratio, outcome.inverse_overhead, *setting))
    rules = learner.size if learner else len(tuner.explain()) if approach == "tuner" else 0
    table = np.array(rows).reshape(-1, len(STEP_COLUMNS))
    return Run(approach, seed, table, rules, sandbox.simulations)
