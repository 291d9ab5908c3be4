"""One Compose file: its YAML with `!reset` and `!override`, its variables, and the keys we need."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from tropism.core.documents import (
    MAX_DEPTH,
    MAX_DOCUMENT_BYTES,
    MAX_VALUES,
    Location,
    fault,
    first_fault,
)
from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import read_text
from tropism.design.architecture.compose_variables import (
    RequiredVariableError,
    VariableError,
    interpolate,
)
from tropism.design.architecture.document import Foreign, Name

NAMESPACES = ("network_mode", "ipc", "pid", "uts", "cgroup")
"""The keys whose value `service:NAME` shares something of another service."""
RESOURCES = ("networks", "volumes", "secrets", "configs", "models")
"""What a service may use only if the project declares it."""

_CONNECTING = {"depends_on", "links", "volumes_from", "extends", "profiles", *NAMESPACES}
_FILE_KEYS = ("version", "name", "include", "services", *RESOURCES)
_SERVICE_KEYS = """annotations attach blkio_config build cap_add cap_drop cgroup cgroup_parent
    command configs container_name cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period
    cpu_rt_runtime cpu_shares cpus cpuset credential_spec depends_on deploy develop
    device_cgroup_rules devices dns dns_opt dns_search domainname entrypoint env_file environment
    expose extends external_links extra_hosts gpus group_add healthcheck hostname image init ipc
    isolation label_file labels links logging mac_address mem_limit mem_reservation mem_swappiness
    memswap_limit models network_mode networks oom_kill_disable oom_score_adj pid pids_limit
    platform ports post_start pre_start pre_stop privileged profiles provider pull_policy
    pull_refresh_after read_only restart runtime scale secrets security_opt shm_size stdin_open
    stop_grace_period stop_signal storage_opt sysctls tmpfs tty ulimits use_api_socket user
    userns_mode uts volumes volumes_from working_dir"""


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _keyed_by_name(default: Any) -> BeforeValidator:
    """A list of names is short for a mapping, in which form two of them can be merged."""

    def expand(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        if any(isinstance(each, dict | list) for each in value):
            raise ValueError("expected a list of names")
        return dict.fromkeys(value, default)

    return BeforeValidator(expand)


def _mounts(value: Any) -> Any:
    """The named volume at each target; a path, or no source, is the empty name."""
    if not isinstance(value, list):
        raise ValueError("expected a list of mounts")
    found = {}
    for each in value:
        if isinstance(each, dict):
            source = each.get("source") if each.get("type") == "volume" else ""
            found[str(each.get("target"))] = source or ""
        else:
            source, _, rest = str(each).partition(":")
            named = rest and len(source) > 1 and source[0] not in "./~\\"
            found[rest.partition(":")[0] or source] = source if named else ""
    return found


def _grants(value: Any) -> Any:
    """The secret or config at each target."""
    if not isinstance(value, list):
        raise ValueError("expected a list")
    grants = (each if isinstance(each, dict) else {"source": each} for each in value)
    return {str(each.get("target") or each.get("source")): each.get("source") for each in grants}


_Listed = Annotated[list[Name], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Build(Foreign):
    context: str = ""
    dockerfile: str = ""
    target: str = ""


class _Base(Foreign):
    service: Name
    file: str = ""


class _Dependency(Foreign):
    condition: Literal["service_started", "service_healthy", "service_completed_successfully"] = (
        "service_started"
    )
    required: bool = True


class _Service(Foreign):
    image: str = ""
    build: Annotated[_Build | None, _short_for("context")] = None
    provider: dict[str, Any] = {}
    container_name: str = ""
    extends: Annotated[_Base | None, _short_for("service")] = None
    profiles: list[str] = []
    depends_on: Annotated[dict[Name, _Dependency], _keyed_by_name({"required": True})] = {}
    links: list[Name] = []
    volumes_from: list[Name] = []
    network_mode: str = ""
    ipc: str = ""
    pid: str = ""
    uts: str = ""
    cgroup: str = ""
    networks: Annotated[dict[Name, Any], _keyed_by_name(None)] = {}
    models: Annotated[dict[Name, Any], _keyed_by_name(None)] = {}
    volumes: Annotated[dict[str, str], BeforeValidator(_mounts)] = {}
    secrets: Annotated[dict[str, Name], BeforeValidator(_grants)] = {}
    configs: Annotated[dict[str, Name], BeforeValidator(_grants)] = {}


class _Include(Foreign):
    path: _Listed
    project_directory: str = ""
    env_file: _Listed = []


class _File(Foreign):
    name: str = ""
    include: list[Annotated[_Include, _short_for("path")]] = []
    services: dict[Name, _Service] = {}
    networks: dict[Name, Foreign] = {}
    volumes: dict[Name, Foreign] = {}
    secrets: dict[Name, Foreign] = {}
    configs: dict[Name, Foreign] = {}
    models: dict[Name, Foreign] = {}


class _Override(NamedTuple):
    value: Any


_RESET = object()


class _Constructor(SafeConstructor):
    """Reads Compose's two tags."""

    def override(self, node: Any) -> _Override:
        if node.id == "scalar":
            return _Override(self.construct_scalar(node))
        build = self.construct_mapping if node.id == "mapping" else self.construct_sequence
        return _Override(build(node, deep=True))


