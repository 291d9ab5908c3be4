"""`tropism pack`."""

from pathlib import Path

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import (
    Jobs,
    Json,
    Output,
    Report,
    Seconds,
    Seed,
    print_facts,
    print_json,
    print_table,
    print_text,
    say,
)

MOST_PRINTED = 20


def pack(
    file: Path,
    /,
    *,
    capacity: str | None = None,
    bins: Path | None = None,
    seconds: Seconds = 10,
    seed: Seed = 0,
    jobs: Jobs = 1,
    out: Output | None = None,
    cutting_list: Output | None = None,
    report: Report = None,
    json: Json = False,
) -> int:
    """Pack items into bins of least cost, with a lower bound that says how good the packing is.

    Parameters
    ----------
    file
        The items: a table, or a BPPLIB, .vbp or .vmp file.
    capacity
        The capacity of a bin, such as 6000; for several resources, such as 64,256.
    bins
        A table of bin types: the items' resources, and optionally name, cost and count.
    out
        Write the placement, a row for each item of each bin, to this .csv or .xlsx file.
    cutting_list
        Write a row for each set of equal bins to this .csv or .xlsx file.
    """
    from tropism.core.errors import Interrupted
    from tropism.decide import packing
    from tropism.decide.packing import reader, writer

    rooms = None
    if capacity is not None:
        rooms = [reader.number(word.strip(), "--capacity") for word in capacity.split(",")]
    problem = packing.read_problem(file, rooms, bins)
    try:
        found = packing.solve(problem, seconds, seed, jobs)
        status = 1 if found.unpacked else 0
    except Interrupted as stop:
        found, status = stop.best, INTERRUPTED
    if out:
        packing.write_placement(out, problem, found)
    if cutting_list:
        packing.write_cutting_list(cutting_list, problem, found)
    if report:
        packing.write_report(report, problem, found)
    if found.unpacked:
        say(f"No room in stock for: {writer.contents(problem, found.unpacked)[:300]}")
    if json:
        print_json(found)
        return status
    print_facts(found.summary())
    if patterns := found.patterns():
        header, rows = writer.cutting_list(problem, patterns[:MOST_PRINTED])
        print_table(header, [[str(cell) for cell in row] for row in rows], "Cutting list")
    if len(patterns) > MOST_PRINTED:
        print_text(f"… and {len(patterns) - MOST_PRINTED:,} more; --cutting-list writes them all.")
    return status
