"""Keeping a system's journal in the store, with a copy in a local file."""

import logging
import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tropism.core.errors import InputError, TropismError, UnavailableError
from tropism.core.results import brief
from tropism.tuning.problem.space import Values
from tropism.tuning.store import Store
from tropism.tuning.store.vectors import renamed, renamings
from tropism.tuning.systems.journal import Journal, hash_of
from tropism.tuning.systems.protocol import NotRestoredError

PREFIX = "journal:"

log = logging.getLogger("tropism")


class Sighting(NamedTuple):
    """What a system shows of itself. `present` is None if its setting was not read."""

    target: str
    present: Values | None
    identity: str | None
    can_read: bool
    is_remote: bool


class JournalKeeper:
    """The store lets any machine roll back. The file lets this one do so while the store is away.

    `store` is None if it could not be opened. `is_rollback` says that an operator takes the system
    to have been tuned.
    """

    def __init__(
        self, path: Path, store: Store | None, node: str | None, *, is_rollback: bool = False
    ) -> None:
        self.path, self._store, self._node, self._is_rollback = path, store, node, is_rollback
        self._home = hash_of(f"{socket.gethostname()} {os.path.realpath(path)}")

    def _all_stored(self) -> list[Journal]:
        if self._store is None:
            raise UnavailableError(f"the store is away, and there is no journal at {self.path}")
        notes = self._store.notes(PREFIX).values()
        journals = (self._up_to_date(Journal.model_validate(note)) for note in notes)
        return sorted(journals, key=lambda each: -each.time)

    def stored(self) -> list[Journal]:
        """Return the store's journals that no other has taken over from, the latest first."""
        journals = self._all_stored()
        return [
            each
            for each in journals
            if not any(each.id in other.replaces and other.time > each.time for other in journals)
        ]

    def _up_to_date(self, journal: Journal) -> Journal:
        with suppress(UnavailableError):
            if self._store is not None:
                journal.knobs = renamed(journal.knobs, renamings(self._store))
        return journal

    def _local(self) -> Journal | None:
        local = Journal.read(self.path)
        return local and self._up_to_date(local)

    def _continued(self, journal: Journal, present: Values | None = None) -> Journal:
        """Return a journal, or the one that has taken over from it.

        Another node may have taken it over by mistake, so `present` has to bear that out.
        """
        present = present or {}
        with suppress(UnavailableError):
            for later in self._all_stored():
                if journal.id not in (later.id, *later.replaces) or later.time <= journal.time:
                    continue
                lead = later.explained(present) - journal.explained(present)
                is_alike = later.id == journal.id or later.originals == journal.originals
                if lead > 0 or (lead == 0 and is_alike):
                    return later.taken_over(journal.id).model_copy(
                        update={"home": journal.home, "node": journal.node}
                    )
        return journal

    def newer(self, journal: Journal, present: Values) -> Journal | None:
        """Return what another process, such as a rollback, has since made of a run's journal."""
        latest = journal
        with suppress(InputError):  # a damaged file must not end a run, which will rewrite it
            if (local := self._local()) and local.id == journal.id and local.time > journal.time:
                latest = local
        latest = self._continued(latest, present)
        return latest if latest.explained(present) > journal.explained(present) else None

    def latest(self) -> Journal | None:
        """Return the journal to show to people, without asking the system."""
        if local := self._local():
            return self._continued(local)
        with suppress(UnavailableError):
            mine = [each for each in self.stored() if each.node == self._node]
            return min(mine, key=lambda each: each.home != self._home, default=None)
        return None

    def find(self, seen: Sighting) -> Journal:
        """Return the journal of a system, or begin one.

        Raises
        ------
        InputError
            If the system cannot be told from another node's.
        """
        fresh = Journal.of(seen.target, self._node)
        journal = self._certain(seen) or self._likely(seen, fresh) or fresh
        if journal.home not in (None, self._home):  # its first keeper may still write to it
            journal = journal.taken_over(fresh.id)
        journal.target, journal.target_hash = fresh.target, fresh.target_hash
        journal.node, journal.home = self._node, self._home
        journal.identity = seen.identity or journal.identity
        return journal

    def _certain(self, seen: Sighting) -> Journal | None:
        """Return the journal that this machine kept, or that names this very node or server."""

        def is_this_server(journal: Journal) -> bool:
            return seen.identity is not None and journal.identity == seen.identity

        def continued(journal: Journal) -> Journal:
            later = self._continued(journal, seen.present)
            return (
                later if seen.can_read or later.replaces == journal.replaces else _in_doubt(later)
            )

        address = hash_of(seen.target)
        if local := self._local():
            local = continued(local)
            if local.target_hash == address or is_this_server(local):
                return local
            if local.running:
                raise InputError(
                    f"{self.path}: a run on {local.target} was cut off; "
                    "roll that back first, or delete this journal"
                )
            log.warning("the journal was of %s, which had %s", local.target, brief(local.originals))
        for journal in self._all_stored():
            is_named = self._node is not None and journal.node == self._node
            is_from_here = journal.home == self._home and journal.node in (None, self._node)
            if is_this_server(journal) or (
                journal.target_hash == address and (is_named or is_from_here)
            ):
                return continued(journal)
        return None

    def _likely(self, seen: Sighting, fresh: Journal) -> Journal | None:
        """Return a journal from another machine or folder, if it can only be this system's.

        Nodes of a fleet may all call their system by one name, so the setting has to tell. One that
        holds nothing which their runs wrote has nothing to get back, and begins its own journal.
        """
        known = [
            each
            for each in self.stored()
            if (each.target_hash, each.node) == (fresh.target_hash, self._node)
        ]
        if not known:
            return None
        is_trusted, present = self._is_rollback or seen.is_remote, seen.present
        if not seen.can_read:
            return _in_doubt(known[0])  # every such system had the file's defaults
        if present is None:
            fitting = known
        elif self._is_rollback or any(each.may_have_written(present) for each in known):
            fitting = [j for j in known if j.accounts_for(present) or j.is_as_found(present)]
        else:
            return None
        if fitting and all(each.originals == fitting[0].originals for each in fitting):
            if is_trusted:
                return max(fitting, key=lambda each: each.may_have_written(present or {}))
            if present is None:
                return None
            advice = "if it is the same, run `tropism rollback` first; if not, give each"
        else:
            advice = "set it by hand if it is one of those, and give each"
        had = "; ".join(
            dict.fromkeys(f"had {brief(j.originals)}, last {brief(j.in_force)}" for j in known)
        )
        raise (NotRestoredError if self._is_rollback else InputError)(
            f"this system ({'unread' if present is None else brief(present)}) cannot be told from "
            f'what the store knows as "{fresh.target}" from elsewhere ({had}); '
            f"{advice} node its own `node`"
        )

    def save(self, journal: Journal) -> bool:
        """Save a journal wherever that works, and say whether the store has it.

        Raises
        ------
        UnavailableError
            If it could be saved nowhere.
        """
        journal.revision, journal.time = journal.revision + 1, max(time.time(), journal.time + 1e-3)
        try:
            journal.write(self.path)
        except TropismError as error:
            if not self._store_journal(journal):
                raise UnavailableError(str(error)) from None
            return True
        return self._store_journal(journal)

    def _store_journal(self, journal: Journal) -> bool:
        with suppress(UnavailableError):
            if self._store is not None:
                self._store.put_note(PREFIX + journal.id, journal.model_dump(mode="json"))
                return True
        return False


def last_read(store: Store) -> dict[str, Any] | None:
    """Return the setting that was last read back from a system that this store's tuner drives."""
    notes = store.notes(PREFIX).values()
    latest = max(notes, key=lambda note: note["time"], default=None)
    return None if latest is None else Journal.model_validate(latest).in_force


def _in_doubt(journal: Journal) -> Journal:
    """Return a journal that will write its originals again, since it may be another node's."""
    for record in journal.knobs.values():
        record.found = record.original
        record.begin_write(record.original.value)
    journal.running = True
    return journal
