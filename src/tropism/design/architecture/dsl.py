"""Structurizr's text language, run statement by statement into the form of the JSON export.

Views, styles and documentation are passed over. No script or plug-in runs, and nothing is fetched.
"""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

from tropism.core.documents import MAX_DEPTH, MAX_DOCUMENT_BYTES, read_data
from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import suffix
from tropism.design.architecture.dsl_elements import (
    KINDS,
    Element,
    environment_named,
    exported,
    imported,
)
from tropism.design.architecture.dsl_syntax import Statement, read_statements
from tropism.design.architecture.structurizr import read_workspace

MAX_STEPS = 1_000_000
"""The most statements and relationships in all, since includes and instances multiply them."""

_PASSED_OVER = (
    *("description", "technology", "url", "properties", "perspectives", "instances", "metadata"),
    *("healthcheck", "views", "configuration", "!docs", "!adrs", "!decisions"),
    *("!relationship", "!relationships"),
)
_CODE = ("!script", "!plugin", "!components")
_ARROW = re.compile(r"->|--[\w-]+->|-/>")
_CONSTANT = re.compile(r"\$\{([\w.-]+)\}")
_TEST = re.compile(r"element\.(tag|type|parent)(==|!=)(.+)", re.IGNORECASE)


def read_dsl(path: Path) -> dict[str, Any]:
    """Return the workspace of a file as its JSON export would hold it."""
    reader = _Reader()
    try:
        reader.run(reader.parsed(path), None)
    except RecursionError:
        raise InputError(f"{path}: nests deeper than the limit of {MAX_DEPTH}") from None
    if reader.name is None:
        raise InputError(f'{path}: has no "workspace"; name the file that includes it')
    return {"name": reader.name, "model": exported(reader.model)}


