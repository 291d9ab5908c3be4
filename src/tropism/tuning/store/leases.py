"""Which nodes of a fleet may explore. Leases run on the store's clock, and are granted in turn."""

import secrets
import time

from sqlalchemy import Double, cast, delete, func, insert, select, update

from tropism.tuning.store.database import Database
from tropism.tuning.store.schema import nodes
from tropism.tuning.store.statements import LOCK, WHO, given, row_of

EXPLORING_SHARE = 10
"""One node in so many explores, and at least one."""
FIRST_SECONDS, LEAST_SECONDS, STEPS_PER_LEASE = 60.0, 5.0, 4
"""A lease lasts a few of the node's own steps, so that a dead node soon gives way."""

_N = nodes.c
_MINE = (_N.tuner == WHO) & (_N.node == given("key"))
_SERVER_NOW = select(cast(func.extract("epoch", func.clock_timestamp()), Double))
_FILE_NOW = select((func.julianday("now") - func.julianday("1970-01-01")) * 86400)
_PRUNE = delete(nodes).where(_N.tuner == WHO, _N.alive_until < given("now"))
_LEAVE = delete(nodes).where(_MINE).returning(_N.waiting_since)
_OTHERS = select(
    func.count(),
    func.count().filter((_N.leased_until > given("now")) | (_N.waiting_since < given("since"))),
).where(_N.tuner == WHO)
_JOIN = insert(nodes).values(row_of(nodes))
_RELEASE = update(nodes).where(_MINE).values(leased_until=0.0)


class Leases:
    """One node's place in its fleet. `seconds` is the least that a lease lasts."""

    def __init__(self, database: Database, name: str, most: int | None, seconds: float) -> None:
        self._database, self._most = database, most
        self._key = {"who": name, "key": secrets.token_hex(8)}
        self._seconds = max(seconds, LEAST_SECONDS)
        self._last: float | None = None
        self._step = 0.0

    def acquire(self) -> bool:
        """Ask to explore for one step. A node that is refused waits in line."""
        run, clock = self._database.run, time.monotonic()
        if self._last is not None:
            self._step = max(clock - self._last, self._step / 2)
        length = FIRST_SECONDS if self._last is None else STEPS_PER_LEASE * self._step
        self._last = clock
        with self._database.transaction():
            run(LOCK, **self._key)
            now = run(_SERVER_NOW if self._database.is_server else _FILE_NOW)[0][0]
            run(_PRUNE, now=now, **self._key)
            since = next((row[0] for row in run(_LEAVE, **self._key)), None) or now
            others, ahead = run(_OTHERS, now=now, since=since, **self._key)[0]
            granted = ahead < (self._most or max((others + 1) // EXPLORING_SHARE, 1))
            until = now + max(length, self._seconds)
            run(
                _JOIN,
                who=self._key["who"],
                node=self._key["key"],
                alive_until=until,
                leased_until=until if granted else 0.0,
                waiting_since=None if granted else since,
            )
        return bool(granted)

    def release(self) -> None:
        """The step is over."""
        self._database.run(_RELEASE, **self._key)

    def leave(self) -> None:
        """The node is done."""
        if self._last is not None:
            self._database.run(_LEAVE, **self._key)
