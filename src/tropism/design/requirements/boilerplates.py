"""EARS boilerplates (Mavin et al., 2009): recognising them, and drafting them from tasks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tropism.design.requirements.enterprise import Rule, Task

PATTERNS = {
    **dict.fromkeys(("when", "whenever"), "event"),
    **dict.fromkeys(("while", "whilst"), "state"),
    "if": "unwanted",
    "where": "optional",
}

_CORE = re.compile(r"\b(?:shall|must)\b(?=\W*\w)", re.IGNORECASE)
_KEYWORD = re.compile(rf"\b(?:{'|'.join(PATTERNS)})\b(?!\s+to\b|\s+and\s+only\s+if\b)")
_SENTENCE_END = re.compile(r"(?<=[a-z)]{3})[.!?]\s+(?=[A-Z])|^[\W\d]+")
_LABEL = re.compile(r"^[^,:]*:\s+(?=\w)")


def pattern(text: str) -> str | None:
    """The pattern that the clauses before "subject shall response" give; None with no such core.

    >>> pattern("while idle when a key is pressed the till must wake"), pattern("Make it fast.")
    ('complex', None)
    """
    core = _CORE.search(text)
    if not core:
        return None
    before = _SENTENCE_END.split(text[: core.start()])[-1].lower().strip()
    if not _KEYWORD.match(before):
        before = _LABEL.sub("", before)
    clauses, _, subject = before.rpartition(",")
    if _KEYWORD.match(before):
        if (not subject and before.count(",") == 1) or len(before.split()) < 3:
            return None
        clauses = before
    elif not subject:  # "The till, when idle, shall"
        return "ubiquitous" if clauses else None
    keywords = _KEYWORD.findall(clauses)
    if len(keywords) > 1:
        return "complex"
    return PATTERNS[keywords[0]] if keywords else "ubiquitous"


def listing(names: Sequence[str]) -> str:
    """Names as a sentence lists them.

    >>> listing(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def drafts(task: "Task", rules: Mapping[str, "Rule"]) -> Iterator[str]:
    """Requirements for software that supports a task: its start, inputs, outputs and rules."""
    role, work = f"the {task.role or 'user'}", f'the task "{task.name}"'
    inputs, outputs = (
        listing([f"the {n}" for n in names]) for names in (task.inputs, task.outputs)
    )
    if task.trigger:
        yield f"When the {task.trigger} arrives, the system shall assign {work} to {role}."
    else:
        yield f"The system shall let {role} start {work}."
    if inputs:
        yield f"While {role} performs {work}, the system shall show {inputs}."
    if outputs:
        yield f"When {role} completes {work}, the system shall record {outputs}."
    for rule in (rules[name] for name in task.rules if name in rules):
        for variable, value in rule.then.items():
            yield f"While {rule.when} holds, the system shall assign {value} to {variable}."
