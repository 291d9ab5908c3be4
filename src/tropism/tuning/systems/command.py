"""A system that is observed and set by running commands, without a shell."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
_WATCHDOG = """
import os, signal, sys
leader = int(sys.stdin.read())
os.kill(leader, 0)  # if it has finished, what remains of its group is a daemon that it started
os.killpg(leader, signal.SIGKILL)
"""


@contextmanager
def _watchdog() -> Iterator[Callable[[int], None]]:
    """Give a function that names a process group, to be killed if we die within the block.

    The system closes our end of the watchdog's pipe however we end, even by `kill -9`.
    """
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:

        def watch(leader: int) -> None:
            assert process.stdin is not None
            with suppress(BrokenPipeError):
                process.stdin.write(b"%d" % leader)

        try:
            yield watch
        finally:
            process.kill()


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
        """Its standard output. On a time-out or an interrupt, its whole process group ends.

        So it does if we are killed while it is `given` a setting, which would otherwise come into
        force after a rollback.
        """
        with _capture() as source, _capture() as out, _capture() as errors, ExitStack() as stack:
            source.write(given)
            source.seek(0)
            try:
                watch = stack.enter_context(_watchdog()) if given else None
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
                if watch:
                    watch(child.pid)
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
