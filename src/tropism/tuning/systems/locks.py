"""The locks that keep two runs on one machine from driving one system."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tropism.tuning.systems.protocol import BusyError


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
