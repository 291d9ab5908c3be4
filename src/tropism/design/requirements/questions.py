"""The three steps of questions. Each depends on the answers before it, and fills in the model."""

import re
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import Any, NamedTuple

from tropism.core.errors import InputError
from tropism.design.requirements.enterprise import name_key

STEPS = ("Context", "Organisation and resources", "Roles and tasks")

Data = MutableMapping[str, Any]


class Question(NamedTuple):
    """`key` names it for good; `known` says that the model has an answer, which `fill` adds."""

    step: int
    key: str
    text: str
    example: str
    known: bool
    fill: Callable[[str], None]


def questions(model: Data) -> Iterator[Question]:
    """All the questions that the model raises as it stands, in order."""
    for step, asked in enumerate((_context, _organisation, _work), 1):
        for key, text, example, known, fill in asked(model):
            yield Question(step, key, text, example, bool(known), fill)


Asked = Iterator[tuple[str, str, str, object, Callable[[str], None]]]


def _split(answer: str) -> list[str]:
    return [" ".join(part.split()) for part in re.split("[,;]", answer) if part.strip()]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _part(parent: Data, key: str) -> Data:
    """The mapping under `key`, made if need be."""
    if not isinstance(parent.get(key), dict):
        parent[key] = dict.fromkeys(_listed(parent.get(key)))
    part: Data = parent[key]
    return part


def _entries(parent: Data, key: str) -> list[tuple[str, Data]]:
    held = _part(parent, key) if parent.get(key) else {}
    return [(name, _part(held, name)) for name in list(held)]


def _add(parent: Data, key: str, names: list[Any]) -> None:
    parent[key] = held = _listed(parent.get(key))
    for name in names:
        if name_key(str(name)) not in {name_key(str(each)) for each in held}:
            held.append(name)


def _declare(parent: Data, key: str, answer: str) -> None:
    held = _part(parent, key)
    for name in _split(answer):
        if name_key(name) not in {name_key(str(each)) for each in held}:
            held[name] = {}


def _names(model: Data, parent: Data, key: str, declared: str, answer: str) -> None:
    """Add names to a list, and declare those that are new."""
    _add(parent, key, _split(answer))
    if declared == "roles":
        _declare(model, declared, answer)
    elif declared:
        _add(model, declared, _split(answer))


def _choose(parent: Data, key: str, options: list[str], answer: str) -> None:
    chosen = [option for option in options if name_key(str(option)) == name_key(answer)]
    if not chosen:
        raise InputError(f'"{answer}" is none of: {", ".join(map(str, options))}')
    parent[key] = chosen[0]


def _flows(model: Data, domain: Data, key: str, word: str, answer: str) -> None:
    for part in _split(answer):
        found = re.fullmatch(rf"(.+) {word} (?:the )?(.+)", part, re.IGNORECASE)
        if not found:
            raise InputError(f'write "{part}" as: THING {word} PARTNER')
        _add(domain, key, [{"object": found[1], word: found[2]}])
        _add(model, "objects", [found[1]])
        _add(model, "partners", [found[2]])


def _assignments(answer: str, form: str) -> list[tuple[str, str]]:
    found = [re.fullmatch(r"([^=]+?) ?= ?([^=].*)", part) for part in _split(answer)]
    if not all(found):
        raise InputError(f"write each as: {form}")
    return [(each[1], each[2]) for each in found if each]


def _synonyms(model: Data, answer: str) -> None:
    for synonym, term in _assignments(answer, "OTHER WORD = USUAL WORD"):
        _add(_part(model, "glossary"), term, [synonym])


def _context(model: Data) -> Asked:
    def ask(key: str, text: str, example: str, fill: Callable[[str], None]) -> Any:
        return key, text, example, model.get(key), fill

    name = partial(model.__setitem__, "enterprise")
    yield ask("enterprise", "What is your enterprise called?", "Corner Bakery", name)
    partners = partial(_names, model, model, "partners", "")
    yield ask("partners", "Whom do you deal with outside it?", "customer, supplier", partners)
    domains = partial(_declare, model, "domains")
    yield ask("domains", "What are its fields of activity?", "sales, production", domains)
    for title, domain in _entries(model, "domains"):
        for key, word, example in (("receives", "from", "order"), ("sends", "to", "invoice")):
            text = f'What does "{title}" {key[:-1]}, and {word} whom?'
            fill = partial(_flows, model, domain, key, word)
            yield f"{title} {key}", text, f"{example} {word} customer", domain.get(key), fill


