"""A system of systems as a network of machines, and the absences that block its missions."""

import keyword
import re
import warnings
from collections.abc import Collection
from typing import Any

from tropism.core.errors import InputWarning
from tropism.design import machines
from tropism.design.interop.deadlines import late_missions
from tropism.design.interop.loads import loads
from tropism.design.interop.model import Membership, Model
from tropism.design.interop.results import Block, Findings


def network(model: Model) -> dict[str, Any]:
    """Make a machine for each member that may leave, and a token for each mission.

    A token in `step3` waits for its third step to start. Names are changed to suit formulas.

    Parameters
    ----------
    model
        A system of systems.

    Returns
    -------
    dict
        A document for `machines.build`.
    """
    return _Translation(model).network(model.missions, model.subsystems)


def check(model: Model) -> Findings:
    """Find what blocks a mission or always makes it late, and how loaded the subsystems are.

    Parameters
    ----------
    model
        A system of systems.

    Returns
    -------
    Findings

    Warns
    -----
    InputWarning
        For each subsystem whose load reaches its capacity.
    """
    translation, ratios = _Translation(model), loads(model)
    blocked = [block for name in sorted(model.missions) for block in translation.blocks(name)]
    overloaded = [name for name, ratio in ratios.items() if round(ratio, 9) >= 1]
    shielded = _downstream(model, set(overloaded))
    for name in overloaded:
        fate = "would grow if all jobs reached it" if name in shielded else "grows"
        message = f'"{name}" has a load of {ratios[name]:.0%} of its capacity, so its queue {fate}'
        warnings.warn(message, InputWarning, stacklevel=2)
    return Findings(blocked=blocked, late=late_missions(model), loads=ratios, overloaded=overloaded)


def _downstream(model: Model, overloaded: set[str]) -> set[str]:
    """The subsystems that some mission first reaches after an overloaded one."""
    found: set[str] = set()
    for mission in model.missions.values():
        route = list(dict.fromkeys(step.at for step in mission.steps))
        first = next((at for at, name in enumerate(route) if name in overloaded), len(route))
        found.update(route[first + 1 :])
    return found


class _Translation:
    def __init__(self, model: Model) -> None:
        self.model, self.linking = model, model.linking
        self._taken = {"true", "false", "self", *keyword.kwlist}
        self.cycles = {
            name: _cycle(each.membership)
            for name, each in sorted(model.subsystems.items())
            if each.membership and each.membership.cycle > each.membership.joined.mean
        }
        self.members = {name: self._identifier(name) for name in self.cycles}
        self.tokens = {name: self._identifier(name) for name in sorted(model.missions)}

    def _identifier(self, name: str) -> str:
        made = re.sub(r"\W|^(?=\d|$)", "_", name, flags=re.ASCII)
        while made in self._taken:
            made += "_"
        self._taken.add(made)
        return made

    def network(self, missions: Collection[str], leaving: Collection[str]) -> dict[str, Any]:
        """The network of some missions, in which only the `leaving` members ever leave."""
        members = {self.members[name]: self.cycles[name] for name in leaving if name in self.cycles}
        tokens = {self.tokens[name]: self._token(name, leaving) for name in missions}
        return {"name": self.model.name, "schedule": "interleaved", "machines": members | tokens}

    def _barring(self, mission: str, at: str) -> list[str]:
        """The states of a member in which it starts none of a mission's work."""
        barred = ("recovering",) if self.model.missions[mission].own else ("recovering", "away")
        return [state for state in self.cycles[at]["states"] if state in barred]

    def _starts(self, mission: str, at: str, leaving: Collection[str]) -> str:
        """The condition under which a subsystem starts a mission's work."""
        if at not in leaving or at not in self.cycles:
            return "true"
        barring = self._barring(mission, at)
        return " and ".join(f"not {self.members[at]}.{state}" for state in barring) or "true"

    def _is_cut(self, ends: tuple[str, str] | None) -> bool:
        return ends is not None and self.linking[ends].passing == 0

    def _token(self, name: str, leaving: Collection[str]) -> dict[str, Any]:
        mission = self.model.missions[name]
        states = [*(f"step{n + 1}" for n in range(len(mission.steps))), "done", "lost"]
        moves = [
            {
                "from": states[n],
                "to": "lost" if self._is_cut(ends) else states[n + 1],
                "when": self._starts(name, step.at, leaving),
            }
            for n, (step, ends) in enumerate(zip(mission.steps, mission.crossings, strict=True))
        ]
        return {"states": states, "final": ["done"], "transitions": moves}

    def blocks(self, name: str) -> list[Block]:
        """Members leave independently, and a mission has one route. So a least blocking set has one
        member at most, and each is checked with the others joined, which spares 3ⁿ states.
        """
        mission, token = self.model.missions[name], self.tokens[name]
        firsts = {step.at: n for n, step in reversed(list(enumerate(mission.steps, 1)))}
        questions = [
            (
                {at: self._barring(name, at)},
                n,
                f"{token}.step{n} and not ({self._starts(name, at, [at])})",
            )
            for at, n in sorted(firsts.items(), key=lambda first: first[1])
            if at in self.cycles
        ]
        cuts = [n for n, ends in enumerate(mission.crossings, 1) if self._is_cut(ends)]
        questions += [({}, n, f"{token}.lost") for n in cuts[:1]]
        found: list[Block] = []
        for absent, step, condition in questions:
            part = machines.build(self.network([name], absent))
            verdict = part.check({"blocked": {"reachable": condition}})["results"]["blocked"]
            if verdict["holds"]:
                trace, steps = verdict["trace"], verdict["steps"]
                found.append(
                    Block(mission=name, absent=absent, step=step, trace=trace, steps=steps)
                )
        return found


def _cycle(membership: Membership) -> dict[str, Any]:
    states = [state for state, law in membership.stays.items() if law.mean]
    moves = [{"from": states[n - 1], "to": states[n]} for n in (*range(1, len(states)), 0)]
    return {"states": states, "final": ["joined"], "transitions": moves}
