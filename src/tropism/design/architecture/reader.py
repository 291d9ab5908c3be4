"""Tell which kind of file holds a model, and read it."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from tropism.core.documents import read_data
from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text, suffix
from tropism.design.architecture.document import from_document
from tropism.design.architecture.model import Model

_XMI = (".dedal", ".xmi", ".ecore", ".xml")
_WORKSPACE_TEXT = re.compile(r"(?im)^[ \t]*workspace\b[^:\n]*\{[ \t]*$")
_COMPOSE_TEXT = re.compile(r"""(?m)^\{?["']?(?:services|include)["']?[ \t]*:""")
MAX_MODEL_BYTES = 2**28


def load(
    path: PathLike | Sequence[PathLike],
    profiles: Collection[str] = (),
    env_files: Sequence[PathLike] = (),
) -> Model:
    """Read our YAML, DedalStudio's XMI, a Structurizr workspace or a Compose project.

    Parameters
    ----------
    path
        One file; or several Compose files, which are merged in order; or a folder, whose
        `compose.yaml` is read with its override file.
    profiles
        The Compose profiles to activate, or `"*"` for all. With none, `COMPOSE_PROFILES` of
        `.env` counts.
    env_files
        Files of Compose variables, to read in place of `.env`.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If a file cannot be read or breaks its format. The message names the place.
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else [*map(Path, path)]
    if not paths:
        raise InputError("no file is named")
    model = None if len(paths) > 1 or paths[0].is_dir() else _unless_compose(paths[0])
    if model is None:
        from tropism.design.architecture.compose import read_compose

        active = [profiles] if isinstance(profiles, str) else profiles
        return replace(read_compose(paths, active, [*map(Path, env_files)]), imported=True)
    if profiles or env_files:
        raise InputError(f"{paths[0]}: is not a Compose file, so it has no profiles or variables")
    return model


def _unless_compose(path: Path) -> Model | None:
    text = "" if suffix(path) in _XMI else read_text(path, MAX_MODEL_BYTES)
    if suffix(path) in _XMI or re.match(r"\s*<[^<]", text):
        from tropism.design.architecture.dedal import read_dedal

        return replace(read_dedal(path), imported=True)
    if _COMPOSE_TEXT.search(text):
        return None
    if suffix(path) == ".dsl" or _WORKSPACE_TEXT.search(text):
        from tropism.design.architecture.dsl import read_dsl

        data = read_dsl(path)
    else:
        data = read_data(path)
    if not isinstance(data, dict | None):
        raise InputError(f"{path}: is not a model; expected keys such as repository or services")
    if data and ("services" in data or "include" in data):
        return None
    if data and "model" in data:
        from tropism.design.architecture.structurizr import read_workspace

        return replace(read_workspace(data, path), imported=True)
    return from_document(data, path)