def _organisation(model: Data) -> Asked:
    text, fill = "Which departments or teams are there?", partial(_declare, model, "units")
    yield "units", text, "office, workshop", model.get("units"), fill
    units = _entries(model, "units")
    for at, (name, unit) in enumerate(units):
        if at:
            others = [other for other, _ in units if other != name]
            text, fill = f'Which unit is "{name}" under?', partial(_choose, unit, "parent", others)
            yield f"parent of {name}", text, others[0], unit.get("parent"), fill
        text, fill = f'Which posts (jobs) are there in "{name}"?', partial(_declare, unit, "posts")
        yield f"posts of {name}", text, "manager, assistant", unit.get("posts"), fill
        for title, post in _entries(unit, "posts"):
            for key, text, example in (
                ("roles", f"Which roles does the {title} play?", "seller, bookkeeper"),
                ("resources", f"Which tools, machines or software has the {title}?", "till, van"),
            ):
                fill = partial(_names, model, post, key, key)
                yield f"{key} of {title} in {name}", text, example, post.get(key), fill
    domains = [name for name, _ in _entries(model, "domains")]
    for name, role in _entries(model, "roles") if domains else ():
        text = f"In which field does the {name} work: {', '.join(map(str, domains))}?"
        fill = partial(_choose, role, "domain", domains)
        yield f"domain of {name}", text, domains[0], role.get("domain"), fill


def _tasks(model: Data, post: str, role: str, answer: str) -> None:
    model["tasks"] = tasks = _listed(model.get("tasks"))
    for name in _split(answer):
        task = {"name": name, "by": post, "role": role}
        if not any(task.items() <= dict(other).items() for other in tasks):
            tasks.append(task)


def _trigger(model: Data, task: Data, answer: str) -> None:
    if len(names := _split(answer)) != 1:
        raise InputError("name one thing here; the next question asks for the others")
    task["trigger"] = names[0]
    _add(model, "objects", names)


def _variables(model: Data, answer: str) -> None:
    for part in _split(answer):
        found = re.fullmatch(r"(\w+)(?: (?:from )?(-?\d+) ?(?:to|\.\.) ?(-?\d+))?", part)
        if not found:
            raise InputError(f'write "{part}" as one word, or as: WORD from LEAST to MOST')
        bounds = found[2] and {"range": [int(found[2]), int(found[3])]}
        _part(model, "variables")[found[1]] = bounds or False


def _rule(model: Data, name: str, answer: str) -> None:
    found = re.fullmatch(r"(?:when|if) (.+?),? then (.+)", answer, re.IGNORECASE)
    if not found:
        raise InputError("write it as: when CONDITION then NAME = VALUE")
    values = _assignments(found[2], "NAME = VALUE")
    _part(model, "rules")[name] = {
        "when": re.sub(r"(?<![<>=!])=(?!=)", "==", found[1]),
        "then": {key: int(v) if re.fullmatch(r"-?[0-9]{1,18}", v) else v for key, v in values},
    }


def _work(model: Data) -> Asked:
    for _, unit in _entries(model, "units"):
        for title, post in _entries(unit, "posts"):
            for role in _listed(post.get("roles")):
                tasks = _listed(model.get("tasks"))
                own = [t for t in tasks if t.get("role") == role and t.get("by", title) == title]
                text = f"As {role}, which tasks does the {title} do?"
                fill = partial(_tasks, model, title, role)
                yield f"tasks of {title} as {role}", text, "take order, bill", own, fill
                for task in own:
                    yield from task_questions(model, task)
    for task in _listed(model.get("tasks")):
        yield from task_questions(model, task)
    text, fill = "Do people use different words for one thing?", partial(_synonyms, model)
    yield "glossary", text, "purchase order = order", model.get("glossary"), fill


def task_questions(model: Data, task: Data) -> Asked:
    """What is asked about one description of a task, and about its rules."""
    name = task["name"]
    whose = f"{name} by {task.get('by', 'anyone')} as {task.get('role', 'anyone')}"
    text, fill = f'The arrival of what starts "{name}"?', partial(_trigger, model, task)
    yield f"trigger of {whose}", text, "order", task.get("trigger"), fill
    for key, declared, text, example in (
        ("inputs", "objects", f'What else does "{name}" need?', "price list"),
        ("outputs", "objects", f'What does "{name}" produce or pass on?', "quote, job sheet"),
        ("resources", "resources", f'Which tools or software does "{name}" take?', "till"),
        ("rules", "", f'Which business rules apply to "{name}"? Name each.', "bulk discount"),
    ):
        fill = partial(_names, model, task, key, declared)
        yield f"{key} of {whose}", text, example, task.get(key), fill
    for rule in _listed(task.get("rules")):
        known = rule in (model.get("rules") or ())
        text = f'Which figures and yes-or-no facts does "{rule}" read or set, if not named before?'
        example = "amount from 0 to 9000, discount from 0 to 20, regular"
        waiting = set(model.get("variables") or ()) - set(
            re.findall(r"\w+", str(model.get("rules")))
        )
        settled = known or waiting or f"rule {rule}" in _listed(model.get("skipped"))
        yield f"variables of {rule}", text, example, settled, partial(_variables, model)
        text, example = (
            f'What does "{rule}" say?',
            "when regular and amount > 300 then discount = 5",
        )
        yield f"rule {rule}", text, example, known, partial(_rule, model, rule)
