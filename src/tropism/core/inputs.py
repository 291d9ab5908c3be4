"""Keeps a command from writing over a file that it reads, or that one of its inputs names."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tropism.core.errors import InputError


class OverwriteError(InputError):
    """An output would replace an input."""


@dataclass(eq=False)
class _Command:
    """The files of one running command."""

    unwritten: set[Path]
    folders: list[Path]
    read: set[Path] = field(default_factory=set)


# A list and not a context variable, since a command may read its inputs in other threads.
_commands: list[_Command] = []


def same_file(one: Path, other: Path) -> bool:
    """Say whether two paths name one file, through links too. Neither has to exist."""
    if os.path.isfile(one) and os.path.isfile(other):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def protecting_inputs(outputs: Iterable[Path]) -> Iterator[None]:
    """Refuse, within the block, to read any of `outputs` or to write over what was read in one."""
    targets = [_resolved(output) for output in outputs]
    command = _Command(set(targets), [target for target in targets if target.is_dir()])
    _commands.append(command)
    try:
        yield
    finally:
        _commands.remove(command)


def declare_input(path: str | os.PathLike[str]) -> None:
    """Note that the running command depends on a file. `core.files` does so for all it reads.

    Raises
    ------
    OverwriteError
        If the command was asked to write its result to that file.
    """
    for command in tuple(_commands):
        if any(same_file(Path(path), output) for output in tuple(command.unwritten)):
            raise _overwrite_error(path)
        if command.folders:
            command.read.add(_resolved(path))


def declare_write(path: str | os.PathLike[str]) -> None:
    """Note that a file is about to be replaced. Afterwards the command may read it back.

    Raises
    ------
    OverwriteError
        If the file lies in an output folder, and the command has read it.
    """
    target = _resolved(path)
    for command in tuple(_commands):
        if target in command.read and any(map(target.is_relative_to, command.folders)):
            raise _overwrite_error(path)
        command.unwritten.discard(target)


def _resolved(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path))


def _overwrite_error(path: str | os.PathLike[str]) -> OverwriteError:
    return OverwriteError(f"{path}: is an input of this command; write the output to another file")
