"""Reading a problem from a YAML, TOML or JSON document."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tropism.core.choquet import Capacity
from tropism.core.documents import Document, fault, read_document
from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.decide.improvement.fitting import CapacityFit, fit_capacity
from tropism.decide.improvement.problem import Action, Attitude, FieldError, Problem, check_size

OVERALL = ("overall", "score", "rating")
"""What the column of overall scores may be called, in a table of examples."""


def _without_stray_digits(section: Any) -> Any:
    """YAML splits `{taste: 0,9}` at its comma, which leaves the key 9 with no value."""
    for key, value in section.items() if isinstance(section, dict) else ():
        if value is None and str(key).isdigit():
            raise ValueError(f'",{key}" splits a number; write 0.9 for 0,9 and 1200 for 1,200')
    return section


def _joined_keys(figures: Any) -> Any:
    """YAML may write a coalition as a list, and an empty section as nothing."""
    if not isinstance(figures, dict):
        return {} if figures is None else figures
    return {",".join(map(str, k)) if isinstance(k, tuple) else k: v for k, v in figures.items()}


_WHOLE_NUMBERS = BeforeValidator(_without_stray_digits)
_Figures = Annotated[dict[str, float], BeforeValidator(_joined_keys), _WHOLE_NUMBERS]


class _Action(Document):
    cost: float = 0
    supports: _Figures = Field(default_factory=dict)
    distracts: _Figures = Field(default_factory=dict)


class _Capacity(Document):
    moebius: _Figures | None = None
    values: _Figures | None = None
    importances: _Figures | None = None
    interactions: _Figures | None = None
    examples: str | None = None


class _Problem(Document):
    criteria: Annotated[dict[str, float], Field(min_length=1), _WHOLE_NUMBERS]
    capacity: _Capacity
    actions: Annotated[dict[str, Annotated[_Action, _WHOLE_NUMBERS]], BeforeValidator(_joined_keys)]
    budget: float | None = None
    attitude: Annotated[Attitude, BeforeValidator(lambda word: str(word).lower())] = "pessimistic"
    exclusive: list[list[str]] | None = None


def read_problem(path: PathLike) -> Problem:
    """Read and check a problem.

    Parameters
    ----------
    path
        A YAML, TOML or JSON document.

    Returns
    -------
    The problem. If its capacity is fitted to examples, `fit` says how well. Each of its
    `warnings` is also given as an `InputWarning`.

    Raises
    ------
    InputError
        If the document or its examples are not valid. It names file, line and field.
    """
    given = read_document(path, _Problem)
    try:
        check_size(len(given.criteria), len(given.actions))
        capacity, fit = _capacity(given.capacity, list(given.criteria), Path(path).parent)
        omissions = list(_omissions(given))
        problem = Problem(
            given.criteria,
            capacity,
            {name: Action(**dict(action)) for name, action in given.actions.items()},
            given.budget,
            given.attitude,
            given.exclusive or (),
            fit,
            (*(fit.warnings if fit else ()), *omissions),
        )
    except FieldError as error:
        raise fault(path, error.location, error.cause) from None
    for doubt in problem.warnings:
        source = path if doubt in omissions else given.capacity.examples
        warnings.warn(f"{source}: {doubt}", InputWarning, stacklevel=2)
    return problem


def _omissions(given: _Problem) -> Iterator[str]:
    """Figures that count as 0 because they are missing, where their like are stated."""
    free = [name for name, each in given.actions.items() if "cost" not in each.model_fields_set]
    if 0 < len(free) < len(given.actions):
        yield f"no cost is stated for {_listed(free)}, which counts as free; state 0 if that is so"
    stated = {name.strip() for name in given.capacity.importances or given.criteria}
    if unweighed := [name for name in given.criteria if name.strip() not in stated]:
        yield f"no importance is stated for {_listed(unweighed)}, which counts for nothing"


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:5]) + " and more" * (len(names) > 5)


def _capacity(
    given: _Capacity, names: list[str], folder: Path
) -> tuple[Capacity, CapacityFit | None]:
    forms = [form for form, content in given if content is not None]
    try:
        if forms == ["moebius"]:
            return Capacity.from_masses(given.moebius or {}, names), None
        if forms == ["values"]:
            return Capacity.from_values(given.values or {}, names), None
        if forms in (["importances"], ["importances", "interactions"]):
            return Capacity.from_shapley(given.importances or {}, given.interactions, names), None
        if forms == ["examples"]:
            return _fitted(folder / str(given.examples), names)
    except InputError as error:
        raise FieldError(str(error), "capacity", forms[0]) from None
    raise FieldError(
        "expected one of moebius, values, importances (perhaps with interactions) and examples",
        "capacity",
    )


def _fitted(path: Path, names: list[str]) -> tuple[Capacity, CapacityFit]:
    from tropism.core.tables import read_table

    table = read_table(path, [*names, *OVERALL])
    criteria = [table.column(name).name for name in names]
    found = [column for each in OVERALL if (column := table.find(each)) and column not in criteria]
    if len(found) != 1:
        raise InputError(
            f"{path}: expected the overall scores in just one column, called "
            f"{' or '.join(each for each in OVERALL if table.find(each) not in criteria)}; "
            f"there are: {', '.join(table.names)}"
        )
    columns = [*names, *found]
    scores = table.matrix(columns)
    for row, column in zip(*((scores < 0) | (scores > 1)).nonzero(), strict=True):
        raise table.fault(int(row), columns[column], "a score from 0 to 1")
    return fit_capacity(scores[:, :-1], scores[:, -1], names)
