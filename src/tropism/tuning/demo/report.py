"""The demo as tables, and as a page."""

from typing import Any

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.tuning.demo.experiment import Comparison, Demo, Phase
from tropism.tuning.reporting.charts import OTHER, Panel, Timeline, rule_table

COLUMNS = (
    "data",
    "default MB/s",
    "tuned MB/s",
    "default ratio",
    "tuned ratio",
    "against the default",
)


def comparison_rows(phase: Phase) -> list[tuple[Any, ...]]:
    """A row under `COLUMNS` for each kind of data, and one for those that can be compressed."""
    parts: dict[str, Comparison | Phase] = {**phase.kinds, "all but compressed": phase}
    return [
        (
            kind,
            *(round(side["speed"]) for side in (each.default, each.tuned)),
            *(f"{side['ratio']:.2f}" for side in (each.default, each.tuned)),
            each.gain,
        )
        for kind, each in parts.items()
    ]


def timeline(demo: Demo) -> Timeline:
    """Metrics, knobs and data at each step."""
    steps = [(phase, step) for phase in demo.phases for step in phase.steps]
    panels = [
        Panel(
            title,
            [step.tuned[name] for _, step in steps],
            [step.default[name] for _, step in steps],
            [phase.goal["at_least"].get(name) for phase, _ in steps],
            log=name == "speed",
        )
        for name, title in (("speed", "speed, MB/s"), ("ratio", "compression ratio"))
    ]
    for name, title in (("level", "knob: level"), ("block_kib", "knob: block size, KiB")):
        panels.append(
            Panel(title, [s.setting[name] for _, s in steps], log=name != "level", colour=OTHER)
        )
    panels.append(Panel("data", [step.kind for _, step in steps], colour=reports.COLOURS[3]))
    marks, start = {}, 0
    for phase in demo.phases:
        marks[start], start = f"goal: {phase.title}", start + len(phase.steps)
    return Timeline(range(len(steps)), panels, marks, "default")


def write_report(path: PathLike, demo: Demo) -> None:
    """The page."""
    blocks: list[reports.Block] = [
        "Each step compresses 2 MiB with the tuner's setting, and the same bytes with the default. "
        "Every step counts, those spent learning too.",
        reports.chart(timeline(demo).figure()),
    ]
    for phase in demo.phases:
        blocks += [reports.heading(phase.title.capitalize().replace("mb/s", "MB/s"))]
        blocks += [reports.table(COLUMNS, comparison_rows(phase)), rule_table(phase.rules)]
    reports.write_report(path, "A zstd stage, tuned while its goal changes", blocks)
