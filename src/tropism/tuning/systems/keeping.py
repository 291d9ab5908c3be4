"""Keeping a system's journal in the store, with a copy in a local file."""

import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, TropismError, UnavailableError
from tropism.core.results import brief
from tropism.tuning.problem.space import Values
from tropism.tuning.store import Store
from tropism.tuning.store.vectors import renamed, renamings
from tropism.tuning.systems.journal import Journal, hash_of

PREFIX = "journal:"

log = logging.getLogger("tropism")


class JournalKeeper:
    """The store lets any machine roll back. The file lets this one do so while the store is away.

    `store` is None if it could not be opened.
    """

    def __init__(self, path: Path, store: Store | None, node: str | None) -> None:
        self.path, self._store, self._node = path, store, node

    def stored(self) -> list[Journal]:
        """Return the store's journals that no other has taken over from, the latest first."""
        if self._store is None:
            raise UnavailableError(f"the store is away, and there is no journal at {self.path}")
        journals = [
            self._up_to_date(Journal.model_validate(note))
            for note in self._store.notes(PREFIX).values()
        ]
        current = (
            each
            for each in journals
            if not any(each.id in other.replaces and other.time >= each.time for other in journals)
        )
        return sorted(current, key=lambda each: -each.time)

    def _up_to_date(self, journal: Journal) -> Journal:
        with suppress(UnavailableError):
            if self._store is not None:
                journal.knobs = renamed(journal.knobs, renamings(self._store))
        return journal

    def own(self) -> Journal | None:
        """Return this machine's journal, or the one that has since taken over from it."""
        if (local := Journal.read(self.path)) is None:
            return None
        local = self._up_to_date(local)
        with suppress(UnavailableError):
            for journal in self.stored():
                if local.id in (journal.id, *journal.replaces) and journal.time > local.time:
                    return journal.model_copy(
                        update={"id": local.id, "replaces": [*journal.replaces, journal.id]}
                    )
        return local

    def latest(self) -> Journal | None:
        """Return the journal to show to people, without asking the system."""
        if journal := self.own():
            return journal
        with suppress(UnavailableError):
            return next((each for each in self.stored() if each.node == self._node), None)
        return None

    def find(self, target: str, present: Values | None) -> Journal:
        """Return the journal of a system whose setting reads as `present`, or begin one.

        Nodes of a fleet may all call their system by one name. So a journal from the store is
        taken over as a copy, and only if it accounts for the setting better than the others.
        """
        own = self.own()
        if own and own.target_hash == hash_of(target):
            return own
        if own and own.running:
            raise InputError(
                f"{self.path}: a run on {own.target} was cut off; "
                "roll that back first, or delete this journal"
            )
        if own:
            log.warning(
                "the journal was of %s, which had %s; starting anew",
                own.target,
                brief(own.originals),
            )
        fresh = Journal.of(target, self._node)
        known = [
            each
            for each in self.stored()
            if (each.target_hash, each.node) == (fresh.target_hash, self._node)
        ]
        if not known:
            return fresh
        most = max(_explained(each, present) for each in known)
        known = [each for each in known if _explained(each, present) == most]
        if any(each.originals != known[0].originals for each in known):
            had = "; ".join(dict.fromkeys(brief(each.originals) for each in known))
            raise InputError(
                f"the store knows several systems as {fresh.target}, which had {had}; "
                "give each its own `node`"
            )
        return known[0].model_copy(
            update={"id": fresh.id, "replaces": [*known[0].replaces[-8:], known[0].id]}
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


def _explained(journal: Journal, present: Values | None) -> int:
    """Count the knobs whose values a journal accounts for."""
    values: dict[str, Any] = dict(present or {})
    return sum(
        record.explains(values[name]) for name, record in journal.knobs.items() if name in values
    )
