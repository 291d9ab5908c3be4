"""Keeping a learner level with a store that other tuners write to as well."""

from contextlib import suppress
from typing import TYPE_CHECKING

from tropism.core.errors import UnavailableError
from tropism.tuning.history import samples_of
from tropism.tuning.learning.protocol import Learner
from tropism.tuning.pilot import RECENT, Pilot
from tropism.tuning.records import Head, Record
from tropism.tuning.space import Space

if TYPE_CHECKING:
    from tropism.tuning.store import Ledger

ONE_BY_ONE = 64
"""Up to so many new measurements are learned singly, and more in bulk."""


class Follower:
    """Teaches every stored measurement once, in the order of their serials."""

    def __init__(
        self, ledger: "Ledger", space: Space, learner: Learner, pilot: Pilot, seed: int
    ) -> None:
        self._ledger, self._space, self._learner, self._pilot = ledger, space, learner, pilot
        self._seed, self._kind = seed, type(learner).__name__
        self.serial, self.epoch = 0, -1

    def follow(self, head: Head) -> bool:
        """Learn all up to `head`, and say whether anything was new."""
        if head.epoch != self.epoch:
            self._restart(head)
        elif head.serial <= self.serial:
            return False
        singly = 0 < self.serial >= head.serial - ONE_BY_ONE
        for batch in self._ledger.batches(self.serial, head.serial):
            if singly:
                for serial, *vectors in zip(*samples_of(self._space, batch), strict=True):
                    self._pilot.hear(int(serial), *vectors)
            else:
                self._teach(batch)
            self.serial = batch[-1].serial
        self.save()
        return True

    def _restart(self, head: Head) -> None:
        """Start from the last checkpoint, or from nothing."""
        checkpoint = self._ledger.saved(self._kind, head.epoch)
        kept = self._ledger.some(checkpoint["serials"]) if checkpoint else []
        self._learner.start(self._space, self._seed)
        self._pilot.recent.clear()
        self.serial, self.epoch = 0, head.epoch
        if checkpoint:
            self._learner.restore(checkpoint)
            self._teach(kept)
            self.serial = checkpoint["through"]

    def _teach(self, records: list[Record]) -> None:
        samples = samples_of(self._space, records)
        if len(samples.serials):
            self._learner.learn_all(samples)
            self._pilot.recent.extend(zip(*samples.rows(slice(-RECENT, None)), strict=True))

    def save(self) -> None:
        """Store a checkpoint if there is a new one. Without it a restart only takes longer."""
        if (checkpoint := self._learner.checkpoint()) is not None:
            with suppress(UnavailableError):
                self._ledger.save(self._kind, self.epoch, checkpoint)
