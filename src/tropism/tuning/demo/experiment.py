"""Three phases of tuning, each chunk also compressed at the default for comparison."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tropism.core.progress import track
from tropism.tuning.demo.stage import CHUNK, KNOBS, compress, situation_of, supplies
from tropism.tuning.learning.protocol import Rule
from tropism.tuning.problem.goal import Goal
from tropism.tuning.problem.knobs import Real
from tropism.tuning.problem.metrics import Maximize
from tropism.tuning.tuner import Tuner

STEPS = 900
RUN = 12
"""Chunks in a row of one kind."""
FLOOR_SHARE, LEAST_RATIO = 1 / 8, 2.0
"""The speed floor is this share of the default's speed."""

Metrics = dict[str, float]


class Step(NamedTuple):
    """One chunk."""

    kind: str
    setting: dict[str, Any]
    tuned: Metrics
    default: Metrics


@dataclass(frozen=True)
class Comparison:
    """The speed and the ratio of some chunks taken together, tuned and at the default."""

    chunks: int
    default: Metrics
    tuned: Metrics

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "Comparison":
        """Chunks are of one size, so totals are harmonic means."""
        default, tuned = (
            {name: len(side) / sum(1 / each[name] for each in side) for name in side[0]}
            for side in ([step.default for step in steps], [step.tuned for step in steps])
        )
        return cls(len(steps), default, tuned)

    @property
    def gain(self) -> str:
        """In words."""
        speed, size = (
            self.tuned["speed"] / self.default["speed"],
            self.default["ratio"] / self.tuned["ratio"],
        )
        return (
            f"{speed:.2f}× the speed, {abs(size - 1):.1%} {'fewer' if size < 1 else 'more'} bytes"
        )


@dataclass(frozen=True)
class Phase:
    """One goal's span. `default` and `tuned` cover the kinds of data that can be compressed."""

    title: str
    goal: dict[str, Any]
    default: Metrics
    tuned: Metrics
    gain: str
    kinds: dict[str, Comparison]
    rules: list[Rule]
    steps: list[Step] = field(metadata={"json": False})


@dataclass(frozen=True)
class Demo:
    """What the demo measured."""

    phases: list[Phase]


def run_demo(steps: int = STEPS, seconds: float = 50.0, seed: int = 0) -> Demo:
    """Tune for `steps` chunks; on a slow machine fewer, so as to compress for `seconds` at most."""
    rng = np.random.default_rng(seed)
    data = {kind: memoryview(supply) for kind, supply in supplies(rng).items()}
    defaults = {name: knob.default for name, knob in KNOBS.items()}
    probes = {kind: compress(supply[:CHUNK], defaults) for kind, supply in data.items()}
    compressible = [kind for kind, probe in probes.items() if probe["ratio"] >= LEAST_RATIO]
    floor = round(FLOOR_SHARE * np.median([probes[kind]["speed"] for kind in compressible]))
    smallest = f"smallest, at {floor} MB/s or more", Goal({"ratio": 1}, at_least={"speed": floor})
    fastest = (
        f"fastest, at ratio {LEAST_RATIO:g} or more",
        Goal({"speed": 1}, at_least={"ratio": LEAST_RATIO}),
    )
    tuner = Tuner(
        KNOBS,
        {"sample_ratio": Real(1, 8, log=True), "text": Real(0, 1)},
        {"speed": Maximize(), "ratio": Maximize()},
        background=False,
        seed=seed,
    )
    phases, kinds = [], list(data)
    for title, goal in (smallest, fastest, smallest):
        tuner.goal = goal
        done: list[Step] = []
        spent, count = 0.0, max(steps // 3, len(kinds))
        run = min(RUN, count // len(kinds))
        for step in track(range(count), title):
            if spent > seconds / 3 and step >= run * len(kinds):
                break
            kind = kinds[step // run % len(kinds)]
            chunk = data[kind][rng.integers(len(data[kind]) - CHUNK + 1) // 8 * 8 :][:CHUNK]
            decision, start = tuner.suggest(situation_of(chunk)), time.monotonic()
            done.append(
                Step(
                    kind,
                    decision.setting,
                    compress(chunk, decision.setting),
                    compress(chunk, defaults),
                )
            )
            spent += time.monotonic() - start
            tuner.report(decision, done[-1].tuned)
        whole = Comparison.of([step for step in done if step.kind in compressible])
        by_kind = {kind: Comparison.of([s for s in done if s.kind == kind]) for kind in kinds}
        phases.append(
            Phase(
                title,
                tuner.goal.to_data(),
                whole.default,
                whole.tuned,
                whole.gain,
                by_kind,
                tuner.explain(),
                done,
            )
        )
    return Demo(phases)
