"""One connection to a store: opened, migrated and reopened as needed, with failures as our errors.

SQLAlchemy compiles each statement once, and the driver runs it, which is several times quicker
than `Connection.execute`.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine, exc, inspect, make_url
from sqlalchemy.sql import ClauseElement

from tropism.core.errors import InputError, UnavailableError, needs_extra
from tropism.core.files import PathLike
from tropism.tuning.redaction import without_secrets
from tropism.tuning.store.schema import FORMAT, VERSION_TABLE

BUSY_SECONDS = 10
RETRY_SECONDS = 0.5
"""After an attempt to connect that hung, calls fail at once for as long as it took, or this."""
MIGRATION_LOCK = 0x74726F70
_POSTGRES = {
    "connect_timeout": 3,
    "tcp_user_timeout": 1000 * BUSY_SECONDS,
    "application_name": "tropism",
}


def store_url(store: PathLike, folder: Path = Path()) -> URL:
    """A store's address. A file's path is taken from `folder`."""
    text = os.fspath(store) if isinstance(store, str | os.PathLike) else "://"
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (exc.ArgumentError, ValueError):
        raise InputError("store: expected a path, sqlite:///PATH or postgresql://HOST/DB") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):
            raise InputError("store: write an @ in a password as %40")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise InputError(f'store: "{url.drivername}" is not served; use sqlite or postgresql')
    if url.database in (None, "", ":memory:"):
        return url
    return url.set(database=str((folder / Path(url.database).expanduser()).absolute()))


class Database:
    """A store that one thread at a time may use."""

    def __init__(self, store: PathLike) -> None:
        url = store_url(store)
        self.is_server = url.get_backend_name() != "sqlite"
        self.label = without_secrets(url) if self.is_server else str(url.database)
        options: dict[str, Any] = {"connect_args": _POSTGRES}
        if not self.is_server:
            waiting = {"timeout": BUSY_SECONDS, "check_same_thread": False}
            options = {"paramstyle": "named", "connect_args": waiting}
        with needs_extra("postgres"):
            self._engine = create_engine(
                url, poolclass=NullPool, isolation_level="AUTOCOMMIT", **options
            )
        self._faults = self._engine.dialect.loaded_dbapi.Error, exc.DBAPIError
        self._begin = "BEGIN" if self.is_server else "BEGIN IMMEDIATE"
        self._lock = threading.RLock()
        self._compiled: dict[ClauseElement, tuple[str, Mapping[str, Any]]] = {}
        self._connection: Connection | None = None
        self._cursor: Any = None
        self._away: tuple[float, str] = 0.0, ""
        self._within = False

    def run(self, statement: ClauseElement, **values: Any) -> list[Any]:
        """The rows of one statement. Outside a transaction it must be safe to run twice."""
        text, fixed = self._compiled.get(statement) or self._compile(statement)
        with self._lock:
            cursor = self._execute(text, {**fixed, **values})
            try:
                return cursor.fetchall() if cursor.description else []
            except self._faults as error:
                raise self._failure(error) from None

    def run_many(self, statement: ClauseElement, rows: Sequence[Mapping[str, Any]]) -> None:
        """One statement for each row, within a transaction."""
        text, _ = self._compiled.get(statement) or self._compile(statement)
        try:
            self._cursor.executemany(text, rows)
        except self._faults as error:
            raise self._failure(error) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block or none of it."""
        with self._lock:
            try:
                self._execute(self._begin)
                self._within = True
                yield
                self._execute("COMMIT")
            except BaseException:
                if self._cursor is not None:
                    with suppress(*self._faults):
                        self._cursor.execute("ROLLBACK")
                raise
            finally:
                self._within = False

    def close(self) -> None:
        """Let go of the connection. The next statement opens another."""
        with self._lock:
            connection, self._connection, self._cursor = self._connection, None, None
            if connection is not None:
                connection.invalidate()
                connection.close()

    def _compile(self, statement: ClauseElement) -> tuple[str, Mapping[str, Any]]:
        compiled = statement.compile(dialect=self._engine.dialect)
        self._compiled[statement] = found = str(compiled), compiled.params or {}
        return found

    def _execute(self, text: str, values: Any = ()) -> Any:
        stale = self._cursor is not None and self.is_server and not self._within
        try:
            return (self._cursor or self._connect()).execute(text, values)
        except self._faults as error:
            failure = self._failure(error)
        if stale:  # the server may have restarted since the last call, and be back
            return self._execute(text, values)
        raise failure

    def _failure(self, error: BaseException) -> Exception:
        cause = getattr(error, "orig", error)
        message = f"the store {self.label}: {without_secrets(cause)}"
        if self.is_server or self._cursor is None:
            self.close()
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return InputError(message)
        return UnavailableError(message)

    def _connect(self) -> Any:
        started = time.monotonic()
        if started < self._away[0]:
            raise UnavailableError(self._away[1])
        try:
            self._connection = connection = self._engine.connect()
        except self._faults as error:
            if (spent := time.monotonic() - started) > RETRY_SECONDS:
                self._away = time.monotonic() + spent, str(self._failure(error))
            raise
        cursor: Any = connection.connection.cursor()
        if self.is_server:  # a node that hangs must not hold the fleet's row for ever
            for setting in ("lock_timeout", "idle_in_transaction_session_timeout"):
                cursor.execute(f"SET {setting} = '{BUSY_SECONDS}s'")
        else:
            _write_ahead(cursor)
        if _format_of(connection) != FORMAT:
            self._migrate(connection)
        self._cursor = cursor
        return cursor

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util

        settings = config.Config(attributes={"connection": connection})
        folder = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        with _MIGRATING:
            connection.exec_driver_sql(self._begin)
            if self.is_server:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                self.close()
                raise InputError(
                    f"the store {self.label} has a newer format than {FORMAT}; upgrade tropism"
                ) from None
            connection.exec_driver_sql("COMMIT")


_MIGRATING = threading.Lock()
"""Alembic keeps its context in a module."""


def _write_ahead(cursor: Any) -> None:
    """A commit then outlasts the process, without waiting for the disk."""
    deadline = time.monotonic() + BUSY_SECONDS
    cursor.execute("PRAGMA page_size = 1024")  # a step writes several pages for a few short rows
    cursor.execute("PRAGMA wal_autocheckpoint = 50000")  # each stalls all callers, so have few
    while True:
        try:
            cursor.execute("PRAGMA journal_mode = WAL").fetchall()
            break
        except sqlite3.OperationalError as error:  # this pragma does not wait for a lock
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    cursor.execute("PRAGMA synchronous = NORMAL")


def _format_of(connection: Connection) -> Any:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
