"""What `check`, `plan` and `place` return, and the same as rows for people."""

from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, TypedDict

from tropism.design.architecture.model import LEVELS, Finding

Operation = dict[str, Any]
Rows = tuple[list[str], list[tuple[Any, ...]]]

MEANINGS = {
    "name": "the name is used twice",
    "cycle": "the services wait for each other",
    "imageless": "the service has neither image nor build",
    "undeclared": "the project does not declare what the service uses",
    "dangling": "an end is no such port",
    "interface": "the provided type does not fit",
    "unbound": "a required port has no server",
    "unrealised": "no class realises the role",
    "unimplemented": "no classes are so connected",
    "uninstantiated": "the class has no instance",
    "foreign": "its class is not configured",
    "unconfigured": "their classes are not so connected",
}


class Reported(TypedDict):
    """A finding as plain data."""

    rule: str
    level: str
    subjects: list[str]


class Outline(TypedDict):
    """A level without its ports."""

    components: list[str]
    connections: list[list[str]]


class Check(TypedDict):
    """The findings, and an outline of each level that the model has."""

    findings: list[Reported]
    levels: dict[str, Outline]


class Plan(TypedDict):
    """The operations; or None, with the `findings` that cannot be mended."""

    plan: list[Operation] | None
    shortest: bool
    findings: NotRequired[list[Reported]]


class Placement(TypedDict):
    """The instances on each host. No placement has fewer hosts than `lower_bound`."""

    hosts: list[list[str]]
    lower_bound: int


def reported(findings: Iterable[Finding]) -> list[Reported]:
    """Findings as plain data, from the top level down."""
    rows = {(LEVELS.index(f.level), f.rule, tuple(map(str, f.subjects))) for f in findings}
    return [
        {"rule": rule, "level": LEVELS[level], "subjects": list(subjects)}
        for level, rule, subjects in sorted(rows)
    ]


def verdict(found: Plan) -> str:
    """Say what came of planning.

    Parameters
    ----------
    found
        What `plan` returned.

    Returns
    -------
    str
        One sentence.
    """
    steps = found["plan"]
    if steps is None and found["findings"]:
        return "Refused: no plan mends these findings."
    if steps is None:
        return "Time ran out before any plan was found."
    if not steps:
        return "Nothing to mend."
    count = f"{len(steps)} operation{'s' * (len(steps) > 1)}"
    proof = (
        "none is shorter" if found["shortest"] else "time ran out, so there may be a shorter one"
    )
    return f"A plan of {count}; {proof}."


def finding_rows(findings: Iterable[Reported]) -> Rows:
    """Lay findings out as a table.

    Parameters
    ----------
    findings
        The `findings` of a check or a plan.

    Returns
    -------
    tuple of list
        The header, and a row for each finding.
    """
    return ["Level", "Rule", "Subjects", "Meaning"], [
        (f["level"], f["rule"], " → ".join(f["subjects"]), MEANINGS[f["rule"]]) for f in findings
    ]


def plan_rows(operations: Iterable[Mapping[str, Any]]) -> Rows:
    """Lay operations out as a table.

    Parameters
    ----------
    operations
        A change or a plan.

    Returns
    -------
    tuple of list
        The header, and a row for each operation.
    """
    return ["Step", "Level", "Operation"], [
        (step, each["level"], f"{each['op']} {_object(each)}")
        for step, each in enumerate(operations, 1)
    ]


def host_rows(placement: Placement) -> Rows:
    """Lay a placement out as a table.

    Parameters
    ----------
    placement
        What `place` returned.

    Returns
    -------
    tuple of list
        The header, and a row for each host.
    """
    return ["Host", "Instances"], list(enumerate(placement["hosts"], 1))


def _object(operation: Mapping[str, Any]) -> str:
    if "client" in operation:
        return f"{operation['client']} → {operation['server']}"
    words = [str(operation["name"])]
    for key, word in (("by", "by"), ("class", "of class")):
        words += [word, str(operation[key])] if key in operation else []
    for key in ("provides", "requires"):
        if ports := operation.get(key):
            words.append(f"({key} {', '.join(f'{port}: {kind}' for port, kind in ports.items())})")
    return " ".join(words)
