"""Guided entry. The model's file is the whole state, and is saved after every answer."""

import io
import os
from itertools import count
from typing import Any

from ruamel.yaml import YAML

from tropism.core.documents import MAX_DOCUMENT_BYTES, first_fault
from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text, suffix, write_text
from tropism.design.requirements.boilerplates import drafts
from tropism.design.requirements.enterprise import Enterprise, read_enterprise, unified
from tropism.design.requirements.questions import Data, Question, questions, task_questions
from tropism.design.requirements.reading import MODELS

__all__ = ["Interview", "Question"]

_NOTHING = ("", "-", "none", "nothing", "no", "nobody")


class Interview:
    """Asks what the model at `path` does not say yet. Its comments and layout are kept.

    Parameters
    ----------
    path
        The enterprise model in YAML, which is made if it is missing.
    again
        Whether to ask every question, and add the answers to what is there.

    Raises
    ------
    InputError
        If the name does not end in `.yaml` or `.yml`.
    """

    def __init__(self, path: PathLike, again: bool = False) -> None:
        if suffix(path) not in MODELS:
            raise InputError(f"{path}: an enterprise model's name ends in .yaml")
        self.path, self._again = path, again
        self._asked: set[str] = set()
        self._reopened = ""
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 1000
        self._yaml.indent(sequence=4, offset=2)
        if not os.path.exists(path):
            write_text(path, "")

    def question(self) -> Question | None:
        """The next question, or None once all are answered."""
        return self._next(self._load())

    def answer(self, text: str) -> list[str]:
        """Answer the next question, and save. Returns the requirements that this drafted.

        An answer that cannot be used raises `InputError`, and the question stands. A rule
        that uses an unknown name leads back to the question that declares names.
        """
        data, text = self._load(), " ".join(text.split())
        question = self._next(data)
        if question is None:
            raise InputError(f"{self.path}: every question is answered")
        if text.lower() not in _NOTHING:
            question.fill(text)
        elif not question.known and not question.key.startswith("variables of "):
            data["skipped"] = list(dict.fromkeys([*_skipped(data), question.key]))
        try:
            model = _checked(data, question)
        except InputError as error:
            if "unknown" in str(error) and question.key.startswith("rule "):
                self._reopened = question.key.replace("rule", "variables of", 1)
            raise
        self._asked.add(question.key)
        self._reopened = ""
        return self._save(data, model)

    def draft(self) -> list[str]:
        """Draft the requirements of fully described tasks that have none, and return them."""
        data = self._load()
        return self._save(data, _checked(data))

    def _load(self) -> Any:
        read_enterprise(self.path)
        return self._yaml.load(read_text(self.path, MAX_DOCUMENT_BYTES)) or {}

    def _is_open(self, data: Data, key: str, known: object) -> bool:
        wanted = self._again or not (known or key in _skipped(data))
        return key == self._reopened or (wanted and key not in self._asked)

    def _next(self, data: Data) -> Question | None:
        return next((q for q in questions(data) if self._is_open(data, q.key, q.known)), None)

    def _save(self, data: Data, model: Enterprise) -> list[str]:
        covered = {each.task for each in model.requirements}
        written = {each.text for each in model.requirements}
        taken = {each.id for each in model.requirements}
        names = (name for n in count(len(taken) + 1) if (name := f"R{n}") not in taken)
        drafted = []
        for task, given in zip(model.tasks, data.get("tasks") or (), strict=True):
            asked = list(task_questions(data, given))
            if any(self._is_open(data, key, known) for key, _, _, known, _ in asked):
                continue
            for text in () if task.name in covered else drafts(task, model.rules):
                if text not in written:
                    written.add(text)
                    drafted.append({"id": next(names), "task": task.name, "text": text})
        if drafted:
            data["requirements"] = data.get("requirements") or []
            data["requirements"].extend(drafted)
        if "skipped" in data:  # the least interesting part goes last
            data["skipped"] = data.pop("skipped")
        saved = io.StringIO()
        self._yaml.dump(data, saved)
        write_text(self.path, saved.getvalue())
        return [f"{each['id']}: {each['text']}" for each in drafted]


def _skipped(data: Data) -> list[str]:
    skipped = data.get("skipped") or []
    return skipped if isinstance(skipped, list) else [skipped]


def _checked(data: Data, question: Question | None = None) -> Enterprise:
    from pydantic import ValidationError

    try:
        model = unified(Enterprise.model_validate(data))
    except ValidationError as error:
        raise InputError(first_fault(error)[1]) from None
    if question and question.key.startswith(("rule ", "variables of ")):
        from tropism.design.machines.rules import blame_on
        from tropism.design.requirements.contradictions import check_rules

        check_rules(model, blame_on(None))
    return model
