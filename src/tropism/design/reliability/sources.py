"""Finding and outlining the source files under a folder."""

import os
from functools import partial
from pathlib import Path

from tropism.core.errors import InputError
from tropism.core.files import decode, read_bytes, suffix
from tropism.core.parallel import cores, executor
from tropism.core.progress import track
from tropism.design.reliability.java import outline_java
from tropism.design.reliability.outline import Outline
from tropism.design.reliability.python import outline_python

OUTLINERS = {".java": outline_java, ".aj": outline_java, ".py": outline_python}
MAX_SOURCE_BYTES = 2**25
BYTES_PER_WORKER = 2**25
"""A new process pays for its start only with about this much to parse."""


def find_sources(sources: Path) -> tuple[Path, list[str]]:
    """The folder that paths are relative to, and the paths, past hidden folders and venvs."""
    if not sources.exists():
        raise InputError(f"{sources}: no such file or folder")
    root, paths = (sources, []) if sources.is_dir() else (sources.parent, [sources.name])
    for folder, folders, names in os.walk(sources):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and not os.path.exists(Path(folder, name, "pyvenv.cfg"))
        ]
        within = Path(folder).relative_to(root)
        paths += [(within / name).as_posix() for name in names if not name.startswith(".")]
    paths = sorted(path for path in paths if suffix(path) in OUTLINERS)
    if not paths:
        raise InputError(f"{sources}: holds no .java, .aj or .py file")
    return root, paths


def _outline(root: Path, path: str) -> Outline | str:
    try:
        raw = read_bytes(os.path.join(root, path), MAX_SOURCE_BYTES)
        return OUTLINERS[suffix(path)](path, raw if raw.isascii() else decode(raw, path).encode())
    except InputError as error:
        return str(error)


def read_outlines(root: Path, paths: list[str], jobs: int | None) -> list[Outline | str]:
    """For each path its outline, or why it has none."""
    files = [os.path.join(root, path) for path in paths]
    size = sum(map(os.path.getsize, filter(os.path.exists, files)))
    workers = min(cores(jobs), size // BYTES_PER_WORKER)
    if workers < 2:
        return [_outline(root, path) for path in track(paths, "Parsing")]
    with executor(workers, processes=True) as pool:
        outlines = pool.map(partial(_outline, root), paths, chunksize=16)
        return list(track(outlines, "Parsing", len(paths)))
