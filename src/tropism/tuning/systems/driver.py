"""Writing to a system: journalled first, read back, and never over someone else's change."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.space import Space, Values
from tropism.tuning.systems.journal import Found, Journal
from tropism.tuning.systems.protocol import BusyError, NoReadingError, System, in_terms_of, same

MOST_IGNORED, MOST_ROUNDED = 3, 12
"""Writes in a row that leave a knob unmoved before it is given up: one that has never moved, and
one that has, and may only be coarser than declared."""
LANDING_SECONDS, POLL_SECONDS = 1.0, 0.02
"""A write that shows no effect is waited for so long, until one has proved not to stick."""
MOST_DOUBTS = 16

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
        if journal and journal.target != system.target:
            earlier = {name: found.value for name, found in journal.original.items()}
            log.warning(
                "the journal was of %s, which had %s; starting anew", journal.target, earlier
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
        self._doubts = list(self.journal.written)
        """Settings that may be in force, or may yet come into force, by our doing."""
        self._lifetime, self._blind, self._sure = None, False, False
        self.in_force = space.defaults | {
            name: value
            for each in self._doubts[:1]
            for name, value in each.items()
            if name in space.knobs
        }
        try:
            self._lifetime, present = system.lifetime(), self._read()
        except UnavailableError:
            if not self._doubts:  # else our own setting may be what silenced it
                raise
        else:
            self._blind, self._sure = present is None, present is not None
            self.in_force = present or dict(space.defaults)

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
        for name, found in self._snapshot().items() if self._sure or self._blind else ():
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
        if not self._sure and not self._blind:
            raise NoReadingError(f"{self._system.target} does not tell the setting in force")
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
        self._see(present)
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

    @property
    def in_doubt(self) -> bool:
        """Whether the last write has yet to be seen."""
        return bool(self._doubts)

    def holds(self, setting: Values) -> bool:
        """Whether a setting is in force, as far as it is ours to set."""
        mine = setting.keys() - self._released
        return self._sure and all(same(self.in_force[name], setting[name]) for name in mine)

    def _look_if_possible(self) -> None:
        """The way back must not wait for a system that our own setting may have silenced."""
        try:
            self.look()
        except BusyError:
            raise
        except UnavailableError:
            self._sure = False

    def _lawful(self, setting: Values) -> dict[str, Any]:
        """A setting with released knobs left alone, and those too that would then clash."""
        space = self._space
        setting = dict(setting) | {name: self.in_force[name] for name in self._released}
        typed = {name: in_terms_of(knob, setting[name]) for name, knob in space.knobs.items()}
        if self._released and None not in typed.values() and space.broken_constraint(typed):
            return setting | {name: self.in_force[name] for name in space.constrained}
        return setting

    def write(self, setting: Values, fallback: Values | None = None) -> None:
        """Put a setting in force. A trial names its `fallback`, which can then be written even
        if the disk is full. Any other write goes ahead even if the system cannot be read."""
        if fallback is None:
            self._look_if_possible()
        else:
            self.look()
        before, setting = self.in_force, self._lawful(setting)
        if self.holds(setting):
            return
        known = setting in self.journal.written
        try:
            self._note(setting, fallback or setting, running=True)
        except UnavailableError:
            if not known:
                raise
        self._change(setting, lambda: self._system.apply(setting))
        self._check_stuck(before, setting)

    def _change(self, setting: dict[str, Any], act: Callable[[], None]) -> None:
        before, self._sure = self.in_force, False
        self._doubts = [*self._doubts[-MOST_DOUBTS:], before, setting]
        try:
            act()
        except UnavailableError:
            self._read_back()
            raise
        self.in_force, self._sure = setting, self._blind
        deadline = time.monotonic() + LANDING_SECONDS * (not self._altered)
        self._read_back()
        while self.in_force == before != setting and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            self._read_back()

    def _read_back(self) -> None:
        with suppress(UnavailableError):
            if present := self._read():
                self._see(present)
                if not all(self._is_ours(*each, self.journal.written) for each in present.items()):
                    self._note(running=self.journal.running)
            elif self._sure:
                self._doubts = []

    def _see(self, present: dict[str, Any]) -> None:
        """A write is in doubt until it has been seen, since it may land late."""
        self.in_force, self._sure = present, True
        if self._doubts and self.holds(self._doubts[-1]):
            self._doubts = []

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
        self._look_if_possible()
        setting = self._lawful({name: target[name].value for name in self.in_force})
        settled = self._sure and not self._doubts
        saved = self._system.save() if settled else {}
        changed = {
            name: target[name].saved
            for name, value in self.in_force.items()
            if setting[name] == target[name].value
            and not (
                settled and same(value, setting[name]) and saved.get(name) == target[name].saved
            )
        }
        if changed:
            self._change(setting, lambda: self._system.restore(setting, changed))
            if self._sure and not self.holds(setting):
                raise UnavailableError(f"{self._system.target} did not take back {setting}")

    def roll_back(self) -> dict[str, Any]:
        """Put back what the system had before the first step, and give that."""
        self.journal.found = {name: self.journal.original[name] for name in self._space.knobs}
        with suppress(UnavailableError):
            self._note(
                {name: found.value for name, found in self.journal.found.items()}, running=True
            )
        self.put_back(self.journal.original)
        for name, found in self.journal.original.items():
            if name not in self._space.knobs:
                log.warning(
                    'knob "%s" has left the file, so is not put back to %s', name, found.value
                )
        return self.in_force

    def finish(self) -> None:
        """What is in force is meant to stay."""
        self._note(running=False)
