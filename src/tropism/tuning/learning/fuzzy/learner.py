"""The default learner: what it remembers, when it relearns, and what it asks of the sandbox."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tropism.tuning.learning.fuzzy import reading
from tropism.tuning.learning.fuzzy.absorbing import absorb
from tropism.tuning.learning.fuzzy.bench import CLOCK
from tropism.tuning.learning.fuzzy.changes import Clock
from tropism.tuning.learning.fuzzy.choice import Chooser
from tropism.tuning.learning.fuzzy.memory import Memory
from tropism.tuning.learning.fuzzy.model import SPARE, Evidence, Model, build
from tropism.tuning.learning.fuzzy.play import CROWDED_FROM, Player, proposal
from tropism.tuning.learning.fuzzy.rules import JOINT, LOAD
from tropism.tuning.learning.fuzzy.scales import features_of
from tropism.tuning.learning.fuzzy.schedule import Schedule
from tropism.tuning.learning.protocol import (
    Forecast,
    Learner,
    Proposal,
    Request,
    Rule,
    Samples,
    Terms,
)
from tropism.tuning.space import Array, Space

MEMORY = 4096
BATCH = 16
STARTING = "the baseline: too little has been measured to leave it"
WARY = "the baseline: a setting has failed, and the model is being rebuilt"


class FuzzyRules(Learner):
    """Rules that predict every metric from the situation and the setting; see `docs/tuner.md`."""

    def start(self, space: Space, seed: int) -> None:
        self._space, self._rng = space, np.random.default_rng(seed)
        self._memory, self._simulated = Memory(space, MEMORY), Memory(space, MEMORY)
        self._clock, self._schedule = Clock(len(space.metrics)), Schedule()
        self._player = Player(seed)
        self._signs = np.array([*(metric.sign for metric in space.metrics.values()), 0.0])
        self._chooser: Chooser | None = None
        self._reader: Chooser | None = None
        """A second bench, so that a question leaves no trace on play."""
        self._origin = 0.0
        """The clock's time when the model was built."""
        self._fresh: list[tuple[int, Array, Array, Array]] = []
        self._question: tuple[Array, Array, Any] | None = None
        self._through, self._saved = -1, (0, 0.0)

    def choose(self, situation: Array, terms: Terms) -> Proposal:
        chooser = self._chooser
        if chooser is None:
            chosen = Proposal(terms.baseline, None, STARTING)
        elif not terms.explore:
            reader, clock = self._read(chooser.model)
            return proposal(reader, reading.best_row(reader, situation, terms, clock), terms)
        else:
            chosen = self._player.hold(chooser, situation, terms) or self._search(situation, terms)
        if terms.explore:
            self._question = situation, chosen.setting, terms.aim
        return chosen

    def _search(self, situation: Array, terms: Terms) -> Proposal:
        assert self._chooser is not None
        self._schedule.crowded = terms.crowded
        if not terms.crowded or len(self._fresh) >= BATCH or self._schedule.seen < CROWDED_FROM:
            self._flush()
        if self._schedule.first_failure:
            return Proposal(terms.baseline, None, WARY)
        clock = self._clock.now - self._origin
        return self._player.search(self._chooser, situation, terms, clock, self._schedule.seen)

    def learn(self, serial: int, situation: Array, setting: Array, metrics: Array) -> None:
        self._fresh.append((serial, situation, setting, metrics))
        self._schedule.seen += 1
        if metrics[0] != metrics[0] or len(self._fresh) >= SPARE:
            self._player.holds = 0
            self._flush()
        elif self._player.holds:
            self._player.hear(setting, metrics)

    def learn_all(self, samples: Samples) -> None:
        self._flush()
        self._remember(samples)
        self._schedule.seen += len(samples.serials)
        self._schedule.unabsorbed = True
        self._player.age(len(samples.serials))

    def _remember(self, samples: Samples) -> None:
        absent = np.isnan(samples.metrics)
        failed, model = absent.all(axis=1), self._chooser and self._chooser.model
        self._schedule.whole += int((~absent.any(1) & ~np.isnan(samples.situations).any(1)).sum())
        self._schedule.measured += int((~failed).sum())
        if failed.any():
            self._schedule.fail(modelled=bool(model and len(model.rules.counts) > absent.shape[1]))
        self._memory.extend(samples)
        self._through = int(samples.serials.max(initial=self._through))

    def _flush(self) -> None:
        """Put the fresh measurements into the memory and the model."""
        if not self._fresh:
            return
        samples, self._fresh = Samples(*map(np.array, zip(*self._fresh, strict=True))), []
        self._remember(samples)
        if (chooser := self._chooser) is None:
            return
        errors, misses, gains = self._absorb(chooser, samples)
        self._player.feel(chooser, gains)
        sizes = chooser.model.rules.sizes
        if self._clock.watch(
            samples.serials, errors, misses, (sizes[:, JOINT] + sizes[:, LOAD]) ** 0.5
        ):
            self._schedule.change()

    def _absorb(self, chooser: Chooser, samples: Samples) -> tuple[Array, Array, Array]:
        model, (_, situations, settings, metrics) = chooser.model, samples
        targets = model.frame.warp.outputs(metrics)
        if len(model.rules.counts) > targets.shape[1]:
            targets = np.column_stack([targets, np.isnan(targets).all(axis=1)])
        chooser.bench.dials[CLOCK] = self._clock.now - self._origin
        signs = self._signs[: targets.shape[1]]
        found = absorb(*chooser.parts, (situations, settings, targets), signs)
        features = features_of(model.frame.layout, np.zeros(len(targets)), situations, settings)
        if model.hazards:
            model.hazards.add(features, targets[:, -1] > 0)
        self._schedule.strange += model.widen(features)
        self._schedule.room = model.room()
        return found

    def request(self) -> Request | None:
        question, self._question = self._question, None
        return question and Request(*question)

    def adopt(self, request: Request, found: Samples) -> None:
        self._simulated.extend(found)
        self._schedule.simulated += len(found.serials)

    def backlog(self) -> float:
        if self._chooser is None:
            self._flush()
        return self._schedule.backlog()

    def relearn(self, lock: AbstractContextManager[Any]) -> None:
        with lock:
            self._flush()
            memory, through, now, rng = self._memory, self._through, self._clock.now, self._rng
            measured, last = memory.latest(), self._chooser
            evidence = Evidence(
                measured, self._clock.times(measured.serials), self._simulated.latest()
            )
            reshape, resimulate = self._schedule.begin()
        model = build(self._space, evidence, last.model if last else None, rng, reshape, resimulate)
        chooser = Chooser(self._space, model, int(rng.integers(2**31)))
        if last is None:
            chooser.warm_up()
        with lock:
            if memory is not self._memory:  # `start` was called meanwhile
                return
            self._chooser, self._reader, self._origin = chooser, None, now
            self._absorb(chooser, memory.latest(through).rows(slice(-SPARE, None)))
            self._schedule.end(models_failures=len(model.rules.counts) > len(self._space.metrics))

    def _read(self, model: Model) -> tuple[Chooser, float]:
        if not self._player.holds:
            self._flush()
        self._reader = self._reader or Chooser(self._space, model, 0)
        return self._reader, self._clock.now - self._origin

    def forecast(self, situations: Array, settings: Array, terms: Terms) -> Forecast | None:
        if self._chooser is None:
            return None
        reader, clock = self._read(self._chooser.model)
        return reading.forecast(reader, situations, settings, terms, clock)

    def rules(self, terms: Terms) -> list[Rule]:
        if self._chooser is None:
            return []
        reader, clock = self._read(self._chooser.model)
        return reading.rules(reader, self._memory.latest().situations, terms, clock)

    def checkpoint(self) -> dict[str, Any] | None:
        state = self._memory.thinnings, self._clock.now
        if state == self._saved:
            return None
        self._saved, serials = state, self._memory.latest().serials.tolist()
        return {"serials": serials, "through": self._through, "jumps": self._clock.jumps}

    def restore(self, checkpoint: Mapping[str, Any]) -> None:
        self._clock.jumps = checkpoint["jumps"]
        self._saved = 0, self._clock.now
