"""One transaction of a SQLAlchemy connection, as a record."""

import weakref
from typing import Any

from msgspec.structs import replace

from catalog_core.model.records import Commits, SqlCall, SqlStatement, SqlTarget
from catalog_core.times import now

MAX_STATEMENTS = 250

# As libpq numbers the states of a connection.
_IDLE, _IN_TRANSACTION, _ABORTED = 0, 2, 3


class Transaction:
    def __init__(self, connection: Any, target: SqlTarget) -> None:
        # Weakly, since dropping a connection is one way to release its locks.
        self.connection = weakref.ref(connection)
        self.statements: list[SqlStatement] = []
        self.executing: str | None = None
        self.committing = self.overflowed = False
        self.certain = True
        """The driver has said, after each statement, that the transaction was still open."""
        self._target = target
        self._started_at = self.ended_at = now()

    def add(self, statement: SqlStatement) -> None:
        """A statement that is run again and again is kept once, with all its rows."""
        self.executing, self.ended_at = None, now()
        last = self.statements[-1] if self.statements else None
        if last and (last.sql, last.status) == (statement.sql, statement.status):
            rows = None if last.rows is None or statement.rows is None else last.rows + statement.rows
            self.statements[-1] = replace(last, rows=rows)
        elif len(self.statements) < MAX_STATEMENTS:
            self.statements.append(statement)
        else:
            self.overflowed = True

    def record(self, commits: Commits, returned: bool) -> SqlCall:
        if self.executing is not None:
            self.add(SqlStatement(self.executing, "interrupted"))
        # One of the statements that were left out may have undone the others.
        commits = "unknown" if self.overflowed else commits
        return SqlCall(self._target, tuple(self.statements), self._started_at, self.ended_at, returned, commits)


def is_open(connection: Any) -> bool | None:
    """Whether the driver is inside a transaction, if it tells. SQLAlchemy cannot know of autocommit or SQLite's DDL."""
    driver = _driver(connection)
    if type(driver).__module__ == "sqlite3":
        return bool(driver.in_transaction)
    return {_IDLE: False, _IN_TRANSACTION: True, _ABORTED: True}.get(_libpq_status(driver))


def is_aborted(connection: Any) -> bool:
    """After an error PostgreSQL takes a commit for a rollback, and raises nothing."""
    return _libpq_status(_driver(connection)) == _ABORTED


def _driver(connection: Any) -> Any:
    """Asking a lost connection for its driver would make it reconnect."""
    return None if connection.closed or connection.invalidated else connection.connection.dbapi_connection


def _libpq_status(driver: Any) -> int:
    return int(driver.info.transaction_status) if type(driver).__module__.startswith("psycopg") else -1
