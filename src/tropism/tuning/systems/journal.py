"""What a run found and wrote, on disk before each change; and the locks that keep runs apart."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from tropism.core.errors import InputError
from tropism.core.files import read_model, write_model
from tropism.tuning.systems.protocol import BusyError

VERSION = 1


class Found(BaseModel):
    """A knob's value, and what its adapter saved to put it back exactly."""

    value: Any
    saved: Any = None


class Journal(BaseModel):
    """`original` is from before the first step ever, and `found` from the start of the last run.

    Each of `written` is a setting that may be in force by our doing. `running` stays true after
    a crash.
    """

    target: str
    original: dict[str, Found] = {}
    found: dict[str, Found] = {}
    written: list[dict[str, Any]] = []
    running: bool = False

    @classmethod
    def read(cls, path: Path) -> "Journal | None":
        """The journal at `path`, if there is one."""
        try:
            return (
                cls.model_validate(read_model(path, "journal", VERSION)) if path.exists() else None
            )
        except ValidationError:
            raise InputError(f"{path}: is not a saved journal, or is damaged") from None

    def write(self, path: Path) -> None:
        """Whole or not at all, and through to the disk."""
        write_model(path, "journal", VERSION, self.model_dump())


def lock_path(key: str) -> Path:
    """Where any run on this machine looks for the lock of that name."""
    name = f"tropism-{hashlib.sha256(key.encode()).hexdigest()[:32]}.lock"
    return Path(tempfile.gettempdir(), name)


@contextmanager
def exclusive(path: Path, what: str) -> Iterator[None]:
    """Hold the lock on a file. It ends with the process."""
    flags = os.O_RDONLY | os.O_NOFOLLOW
    handle = os.open(path, flags if path.exists() else flags | os.O_CREAT, 0o444)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"another run drives {what}") from None
        yield
    finally:
        os.close(handle)
