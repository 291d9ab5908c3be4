"""Users' own Python, named in a tuner file: an adapter or a simulator."""

import importlib
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, TropismError, UnavailableError
from tropism.tuning.knobs import Knob
from tropism.tuning.redaction import without_secrets
from tropism.tuning.space import Values
from tropism.tuning.systems.protocol import NoReadingError, RefusedError, System


def load(reference: str, folder: Path) -> Any:
    """What `file.py:name` or `module:name` stands for.

    A file is not made importable, so Dask sends its functions to the workers whole.
    """
    source, _, name = reference.rpartition(":")
    if not source:
        raise InputError(f'"{reference}" is not of the form file.py:name or module:name')
    try:
        if source.endswith(".py"):
            return runpy.run_path(str(folder / source), run_name=f"tropism_{Path(source).stem}")[
                name
            ]
        return getattr(importlib.import_module(source), name)
    except Exception as error:
        raise InputError(f"{reference} cannot be loaded: {_said(error)}") from error


def _said(error: Exception) -> str:
    return f"{type(error).__name__}: {without_secrets(error)}"


class CustomSystem(System):
    """A user's object with some of `System`'s methods. Its exceptions do not end the run."""

    def __init__(self, reference: str, options: Values, folder: Path) -> None:
        kind = load(reference, folder)
        try:
            self._own = kind(**options)
        except Exception as error:
            raise InputError(f"{reference} cannot be made: {_said(error)}") from error
        if not callable(getattr(self._own, "apply", None)):
            raise InputError(f"{reference} has no method apply(setting)")

    def _call(self, name: str, failure: type[TropismError], *arguments: Any) -> Any:
        try:
            return getattr(self._own, name, getattr(super(), name))(*arguments)
        except TropismError:
            raise
        except Exception as error:
            raise failure(f"{name} raised {_said(error)}") from error

    def _named(self, name: str) -> Any:
        found = self._call(name, NoReadingError)
        if not isinstance(found, Mapping | None):
            raise NoReadingError(f"{name} gave a {type(found).__name__}; expected a dictionary")
        return found

    def prepare(self, knobs: Mapping[str, Knob]) -> None:
        self._call("prepare", InputError, knobs)

    def observe(self) -> Values:
        return self._named("observe") or {}

    def apply(self, setting: Values) -> None:
        self._call("apply", RefusedError, dict(setting))

    def read(self) -> Any:
        return self._named("read")

    def lock(self) -> None:
        self._call("lock", UnavailableError)

    def save(self) -> Any:
        return self._named("save")

    def restore(self, setting: Values, saved: Values) -> None:
        self._call("restore", RefusedError, dict(setting), saved)

    def lifetime(self) -> Any:
        return self._call("lifetime", NoReadingError)

    def is_counter(self, name: str) -> bool:
        return bool(self._call("is_counter", InputError, name))

    def formulas(self) -> Any:
        return self._named("formulas")

    def close(self) -> None:
        self._call("close", UnavailableError)
