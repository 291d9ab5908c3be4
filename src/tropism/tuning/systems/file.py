"""The tuner file: a tuner and its system, in TOML."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr

from tropism.core.documents import Document, fault, read_document
from tropism.core.errors import InputError
from tropism.core.expressions import parse
from tropism.core.files import PathLike
from tropism.core.inputs import declare_input
from tropism.tuning.controls import Controls
from tropism.tuning.documents import GoalDocument, Keyword, KnobDocument, MetricEntry
from tropism.tuning.goal import Aim, Goal
from tropism.tuning.history import nearest_setting
from tropism.tuning.space import Space, Values
from tropism.tuning.systems.journal import Journal
from tropism.tuning.systems.protocol import in_terms_of
from tropism.tuning.systems.sections import PrometheusSection, Seconds, SystemSection, expanded

if TYPE_CHECKING:
    from tropism.tuning.tuner import Tuner

STORE = "tropism.db"
Wait = Annotated[float, Field(ge=0, le=10**6)]
Inputs = Annotated[
    dict[str, KnobDocument],
    BeforeValidator(lambda v: {str(name): {} for name in v} if isinstance(v, list) else v),
]


class TunerFile(Document):
    """Every key is described in `docs/operating.md`. Paths are relative to the file."""

    name: str = ""
    store: str = Field(STORE, repr=False)
    journal: str | None = None
    every: Wait = 10
    settle: Wait = 0
    check_every: Seconds = 10
    on_stop: Annotated[Literal["restore", "keep_best"], Keyword] = "restore"
    abort_if: str | None = None
    max_loss: Wait = 0.1
    change_cost: Wait = 0.002
    min_hold: Annotated[int, Field(ge=0)] = 1
    max_exploring: Annotated[int, Field(ge=1)] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    simulator: str | None = None
    situation: Inputs = {}
    constraints: list[str] = []
    counters: list[str] = []
    derived: dict[str, str] = {}
    system: SystemSection | None = None
    prometheus: PrometheusSection | None = None
    knobs: Annotated[dict[str, KnobDocument], Field(min_length=1)]
    metrics: Annotated[dict[str, MetricEntry], Field(min_length=1)]
    goal: GoalDocument | None = None
    _path: Path = PrivateAttr()
    _space: Space = PrivateAttr()
    _goal: Goal | None = PrivateAttr(None)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read and check a file. An error names its line and field."""
        file = read_document(path, cls)
        file._path = Path(path)
        file._check()
        for named in file.named_files():
            declare_input(named)
        return file

    @contextmanager
    def field(self, *location: str) -> Iterator[None]:
        """Name this field, with its line, in an error of the block."""
        try:
            yield
        except InputError as error:
            raise fault(self._path, location, str(error)) from None

    def _check(self) -> None:
        built: dict[str, dict[str, Any]] = {"knobs": {}, "situation": {}, "metrics": {}}
        for table, entries in built.items():
            for name, entry in getattr(self, table).items():
                with self.field(table, name):
                    entries[name] = entry.built()
        with self.field(*["constraints"] * bool(self.constraints)):
            self._space = Space(
                built["knobs"], built["situation"], built["metrics"], self.constraints
            )
        if self.goal is not None:
            with self.field("goal"):
                self._goal = self.goal.over(Goal(dict.fromkeys(self.metrics, 1)))
                Aim(self._goal, self._space.metrics)
        for name, text in self.derived.items():
            with self.field("derived", name):
                parse(text)
        with self.field("abort_if"):
            parse(self.abort_if or "false")
        if self.settle and self.settle >= self.every:
            raise fault(
                self._path, ["settle"], f"leaves no time to measure; every is {self.every:g}"
            )

    def named_files(self) -> list[Path]:
        """Return the files that this one names: its store, its journal and its programs."""
        words = [self.simulator or "", *(self.system.program_words() if self.system else [])]
        paths = [self.folder / part for word in words for part in (word, word.rpartition(":")[0])]
        named = [self.journal_path, *filter(os.path.isfile, paths)]
        store = self.store_address()
        if "://" not in store:
            named += [Path(store + ending) for ending in ("", "-wal", "-shm")]
        return named

    @property
    def space(self) -> Space:
        """The knobs, inputs and metrics."""
        return self._space

    @property
    def folder(self) -> Path:
        """Where the file is."""
        return self._path.absolute().parent

    @property
    def journal_path(self) -> Path:
        """Where this node's journal is."""
        return self.folder / (self.journal or f"{self._path.stem}.journal.json")

    @property
    def tuner_name(self) -> str:
        """The name in the store and in the API."""
        return self.name or self._path.stem

    def store_address(self) -> str:
        """The store's URL."""
        from tropism.tuning.store.database import store_url

        with self.field("store"):
            url = store_url(expanded(self.store), self.folder)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return str(url.database)
        return url.render_as_string(hide_password=False)

    def onlooker(self, **options: Any) -> "Tuner":
        """The tuner, for questions. Opening it changes nothing for those that run."""
        return self.tuner(simulator=None, background=False, passive=True, **options)

    def playable(self, found: Values) -> dict[str, Any]:
        """The setting that the tuner may play nearest to one that a system holds."""
        knobs = self._space.knobs.items()
        values = {name: in_terms_of(knob, found.get(name)) for name, knob in knobs}
        return nearest_setting(self._space, values, self._space.defaults)

    def original(self) -> dict[str, Any]:
        """What the system had before the first step; the defaults if there has been none."""
        journal = Journal.read(self.journal_path)
        found = {name: each.value for name, each in journal.original.items()} if journal else {}
        return {name: found.get(name, value) for name, value in self._space.defaults.items()}

    def controls(self, passive: bool = False) -> Controls:
        """The operator's controls, which load no model."""
        return Controls(self._space, self._goal, self.store_address(), self.tuner_name, passive)

    def tuner(self, executor: Executor | None = None, **options: Any) -> "Tuner":
        """The tuner. `options` overrule the file's."""
        from tropism.tuning.systems.custom import load
        from tropism.tuning.tuner import Tuner

        declared: dict[str, Any] = {
            "store": self.store_address(),
            "name": self.tuner_name,
            "baseline": self.playable(self.original()),
            "lease": 2 * self.every if self.system else None,
            "executor": executor,
        }
        for key in ("constraints", "max_loss", "change_cost", "min_hold", "max_exploring", "seed"):
            declared[key] = getattr(self, key)
        if self.simulator and "simulator" not in options:
            with self.field("simulator"):
                declared["simulator"] = load(self.simulator, self.folder)
        space = self._space
        return Tuner(space.knobs, space.inputs, space.metrics, self._goal, **declared | options)
