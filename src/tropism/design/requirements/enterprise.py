"""The enterprise model: context, organisation and resources, roles and tasks, rules."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from tropism.core.documents import MAX_DOCUMENT_BYTES, read_data, validate
from tropism.core.files import PathLike, read_text
from tropism.design.machines.formats import Names, Part, Text, Variable

MAX_RULES = 300
"""Rules are checked two at a time."""

Blank = BeforeValidator(lambda value: {} if value is None else value)


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _by_name(value: Any) -> Any:
    """A bare list of names stands for entries about which nothing is known yet."""
    names = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return dict.fromkeys(value) if names else value


class Receipt(Part):
    """An object that comes in from a partner."""

    object: Text
    partner: Text | None = Field(None, alias="from")


class Dispatch(Part):
    """An object that goes out to a partner."""

    object: Text
    partner: Text | None = Field(None, alias="to")


class Domain(Part):
    """A field of activity, and what it exchanges with the outside."""

    receives: Annotated[list[Receipt], BeforeValidator(_one_or_more)] = []
    sends: Annotated[list[Dispatch], BeforeValidator(_one_or_more)] = []


class Role(Part):
    """A set of tasks that one person can take on."""

    domain: Text | None = None


class Post(Part):
    """A job in the organisation."""

    roles: Names = []
    resources: Names = []


class Unit(Part):
    """A department or team."""

    parent: Text | None = None
    posts: Annotated[dict[str, Annotated[Post, Blank]], BeforeValidator(_by_name)] = {}


class Task(Part):
    """One description of a task; `by` is the post that gave it."""

    name: Text
    by: Text | None = None
    role: Text | None = None
    trigger: Text | None = None
    inputs: Names = []
    outputs: Names = []
    resources: Names = []
    rules: Names = []

    @property
    def needs(self) -> list[str]:
        """The trigger and the inputs."""
        return list(dict.fromkeys(filter(None, [self.trigger, *self.inputs])))


class Rule(Part):
    """A business rule: the values that variables take when a condition holds."""

    when: Text = "true"
    then: dict[str, Text] = {}


class Statement(Part):
    """A requirement, perhaps about a task."""

    id: Text = ""
    task: Text | None = None
    text: str

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class Enterprise(Part):
    """The whole model. `skipped` lists the questions of guided entry that got no answer."""

    version: Literal[1] = 1
    enterprise: Text = ""
    glossary: dict[str, Annotated[Names, BeforeValidator(lambda value: value or [])]] = {}
    partners: Names = []
    objects: Names = []
    resources: Names = []
    domains: Annotated[dict[str, Annotated[Domain, Blank]], BeforeValidator(_by_name)] = {}
    roles: Annotated[dict[str, Annotated[Role, Blank]], BeforeValidator(_by_name)] = {}
    units: Annotated[dict[str, Annotated[Unit, Blank]], BeforeValidator(_by_name)] = {}
    tasks: list[Task] = []
    variables: dict[str, Variable] = {}
    rules: dict[str, Rule] = Field({}, max_length=MAX_RULES)
    requirements: list[Statement] = []
    skipped: Names = []

    @property
    def posts(self) -> list[tuple[str, Post]]:
        """The posts of all units, with their names."""
        return [each for unit in self.units.values() for each in unit.posts.items()]

    @property
    def declared(self) -> dict[str, list[str]]:
        """The names that the model declares, by kind."""
        return {
            "object": self.objects,
            "resource": self.resources,
            "role": list(self.roles),
            "partner": self.partners,
            "domain": list(self.domains),
            "unit": list(self.units),
            "rule": list(self.rules),
            "task": [task.name for task in self.tasks],
        }


def read_enterprise(path: PathLike) -> Enterprise:
    """A model in which each thing has one name: its glossary term, as it is declared."""
    data = read_data(path)
    model = validate({} if data is None else data, Enterprise, path)
    listed = (data or {}).get("requirements") or []
    if any(isinstance(each, dict) and isinstance(each.get("id"), int | float) for each in listed):
        from ruamel.yaml import YAML

        # YAML reads 007 as 7, and 1.10 as 1.1.
        written = YAML(typ="base", pure=True).load(read_text(path, MAX_DOCUMENT_BYTES))
        for each, spelt in zip(listed, written.get("requirements", ()), strict=False):
            if isinstance(each, dict) and each.get("id") is not None:
                each["id"] = spelt.get("id", each["id"])
        model = validate(data, Enterprise, path)
    return unified(model)


def name_key(name: str) -> str:
    """What is left of a name once case and spacing are ignored."""
    return " ".join(name.casefold().split())


def unified(model: Enterprise) -> Enterprise:
    """The model with synonyms replaced by their term, and names spelt as they are declared."""
    terms = {name_key(word): term for term, words in model.glossary.items() for word in words}
    spelt: dict[tuple[str, str], str] = {}

    def one(kind: str, name: Any) -> Any:
        if name is None:
            return None
        term = terms.get(name_key(name), name)
        return spelt.setdefault((kind, name_key(term)), term)

    def several(kind: str, names: list[str]) -> list[str]:
        return list(dict.fromkeys(one(kind, name) for name in names))

    def renamed(part: Part, **kinds: str) -> Any:
        values = {field: getattr(part, field) for field in kinds}
        return part.model_copy(
            update={
                field: (several if isinstance(value, list) else one)(kinds[field], value)
                for field, value in values.items()
            }
        )

    def keyed(kind: str, entries: Mapping[str, Any]) -> dict[str, Any]:
        """Two entries that would get one name keep their own, so that neither is lost."""
        found: dict[str, Any] = {}
        for name, entry in entries.items():
            new = one(kind, name)
            found[name if new != name and (new in found or new in entries) else new] = entry
        return found

    for kind, names in model.declared.items():
        several(kind, names)
    flow = {"object": "object", "partner": "partner"}
    means = {"resources": "resource"}
    work = {"name": "task", "role": "role", "rules": "rule", **means}
    work |= dict.fromkeys(("trigger", "inputs", "outputs"), "object")
    domains = {
        name: Domain(
            receives=[renamed(each, **flow) for each in domain.receives],
            sends=[renamed(each, **flow) for each in domain.sends],
        )
        for name, domain in model.domains.items()
    }
    units = {
        name: Unit(
            parent=one("unit", unit.parent),
            posts={n: renamed(post, roles="role", **means) for n, post in unit.posts.items()},
        )
        for name, unit in model.units.items()
    }
    changes = {
        "domains": keyed("domain", domains),
        "roles": keyed("role", {n: renamed(r, domain="domain") for n, r in model.roles.items()}),
        "units": keyed("unit", units),
        "rules": keyed("rule", model.rules),
        "tasks": [renamed(task, **work) for task in model.tasks],
        "requirements": [renamed(each, task="task") for each in model.requirements],
    }
    lists: Enterprise = renamed(model, partners="partner", objects="object", **means)
    return lists.model_copy(update=changes)
