"""The options that commands share, and the ways in which they print."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from tropism.core.results import brief, plain

WRITTEN = object()
"""Marks, in `Annotated`, a parameter that names a file or folder which the command writes."""

Output = Annotated[Path, WRITTEN]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document.")]
Report = Annotated[
    Output | None, Parameter(name="--report", help="Write a report to this HTML file.")
]
Out = Annotated[Output | None, Parameter(name="--out", help="Write the result to this file.")]
Seed = Annotated[
    int,
    Parameter(name="--seed", help="Seed of all chance.", validator=validators.Number(gte=0)),
]
Seconds = Annotated[
    float, Parameter(name="--seconds", help="Time limit.", validator=validators.Number(gt=0))
]
Jobs = Annotated[int | None, Parameter(name="--jobs", help="Cores to use; 0 for all.")]
Scheduler = Annotated[
    str | None, Parameter(name="--scheduler", help="Address of a Dask scheduler to work on.")
]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(line: str) -> None:
    """One line on standard error."""
    print(_printable(" ".join(line.splitlines())), file=sys.stderr)


def print_json(result: Any) -> None:
    """A result as the one JSON document on standard output."""
    print(json.dumps(plain(result)), flush=True)


def print_text(text: str) -> None:
    """Text on standard output."""
    print(_printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """A short table on standard output. An empty `header` name for each column hides it."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(header))
    for name in header:
        table.add_column(Text(_printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_printable(brief(cell))) for cell in row))
    if title:
        print_text(f"\n{title}")
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def print_facts(facts: Mapping[str, Any], title: str = "") -> None:
    """Labels and their values, a line each."""
    print_table(["", ""], facts.items(), title)


def draw_progress(items: Iterable[Any], label: str, total: int | None) -> Iterable[Any]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(items, escape(label), total, console=Console(stderr=True), transient=True)
