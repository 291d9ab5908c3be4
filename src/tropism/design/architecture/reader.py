"""Tell which kind of file holds a model, and read it."""

import re
from dataclasses import replace

from tropism.core.documents import read_data
from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text, suffix
from tropism.design.architecture.compose import read_compose
from tropism.design.architecture.document import from_document
from tropism.design.architecture.model import Model
from tropism.design.architecture.structurizr import read_workspace

_XMI = (".dedal", ".xmi", ".ecore", ".xml")
_WORKSPACE_TEXT = re.compile(r"(?m)^\s*workspace\b[^:\n]*\{\s*$")
MAX_MODEL_BYTES = 2**28


def load(path: PathLike) -> Model:
    """Read our YAML, DedalStudio's XMI, a Compose file or a Structurizr workspace in JSON."""
    text = "" if suffix(path) in _XMI else read_text(path, MAX_MODEL_BYTES)
    if suffix(path) in _XMI or re.match(r"\s*<[^<]", text):
        from tropism.design.architecture.dedal import read_dedal

        return replace(read_dedal(path), imported=True)
    if suffix(path) == ".dsl" or _WORKSPACE_TEXT.search(text):
        raise InputError(
            f"{path}: is in Structurizr's text language; export it as JSON first: "
            f"structurizr export -workspace {path} -format json"
        )
    data = read_data(path)
    if not isinstance(data, dict | None):
        raise InputError(f"{path}: is not a model; expected keys such as repository or services")
    if data and ("services" in data or "include" in data):
        return replace(read_compose(data, path), imported=True)
    if data and "model" in data:
        return replace(read_workspace(data, path), imported=True)
    return from_document(data, path)
