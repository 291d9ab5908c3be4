"""A system that is observed and set by running commands, without a shell."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.problem.space import Values
from tropism.tuning.systems.protocol import (
    MAX_REPLY_BYTES,
    NoReadingError,
    RefusedError,
    System,
    parse_reply,
)

CHECK_SECONDS = 0.05


def _capture() -> IO[bytes]:
    """A file and not a pipe, which a server that the command starts would hold open. In memory
    where that can be, so that a full disk does not stop a restore."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("tropism"), "w+b")
    return tempfile.TemporaryFile()


class Command:
    """An argument list, run in `folder`. `role` names it in errors, as arguments may be secret."""

    def __init__(self, role: str, words: Sequence[str], folder: Path, timeout: float) -> None:
        self.role, self._words, self._folder, self._timeout = role, list(words), folder, timeout
        if not shutil.which(folder / words[0] if os.sep in words[0] else words[0]):
            raise InputError(f'{role}: the program "{words[0]}" is not found, or cannot be run')

    def run(self, failure: type[UnavailableError], given: bytes = b"") -> bytes:
        """Its standard output. On a time-out or an interrupt, its whole process group ends."""
        with _capture() as source, _capture() as out, _capture() as errors:
            source.write(given)
            source.seek(0)
            try:
                child = subprocess.Popen(
                    self._words,
                    stdin=source,
                    stdout=out,
                    stderr=errors,
                    cwd=self._folder,
                    start_new_session=True,
                )
            except OSError as error:
                raise UnavailableError(f"{self.role} cannot be run: {error.strerror}") from None
            try:
                fault = self._wait(child, out, errors)
            finally:
                if child.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)
                    child.wait()
            if fault:
                # What the program said may hold secrets that nothing here knows of.
                raise failure(f"{self.role} {fault}")
            out.seek(0)
            return out.read(MAX_REPLY_BYTES)

    def _wait(self, child: subprocess.Popen[bytes], *outputs: IO[bytes]) -> str | None:
        deadline = time.monotonic() + self._timeout
        while True:
            with suppress(subprocess.TimeoutExpired):
                child.wait(CHECK_SECONDS)
            if any(os.fstat(each.fileno()).st_size > MAX_REPLY_BYTES for each in outputs):
                return f"printed more than the limit of {MAX_REPLY_BYTES >> 20} MiB"
            if child.returncode is not None:
                return f"ended with status {child.returncode}" if child.returncode else None
            if time.monotonic() > deadline:
                return f"took longer than the timeout of {self._timeout:g} s"

    def reply(self) -> Values:
        """The JSON object that it prints."""
        return parse_reply(self.run(NoReadingError), self.role)


class CommandSystem(System):
    """`apply` gets the setting as JSON on standard input, and `read` prints the one in force."""

    target = "command"

    def __init__(self, apply: Command, read: Command | None) -> None:
        self._apply, self._read = apply, read

    def apply(self, setting: Values) -> None:
        self._apply.run(RefusedError, json.dumps(setting).encode() + b"\n")

    def read(self) -> Values | None:
        return self._read.reply() if self._read else None