class _Reader:
    """A statement's *scope* is the element in whose braces it stands, or None outside the model."""

    def __init__(self) -> None:
        self.name: str | None = None
        self.model = Element("model")
        self.hierarchical, self.implied = False, True
        self.constants: dict[str, str] = {}
        self.archetypes: dict[str, tuple[str, set[str]]] = {}
        self.identifiers: dict[str, list[Element]] = {}
        self.instances: dict[Element | None, list[Element]] = defaultdict(list)
        self.files: dict[str, list[Statement]] = {}
        self.including: list[Path] = []
        self.steps = 0

    def parsed(self, path: Path) -> list[Statement]:
        if (key := os.path.realpath(path)) not in self.files:
            self.files[key] = read_statements(path)
        return self.files[key]

    def run(self, statements: Iterable[Statement], scope: Element | None) -> None:
        for written in statements:
            self._count(written)
            words = [self._substituted(word, written) for word in written.words]
            if "{" in words:
                raise written.error('a "{" must end the line of its statement')
            assigned = len(words) > 2 and words[1] == "="
            statement = written._replace(words=words[2:] if assigned else words)
            if scope and any(map(_ARROW.fullmatch, statement.words[:2])):
                self._relationship(statement, scope)
            elif not self._directive(statement, scope):
                if scope:
                    self._in_model(statement, scope, words[0].lower() if assigned else "")
                else:
                    self._in_workspace(statement)

    def _count(self, statement: Statement) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise statement.error(f"passes the limit of {MAX_STEPS:,} statements and relationships")

    def _substituted(self, word: str, statement: Statement) -> str:
        word = _CONSTANT.sub(lambda use: self.constants.get(use[1], use[0]), word)
        if len(word) > MAX_DOCUMENT_BYTES // 32:
            raise statement.error("a constant grows past the limit of 1 MiB")
        return word

    def _directive(self, statement: Statement, scope: Element | None) -> bool:
        """Run a statement that may stand anywhere, and say whether it was one."""
        keyword = statement.words[0].lower()
        if keyword in ("!const", "!constant", "!var"):
            self.constants[statement.argument(1, "a name")] = "".join(statement.words[2:3])
        elif keyword == "!identifiers":
            self.hierarchical = statement.argument(1, "a scope").lower() == "hierarchical"
        elif keyword in ("!impliedrelationships", "impliedrelationships"):
            self.implied = statement.argument(1, "true or false").lower() != "false"
        elif keyword == "!include":
            for path in self._files(statement, statement.argument(1, "a file")):
                self._include(statement, path, scope)
        elif keyword in _CODE and scope:
            raise statement.error(f"{keyword} is not run; export the workspace as JSON")
        elif keyword in _CODE:
            cause = f"{keyword} is not run; if it changes the model, export the workspace as JSON"
            warnings.warn(f"{statement.place}: {cause}", InputWarning, stacklevel=2)
        else:
            return keyword in _PASSED_OVER and keyword not in self.archetypes
        return True

    def _files(self, statement: Statement, name: str) -> list[Path]:
        path = statement.path.parent / name
        if os.path.isdir(path):
            held = (each for each in path.rglob("*") if each.is_file())
            return sorted(each for each in held if not each.name.startswith("."))
        if not os.path.isfile(path):
            raise statement.error(f'there is no file "{name}"; nothing is fetched')
        return [path]

    def _include(self, statement: Statement, path: Path, scope: Element | None) -> None:
        if path.resolve() in self.including:
            raise statement.error(f"{path.name} includes itself")
        self.including.append(path.resolve())
        self.run(self.parsed(path), scope)
        self.including.pop()

    def _in_workspace(self, statement: Statement) -> None:
        keyword, *rest = statement.words
        if keyword.lower() == "workspace":
            if rest and rest[0].lower() == "extends":
                for path in self._files(statement, statement.argument(2, "a file to extend")):
                    self._extend(statement, path)
                rest = []
            self.name = rest[0] if rest else self.name or ""
            self.run(statement.block, None)
        elif keyword.lower() == "model":
            self.run(statement.block, self.model)
        elif keyword.lower() == "name":
            self.name = statement.argument(1, "a name")
        else:
            raise statement.error(unknown("keyword", keyword, ("workspace", "model", "views")))

    def _extend(self, statement: Statement, path: Path) -> None:
        if suffix(path) != ".json":
            return self._include(statement, path, None)
        data = read_data(path)
        self.name = read_workspace(data, path).name
        try:
            self.model = imported(data.get("model") or {})
        except (AttributeError, TypeError) as error:
            raise statement.error(f"{path.name} is not a workspace's export") from error
        for each in self.model.descendants():
            if each.of:
                self.instances[each.environment].append(each)
        return None

    def _in_model(self, statement: Statement, scope: Element, identifier: str) -> None:
        keyword = statement.words[0].lower()
        keyword, tags = self.archetypes.get(keyword, (keyword, set()))
        if keyword in ("group", "enterprise"):
            before = len(scope.children)
            self.run(statement.block, scope)
            if identifier:
                self.identifiers[identifier] = scope.children[before:]
        elif keyword == "archetypes":
            self._archetypes(statement)
        elif keyword in ("tag", "tags"):
            scope.tags |= _listed(statement.words[1:])
        elif keyword in ("!element", "!extend", "!ref", "!elements"):
            self._reopen(statement, scope, identifier)
        elif keyword == "deploymentgroup" and scope.kind == "deploymentnode":
            scope.groups |= self._groups(scope, statement.words[1:])
        elif keyword in KINDS or keyword == "instanceof":
            element = self._declare(statement, keyword, scope)
            element.tags |= tags
            self._register(statement, identifier, element)
            self.run(statement.block, element)
        else:
            raise statement.error(unknown("keyword", statement.words[0], [*KINDS, "group"]))

    def _archetypes(self, statement: Statement) -> None:
        for each in statement.block:
            if each.words[0].lower() == "!include":
                for path in self._files(each, each.argument(1, "a file")):
                    self._archetypes(each._replace(block=self.parsed(path)))
                continue
            base = each.words[0].lower()  # Alone, a keyword sets its own defaults.
            if len(each.words) > 1 or base not in (*KINDS, "group", "->"):
                base = each.argument(2, '"=" and what it stands for').lower()
            kind, tags = self.archetypes.get(base, (base, set()))
            own = (line.words[1:] for line in each.block if line.words[0] in ("tag", "tags"))
            self.archetypes[each.words[0].lower()] = kind, tags.union(*map(_listed, own))

    def _declare(self, statement: Statement, kind: str, scope: Element) -> Element:
        name, of = statement.argument(1, "a name"), None
        if "instance" in kind:
            of = self._one(statement, name, scope, outside_deployment=True)
            if (
                kind not in ("instanceof", f"{of.kind}instance")
                or f"{of.kind}instance" not in KINDS
            ):
                raise statement.error(f'"{name}" is a {of.kind}, which "{kind}" cannot deploy')
            kind = f"{of.kind}instance"
        home = KINDS[kind].parent
        if scope.kind != home and (kind, scope.kind) != ("deploymentnode", "deploymentenvironment"):
            raise statement.error(f'"{statement.words[0]}" cannot stand in a {scope.kind}')
        if kind == "deploymentenvironment":
            return environment_named(self.model, name)
        element = Element(kind, name, scope, of=of)
        own_tags = statement.words[KINDS[kind].tags_at :][:1]
        element.tags = {"Element", KINDS[kind].tag} | _listed(own_tags)
        scope.children.append(element)
        if of:
            element.groups = self._groups(scope, statement.words[2:3])
            self._deploy(statement, element)
        return element

    def _groups(self, scope: Element, words: list[str]) -> set[str]:
        """A deployment group is given by its identifier or its name."""
        named = (self._find(each, scope) or [Element("", each)] for each in _listed(words))
        return {found[0].name for found in named}

    def _deploy(self, statement: Statement, new: Element) -> None:
        """A new instance is related to the earlier ones as their elements are so far."""
        new.groups = next((each.groups for each in new.lineage() if each.groups), set())
        for other in self.instances[new.environment]:
            if new.groups & other.groups or not (new.groups or other.groups):
                for source, target in ((new, other), (other, new)):
                    if source.of and target.of in source.of.targets:
                        self._count(statement)
                        source.targets[target] = None
        self.instances[new.environment].append(new)

    def _register(self, statement: Statement, identifier: str, element: Element) -> None:
        if not identifier:
            element.identifier = element.identifier or f"#{id(element)}"
            return
        if self.hierarchical and element.parent and element.parent.identifier:
            identifier = f"{element.parent.identifier}.{identifier}"
        if self.identifiers.setdefault(identifier, [element]) != [element]:
            raise statement.error(f'the identifier "{identifier}" is already in use')
        element.identifier = identifier

    def _find(self, name: str, scope: Element, outside_deployment: bool = False) -> list[Element]:
        """A name is looked for within the scope, then within each parent, then from the top."""
        if name.lower() == "this":
            return [scope] if scope.parent else []
        prefixes = [f"{each.identifier}." for each in scope.lineage()]
        for prefix in (*prefixes, ""):
            found = self.identifiers.get(prefix + name.lower())
            if found and not (outside_deployment and found[0].environment):
                return found
        return []

    def _one(
        self, statement: Statement, name: str, scope: Element, outside_deployment: bool = False
    ) -> Element:
        if len(found := self._find(name, scope, outside_deployment)) != 1:
            raise statement.error(unknown("element", name, self.identifiers))
        return found[0]

    def _relationship(self, statement: Statement, scope: Element) -> None:
        if _ARROW.fullmatch(statement.words[0]):
            statement = statement._replace(words=["this", *statement.words])
        names = statement.words[0], statement.argument(2, "a destination")
        ends = [self._one(statement, name, scope) for name in names]
        if environment := scope.environment:  # Here a container stands for all its instances.
            deployed = self.instances[environment]
            sides = [
                [end] if end.environment else [e for e in deployed if e.of is end] for end in ends
            ]
        else:
            sides = [list(end.lineage()) if self.implied else [end] for end in ends]
        for source, target in product(*sides):
            self._count(statement)
            if statement.words[1] == "-/>":
                source.targets.pop(target, None)
            elif source not in target.lineage() and target not in source.lineage():
                source.targets[target] = None
        if statement.words[1] == "-/>":
            self.run(statement.block, scope)

    def _reopen(self, statement: Statement, scope: Element, identifier: str) -> None:
        """Run a block within elements that were declared before."""
        wanted = statement.argument(1, "an element")
        if statement.words[0].lower() == "!elements":
            harmless = _only_describes(statement.block) and not _is_supported(wanted)
            found = [] if harmless else self._selected(statement, scope)
        elif "://" in wanted:
            found = list(self._canonical(wanted))
            if not found:
                raise statement.error(f'no element has the canonical name "{wanted}"')
        elif _only_describes(statement.block) and not self._find(wanted, scope):
            found = []  # It names a relationship.
        else:
            found = [self._one(statement, wanted, scope)]
        for each in found:
            self._register(statement, identifier, each)
            self.run(statement.block, each)

    def _canonical(self, name: str) -> Iterator[Element]:
        """Such as `Container://Shop.Web` or `DeploymentNode://Live/Cloud`."""
        kind, _, route = name.partition("://")
        for each in self.model.descendants():
            names = [one.name for one in each.lineage()][::-1]
            if each.environment:
                spelt = "/".join(part.replace("/", "") for part in names)
            else:
                spelt = ".".join(re.sub("[./]", "", part) for part in names)
            if spelt == route and each.kind == kind.lower():
                yield each

    def _selected(self, statement: Statement, scope: Element) -> list[Element]:
        expression = statement.words[1]
        if not _is_supported(expression):
            raise statement.error(f'cannot evaluate "{expression}"; export the workspace as JSON')

        def passes(element: Element, test: str) -> bool:
            if not (parts := _TEST.fullmatch(test)):
                return element in self._find(test, scope)
            subject, operator, value = parts[1].lower(), parts[2], parts[3]
            if subject == "tag":
                holds = _listed([value]) <= element.tags
            elif subject == "type":
                holds = element.kind == value.lower()
            else:
                holds = element.parent in self._find(value, scope)
            return holds == (operator == "==")

        options = [_listed([each], "&&") for each in expression.split("||")]
        return [
            element
            for element in self.model.descendants()
            if any(all(passes(element, test) for test in tests) for tests in options)
        ]


def _listed(words: Iterable[str], separator: str = ",") -> set[str]:
    return {part.strip() for word in words for part in word.split(separator)} - {""}


def _is_supported(expression: str) -> bool:
    tests = map(str.strip, re.split(r"&&|\|\|", expression))
    return all(_TEST.fullmatch(each) or re.fullmatch(r"[\w.]+", each) for each in tests)


def _only_describes(block: Iterable[Statement]) -> bool:
    return all(each.words[0].lower() in (*_PASSED_OVER, "tag", "tags") for each in block)