_Constructor.add_constructor("!reset", lambda constructor, node: _RESET)
_Constructor.add_constructor("!override", _Constructor.override)


@dataclass
class Layer:
    """One YAML document of a Compose file, with only the keys that it sets, in their long forms.

    `cleared` holds the places that are tagged `!reset` or `!override`, where what the layers
    beneath say does not count.
    """

    path: Path
    alone: bool
    content: dict[str, Any] = field(default_factory=dict)
    cleared: list[tuple[str, ...]] = field(default_factory=list)

    def error(self, location: Location, cause: str) -> InputError:
        """Make an error at a field, with its line unless the file holds several documents."""
        if self.alone:
            return fault(self.path, location, cause)
        return InputError(f"{self.path}: {'.'.join(map(str, location))}: {cause}")


def read_layers(path: Path, variables: Mapping[str, str]) -> list[Layer]:
    """Read each YAML document of a Compose file."""
    documents, layers = _parse(path), []
    for document in documents:
        layer = Layer(path, alone=len(documents) == 1)
        data = _Resolver(layer, variables).resolve(document, ())
        if not isinstance(data, dict):
            raise InputError(f"{path}: is not a Compose file; expected keys such as services")
        try:
            layer.content = _File.model_validate(data).model_dump(exclude_unset=True)
        except ValidationError as error:
            raise layer.error(*first_fault(error)) from None
        if stray := next(_unknown_keys(data), None):
            raise layer.error(*stray)
        layers.append(layer)
    if not layers:
        raise InputError(f"{path}: is empty")
    return layers


def _parse(path: Path) -> list[Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.max_depth = _Constructor, MAX_DEPTH
    text = read_text(path, MAX_DOCUMENT_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # Compose allows an anchor to be reused.
            return list(yaml.load_all(text))
    except RecursionError:
        raise InputError(f"{path}: nests deeper than the limit of {MAX_DEPTH}") from None
    except (YAMLError, TypeError, KeyError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: {getattr(error, 'problem', None) or error}") from error


def _unknown_keys(data: dict[str, Any]) -> Iterator[tuple[Location, str]]:
    """A mistyped key would lose connections without a sign."""
    service_keys = dict.fromkeys(_SERVICE_KEYS.split())
    places: list[tuple[Location, Any, Any]] = [((), data, _FILE_KEYS)]
    for name, service in (data.get("services") or {}).items():
        places.append((("services", name), service or {}, service_keys))
    for place, keys, known in places:
        for key in keys:
            if key not in known and not key.startswith("x-"):
                yield (*place, key), unknown("key", key, known).partition("; there are")[0]


class _Resolver:
    """Copies a document with its variables replaced, and notes where its tags stood."""

    def __init__(self, layer: Layer, variables: Mapping[str, str]) -> None:
        self.layer, self.variables, self.values = layer, variables, 0

    def resolve(self, value: Any, place: tuple[str | int, ...]) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or len(place) > MAX_DEPTH:
            raise InputError(
                f"{self.layer.path}: passes the limit of {MAX_VALUES:,} values, "
                f"or of {MAX_DEPTH} levels"
            )
        if isinstance(value, _Override) or value is _RESET:
            self.layer.cleared.append(tuple(map(str, place)))
            return self.resolve(value.value, place) if isinstance(value, _Override) else value
        if isinstance(value, dict):
            items = ((str(k), self.resolve(v, (*place, str(k)))) for k, v in value.items())
            return {key: each for key, each in items if each is not _RESET}
        if isinstance(value, list):
            members = (self.resolve(each, (*place, at)) for at, each in enumerate(value))
            return [each for each in members if each is not _RESET]
        return self._text(value, place) if isinstance(value, str) and "$" in value else value

    def _text(self, text: str, place: tuple[str | int, ...]) -> str:
        """A variable that is not set is empty where it shapes the graph, and else stays as written.

        It may well be set in the shell that runs Compose, so a required one is refused only where
        it shapes the graph too.
        """
        key = place[2] if len(place) > 2 and place[0] == "services" else None
        connecting = key in _CONNECTING or place[:1] == ("include",)
        try:
            replaced = interpolate(text, self.variables, keep_unset=not connecting)
        except VariableError as error:
            refusal = self.layer.error(place, str(error))
            if connecting or not isinstance(error, RequiredVariableError):
                raise refusal from None
            warnings.warn(str(refusal), InputWarning, stacklevel=2)
            return text
        lost_name = replaced.removeprefix("service:") == "" and isinstance(place[-1], int)
        return text if lost_name or replaced == "service:" else replaced
