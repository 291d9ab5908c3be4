"""The rules on an enterprise model, but for contradictions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tropism.design.requirements.enterprise import Enterprise, Task
from tropism.design.requirements.records import Finding

_COMPARED = ("role", "trigger", "inputs", "outputs", "resources")

Raw = tuple[str, tuple[str, ...], list[str]]
"""Rule, subjects and details."""


def structural_findings(model: Enterprise) -> list[Finding]:
    """Each description of a task counts on its own; equal findings are merged."""
    merged: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for rules in (_undefined, _flows, _staffing, _unreachable, _disagreements):
        for rule, subjects, details in rules(model):
            merged[rule, subjects] += details
    found = []
    for (rule, subjects), details in merged.items():
        found.append(Finding(rule=rule, subjects=list(subjects)))
        if details:
            found[-1]["details"] = list(dict.fromkeys(details))
    return found


def _received(model: Enterprise) -> list[str]:
    return [each.object for domain in model.domains.values() for each in domain.receives]


def _made_and_used(model: Enterprise) -> tuple[list[str], list[str]]:
    sent = [each.object for domain in model.domains.values() for each in domain.sends]
    return (
        _received(model) + [name for task in model.tasks for name in task.outputs],
        sent + [name for task in model.tasks for name in task.needs],
    )


def _undefined(model: Enterprise) -> Iterator[Raw]:
    made, used = _made_and_used(model)
    posts, tasks, domains = [post for _, post in model.posts], model.tasks, model.domains.values()
    named: dict[str, Sequence[str | None]] = {
        "object": [*made, *used],
        "resource": [n for p in posts for n in p.resources]
        + [n for t in tasks for n in t.resources],
        "role": [*(name for post in posts for name in post.roles), *(task.role for task in tasks)],
        "partner": [
            *(each.partner for domain in domains for each in domain.receives),
            *(each.partner for domain in domains for each in domain.sends),
        ],
        "domain": [role.domain for role in model.roles.values()],
        "unit": [unit.parent for unit in model.units.values()],
        "rule": [name for task in tasks for name in task.rules],
        "task": [each.task for each in model.requirements],
    }
    for kind, declared in model.declared.items():
        known = set(declared)
        yield from (("undefined", (n,), [kind]) for n in named[kind] if n and n not in known)


def _flows(model: Enterprise) -> Iterator[Raw]:
    made, used = map(set, _made_and_used(model))
    for name in model.objects:
        if (name in made) != (name in used):
            yield "unused" if name in made else "unproduced", (name,), []


def _staffing(model: Enterprise) -> Iterator[Raw]:
    equipment: dict[str | None, set[str]] = {}
    for _, post in model.posts:
        for role in post.roles:
            equipment.setdefault(role, set()).update(post.resources)
    busy = {task.role for task in model.tasks}
    yield from (("unplayed", (role,), []) for role in model.roles if role not in equipment)
    yield from (("idle", (role,), []) for role in model.roles if role not in busy)
    for task in model.tasks:
        for resource in task.resources:
            if task.role in equipment and resource not in equipment[task.role]:
                yield "unequipped", (task.name, resource), []


def available_objects(model: Enterprise) -> set[str]:
    """What is received, and what the tasks that can start put out.

    No task uses an object up, so this closure gives what a search of the process's states would.
    """
    waiting: dict[str, list[tuple[set[str], Task]]] = defaultdict(list)
    fresh, available = _received(model), set()
    for task in model.tasks:
        missing = set(task.needs)
        for name in missing:
            waiting[name].append((missing, task))
        if not missing:
            fresh += task.outputs
    while fresh:
        available.add(name := fresh.pop())
        for missing, task in waiting.pop(name, ()):
            missing.remove(name)
            if not missing:
                fresh += task.outputs
    return available


def _unreachable(model: Enterprise) -> Iterator[Raw]:
    available = available_objects(model)
    for task in model.tasks:
        if missing := [name for name in task.needs if name not in available]:
            yield "unreachable", (task.name,), missing


def _disagreements(model: Enterprise) -> Iterator[Raw]:
    first: dict[str, Task] = {}
    for task in model.tasks:
        other = first.setdefault(task.name, task)
        if fields := [name for name in _COMPARED if _said(task, name) != _said(other, name)]:
            yield "disagreement", (task.name,), fields


def _said(task: Task, field: str) -> object:
    value = getattr(task, field)
    return set(value) if isinstance(value, list) else value
