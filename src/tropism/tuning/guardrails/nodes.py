"""Evening out the nodes of a fleet that are slower or faster than the rest, whatever they run."""

import math
from collections import OrderedDict, deque
from collections.abc import Mapping
from statistics import median

from tropism.tuning.problem.goal import Goal
from tropism.tuning.problem.samples import Role
from tropism.tuning.store.records import Record

LEAST_NODES, MOST_NODES = 3, 10_000
LEAST_STEPS, MOST_STEPS = 3, 7
"""A node's level is the median of so many of its latest steps on a proven setting."""
LEAST_SHIFT = math.log(1.15)
"""A node is unlike the rest if each of its last few such steps differed by this much."""


class NodeLevels:
    """Scales a node's metrics to those of the median node, if they differ for good.

    Otherwise a slow node would look like harm at every step, and its trials like poor settings.
    A reading that breaks a limit is never scaled, since a limit holds for every node.
    """

    def __init__(self) -> None:
        self._ratios: OrderedDict[str, dict[str, deque[float]]] = OrderedDict()
        """For each node and metric, the logarithms of its readings over the incumbent's usual."""
        self._middle: dict[str, float] = {}
        self._until_middle = 0

    def evened(self, record: Record, goal: Goal) -> Record:
        """Take note of the next measurement, and return it as the median node would have had it."""
        if record.node is None or record.metrics is None:
            return record
        if record.reference and record.role in (Role.INCUMBENT, Role.BASELINE):
            self._note(record.node, record.metrics, record.reference)
        return record._replace(metrics=self.scaled(record.node, record.metrics, goal))

    def scaled(
        self, node: str | None, metrics: Mapping[str, float], goal: Goal
    ) -> dict[str, float]:
        """Return a node's readings as the median node would have had them."""
        scaled = dict(metrics)
        for name, ratios in self._ratios.get(node or "", {}).items():
            if name not in metrics or name not in self._middle or len(ratios) < LEAST_STEPS:
                continue
            shifts = [ratio - self._middle[name] for ratio in ratios]
            latest = shifts[-LEAST_STEPS:]
            if min(latest) > LEAST_SHIFT or max(latest) < -LEAST_SHIFT:
                value = metrics[name] / math.exp(median(shifts))
                low = (goal.at_least or {}).get(name, -math.inf)
                high = (goal.at_most or {}).get(name, math.inf)
                if low <= metrics[name] <= high:
                    scaled[name] = min(max(value, low), high)
        return scaled

    def _note(self, node: str, metrics: Mapping[str, float], usual: Mapping[str, float]) -> None:
        ratios = self._ratios.setdefault(node, {})
        self._ratios.move_to_end(node)
        if len(self._ratios) > MOST_NODES:
            self._ratios.popitem(last=False)
        for name, value in metrics.items():
            if value > 0 and usual.get(name, 0) > 0:
                ratio = math.log(value) - math.log(usual[name])
                ratios.setdefault(name, deque(maxlen=MOST_STEPS)).append(ratio)
        self._until_middle -= 1
        if self._until_middle <= 0:
            self._until_middle = len(self._ratios) // 4
            levels = {
                name: [median(each[name]) for each in self._ratios.values() if name in each]
                for name in metrics
            }
            self._middle = {
                name: median(found) for name, found in levels.items() if len(found) >= LEAST_NODES
            }
