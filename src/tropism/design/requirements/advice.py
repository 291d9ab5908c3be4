"""Each finding, smell and pair in plain words, with its mend."""

import json

from tropism.design.requirements.boilerplates import listing
from tropism.design.requirements.records import Finding

_FINDINGS = {
    "undefined": (
        '"{0}" is named, but the model declares no such {details}.',
        "Declare it, correct its spelling, or list it in the glossary as a synonym.",
    ),
    "unproduced": (
        '"{0}" is needed, but no task makes it and no partner brings it.',
        "Add it to the outputs of a task, or to what a domain receives.",
    ),
    "unused": (
        '"{0}" is made or received, but no task needs it and it goes to no partner.',
        "Say which task needs it or who gets it, or leave it out.",
    ),
    "unplayed": ('Nobody has the role "{0}".', "Give the role to a post, or remove it."),
    "idle": ('The role "{0}" has no task.', "Describe what this role does, or remove it."),
    "unequipped": (
        'The task "{0}" needs "{1}", but nobody who does the task has it.',
        "Give the resource to a post with the task's role, or give the task to another role.",
    ),
    "unreachable": (
        'The task "{0}" can never start: it waits for {details}.',
        "Say where that comes from, or take it out of the task's trigger and inputs.",
    ),
    "disagreement": (
        'The descriptions of the task "{0}" differ in their {details}.',
        "Let those who described it agree on one account, or name two tasks.",
    ),
    "contradiction": (
        'The rules "{0}" and "{1}" give {details} different values, and both apply {witness}.',
        "Narrow one condition so that they cannot both hold, or agree on one value.",
    ),
    "dangling": (
        'The link from "{0}" to "{1}" leads nowhere: no requirement is called {details}.',
        "Correct the identifier, or check the file that holds it together with this one.",
    ),
    "undecided": (
        'The rules "{0}" and "{1}" both set {details}; there were too many cases to try them all.',
        "Give the variables narrower ranges, or compare them with constants.",
    ),
}
SMELLS = {
    "subjective": "A matter of opinion. Say what can be measured instead.",
    "ambiguous": "Readers will differ on how much or how often. Give a figure.",
    "loophole": "Lets the supplier off. Say exactly when it applies, or drop it.",
    "unverifiable": "No test can show that it is met. List the cases, or give a figure.",
    "superlative": "Compared with what? Give the figure that is good enough.",
    "comparative": "Name what it is compared with, and by how much.",
    "negative": "Says what must not happen. Say what must happen instead, if you can.",
    "pronoun": "It is not sure what this points to. Repeat the name.",
    "uncertain": 'Leaves it open whether this is required. Write "shall", or drop it.',
    "polysemy": "Has several meanings. Choose a narrower word, or put it in the glossary.",
    "hedge": "Shows doubt or vagueness. Find out, then state it plainly.",
    "complex": "Too much for one requirement. Split it, with one obligation in each.",
}
PAIRS = {
    "conflict": "Decide which is right, or say when each applies.",
    "duplicate": "Keep one of the two.",
    "similar": "See that the difference is meant.",
}
NO_PATTERN = 'Write it as "[When, While, If or Where …,] the … shall …".'


def explain(finding: Finding) -> tuple[str, str]:
    """Put a finding in plain words.

    Parameters
    ----------
    finding
        One of the `findings` of a check.

    Returns
    -------
    tuple of str
        What is wrong, and how to mend it.

    Examples
    --------
    >>> explain({"rule": "idle", "subjects": ["driver"]})[0]
    'The role "driver" has no task.'
    """
    wrong, mend = _FINDINGS[finding["rule"]]
    values = [f"{name} is {json.dumps(v)}" for name, v in finding.get("witness", {}).items()]
    witness = f"when {listing(values)}" if values else "always"
    details = listing(finding.get("details", []))
    return wrong.format(*finding["subjects"], details=details, witness=witness), mend
