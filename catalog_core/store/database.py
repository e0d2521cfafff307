"""Connections, transactions and the catalog's one write lock."""

import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from catalog_core.errors import DatabaseUnavailableError, InvalidInputError
from catalog_core.store import memos, rebuilds, schema

T = TypeVar("T")

_ADVISORY_LOCK = int.from_bytes(b"runchain", "big")
LOCK_SECONDS = 30
"""How long a request waits for a lock before it is told to come back."""
# A plan that was made while a table was small would go on scanning it.
_FRESH_PLANS = "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off"
# Without these, a server that vanishes would hold a thread for a quarter of an hour.
_POSTGRES_TIMEOUTS = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "30000"}
# A process that is frozen, or whose host has gone, must not keep the write lock.
_POSTGRES_LOCK = (
    f"SET LOCAL idle_in_transaction_session_timeout = '10min'; SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
)


class Database:
    """Runchain's own database. It is made or migrated on first use.

    Every method raises UnavailableError when the database cannot be reached.
    """

    def __init__(self, url: str) -> None:
        self._engine = _create_engine(url)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        self._writers = threading.Lock()
        self._ready = False
        self._remembered: dict[tuple[str | None, object], Any] = {}

    @property
    def address(self) -> str:
        """Its URL, less any password."""
        return self._engine.url.set(query={}).render_as_string(hide_password=True)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the catalog."""
        self._prepare()
        snapshot = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {_lock_timeout()}"
        return self._transaction("BEGIN" if self.is_sqlite else snapshot)

    def appending(self) -> AbstractContextManager[sa.Connection]:
        """A transaction for the inbox and memos, which on PostgreSQL does not wait for the applier."""
        self._prepare()
        return self._writing(_lock_timeout())

    @contextmanager
    def changing(self) -> Iterator[sa.Connection]:
        """A transaction that holds the catalog's write lock. It ends with the transaction, even after a kill."""
        with self.remembering(dict) as (connection, _):
            yield connection

    @contextmanager
    def remembering(self, blank: Callable[[], T]) -> Iterator[tuple[sa.Connection, T]]:
        """As `changing`, with a cache: the one that `blank` made for the catalog's last change, or else a new one.

        Each change leaves a mark in the database, so a cache outlives no other writer's change, and no rollback.
        """
        self._prepare()
        with self._writing(f"{_lock_timeout()}; {_POSTGRES_LOCK}; {_FRESH_PLANS}") as connection:
            schema.known_version(connection)  # A newer server may have migrated it since this one started.
            rebuilds.adopt_rules(connection)
            last_mark = memos.swap(connection, "last_change", mark := secrets.token_hex(8))
            cache = self._remembered.pop((last_mark, blank), None) or blank()
            yield connection, cache
        self._remembered = {(mark, blank): cache}

    def compact(self, tables: Iterable[str]) -> None:
        """Write the tables' files afresh, so that nothing is left in them of rows that were changed."""
        on_sqlite = ["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"]
        with self._explained(), self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            for statement in on_sqlite if self.is_sqlite else [f"VACUUM FULL {table}" for table in tables]:
                connection.exec_driver_sql(statement)
        self._engine.dispose()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _writing(self, on_postgres: str) -> Iterator[sa.Connection]:
        if not self.is_sqlite:
            with self._transaction(on_postgres) as connection:
                yield connection
            return
        # SQLite's writers poll for its lock and can starve, so those of one process queue here instead.
        if not self._writers.acquire(timeout=LOCK_SECONDS):
            raise self._unavailable(TimeoutError("database is locked"))
        try:
            with self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection
        finally:
            self._writers.release()

    @contextmanager
    def _transaction(self, opening: str | None) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.begin() as connection:
            if opening:
                connection.exec_driver_sql(opening)
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.SQLAlchemyError as error:
            if _is_outage(error):
                raise self._unavailable(error) from error
            raise

    def _prepare(self) -> None:
        if self._ready:
            return
        try:
            if self.is_sqlite:
                _create_private_file(Path(self._engine.url.database or ""))
            with self._transaction(None) as connection:
                current = schema.is_current(connection)
            if not current:
                with self._writing(_POSTGRES_LOCK) as connection:
                    schema.upgrade(connection)
        except (OSError, sa.exc.DBAPIError) as error:
            raise self._unavailable(error) from error
        self._ready = True

    def _unavailable(self, error: Exception) -> DatabaseUnavailableError:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        return DatabaseUnavailableError(
            f"The catalog's database at {self.address} cannot be used: {cause}. Check database_url."
        )


def _lock_timeout() -> str:
    return f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"


def _is_outage(error: sa.exc.SQLAlchemyError) -> bool:
    """Whether the database is at fault. An outage is waited out, and what is not one gets a record set aside."""
    cause = getattr(error, "orig", None)
    state = getattr(cause, "sqlstate", None) or ""
    if state.startswith("54"):  # A value is past one of PostgreSQL's limits.
        return False
    # Read-only, idle too long, without a right, or corrupt.
    is_unfit = state.startswith(("25006", "25P03", "42501", "XX")) or type(cause) is sqlite3.DatabaseError
    return is_unfit or isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.TimeoutError)


def _create_engine(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInputError("database_url is not a URL. Write it like postgresql://user@host/runchain.") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **url.query})
        engine = sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
        sa.event.listen(engine, "connect", _configure_postgres)
        return engine
    if backend != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidInputError(
            f"database_url must name a PostgreSQL database or a SQLite file, not this {backend} URL."
        )
    # With no isolation level the driver starts no transaction of its own, and leaves BEGIN to us.
    arguments = {"timeout": LOCK_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url.set(drivername="sqlite"), connect_args=arguments, hide_parameters=True)
    sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_postgres(connection: Any, _record: object) -> None:
    from psycopg.types.array import ListBinaryDumper

    connection.adapters.register_dumper(list, ListBinaryDumper)  # As text, an array takes seven times as long.


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    # The mode is kept in the file. When two processes switch at once, one is refused and the other's switch stands.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")


def _create_private_file(path: Path) -> None:
    # Closing any descriptor of a file drops this process's locks on it, so an existing file is left unopened.
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
