"""What the dashboard shows of one tuner. Its tables are drawn here, where text is escaped."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tropism.core import reports
from tropism.core.errors import InputError, unknown
from tropism.core.results import brief
from tropism.tuning.problem.goal import Goal, goal_in_words
from tropism.tuning.problem.knobs import Choice
from tropism.tuning.problem.space import Values
from tropism.tuning.reporting.charts import OTHER, Panel, Timeline, rule_table, trade_off
from tropism.tuning.reporting.status import event_rows, status_of
from tropism.tuning.systems.keeping import last_read
from tropism.tuning.tuner import Tuner

STEPS_SHOWN, PANELS_OF_A_KIND, MARKS = 240, 8, 12
MARK_LETTERS = 44
TRADE_OFF_POINTS = 11


def present_situation(tuner: Tuner) -> Values | None:
    """The situation of the last decision, if it has today's inputs."""
    latest = tuner.latest()
    situation = {} if latest is None else latest.situation
    try:
        tuner.space.situation_values(situation)
    except InputError:
        return None
    return situation


def view_of(tuner: Tuner, pair: Sequence[str]) -> dict[str, Any]:
    """Everything on the page, with the trade-off between the metrics of `pair`."""
    status, space, rules = status_of(tuner, last_read(tuner.store)), tuner.space, tuner.explain()
    for name in pair:
        if name not in space.metrics:
            raise InputError(unknown("metric", name, space.metrics))
    pair, situation = pair or list(space.metrics)[:2], present_situation(tuner)
    facts = status.facts()
    why = {key: facts.pop(key) for key in ("last setting", "why", "baseline")}
    traded = len(set(pair)) == 2 and situation is not None and _trade_off(tuner, pair, situation)
    return {
        "mode": status.mode,
        "metrics": list(space.metrics),
        "weights": status.goal.get("weights", {}),
        "knobs": [
            {
                "name": name,
                "value": (status.in_force or status.setting or status.baseline).get(
                    name, knob.default
                ),
            }
            | (
                {"options": knob.options}
                if isinstance(knob, Choice)
                else {"low": knob.low, "high": knob.high}
            )
            for name, knob in space.knobs.items()
        ],
        "html": {
            "facts": reports.facts(facts),
            "why": reports.table(["situation", *why], [[status.situation or None, *why.values()]]),
            "rules": rule_table(rules) if rules else "No rules yet: too little has been measured.",
            "events": reports.table(["time", "event", "detail"], event_rows(status.events[::-1])),
        },
        "charts": {
            "timeline": reports.styled(_timeline(tuner).figure()),
            "trade-off": reports.styled(traded) if traded else None,
        },
    }


def _timeline(tuner: Tuner) -> Timeline:
    space, records = tuner.space, list(tuner.records(STEPS_SHOWN))
    controls = {r.serial: r.metrics or {} for r in records if r.role in ("control", "baseline")}
    events = tuner.events(100)
    goals = [(e.serial, e.detail["goal"]) for e in events if "goal" in e.detail][::-1]
    in_force: list[Values] = [
        next((goal for at, goal in goals if at < r.serial), {}) for r in records
    ]
    panels = [
        Panel(
            name,
            [(record.metrics or {}).get(name) for record in records],
            [controls.get(r.serial, {}).get(name) for r in records],
            [(goal.get("at_least", {}) | goal.get("at_most", {})).get(name) for goal in in_force],
        )
        for name in list(space.metrics)[:PANELS_OF_A_KIND]
    ]
    for label, kinds, part, colour in (
        ("knob", space.knobs, 3, OTHER),
        ("situation", space.inputs, 2, reports.COLOURS[3]),
    ):
        for name, kind in list(kinds.items())[:PANELS_OF_A_KIND]:
            values = [(r.setting if part == 3 else r.situation).get(name) for r in records]
            values = [brief(value) for value in values] if isinstance(kind, Choice) else values
            panels.append(
                Panel(f"{label}: {name}", values, log=getattr(kind, "log", False), colour=colour)
            )
    marks = {
        event.serial: (
            f"goal {goal_in_words(event.detail['goal'])}" if "goal" in event.detail else event.kind
        )[:MARK_LETTERS]
        for event in events[-MARKS:]
        if records and event.serial >= records[0].serial
    }
    return Timeline(
        [record.serial for record in records], panels, marks, "measured on the baseline"
    )


def _trade_off(tuner: Tuner, pair: Sequence[str], situation: Values) -> dict[str, Any] | None:
    """The best settings as the weight slides from one metric to the other, limits aside."""
    shares = np.linspace(0, 1, TRADE_OFF_POINTS).tolist()
    front = [tuner.preview(situation, Goal({pair[0]: s, pair[1]: 1 - s})) for s in shares]
    baseline, best = tuner.expect(situation, tuner.baseline), tuner.preview(situation)
    if not all(
        set(pair) <= found.keys() for found in (baseline, *(e.expected for e in (*front, best)))
    ):
        return None
    series = {
        "best at some weights": [(each.expected, brief(each.setting)) for each in front],
        "baseline": [(baseline, brief(tuner.baseline))],
        "best for the goal": [(best.expected, brief(best.setting))],
    }
    return trade_off(pair, series)


def preview_of(tuner: Tuner, situation: Values | None, goal: Goal | None) -> dict[str, Any]:
    """The best setting under a goal, beside that under the goal in force."""
    if situation is None and (situation := present_situation(tuner)) is None:
        raise InputError("situation: give one, since none has been seen yet")
    now, then = tuner.preview(situation), tuner.preview(situation, goal)
    rows = [[name, now.setting[name], then.setting[name], ""] for name in now.setting]
    for name, before in now.expected.items():
        after = then.expected.get(name, before)
        rows.append(
            [name, before, after, f"{(after - before) / abs(before):+.1%}" if before else ""]
        )
    return {
        "setting": then.setting,
        "expected": then.expected,
        "reason": then.reason,
        "html": reports.table(["", "goal in force", "this goal", "change"], rows),
    }
