"""Writing to a system: journalled first, read back, and never over someone else's change."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.space import Space, Values
from tropism.tuning.systems.journal import Found, Journal
from tropism.tuning.systems.protocol import NoReadingError, System, same

MOST_IGNORED, MOST_ROUNDED = 3, 12
"""Writes in a row that leave a knob unmoved before it is given up: one that has never moved, and
one that has, and may only be coarser than declared."""

log = logging.getLogger("tropism")


class Driver:
    """`in_force` is the setting as last read. A knob that is given up goes to `on_release`."""

    def __init__(self, system: System, space: Space, path: Path) -> None:
        self._system, self._space, self._path = system, space, path
        journal = Journal.read(path)
        if journal and journal.running:
            if journal.target != system.target:
                raise InputError(
                    f"{path}: a run on {journal.target} was cut off; roll that back first, "
                    "or delete this journal"
                )
            if gone := journal.found.keys() - space.knobs.keys():
                raise InputError(
                    f'knob "{min(gone)}" was left changed; roll back before removing it'
                )
        self.journal = (
            journal
            if journal and journal.target == system.target
            else Journal(target=system.target)
        )
        self.on_release: Callable[[str, Any, str], None] = lambda *_: None
        self._released: set[str] = set()
        self._unmoved: Counter[str] = Counter()
        self._moved: set[str] = set()
        self._altered: set[str] = set()
        self._lifetime = system.lifetime()
        present = self._read()
        self._blind = present is None
        self.in_force = present or dict(space.defaults)
        self._doubts = list(self.journal.written)
        """Settings that may be in force by our doing, until a reading settles it."""
        self._sure = not self._blind

    def _read(self) -> dict[str, Any] | None:
        present = self._system.read()
        if present is None:
            return None
        for name in self._space.knobs:
            if (
                not isinstance(present.get(name), str | int | float)
                or present[name] != present[name]
            ):
                raise NoReadingError(f'read gave no value for the knob "{name}"')
        return {name: present[name] for name in self._space.knobs}

    def _is_ours(self, name: str, value: Any, settings: list[dict[str, Any]]) -> bool:
        return self._blind or any(name in each and same(each[name], value) for each in settings)

    def _snapshot(self) -> dict[str, Found]:
        saved = self._system.save()
        return {n: Found(value=value, saved=saved.get(n)) for n, value in self.in_force.items()}

    def adopt(self) -> None:
        """Take stock. A knob that no longer holds our last write has a new original."""
        journal = self.journal
        for name, found in self._snapshot().items():
            if name not in journal.original or not self._is_ours(name, found.value, self._doubts):
                journal.original[name] = journal.found[name] = found
            elif not journal.running:
                journal.found[name] = found
        self._doubts = []

    def start(self) -> None:
        """Undo what a crash stranded, and put the starting values on disk."""
        self.adopt()
        if self.journal.running:
            log.warning("the last run was cut off; putting back what it found")
            self.put_back(self.journal.found)
        self.journal.found = {name: self.journal.found[name] for name in self._space.knobs}
        self._note(running=True)

    def _note(self, *intended: Values, running: bool) -> None:
        written = [self.in_force, *self._doubts, *map(dict, intended)]
        journal = self.journal.model_copy(update={"written": written, "running": running})
        journal.write(self._path)
        self.journal = journal

    def look(self) -> None:
        """Read the setting in force, and give up any knob that someone else has changed."""
        self._system.lock()
        lifetime, present = self._system.lifetime(), self._read()
        if present is None:
            return
        restarted, self._lifetime = lifetime != self._lifetime, lifetime
        ours = [self.in_force, *self._doubts]
        if restarted:
            ours.append({name: found.value for name, found in self.journal.original.items()})
        others = [name for name, value in present.items() if not self._is_ours(name, value, ours)]
        self.in_force, self._doubts, self._sure = present, [], True
        for name, found in self._snapshot().items() if others else ():
            if name in others:
                self.journal.original[name] = self.journal.found[name] = found
                self._release(name, f"someone else set it to {found.value}")
        if others:
            with suppress(UnavailableError):
                self._note(running=self.journal.running)

    def _release(self, name: str, cause: str) -> None:
        self._released.add(name)
        self.on_release(name, self.in_force[name], cause)

    def holds(self, setting: Values) -> bool:
        """Whether a setting is in force, as far as it is ours to set."""
        mine = setting.keys() - self._released
        return self._sure and all(same(self.in_force[name], setting[name]) for name in mine)

    def write(self, setting: Values, *fallbacks: Values) -> None:
        """Put a setting in force. `fallbacks` can be written later even if the disk is full."""
        self.look()
        if self.holds(setting):
            return
        before = self.in_force
        setting = dict(setting) | {name: before[name] for name in self._released}
        known = setting in self.journal.written
        try:
            self._note(setting, *fallbacks, running=True)
        except UnavailableError:
            if not known:
                raise
        self._change(setting, lambda: self._system.apply(setting))
        self._check_stuck(before, setting)

    def _change(self, setting: dict[str, Any], act: Callable[[], None]) -> None:
        self._doubts.append(setting)
        self._sure = False
        try:
            act()
        except UnavailableError:
            with suppress(UnavailableError):
                self._read_back(None)
            raise
        self._read_back(setting)

    def _read_back(self, assumed: dict[str, Any] | None) -> None:
        if present := self._read() or assumed:
            self.in_force, self._doubts, self._sure = present, [], True
            if not all(self._is_ours(*each, self.journal.written) for each in present.items()):
                self._note(running=self.journal.running)

    def _check_stuck(self, before: Values, asked: Values) -> None:
        for name, value in self.in_force.items():
            if not same(value, before[name]):
                self._moved.add(name)
                self._unmoved[name] = 0
            if same(value, asked[name]):
                continue
            if name not in self._altered:
                self._altered.add(name)
                log.warning(
                    'knob "%s" was set to %s, and reads back as %s', name, asked[name], value
                )
            self._unmoved[name] += same(value, before[name])
            if self._unmoved[name] >= (MOST_ROUNDED if name in self._moved else MOST_IGNORED):
                self._release(name, "writes to it do not stick")

    def put_back(self, target: Mapping[str, Found]) -> None:
        """Restore the knobs that still hold our last write."""
        self.look()
        saved = self._system.save()
        changed = [
            name
            for name, value in self.in_force.items()
            if not (
                self._sure
                and same(value, target[name].value)
                and saved.get(name) == target[name].saved
            )
        ]
        if not changed:
            return
        setting = {name: target[name].value for name in self.in_force}
        self._change(
            setting, lambda: self._system.restore(setting, {n: target[n].saved for n in changed})
        )
        if not self.holds(setting):
            raise UnavailableError(f"{self._system.target} did not take back {setting}")

    def roll_back(self) -> dict[str, Any]:
        """Put back what the system had before the first step, and give that."""
        self.journal.found = {name: self.journal.original[name] for name in self._space.knobs}
        with suppress(UnavailableError):
            self._note(
                {name: found.value for name, found in self.journal.found.items()}, running=True
            )
        self.put_back(self.journal.original)
        return self.in_force

    def finish(self) -> None:
        """What is in force is meant to stay."""
        self._note(running=False)
