"""One connection to a database: opened, migrated and reopened as needed, within a deadline."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, event, exc, func, inspect, select, text

from tropism.core.deadlines import socket_deadline
from tropism.core.errors import InputError, UnavailableError, needs_extra
from tropism.core.files import PathLike
from tropism.core.redaction import without_secrets
from tropism.tuning.store.address import file_of, store_url
from tropism.tuning.store.schema import FORMAT, VERSION_TABLE

LOCK_SECONDS = 5
"""A writer waits so long for another."""
DEADLINE_SECONDS = 8
"""A server that takes longer over one statement is taken to be away."""
SLOW_FAILURE_SECONDS = 0.5
"""After a server has failed this slowly, calls fail at once for as long again."""
MIGRATION_LOCK = 0x74726F70
OWNER_ONLY = 0o600

# They hold for one transaction, so they reach no other client of a pooler such as pgbouncer.
_TIME_LIMITS = select(
    func.set_config("lock_timeout", f"{LOCK_SECONDS}s", True),
    func.set_config("idle_in_transaction_session_timeout", f"{DEADLINE_SECONDS}s", True),
)
_MIGRATING = threading.Lock()
"""Alembic keeps its context in a module."""


class Database:
    """A database whose failures are our errors. Threads take turns."""

    def __init__(self, store: PathLike) -> None:
        url = store_url(store)
        self.is_server, self.file = url.get_backend_name() != "sqlite", file_of(url)
        self.label = without_secrets(url) if self.is_server else str(url.database)
        if self.is_server:
            arguments = {
                "connect_timeout": 3,
                "application_name": "tropism",
                "prepare_threshold": None,
            }
        else:
            arguments = {"timeout": LOCK_SECONDS, "check_same_thread": False}
        with needs_extra("postgres"):
            self._engine = create_engine(url, poolclass=NullPool, connect_args=arguments)
        if not self.is_server:
            event.listen(self._engine, "connect", _prepare_sqlite)
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._away_until, self._last_failure = 0.0, ""

    def run(self, statement: Any, values: Any = None) -> list[Any]:
        """Return the rows of one statement. Outside `writing`, it must only read."""
        with self._lock:
            if self._connection is not None and self._connection.in_transaction():
                return self._rows(self._connection, statement, values)
            with self._transaction(statement, values) as rows:
                return rows

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Store all of the block or none of it. Blocks within each other are one."""
        with self._lock:
            if self._connection is not None and self._connection.in_transaction():
                yield
                return
            with self._transaction(_TIME_LIMITS if self.is_server else _BEGIN_WRITING):
                yield

    @contextmanager
    def _transaction(self, statement: Any, values: Any = None) -> Iterator[list[Any]]:
        """Begin with a statement that is safe to run twice, since the server may have restarted."""
        was_open = self._connection is not None
        try:
            try:
                rows = self._rows(self._connect(), statement, values)
            except UnavailableError:
                if not (was_open and self.is_server):
                    raise
                rows = self._rows(self._connect(), statement, values)
            yield rows
            with self._guarded():
                self._connect().commit()
        except BaseException:
            if self._connection is not None:
                with suppress(UnavailableError), self._guarded():
                    self._connection.rollback()
            raise

    def _rows(self, connection: Connection, statement: Any, values: Any) -> list[Any]:
        with self._guarded():
            result = connection.execute(statement, values)
            return list(result) if result.returns_rows else []

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Give the block a deadline, and turn the database's failures into ours."""
        started = time.monotonic()
        try:
            with self._deadline():
                yield
        except (exc.DBAPIError, exc.PendingRollbackError, sqlite3.Error) as error:
            cause, spent = getattr(error, "orig", error), time.monotonic() - started
            said = f"no answer in {DEADLINE_SECONDS} s" if spent >= DEADLINE_SECONDS else cause
            self._last_failure = f"the store {self.label}: {without_secrets(said)}"
            if self.is_server:
                self.close()
                self._away_until = time.monotonic() + spent * (spent > SLOW_FAILURE_SECONDS)
            if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise InputError(self._last_failure) from None
            raise UnavailableError(self._last_failure) from None

    def _deadline(self) -> AbstractContextManager[Any]:
        if not self.is_server or self._connection is None or self._connection.invalidated:
            return nullcontext()
        driver: Any = self._connection.connection.driver_connection
        return (
            nullcontext() if driver.closed else socket_deadline(driver.fileno(), DEADLINE_SECONDS)
        )

    def _connect(self) -> Connection:
        if self._connection is not None:
            return self._connection
        if time.monotonic() < self._away_until:
            raise UnavailableError(self._last_failure)
        if self.file is not None and not self.file.exists():
            with suppress(OSError):  # SQLite will name the cause
                self.file.touch(OWNER_ONLY)
        with self._guarded():
            connection = self._engine.connect()
            try:
                if _format_of(connection) != FORMAT:
                    self._migrate(connection)
                connection.commit()
            except BaseException:
                connection.invalidate()
                raise
        self._connection = connection
        return connection

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util

        settings = config.Config(attributes={"connection": connection})
        folder = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", folder.replace("%", "%%"))
        with _MIGRATING:
            lock = select(func.pg_advisory_xact_lock(MIGRATION_LOCK))
            connection.execute(lock if self.is_server else _BEGIN_WRITING)
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                raise InputError(
                    f"the store {self.label} has a newer format than {FORMAT}; upgrade tropism"
                ) from None
            connection.commit()

    def close(self) -> None:
        """Let go of the connection. The next statement opens another."""
        with self._lock:
            connection, self._connection = self._connection, None
            if connection is not None:
                connection.invalidate()
                connection.close()


_BEGIN_WRITING = text("BEGIN IMMEDIATE")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    """Leave `BEGIN` to us, and let a commit outlast the process without waiting for the disk."""
    connection.isolation_level = None
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            break
        except sqlite3.OperationalError as error:  # this pragma does not wait for a lock
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = NORMAL")


def _format_of(connection: Connection) -> Any:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
