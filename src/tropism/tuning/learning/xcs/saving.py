"""An XCS's rules as JSON. Values go by name, so that they outlast a change of knobs or goals."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from tropism.core.errors import InputError
from tropism.tuning.problem.goal import Aim, Goal

if TYPE_CHECKING:
    from tropism.tuning.learning.xcs.learner import XCS

FORMAT, VERSION = "tropism.xcs", 1
_ESTIMATES = ("prediction", "error", "fitness")
_RECORD = ("experience", "used", "evolved", "failed")


def saved(xcs: "XCS") -> dict[str, Any]:
    """All that `xcs` has learned."""
    space, populations = xcs.space, []
    for number, population in enumerate(xcs.populations):
        rules = [
            {
                "situation": space.situation(population.centres[rule]),
                "setting": space.setting(population.settings[rule]),
                "expected": dict(zip(space.metrics, expected, strict=True)),
            }
            | {name: getattr(population, name)[rule].tolist() for name in _ESTIMATES + _RECORD}
            for rule, expected in enumerate(population.expected.tolist())
        ]
        populations.append({"goals": xcs.served(number), "rules": rules})
    reference = [] if xcs.reference is None else xcs.reference.tolist()
    return {
        "format": FORMAT,
        "version": VERSION,
        "approach": type(xcs).__name__,
        "reference": dict(zip(space.metrics, reference, strict=False)),
        "sizes": dict(zip(space.inputs, xcs.sizes.tolist(), strict=True)),
        "populations": populations,
    }


def load(xcs: "XCS", data: Mapping[str, Any]) -> None:
    """Give a started `xcs` the saved rules that still fit its knobs, inputs and metrics."""
    if data.get("format") != FORMAT:
        return
    if data["version"] > VERSION:
        raise InputError(f"the rules were saved in a newer format than {VERSION}; upgrade tropism")
    space = xcs.space
    xcs.sizes = np.array([data["sizes"].get(name, 0.0) for name in space.inputs])
    if space.metrics.keys() <= data["reference"].keys():
        xcs.reference = np.array([data["reference"][name] for name in space.metrics])
    for key in (key for population in data["populations"] for key in population["goals"]):
        with suppress(InputError):  # a function, or a goal on metrics that are gone
            xcs.goal_number(Aim(Goal.from_data(json.loads(key)), space.metrics))

    for number in range(len(xcs.populations)):
        goals = xcs.served(number)
        for source in data["populations"]:
            same = (source["goals"], data["approach"]) == (goals, type(xcs).__name__)
            if same or not xcs.apart or set(goals) & set(source["goals"]):
                for rule in source["rules"]:
                    with suppress(InputError, KeyError):
                        _load_rule(xcs, number, rule, _RECORD + _ESTIMATES * same)


def _load_rule(xcs: "XCS", number: int, rule: Mapping[str, Any], kept: tuple[str, ...]) -> None:
    space = xcs.space
    setting = {name: rule["setting"].get(name, value) for name, value in space.defaults.items()}
    situation = space.situation_values({name: rule["situation"][name] for name in space.inputs})
    expected = np.array([rule["expected"][name] for name in space.metrics])
    fields = {
        "centres": situation,
        "settings": space.positions(space.check_setting(setting)),
        "expected": expected,
        "prediction": xcs.rewards(number, expected[None])[0],
    }
    xcs.populations[number].add(**fields | {name: rule[name] for name in kept})
