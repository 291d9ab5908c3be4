"""Users' own Python, named in a tuner file: an adapter or a simulator."""

import importlib
import runpy
import sysconfig
import threading
import traceback
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from tropism.core.errors import InputError, TropismError, UnavailableError
from tropism.core.redaction import without_secrets
from tropism.tuning.problem.knobs import Knob
from tropism.tuning.problem.space import Values
from tropism.tuning.systems.protocol import NoReadingError, RefusedError, System

_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), __file__)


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


def _where(error: BaseException) -> str:
    """Name an exception and its line, but not its words, which may hold secrets."""
    frames = [
        each
        for each in traceback.extract_tb(error.__traceback__)
        if not each.filename.startswith(_LIBRARIES)
    ]
    return type(error).__name__ + (
        f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    )


class _Caller:
    """Makes calls in one thread, so that one which hangs can be given up with its thread."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] | None = None

    def __call__(self, function: Callable[[], Any]) -> Any:
        if self._calls is None:
            self._calls = SimpleQueue()
            threading.Thread(
                target=self._serve, args=[self._calls], name="tropism adapter", daemon=True
            ).start()
        future: Future[Any] = Future()
        self._calls.put((function, future))
        if not wait([future], self._timeout).done:
            self.close()
            raise _HungError
        return future.result()

    @staticmethod
    def _serve(calls: Any) -> None:
        for function, future in iter(calls.get, None):
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    def close(self) -> None:
        if self._calls is not None:
            self._calls.put(None)
        self._calls = None


class _HungError(Exception):
    """A call has passed its deadline."""


class CustomSystem(System):
    """A user's object with some of `System`'s methods. Its exceptions do not end the run."""

    def __init__(self, reference: str, options: Values, folder: Path, timeout: float) -> None:
        kind, self._timeout, self._caller = load(reference, folder), timeout, _Caller(timeout)
        try:
            self._own = self._caller(lambda: kind(**options))
        except _HungError:
            raise UnavailableError(f"{reference} took longer than {timeout:g} s to make") from None
        except Exception as error:
            raise InputError(f"{reference} cannot be made: {_said(error)}") from error
        if not callable(getattr(self._own, "apply", None)):
            raise InputError(f"{reference} has no method apply(setting)")

    def _call(self, name: str, failure: type[TropismError], *arguments: Any) -> Any:
        if not hasattr(self._own, name):
            return getattr(super(), name)(*arguments)
        try:
            return self._caller(lambda: getattr(self._own, name)(*arguments))
        except _HungError:
            raise failure(f"{name} took longer than the timeout of {self._timeout:g} s") from None
        except TropismError:
            raise
        except Exception as error:
            raise failure(
                f"{name} raised {_said(error) if failure is InputError else _where(error)}"
            ) from None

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

    def fingerprints(self) -> Any:
        return self._named("fingerprints")

    def give_way(self, name: str, saved: Any, fingerprint: Any) -> None:
        self._call("give_way", UnavailableError, name, saved, fingerprint)

    def check_writable(self) -> None:
        self._call("check_writable", UnavailableError)

    def expect(self, names: Collection[str]) -> None:
        self._call("expect", InputError, names)

    def lifetime(self) -> Any:
        return self._call("lifetime", NoReadingError)

    def is_counter(self, name: str) -> bool:
        return bool(self._call("is_counter", InputError, name))

    def formulas(self) -> Any:
        return self._named("formulas")

    def close(self) -> None:
        self._call("close", UnavailableError)
        self._caller.close()
