"""A Compose project: several files, `include` and `extends`, merged by Compose's rules."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tropism.core.documents import Location
from tropism.core.errors import InputError, InputWarning, unknown
from tropism.design.architecture.compose_file import Layer, read_layers
from tropism.design.architecture.compose_variables import read_variables

MAX_CHAIN = 100
"""How deep `extends` and `include` may nest."""

_MAIN_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_OVERRIDE_NAMES = tuple(
    f"{stem}.override.{ending}"
    for stem in ("compose", "docker-compose")
    for ending in ("yml", "yaml")
)

Tree = dict[str, Any]


class Project(NamedTuple):
    """The merged content of all files, and the variables of the project's `.env`."""

    content: Tree
    variables: Mapping[str, str]


def read_project(paths: Sequence[Path], env_files: Sequence[Path]) -> Project:
    """Merge Compose files in order, or those that Compose finds in a folder."""
    folder = paths[0] if paths[0].is_dir() else paths[0].parent
    variables = _variables(folder, env_files, {})
    if len(paths) == 1 and paths[0].is_dir():
        paths = _files_in(folder, variables)
    elif len(paths) == 1 and paths[0].name in _MAIN_NAMES:
        for other in _present(folder, _OVERRIDE_NAMES)[:1]:
            message = f"{other} is left out; name it too, or name its folder"
            warnings.warn(message, InputWarning, stacklevel=2)
    return Project(_Loader(folder, variables, (), {}).load(paths), variables)


def _present(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)]


def _variables(folder: Path, named: Sequence[Path], outer: Mapping[str, str]) -> dict[str, str]:
    return read_variables(named or _present(folder, [".env"]), outer)


def _files_in(folder: Path, variables: Mapping[str, str]) -> list[Path]:
    if listed := variables.get("COMPOSE_FILE"):
        separator = variables.get("COMPOSE_PATH_SEPARATOR") or os.pathsep
        return [folder / name for name in listed.split(separator)]
    if not (main := _present(folder, _MAIN_NAMES)):
        raise InputError(f"{folder}: is a folder with no compose.yaml; name a file")
    return [main[0], *_present(folder, _OVERRIDE_NAMES)[:1]]


def merged(below: Any, above: Any) -> Any:
    """Merge mappings by key, join lists, and let any other value replace the one below.

    >>> merged({"image": "a", "links": ["x"]}, {"image": "b", "links": ["y", "x"]})
    {'image': 'b', 'links': ['x', 'y']}
    """
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: merged(below.get(key), value) for key, value in above.items()}
    if isinstance(below, list) and isinstance(above, list):
        return below + [each for each in above if each not in below]
    return below if above is None else above


def _without(tree: Tree, places: Iterable[Sequence[str]]) -> Tree:
    """A copy of nested mappings that lacks what the keys of each place lead to."""
    tree = dict(tree)
    for key, *rest in filter(None, places):
        if not rest:
            tree.pop(key, None)
        elif isinstance(tree.get(key), dict):
            tree[key] = _without(tree[key], [rest])
    return tree


class _Loader:
    """Loads the files of one project or `include`, whose relative paths start at `folder`.

    `including` holds the files that led here. `loaded` is shared by all loaders, so that a file
    which many others include is read once.
    """

    def __init__(
        self,
        folder: Path,
        variables: Mapping[str, str],
        including: tuple[str, ...],
        loaded: dict[object, Tree],
    ) -> None:
        self.folder, self.variables = folder, variables
        self.including, self.loaded = including, loaded
        self._bases: dict[str, Layer] = {}

    def load(self, paths: Sequence[Path]) -> Tree:
        real = tuple(map(os.path.realpath, (self.folder, *paths)))
        key = real, frozenset(self.variables.items())
        if key not in self.loaded:
            project: Tree = {}
            for path in paths:
                for layer in read_layers(path, self.variables):
                    project = merged(_without(project, layer.cleared), self._expanded(layer))
            self.loaded[key] = project
        return self.loaded[key]

    def _expanded(self, layer: Layer) -> Tree:
        """A layer's content with what it includes, and each service with what it extends."""
        _anchor_builds(layer, self.folder)
        for index, entry in enumerate(layer.content.pop("include", ())):
            included = _without(self._included(layer, entry, ("include", index)), [["name"]])
            own = layer.content
            overridden = (place for place in layer.cleared if _defines(own, place[:2]))
            layer.content = merged(_without(included, overridden), own)
        names = layer.content.get("services", {})
        services = {name: self._service(layer, name, self.folder, 0) for name in names}
        return layer.content | {"services": services}

    def _included(self, layer: Layer, entry: Tree, place: Location) -> Tree:
        paths = [_file(layer, self.folder, name, place) for name in entry["path"]]
        including = (*self.including, os.path.realpath(layer.path))
        if any(os.path.realpath(path) in including for path in paths):
            raise layer.error(place, "runs in a circle")
        if len(including) > MAX_CHAIN:
            raise layer.error(place, f"nests deeper than the limit of {MAX_CHAIN}")
        if not paths:
            return {}
        stated = entry.get("project_directory")
        folder = self.folder / stated if stated else paths[0].parent
        names = [name for name in entry.get("env_file", ()) if name != "/dev/null"]
        env_files = [_file(layer, self.folder, name, place) for name in names]
        variables = self.variables
        if env_files or not entry.get("env_file"):
            variables = _variables(folder, env_files, variables)
        return _Loader(folder, variables, including, self.loaded).load(paths)

    def _service(self, layer: Layer, name: str, folder: Path, depth: int) -> Tree:
        own: Tree = layer.content["services"][name]
        if not (base := own.get("extends")):
            return own
        place, home = ("services", name, "extends"), layer
        if base.get("file"):
            path = _file(layer, folder, base["file"], place)
            home, folder = self._base_file(path), path.parent
        if base["service"] not in (known := home.content.get("services", {})):
            raise layer.error(place, unknown("service", base["service"], known))
        if depth >= MAX_CHAIN:
            raise layer.error(place, f"runs in a circle, or past the limit of {MAX_CHAIN}")
        cleared = (each[2:] for each in layer.cleared if each[:2] == ("services", name))
        inherited = _without(self._service(home, base["service"], folder, depth + 1), cleared)
        return _without(merged(inherited, own), [["extends"]])

    def _base_file(self, path: Path) -> Layer:
        if (key := os.path.realpath(path)) not in self._bases:
            *earlier, last = read_layers(path, self.variables)
            for layer in reversed(earlier):
                last.content = merged(_without(layer.content, last.cleared), last.content)
            _anchor_builds(last, path.parent)
            self._bases[key] = last
        return self._bases[key]


def _defines(content: Tree, place: Sequence[str]) -> bool:
    return len(place) == 2 and place[1] in content.get(place[0], ())


def _file(layer: Layer, folder: Path, name: str, place: Location) -> Path:
    if not os.path.isfile(folder / name):
        raise layer.error(place, f'there is no file "{name}"; nothing is fetched')
    return folder / name


def _anchor_builds(layer: Layer, folder: Path) -> None:
    """Note where each build's context starts, since `.` is another class in another folder."""
    for service in layer.content.get("services", {}).values():
        if "build" in service and service["build"].get("context"):
            service["build"]["folder"] = folder
        elif "build" in service:
            service["build"]["default_folder"] = folder
