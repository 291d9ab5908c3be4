"""PostgreSQL: knobs are set by `ALTER SYSTEM`, and readings come from statistics and queries."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tropism.core.errors import InputError, UnavailableError, needs_extra, unknown
from tropism.tuning.knobs import Choice, Knob
from tropism.tuning.redaction import without_secrets
from tropism.tuning.space import Values
from tropism.tuning.systems.pg_settings import Setting
from tropism.tuning.systems.protocol import BusyError, NoReadingError, RefusedError, System, same

with needs_extra("postgres"):
    import psycopg
    from psycopg import conninfo, sql

LOCK = 0x74726F70, 0x69736D
RELOAD_SECONDS, POLL_SECONDS = 5.0, 0.005
GAUGES = ("numbackends",)

_SETTINGS = f"SELECT {', '.join(Setting._fields)} FROM pg_settings"
_OWN_ENTRIES = """SELECT lower(name), setting FROM pg_file_settings
    WHERE sourcefile LIKE '%postgresql.auto.conf' ORDER BY seqno"""
_ROLE_SETTINGS = """SELECT lower(split_part(unnest(setconfig), '=', 1)) FROM pg_db_role_setting
    WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))"""
_MAY_ALTER = """SELECT coalesce(current_setting('allow_alter_system', true), 'on') = 'on'
    AND has_function_privilege('pg_reload_conf()', 'execute')"""
_HOLDERS = """SELECT count(*) FROM pg_locks
    WHERE locktype = 'advisory' AND classid = %s AND objid = %s AND granted"""
_STATISTICS = "SELECT to_json(s) FROM pg_stat_database s WHERE datname = current_database()"


class PostgresSystem(System):
    """`queries` each give one number, and `timed` ones their milliseconds. Both may only read."""

    def __init__(
        self,
        url: str,
        allowed: frozenset[str],
        timeout: float,
        queries: Mapping[str, str],
        timed: Mapping[str, str],
    ) -> None:
        self._url = url.replace("postgresql+psycopg://", "postgresql://")
        try:
            parts = conninfo.conninfo_to_dict(self._url)
        except psycopg.Error:
            raise InputError("url: expected postgresql://USER@HOST:PORT/DATABASE") from None
        port = str(parts.get("port", 0)).replace(",", "")
        if "@" in f"{parts.get('host')}{parts.get('dbname')}" or not port.isdecimal():
            raise InputError(
                "url: expected a numeric port; in a password, write @ as %40, / as %2F"
            )
        self.target = f"PostgreSQL at {parts.get('host', 'localhost')}:{parts.get('port', 5432)}"
        self._allowed, self._timeout, self._queries, self._timed = allowed, timeout, queries, timed
        self._knobs: Mapping[str, Knob] = {}
        self._connection: Any = None
        self._statistics: set[str] = set()

    @contextmanager
    def _asking(self, refusal: type[Exception] = UnavailableError) -> Iterator[Any]:
        try:
            if self._connection is None or self._connection.closed:
                self._connection = psycopg.connect(
                    self._url,
                    autocommit=True,
                    prepare_threshold=None,  # a prepared probe would keep its old plan
                    connect_timeout=max(round(self._timeout), 2),
                )
            yield self._connection
        except psycopg.Error as error:
            lost = self._connection is None or self._connection.closed
            said = without_secrets(error.diag.message_primary or error)
            raise (UnavailableError if lost else refusal)(f"{self.target}: {said}") from None

    def _settings(self) -> dict[str, Setting]:
        with self._asking() as server:
            rows = {row[0].lower(): Setting(*row) for row in server.execute(_SETTINGS)}
        for name in self._knobs:
            if name.lower() not in rows:
                raise InputError(unknown("PostgreSQL setting", name, rows))
        return {name: rows[name.lower()] for name in self._knobs}

    def prepare(self, knobs: Mapping[str, Knob]) -> None:
        self._knobs = knobs
        with self._asking() as server:
            overruled = {row[0] for row in server.execute(_ROLE_SETTINGS)}
            permitted = server.execute(_MAY_ALTER).fetchone()[0]
            for name, setting in self._settings().items():
                setting.check(knobs[name], self._allowed)
                if name.lower() in overruled:
                    raise InputError(
                        f'knob "{name}" is set for a role or the database, which overrules a tuner'
                    )
                if server.info.server_version >= 150000:
                    asked = "SELECT has_parameter_privilege(%s, 'ALTER SYSTEM')"
                    permitted &= server.execute(asked, [setting.name]).fetchone()[0]
            statistics = server.execute(_STATISTICS).fetchone()[0]
        self._statistics = statistics.keys() - {*GAUGES, *self._queries, *self._timed}
        if not permitted:
            raise UnavailableError(f"{self.target} forbids this user ALTER SYSTEM or a reload")

    def lock(self) -> None:
        """An advisory lock holds for one database, so the others' are counted too."""
        with self._asking() as server:
            taken = server.execute("SELECT pg_try_advisory_lock(%s, %s)", LOCK).fetchone()[0]
            if not taken or server.execute(_HOLDERS, LOCK).fetchone()[0] > 1:
                server.execute("SELECT pg_advisory_unlock_all()")
                raise BusyError(f"another run drives {self.target}")

    def observe(self) -> Values:
        with self._asking(NoReadingError) as server:
            found = dict(server.execute(_STATISTICS).fetchone()[0])
            for name, query in {**self._queries, **self._timed}.items():
                with server.transaction(force_rollback=True):
                    server.execute("SET TRANSACTION READ ONLY")
                    server.execute(f"SET LOCAL statement_timeout = {round(1000 * self._timeout)}")
                    start = time.perf_counter()
                    rows = server.execute(query)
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
            found[name] = next((o for o in options if same(row.spelt(o), row.setting)), plain)
        return found

    def save(self) -> dict[str, Any]:
        """Each knob's entry in `postgresql.auto.conf`, or None."""
        with self._asking() as server:
            entries = dict(server.execute(_OWN_ENTRIES).fetchall())
        return {name: entries.get(name.lower()) for name in self._knobs}

    def apply(self, setting: Values) -> None:
        rows = self._settings()
        texts = {name: rows[name].spelt(value) for name, value in setting.items()}
        changed = {name: text for name, text in texts.items() if text != rows[name].setting}
        self._alter(changed, changed)

    def restore(self, setting: Values, saved: Values) -> None:
        rows = self._settings()
        self._alter(saved, {name: rows[name].spelt(setting[name]) for name in saved})

    def _alter(self, entries: Values, awaited: Mapping[str, str]) -> None:
        """Write or remove entries, and wait for the reload, which is only a signal."""
        if not entries:
            return
        with self._asking(RefusedError) as server:
            for name, text in entries.items():
                form = "ALTER SYSTEM RESET {0}" if text is None else "ALTER SYSTEM SET {0} = {1}"
                server.execute(
                    sql.SQL(form).format(
                        sql.Identifier(*name.lower().split(".")), sql.Literal(text)
                    )
                )
            server.execute("SELECT pg_reload_conf()")
        deadline = time.monotonic() + RELOAD_SECONDS
        while time.monotonic() < deadline:
            rows = self._settings()
            if all(same(rows[name].setting, text) for name, text in awaited.items()):
                return
            time.sleep(POLL_SECONDS)

    def lifetime(self) -> str:
        with self._asking() as server:
            return str(server.execute("SELECT pg_postmaster_start_time()").fetchone()[0])

    def is_counter(self, name: str) -> bool:
        return name in self._statistics

    def formulas(self) -> dict[str, str]:
        return {"hit_rate": "blks_hit / (blks_hit + blks_read)"}

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
