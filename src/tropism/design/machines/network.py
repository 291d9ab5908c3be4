"""A network of machines, with its properties."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tropism.design.machines.compiled import Compiled
from tropism.design.machines.reduction import check_network
from tropism.design.machines.results import EXACT_STATES, MAX_STATES, Outcome, StepError
from tropism.design.machines.rules import Rule, Vocabulary
from tropism.design.machines.runs import Run
from tropism.design.machines.space import Budget


@dataclass(frozen=True, repr=False, eq=False)
class Network(Compiled):
    """Machines that are ready to run or check, as `load` and `build` give them.

    Attributes
    ----------
    name
        The name that the document gives.
    events, inputs
        What a step may carry.
    outlines
        Each machine, for `draw`.
    rules
        The document's properties.
    """

    vocabulary: Vocabulary
    rules: Mapping[str, Rule]

    def start(self, seed: int = 0) -> Run:
        """Start a run.

        Parameters
        ----------
        seed
            Chooses among the moves of an interleaved network.

        Returns
        -------
        Run
            A run in the first state.
        """
        return Run(self, seed)

    def check(
        self,
        properties: Mapping[str, Any] | None = None,
        *,
        max_states: int = MAX_STATES,
        seconds: float | None = None,
        exact_states: int = EXACT_STATES,
    ) -> Outcome:
        """Decide the built-in rules, the network's properties and any further ones.

        Parameters
        ----------
        properties
            By name, each as `{"always": p}`, `{"reachable": p}` or `{"ltl": f}`.
        max_states, seconds
            Where the search stops. It then leaves undecided what it did not refute.
        exact_states
            Up to so many states, all are counted and traces are shortest. A larger interleaved
            network is searched with partial-order reduction.

        Returns
        -------
        Outcome

        Raises
        ------
        InputError
            If a property cannot be read, or a step passes a limit.
        Interrupted
            On Ctrl-C, with the outcome so far.
        """
        rules = {**self.rules, **self.vocabulary.read(properties)}
        outcome = check_network(self, rules, Budget(max_states, seconds), exact_states)
        for rule in ("in_range", "no_conflict"):
            verdict = outcome["results"][rule]
            if verdict["holds"] is False:
                try:
                    self.start().replay(verdict["steps"])
                except StepError as error:
                    verdict["cause"] = error.rules[rule]
        return outcome
