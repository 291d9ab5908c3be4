"""The check of every command's `--out` and `--report`, made before its work begins."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError

OUTPUTS = ("out", "report", "icc")
PAGES = (".html", ".htm")


def check_outputs(arguments: Mapping[str, Any]) -> None:
    """A slip of the shell must not overwrite an input, and a wrong folder must not waste a run."""
    named = [
        (name, Path(each))
        for name, value in arguments.items()
        for each in (value if isinstance(value, list | tuple) else [value])
        if isinstance(each, str | Path)
    ]
    for name, path in named:
        if name not in OUTPUTS:
            continue
        if not os.path.isdir(path.parent):
            raise InputError(f"{path}: cannot be written; expected a file in an existing folder")
        if name == "report" and os.path.exists(path) and path.suffix.lower() not in PAGES:
            raise InputError(f"{path}: exists, and is not an HTML file; name the report otherwise")
        for other, given in named:
            if other != name and _same(path, given, writes=other in OUTPUTS):
                raise InputError(f"{path}: is given twice; write --{name} to a file of its own")


def _same(output: Path, other: Path, writes: bool) -> bool:
    if os.path.isfile(output) and os.path.isfile(other):
        return output.samefile(other)
    return writes and os.path.abspath(output) == os.path.abspath(other)
