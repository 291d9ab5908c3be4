"""The whole check: rules on models, then patterns, smells and pairs over all texts."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.design.requirements.boilerplates import pattern
from tropism.design.requirements.enterprise import Enterprise, name_key
from tropism.design.requirements.findings import structural_findings
from tropism.design.requirements.links import dangling_links
from tropism.design.requirements.pairs import rank_pairs
from tropism.design.requirements.reading import read_with_model
from tropism.design.requirements.records import Finding, Outcome, Requirement, Smell
from tropism.design.requirements.smells import find_smells, word_key

MAX_REQUIREMENTS = 200_000
MAX_CHARACTERS = 100_000
"""In one requirement."""


@dataclass(frozen=True)
class Review:
    """An outcome, with the texts (by id) and the models that it is about."""

    outcome: Outcome
    texts: dict[str, str]
    models: list[Enterprise]

    @property
    def smells(self) -> list[Smell]:
        """The smells of every kind but `polysemy`."""
        return [smell for smell in self.outcome["smells"] if smell["kind"] != "polysemy"]

    @property
    def polysemous_words(self) -> dict[str, list[str]]:
        """Each word that has several meanings, commonest first, with the ids that hold it."""
        holders: dict[str, dict[str, None]] = {}
        spellings: dict[str, str] = {}
        for smell in self.outcome["smells"]:
            if smell["kind"] == "polysemy":
                word = spellings.setdefault(word_key(smell["text"]), smell["text"].lower())
                holders.setdefault(word, {})[smell["id"]] = None
        return {
            word: list(holders[word]) for word in sorted(holders, key=lambda w: -len(holders[w]))
        }

    @property
    def unlisted(self) -> int:
        """How many conflicts and duplicates had no room among the `top` pairs."""
        totals, pairs = self.outcome["totals"], self.outcome["pairs"]
        listed = sum(pair["kind"] != "similar" for pair in pairs)
        return totals["conflicts"] + totals["duplicates"] - listed

    @property
    def clean(self) -> bool:
        """Whether there is no finding, conflict, duplicate, or smell other than `polysemy`."""
        return not (self.outcome["findings"] or self.smells or any(self.outcome["totals"].values()))


def check(path: PathLike | Sequence[PathLike], top: int = 100) -> Outcome:
    """Find what is missing, vague, repeated or contradictory.

    Parameters
    ----------
    path
        A file in any format that `read` takes, or several, which are checked together.
    top
        How many of the most suspect pairs to give. `totals` counts all conflicts and duplicates.

    Returns
    -------
    Outcome
        Findings, smells, patterns and pairs. Of several files, the bad ones are under `errors`.

    Raises
    ------
    InputError
        If the one file cannot be read, or passes a limit.
    """
    return review(path, top).outcome


def review(path: PathLike | Sequence[PathLike], top: int = 100) -> Review:
    """Do as `check` does, and keep all that a report needs.

    Parameters
    ----------
    path, top
        As for `check`.

    Returns
    -------
    Review

    Raises
    ------
    InputError
        If the one file cannot be read, or passes a limit.
    """
    if top < 0:
        raise InputError(f"top is {top}; expected 0 or more")
    paths = list(dict.fromkeys([path] if isinstance(path, str | os.PathLike) else path))
    files: dict[PathLike, list[Requirement]] = {}
    specifications, models, findings, errors = [], [], [], []
    for each in paths:
        try:
            found, model = read_with_model(each)
            _check_size(each, found["requirements"], sum(map(len, files.values())))
            if not model and not any(record["text"] for record in found["requirements"]):
                message = f"{each}: holds no requirement, so nothing in it is checked"
                warnings.warn(message, InputWarning, stacklevel=2)
            if model:
                findings += _findings(model, each)
                models.append(model)
            files[each] = found["requirements"]
            specifications.append(found)
        except InputError as error:
            if len(paths) == 1:
                raise
            errors.append({"file": os.fspath(each), "error": str(error)})
    records = dict(_named(files))
    texts = {name: each["text"] for name, each in records.items()}
    prose = {name: each["text"] for name, each in records.items() if _is_prose(each)}
    synonyms = {
        name_key(word): term
        for model in models
        for term, others in model.glossary.items()
        for word in (*others, term)
    }
    ranking = rank_pairs(prose, top, synonyms)
    outcome = Outcome(
        findings=findings + dangling_links(specifications),
        smells=list(_smells(prose, models)),
        patterns={name: pattern(text) for name, text in texts.items()},
        pairs=ranking.pairs,
        totals=ranking.totals,
    )
    if errors:
        outcome["errors"] = errors
    return Review(outcome, texts, models)


def _check_size(path: PathLike, records: Sequence[Requirement], before: int) -> None:
    if before + len(records) > MAX_REQUIREMENTS:
        raise InputError(f"{path}: passes the limit of {MAX_REQUIREMENTS:,} requirements; split it")
    for each in records:
        if len(each["text"]) > MAX_CHARACTERS:
            cause = f"{each['id']} passes the limit of {MAX_CHARACTERS:,} characters"
            raise InputError(f"{path}: {cause}; split it")


def _findings(model: Enterprise, path: PathLike) -> list[Finding]:
    found = structural_findings(model)
    if model.rules or model.variables:
        from tropism.design.machines.rules import blame_on
        from tropism.design.requirements.contradictions import check_rules, contradictions

        check_rules(model, blame_on(path))
        found += contradictions(model)
    return found


def _named(files: dict[PathLike, list[Requirement]]) -> Iterator[tuple[str, Requirement]]:
    """Each record under a name of its own: `file:id` if files share an id, `id (2)` if rows do."""
    holders = Counter(name for records in files.values() for name in {e["id"] for e in records})
    taken: set[str] = set()
    repeats: dict[str, Iterator[int]] = {}
    for path, records in files.items():
        for each in records:
            name = base = (
                each["id"] if holders[each["id"]] == 1 else f"{Path(path).name}:{each['id']}"
            )
            while name in taken:
                name = f"{base} ({next(repeats.setdefault(base, count(2)))})"
            if name == f"{base} (2)":
                message = f'{path}: "{each["id"]}" is used again; that one is shown as "{name}"'
                warnings.warn(message, InputWarning, stacklevel=2)
            taken.add(name)
            yield name, each


def _is_prose(each: Requirement) -> bool:
    """Neither empty nor the heading of a ReqIF chapter."""
    return each["text"].strip() not in ("", each["attributes"].get("ReqIF.ChapterName"))


def _smells(texts: dict[str, str], models: Sequence[Enterprise]) -> Iterator[Smell]:
    """A word that a model defines has one meaning, so it is no `polysemy`."""
    defined = {
        word.removesuffix("s")
        for model in models
        for names in (list(model.glossary), list(model.variables), *model.declared.values())
        for name in names
        for word in re.findall(r"\w+", name.lower())
    }
    for (name, text), marks in zip(texts.items(), find_smells(list(texts.values())), strict=True):
        for start, end, kind in marks:
            if kind != "polysemy" or text[start:end].lower().removesuffix("s") not in defined:
                yield Smell(id=name, kind=kind, text=text[start:end], start=start, end=end)
