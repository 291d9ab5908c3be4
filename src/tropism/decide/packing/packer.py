"""The front door."""

from typing import Any

from tropism.core.errors import InputError
from tropism.decide.packing.problem import BinType, Number, Packing, Problem
from tropism.decide.packing.solver import solve_plain
from tropism.decide.packing.workshop import solve_workshop


def pack(
    sizes: Any,
    capacity: Any,
    counts: Any = None,
    seconds: float = 10,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    materials: Any = None,
    kerf: Number = 0,
    trim: Number = 0,
    min_offcut: Number | None = None,
) -> Packing:
    """Pack items into bins of least total cost, which by default is their number.

    Parameters
    ----------
    sizes
        The items, with shape (items,) or (items, resources).
    capacity
        A number, one for each resource, or a list of `BinType`.
    counts, materials, kerf, trim, min_offcut
        As for `Problem`.
    seconds, seed, jobs
        As for `solve`.

    Returns
    -------
    The best packing found, with a lower bound on the cost of any.

    Raises
    ------
    InputError, Interrupted
        As for `solve`.

    Examples
    --------
    >>> found = pack([5, 4, 4, 3, 2, 2], 10)
    >>> found.cost, found.optimal
    (2, True)
    >>> pack([1200], 2400, [2], kerf=3).cost
    2
    """
    listed = capacity if isinstance(capacity, list | tuple) else [capacity]
    bins = listed if all(isinstance(each, BinType) for each in listed) else [BinType(capacity)]
    problem = Problem(
        sizes, bins, counts, materials=materials, kerf=kerf, trim=trim, min_offcut=min_offcut
    )
    return solve(problem, seconds, seed, jobs)


def solve(problem: Problem, seconds: float = 10, seed: int = 0, jobs: int | None = 1) -> Packing:
    """Find the cheapest packing of a `Problem`, whose names then appear in errors.

    Parameters
    ----------
    problem
        The items and the bins on offer.
    seconds
        The time limit. The call ends sooner if its packing is proven best.
    seed
        A call that ends before its limit gives the same packing for the same seed and jobs.
    jobs
        The number of searches side by side; 0 for one on each core.

    Returns
    -------
    The best packing found, with a lower bound on the cost of any.

    Raises
    ------
    InputError
        If an item fits no bin, a figure is not valid, or the problem is past the limits.
    Interrupted
        On Ctrl-C, with the best packing so far as `best`.
    """
    if not seconds >= 0:
        raise InputError(f"seconds is {seconds}; expected 0 or more")
    if seed < 0:
        raise InputError(f"seed is {seed}; expected 0 or more")
    plain = not problem.bins or (problem.materials is None and not problem.sawn)
    return (solve_plain if plain else solve_workshop)(problem, seconds, seed, jobs)
