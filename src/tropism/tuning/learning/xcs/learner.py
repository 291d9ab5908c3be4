"""The paper's Layer 1: an XCS that picks among rules, and never makes up a setting."""

import json
from abc import abstractmethod
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.tuning.learning.protocol import Learner, Proposal, Rule, Terms
from tropism.tuning.learning.xcs import saving
from tropism.tuning.learning.xcs.population import Population
from tropism.tuning.problem.goal import Aim, Goal
from tropism.tuning.problem.knobs import Choice, number
from tropism.tuning.problem.leeway import Leeway
from tropism.tuning.problem.ranking import MAX_GOALS, best_row, breach, listed, undominated
from tropism.tuning.problem.samples import Samples
from tropism.tuning.problem.space import Array
from tropism.tuning.sandbox.protocol import Request

RADIUS_SHARE = 0.15
MOST_QUESTIONS = 64
MOST_UNREPORTED = 4096
STEPS_PER_CHECKPOINT = 100


class XCS(Learner):
    """What the three approaches share. They differ in which estimates they keep for which goal.

    A rule matches within `radius` of the situation that it was made for: a Euclidean distance
    in the inputs' own units, or a half-axis for each input by name. By default that is 15% of
    an input's declared range, or else of its largest size so far. The best matching rule plays,
    or with chance `exploration` any matching rule. `rate` is XCS's learning rate.

    Rules come from the tuner's `simulator`, or from measurements given to `Tuner.learn`.
    """

    apart = False
    """Whether each goal has rules of its own."""

    def __init__(
        self,
        goals: Iterable[Goal],
        *,
        radius: float | Mapping[str, float] | None = None,
        exploration: float = 0.1,
        rate: float = 0.2,
    ) -> None:
        self.goals, self.radius = listed(goals), radius
        self.exploration, self.rate = number(exploration, "exploration"), number(rate, "rate")
        if not 0 <= self.exploration <= 1 or not 0 < self.rate <= 1:
            raise InputError(f"exploration is {exploration} and rate {rate}; expected shares of 1")
        radii = radius.values() if isinstance(radius, Mapping) else [radius]
        if any(each is not None and number(each, "radius") <= 0 for each in radii):
            raise InputError(f"radius is {radius}; expected more than 0")
        self.populations: list[Population] = []

    @abstractmethod
    def _serve_goal(self, aim: Aim) -> None:
        """Make room for the estimates of a goal just added to `aims`."""

    @abstractmethod
    def _place(self, goal: int) -> tuple[int, int]:
        """The population and the column that serve a goal."""

    @abstractmethod
    def rewards(self, population: int, metrics: Array) -> Array:
        """The rewards [n, columns] of measurements, in a population."""

    def _question(self, aim: Aim) -> Aim:
        """What Layer 2 is to optimise while `aim` is the goal."""
        return aim

    @property
    def size(self) -> int:
        """The number of rules, over all populations."""
        return sum(map(len, self.populations))

    def served(self, population: int) -> list[str]:
        """The keys of the goals that a population serves."""
        return [key for key, goal in self.keys.items() if self._place(goal)[0] == population]

    def start(self, leeway: Leeway, seed: int) -> None:
        self._leeway, self.populations = leeway, []
        self.space = space = leeway.space
        self.aims: list[Aim] = []
        self.keys: dict[str, int] = {}
        self.reference: Array | None = None
        """The first measurement, which the metrics with no scale count against."""
        self.sizes = np.zeros(len(space.inputs))
        self._radii = self._declared_radii()
        self._chance = np.random.default_rng(seed)
        self._functions: list[Any] = []
        self._present: tuple[Aim | None, int] = None, 0
        self._played: OrderedDict[bytes, int] = OrderedDict()
        self._waiting: deque[tuple[int, Request]] = deque(maxlen=MOST_QUESTIONS)
        self._asked: deque[tuple[int, Request]] = deque(maxlen=MOST_QUESTIONS)
        self._through, self._unsaved = -1, 0
        for goal in self.goals:
            self.goal_number(Aim(goal, space.metrics))
        self.listed = len(self.aims)

    def _declared_radii(self) -> Array:
        inputs, radius = self.space.inputs, self.radius
        given = radius if isinstance(radius, Mapping) else dict.fromkeys(inputs, radius)
        if strangers := given.keys() - inputs.keys():
            raise InputError(f"radius: {unknown('situation input', min(strangers), inputs)}")
        radii = np.full(len(inputs), np.nan)
        for index, (name, kind) in enumerate(inputs.items()):
            if isinstance(kind, Choice):
                radii[index] = 0.5 / len(kind.options)  # so that no other option matches
            elif given.get(name) is not None:
                radii[index] = given[name]
            elif kind is not None:
                radii[index] = RADIUS_SHARE * (kind.high - kind.low)
        return radii

    def _widths(self, situation: Array) -> Array:
        sizes = np.maximum(self.sizes, np.abs(situation))
        seen = np.where(sizes > 0, RADIUS_SHARE * sizes, 1.0)
        return np.where(np.isnan(self._radii), seen, self._radii)

    def goal_number(self, aim: Aim) -> int:
        """A goal's place in `aims`. One that was not listed joins them."""
        if aim is self._present[0]:
            return self._present[1]
        data = aim.goal.to_data()
        if aim.weights is not None:
            shares = zip(self.space.metrics, aim.weights.round(9).tolist(), strict=True)
            data["weights"] = {name: share for name, share in shares if share}
        if aim.goal.rule is not None:
            self._functions += [aim.goal.rule] * (aim.goal.rule not in self._functions)
            data["function"] = self._functions.index(aim.goal.rule)
        key = json.dumps(data, sort_keys=True)
        if key not in self.keys:
            if len(self.aims) == MAX_GOALS:
                raise InputError(f"an XCS serves {MAX_GOALS} goals at most; use an earlier one")
            self.keys[key] = len(self.aims)
            self.aims.append(aim)
            self._serve_goal(aim)
        self._present = aim, self.keys[key]
        return self.keys[key]

    def choose(self, situation: Array, terms: Terms) -> Proposal:
        home, column = self._place(self.goal_number(terms.aim))
        population, widths = self.populations[home], self._widths(situation)
        distances = population.distances(situation, widths)
        matching = distances <= 1
        barred = population.failed | (terms.barred(population.settings) if terms.barred else False)
        usable = np.flatnonzero(~barred & (matching | ~matching.any()))
        if not len(usable):
            proposal = Proposal(self._leeway.baseline, None, "no rule to play, so the baseline")
        else:
            breaches = breach(terms.aim, population.expected[usable])
            reason = "the best matching rule"
            if not matching.any():
                rule = usable[best_row(-distances[usable], np.sign(breaches))]
                reason = "no rule matches, so the nearest"
            elif terms.explore and self._chance.random() < self.exploration:
                rule = self._chance.choice(usable[breaches == breaches.min()])
                reason = "exploring the matching rules"
            else:
                rule = usable[best_row(population.prediction[usable, column], breaches)]
            reason += "; it is expected to break a limit, as are the others" * bool(breaches.min())
            proposal = Proposal(population.settings[rule], population.expected[rule].copy(), reason)
        if terms.explore:
            self._played[situation.tobytes()] = home
            if len(self._played) > MOST_UNREPORTED:
                self._played.popitem(last=False)
            if not population.evolved[matching].any():
                self._ask(home, Request(situation.copy(), proposal.setting, terms.aim), widths)
        return proposal

    def _ask(self, population: int, request: Request, widths: Array) -> None:
        for home, earlier in (*self._waiting, *self._asked):
            apart = np.square((earlier.situation - request.situation) / widths).sum()
            if home == population and apart <= 1:
                return
        self._waiting.append((population, request))

    def request(self) -> Request | None:
        if not self._waiting:
            return None
        home, request = self._waiting.pop()
        request = request._replace(aim=self._question(request.aim))
        self._asked.append((home, request))
        return request

    def adopt(self, request: Request, found: Samples) -> None:
        asked = next((i for i, (_, each) in enumerate(self._asked) if each is request), None)
        if asked is None:
            return
        home = self._asked[asked][0]
        del self._asked[asked]
        rows = np.flatnonzero(np.isfinite(found.metrics).all(axis=1))
        if not len(rows):
            return
        aim, metrics = request.aim, found.metrics[rows]
        if self.reference is None:
            self.reference = metrics[0]
        worthy = undominated(metrics * aim.signs)
        worthy[best_row(aim.value(metrics, self.reference), breach(aim, metrics))] = True
        for row in rows[worthy]:
            self._add(home, found.situations[row], found.settings[row], found.metrics[row], True)
        self._unsaved = STEPS_PER_CHECKPOINT

    def _add(
        self, home: int, situation: Array, setting: Array, metrics: Array, evolved: bool
    ) -> None:
        self.populations[home].add(
            centres=situation,
            settings=self.space.positions(self.space.setting(setting)),
            expected=metrics,
            prediction=self.rewards(home, metrics[None])[0],
            evolved=evolved,
            experience=int(not evolved),
        )

    def learn(self, samples: Samples) -> None:
        for serial, _, *vectors in zip(*samples, strict=True):
            self._learn_one(abs(int(serial)), *vectors)

    def _learn_one(self, serial: int, situation: Array, setting: Array, metrics: Array) -> None:
        self._through, self._unsaved = max(self._through, serial), self._unsaved + 1
        absent = np.isnan(metrics)
        if np.isnan(situation).any() or absent.any() != absent.all():
            return
        self.sizes = np.maximum(self.sizes, np.abs(situation))
        if self.reference is None and not absent.any():
            self.reference = metrics.copy()
        widths, chosen = self._widths(situation), self._played.pop(situation.tobytes(), None)
        for home in range(len(self.populations)) if chosen is None else [chosen]:
            population = self.populations[home]
            rules = population.action_set(situation, widths, setting)
            if absent.all():
                population.failed[rules] = True
            elif len(rules):
                rewards = self.rewards(home, metrics[None])[0]
                population.update(rules, metrics, rewards, self.rate)
            elif chosen is None and self._playable(setting):
                self._add(home, situation, setting, metrics, False)

    def _playable(self, setting: Array) -> bool:
        snapped = self.space.positions(self.space.setting(np.nan_to_num(setting)))
        return bool(np.allclose(snapped, setting) and self.space.allowed(setting[None])[0])

    def rules(self, terms: Terms) -> list[Rule]:
        home, column = self._place(self.goal_number(terms.aim))
        population, space, found = self.populations[home], self.space, []
        for rule in np.argsort(-population.prediction[:, column], kind="stable"):
            if population.failed[rule]:
                continue
            centre = space.situation(population.centres[rule])
            widths = self._widths(population.centres[rule]).tolist()
            ranges = {
                name: at if isinstance(space.inputs[name], Choice) else (at - width, at + width)
                for (name, at), width in zip(centre.items(), widths, strict=True)
            }
            expected = dict(zip(space.metrics, population.expected[rule].tolist(), strict=True))
            setting = space.setting(population.settings[rule])
            found.append(Rule(ranges, setting, expected, int(population.experience[rule])))
        return found

    def checkpoint(self) -> dict[str, Any] | None:
        if self._unsaved < STEPS_PER_CHECKPOINT:
            return None
        self._unsaved = 0
        return {"serials": [], "through": self._through} | saving.saved(self)

    def restore(self, checkpoint: Mapping[str, Any]) -> None:
        saving.load(self, checkpoint)
        self._through = checkpoint["through"]
