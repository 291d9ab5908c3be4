"""Our own documents: YAML 1.2, TOML or JSON, checked by a pydantic model."""

import io
import json
import re
import sys
import tomllib
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text, suffix, write_text

MAX_DOCUMENT_BYTES = 2**25
MAX_DEPTH = 100
MAX_VALUES = 5_000_000
"""Counted with aliases expanded, since a few lines of YAML can stand for billions."""

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


class Document(BaseModel):
    """Base of a document's parts: frozen, finite, and a mistyped key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def read_data(path: PathLike) -> Any:
    """A document as dictionaries and lists: TOML or JSON by its ending, else YAML."""
    text = read_text(path, MAX_DOCUMENT_BYTES)
    parse = {".toml": tomllib.loads, ".json": json.loads}.get(suffix(path), _parse_yaml)
    try:
        data = parse(text)
    except RecursionError:
        raise InputError(f"{path}: nests deeper than the limit of {MAX_DEPTH}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    _check_size(data, path)
    return data


def read_document(path: PathLike, model: type[Model]) -> Model:
    """Read and check a document. An error names file, line and field."""
    return validate(read_data(path), model, path)


def validate(data: Any, model: type[Model], path: PathLike) -> Model:
    """Check what `read_data(path)` gave against `model`."""
    if data is None:
        raise InputError(f"{path}: is empty")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        location, cause = first_fault(error)
        raise fault(path, location, cause) from None


def first_fault(error: Any) -> tuple[Location, str]:
    """The most telling of pydantic's findings: a mistyped key explains a missing one."""
    found = error.errors()
    first = min(found, key=lambda each: each["type"] != "extra_forbidden")
    if first["type"] != "extra_forbidden":
        return first["loc"], first["msg"].removeprefix("Value error, ")
    missing = [
        f'"{each["loc"][-1]}"'
        for each in found
        if each["type"] == "missing" and each["loc"][:-1] == first["loc"][:-1]
    ]
    return first["loc"], "unknown key" + (f"; missing: {', '.join(missing)}" if missing else "")


def fault(path: PathLike, location: Location, cause: str) -> InputError:
    """An error at the field that the keys and indices of `location` lead to, with its line."""
    text = read_text(path, MAX_DOCUMENT_BYTES)
    line = (_key_line if suffix(path) in (".toml", ".json") else _yaml_line)(text, location)
    field = ".".join(map(str, location))
    return InputError(
        f"{path}{f', line {line}' if line else ''}: {field}{': ' * bool(field)}{cause}"
    )


def write_yaml(path: PathLike, data: Any) -> None:
    """Write dictionaries and lists as YAML, in their own order."""
    yaml, text = _yaml(), io.StringIO()
    yaml.default_flow_style = None
    yaml.sort_base_mapping_type_on_output = False
    yaml.width = sys.maxsize  # a key that is folded cannot be read back
    yaml.dump(data, text)
    write_text(path, text.getvalue())


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    return yaml


def _parse_yaml(text: str) -> Any:
    from ruamel.yaml.error import YAMLError

    try:
        return _yaml().load(text)
    except (YAMLError, TypeError, KeyError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or error
        raise ValueError(f"line {mark.line + 1}: {cause}" if mark else str(cause)) from error


def _check_size(data: Any, path: PathLike) -> None:
    level, values = [data], 0
    for _ in range(MAX_DEPTH):
        parents = [each for each in level if isinstance(each, dict | list)]
        values += sum(map(len, parents))
        if values > MAX_VALUES:
            raise InputError(f"{path}: holds more than the limit of {MAX_VALUES:,} values")
        level = [v for each in parents for v in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise InputError(f"{path}: nests deeper than the limit of {MAX_DEPTH}")


def _yaml_line(text: str, location: Location) -> int | None:
    node, line = _yaml().compose(text), None
    for step in location:
        if node.id == "mapping":
            for key, value in node.value:
                if key.value == str(step):
                    node, line = value, key.start_mark.line + 1
                    break
        elif node.id == "sequence" and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line + 1
    return line


def _key_line(text: str, location: Location) -> int | None:
    """`tomllib` and `json` keep no positions, so follow the keys through the text."""
    position = None
    for step in location:
        key = re.compile(
            rf"""(?m)(?:^|[\[{{,.])[ \t]*["']?({re.escape(str(step))})["']?\s*[=:.\]]"""
        )
        if found := key.search(text, position or 0):
            position = found.end(1)
    return None if position is None else text.count("\n", 0, position) + 1
