"""The adapter: knobs are settings, and readings come from statistics and the user's queries."""

import time
from collections.abc import Mapping
from typing import Any

from tropism.core.errors import InputError, UnavailableError, unknown
from tropism.tuning.problem.knobs import Choice, Knob
from tropism.tuning.problem.space import Values
from tropism.tuning.systems.postgresql.scopes import Scope
from tropism.tuning.systems.postgresql.server import Server
from tropism.tuning.systems.postgresql.settings import Setting
from tropism.tuning.systems.protocol import NoReadingError, System, same

GAUGES = ("numbackends",)
GRACE_SECONDS = 1.0
"""The server has so much longer than a query's timeout to say that it has timed out."""

_STATISTICS = "SELECT to_json(s) FROM pg_stat_database s WHERE datname = current_database()"


class PostgresSystem(System):
    """`queries` each give one number, and `timed` ones their milliseconds. Both may only read."""

    def __init__(
        self,
        server: Server,
        scope: Scope,
        allowed: frozenset[str],
        queries: Mapping[str, str],
        timed: Mapping[str, str],
    ) -> None:
        self._server, self._scope, self._allowed = server, scope, allowed
        self._queries, self._timed = queries, timed
        self.target, self.is_remote = server.target + scope.label, server.is_remote
        self._knobs: Mapping[str, Knob] = {}
        self._statistics: set[str] = set()

    def _settings(self) -> dict[str, Setting]:
        rows = self._scope.settings()
        for name in self._knobs:
            if name.lower() not in rows:
                raise InputError(unknown("PostgreSQL setting", name, rows))
        return {name: rows[name.lower()] for name in self._knobs}

    def prepare(self, knobs: Mapping[str, Knob]) -> None:
        self._knobs = knobs
        self._server.check_direct()
        settings = self._settings()
        for name, setting in settings.items():
            setting.check(knobs[name], self._allowed)
        self._scope.check({name.lower(): setting for name, setting in settings.items()})
        with self._server.session() as session:
            statistics = session.execute(_STATISTICS).fetchone()[0]
        self._statistics = statistics.keys() - {*GAUGES, *self._queries, *self._timed}

    def lock(self) -> None:
        self._server.lock()

    def observe(self) -> Values:
        queries, timeout = {**self._queries, **self._timed}, self._server.timeout
        with self._scope.probing(
            NoReadingError, max(len(queries), 1) * timeout + GRACE_SECONDS
        ) as session:
            found = dict(session.execute(_STATISTICS).fetchone()[0])
            for name, query in queries.items():
                with session.transaction(force_rollback=True):
                    session.execute("SET TRANSACTION READ ONLY")
                    session.execute(f"SET LOCAL statement_timeout = {round(1000 * timeout)}")
                    start = time.perf_counter()
                    rows = session.execute(query)
                    found[name] = 1000 * (time.perf_counter() - start)
                    if name in self._queries:
                        if rows.rowcount > 1 or len(rows.description or ()) != 1:
                            raise InputError(f'the query "{name}" must give one row of one column')
                        found[name] = (rows.fetchone() or [None])[0]
        return found

    def read(self) -> Values:
        found: dict[str, Any] = {}
        for name, row in self._settings().items():
            knob = self._knobs[name]
            options = knob.options if isinstance(knob, Choice) else ()
            plain = {"integer": int, "real": float}.get(row.vartype, str)(row.setting)
            found[name] = next(
                (each for each in options if same(row.spelt(each), row.setting)), plain
            )
        return found

    def save(self) -> dict[str, Any]:
        """Return each knob's entry at the place where the tuner writes, or None."""
        own, _ = self._scope.entries()
        return {name: own.get(name.lower()) for name in self._knobs}

    def fingerprints(self) -> dict[str, Any]:
        """Return each knob's entry where the tuner writes, and the entry that this hides."""
        own, hidden = self._scope.entries()
        return {name: [own.get(name.lower()), hidden.get(name.lower())] for name in self._knobs}

    def give_way(self, name: str, saved: Any, fingerprint: Any) -> None:
        own, hidden = self.fingerprints()[name]
        if fingerprint is not None and own == fingerprint[0] != saved and hidden != fingerprint[1]:
            text = saved or hidden
            awaited = {} if text is None else {name.lower(): self._settings()[name].spelt(text)}
            try:
                self._scope.write({name.lower(): saved}, awaited, is_way_back=True)
            except UnavailableError:
                if self.save()[name] != saved:  # else it only waits for their reload
                    raise

    def check_writable(self) -> None:
        self._scope.check_writable()

    def apply(self, setting: Values) -> None:
        rows, changed = self._settings(), {}
        for name, value in setting.items():
            if not same(text := rows[name].spelt(value), rows[name].setting):
                changed[name.lower()] = text
        if changed:
            self._scope.write(changed, changed, is_way_back=False)

    def restore(self, setting: Values, saved: Values) -> None:
        rows = self._settings()
        awaited = {name.lower(): rows[name].spelt(setting[name]) for name in saved}
        self._scope.write(
            {name.lower(): text for name, text in saved.items()}, awaited, is_way_back=True
        )

    def lifetime(self) -> str:
        with self._server.session() as session:
            return str(session.execute("SELECT pg_postmaster_start_time()").fetchone()[0])

    def identity(self) -> str:
        """Return the microsecond of the start, which unlike the cluster's id no replica shares."""
        return self.lifetime() + self._scope.label

    def is_counter(self, name: str) -> bool:
        return name in self._statistics

    def formulas(self) -> dict[str, str]:
        return {"hit_rate": "blks_hit / (blks_hit + blks_read)"}

    def close(self) -> None:
        self._server.close()
