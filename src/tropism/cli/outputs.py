"""The check of a command's outputs, made before its work begins."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from tropism.cli.conventions import WRITTEN
from tropism.core.errors import InputError
from tropism.core.inputs import OverwriteError, same_file

PAGES = (".html", ".htm")
IRREPLACEABLE = {
    b"SQLite format 3\0": "a database, such as a tuner's store or its backup",
    b'{"format": "tropism.journal"': "a tuner's journal",
}
"""The first bytes of files that no output replaces."""


def output_parameters(command: Callable[..., Any]) -> list[str]:
    """Return the names of the parameters whose type marks them as `WRITTEN`."""
    parameters = inspect.signature(command).parameters.values()
    return [each.name for each in parameters if _is_written(each.annotation)]


def _is_written(hint: Any) -> bool:
    return hint is WRITTEN or any(map(_is_written, get_args(hint)))


def checked_outputs(command: Callable[..., Any], arguments: Mapping[str, Any]) -> list[Path]:
    """Return the files and folders that a command will write.

    A slip of the shell must not overwrite an input, and a wrong folder must not waste a run. Files
    that an input names are found only when it is read, and `core.inputs` protects those.
    """
    written = output_parameters(command)
    named = [(name, path) for name, value in arguments.items() for path in _paths(value)]
    outputs = [(name, path) for name, path in named if name in written]
    for name, path in outputs:
        if not os.path.isdir(path.parent):
            raise InputError(f"{path}: cannot be written; expected a file in an existing folder")
        if name == "report" and os.path.exists(path) and path.suffix.lower() not in PAGES:
            raise InputError(f"{path}: exists, and is not an HTML file; name the report otherwise")
        for other, given in named:
            is_file = other in written or os.path.isfile(given)
            if other != name and is_file and same_file(path, given):
                raise OverwriteError(f"{path}: is given twice; write the output to another file")
        if kind := _irreplaceable(path):
            raise OverwriteError(f"{path}: belongs to {kind}; write the output to another file")
    return [path for _, path in outputs]


def _irreplaceable(path: Path) -> str | None:
    """Say what a file is, if it must stay. SQLite keeps its latest writes in files beside it."""
    for file in filter(os.path.isfile, {str(path), re.sub(r"-(wal|shm|journal)$", "", str(path))}):
        with suppress(OSError), open(file, "rb") as stream:
            head = stream.read(max(map(len, IRREPLACEABLE)))
            for start, kind in IRREPLACEABLE.items():
                if head.startswith(start):
                    return kind
    return None


def _paths(value: Any) -> Iterable[Path]:
    values = value if isinstance(value, list | tuple) else [value]
    return [Path(each) for each in values if isinstance(each, str | Path)]
