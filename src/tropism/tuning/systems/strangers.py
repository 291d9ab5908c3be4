"""What can be said of a system that has no journal under this tuner's name and node."""

from contextlib import closing, suppress
from typing import NamedTuple

from tropism.core.errors import UnavailableError
from tropism.core.results import brief
from tropism.tuning.systems.driver import Driver
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.journal import Journal
from tropism.tuning.systems.keeping import PREFIX
from tropism.tuning.systems.protocol import NotRestoredError, same

MOST_NAMED = 3


class Lookalike(NamedTuple):
    """A journal that may be of the same system, and the tuner that keeps it."""

    tuner: str
    journal: Journal

    def __str__(self) -> str:
        node = f' (node "{self.journal.node}")' if self.journal.node else ""
        return (
            f'the tuner "{self.tuner}"{node} knows "{self.journal.target}", '
            f"which had {brief(self.journal.originals)}"
        )


def lookalikes(file: TunerFile, driver: Driver) -> list[Lookalike]:
    """Return the store's journals of these knobs, under this address or holding this setting.

    A renamed file, another `node` or another spelling of the address hides a journal in this way.
    """
    from sqlalchemy import select

    from tropism.tuning.store.database import Database
    from tropism.tuning.store.schema import notes

    rows = []
    if file.has_store():
        with suppress(UnavailableError), closing(Database(file.store_address())) as database:
            query = select(notes.c.tuner, notes.c.content).where(notes.c.key.startswith(PREFIX))
            rows = database.run(query)
    mine, present = driver.journal, driver.in_force
    found = [Lookalike(tuner, Journal.model_validate(note)) for tuner, note in rows]
    return [
        each
        for each in sorted(found, key=lambda each: -each.journal.time)
        if each.journal.knobs.keys() & present.keys()
        and (each.journal.target_hash == mine.target_hash or each.journal.accounts_for(present))
    ]


def check_untouched(file: TunerFile, driver: Driver, *, has_played: bool) -> None:
    """Refuse to call a system rolled back, unless nothing suggests that it was ever changed.

    Raises
    ------
    NotRestoredError
        Unless each knob reads as the `default` that the file states, this tuner has made no step,
        and no other journal in the store could have written that setting.
    """
    present, others = driver.in_force, lookalikes(file, driver)
    is_at_defaults = driver.can_read and all(
        knob.default is not None and same(present[name], knob.default)
        for name, knob in file.knobs.items()
    )
    is_claimed = any(each.journal.may_have_written(present) for each in others)
    if is_at_defaults and not has_played and not is_claimed:
        return
    now = f"it now has {brief(present)}" if driver.can_read else "its setting cannot be read"
    hints = "; ".join(list(dict.fromkeys(map(str, others)))[:MOST_NAMED])
    advice = (
        f"{hints}; if that is this system, use that `name`, `node` and address"
        if hints
        else "check `store` and `name`, or set the knobs by hand"
    )
    raise NotRestoredError(
        f'nothing is put back: neither the store\'s tuner "{file.tuner_name}" nor '
        f'{file.journal_path} says what "{driver.system.target}" had, and {now}; {advice}'
    )
