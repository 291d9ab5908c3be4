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


def _listed(words: str) -> list[str]:
    return [word.strip() for word in words.split(",") if word.strip()]


def pack(
    file: Path,
    /,
    *,
    capacity: str | None = None,
    bins: Path | None = None,
    kerf: str = "0",
    trim: str = "0",
    min_offcut: str | None = None,
    resources: str = "",
    count: str = "",
    cost: str | None = None,
    material: str = "",
    ignore: str = "",
    seconds: Seconds = 10,
    seed: Seed = 0,
    jobs: Jobs = 1,
    out: Output | None = None,
    cutting_list: Output | None = None,
    offcuts: Output | None = None,
    report: Report = None,
    json: Json = False,
) -> int:
    """Pack items into bins of least cost, with a lower bound that says how good the packing is.

    Parameters
    ----------
    file
        The items: a table, or a BPPLIB, .vbp or .vmp file.
    capacity
        The capacity of a bin, such as 6000 or 8ft; for several resources, such as 64,256.
    bins
        A table of bin types: the items' resources, and optionally name, cost, count, material.
    kerf
        The length that the saw takes between two pieces, such as 3 or 1/8.
    trim
        The length taken off each end of a bar, with its cut.
    min_offcut
        Keep what is left of a bar from this length on, and seek the least scrap.
    resources
        The columns of sizes, as A,B, if their headers do not tell.
    count
        The column of counts; two, as A,B, if the bins call theirs differently.
    cost
        The bins' column of costs.
    material
        The columns that together say the material, as A,B. Materials never share a bin.
    ignore
        Columns to leave out, as A,B.
    out
        Write the placement, a row for each item of each bin, to this .csv or .xlsx file.
    cutting_list
        Write a row for each set of equal bins to this .csv or .xlsx file.
    offcuts
        Write the offcuts worth keeping, as stock for the next job, to this .csv or .xlsx file.
    """
    from tropism.core.errors import InputError, Interrupted
    from tropism.core.results import plain
    from tropism.decide import packing
    from tropism.decide.packing import writer

    if offcuts and min_offcut is None:
        raise InputError("--offcuts needs --min-offcut, the least length worth keeping")
    problem = packing.read_problem(
        file,
        None if capacity is None else capacity.split(","),
        bins,
        columns=packing.Columns(
            _listed(resources), _listed(count), cost, _listed(material), _listed(ignore)
        ),
        kerf=kerf,
        trim=trim,
        min_offcut=min_offcut,
    )
    try:
        found = packing.solve(problem, seconds, seed, jobs)
        status = 1 if found.unpacked else 0
    except Interrupted as stop:
        found, status = stop.best, INTERRUPTED
    if out:
        packing.write_placement(out, problem, found)
    if cutting_list:
        packing.write_cutting_list(cutting_list, problem, found)
    if offcuts:
        packing.write_offcuts(offcuts, problem, found)
    if report:
        packing.write_report(report, problem, found)
    if found.unpacked:
        say(f"No room in stock for: {writer.contents(problem, found.unpacked)[:300]}")
    if json:
        print_json(plain(found) | {"columns": problem.roles, "unit": problem.unit})
        return status
    print_facts(found.summary() | writer.settings(problem))
    if patterns := found.patterns():
        header, rows = writer.cutting_list(problem, patterns[:MOST_PRINTED])
        print_table(header, [[str(cell) for cell in row] for row in rows], "Cutting list")
    if len(patterns) > MOST_PRINTED:
        print_text(f"… and {len(patterns) - MOST_PRINTED:,} more; --cutting-list writes them all.")
    return status
