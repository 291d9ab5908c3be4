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

_OPENERS = {
    "when": r"upon|after|once|as soon as|(?:each|every) time"
    r"|on (?:receipt|reception|receiving|detection|completion|(?:a |an )?(?:request|command))"
    r"|on(?= [^,]{0,60}(?:reset|start-?up|power[- ]?(?:on|up)|failure|entry|exit|timeout)\b)",
    "while": r"during|as long as",
    "if": r"in (?:the )?(?:event|case)(?: of| that| where)?",
}
"""Other words that do the work of a keyword, but only at the start of a clause."""

_OPENER = re.compile(
    "|".join(rf"(?:^|(?<=, ))(?P<{keyword}>{words})\b" for keyword, words in _OPENERS.items())
)
_CORE = re.compile(r"\b(?:shall|must)\b(?=\W*\w)", re.IGNORECASE)
_KEYWORD = re.compile(rf"\b(?:{'|'.join(PATTERNS)})\b(?!\s+to\b|\s+and\s+only\s+if\b)")
_SENTENCE_END = re.compile(r"(?<=[a-z)]{3})[.!?]\s+(?=[A-Z])|^[\W\d]+")
_LABEL = re.compile(r"^[^,:]*:\s+(?=\w)")


def pattern(text: str) -> str | None:
    """Name a requirement's EARS pattern, by the clauses before "subject shall response".

    Parameters
    ----------
    text
        The requirement.

    Returns
    -------
    str or None
        `ubiquitous`, `event`, `state`, `unwanted`, `optional` or `complex`; None with no such core.

    Examples
    --------
    >>> pattern("while idle when a key is pressed the till must wake"), pattern("Make it fast.")
    ('complex', None)
    """
    core = _CORE.search(text)
    if not core:
        return None
    before = " ".join(_SENTENCE_END.split(text[: core.start()])[-1].lower().split())
    if not _KEYWORD.match(before) and not _OPENER.match(before):
        before = _LABEL.sub("", before)
    before = _OPENER.sub(lambda opener: opener.lastgroup or "", before)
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
