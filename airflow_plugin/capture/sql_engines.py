"""Watch SQLAlchemy's engines by its events, and so pandas and the ORM too. The engines behave as before."""

import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

from airflow_plugin import compat
from airflow_plugin.capture.engine_targets import EngineTargets
from airflow_plugin.capture.hook_calls import HookCall, status_of
from airflow_plugin.capture.safety import callers, harmless, observe
from airflow_plugin.capture.statements import StatementLog
from airflow_plugin.capture.transactions import MAX_STATEMENTS, Transaction, is_aborted, is_open
from catalog_core.model.records import Commits, SqlStatement
from catalog_core.times import now

# Enough to get from an event back to the dialect that asked.
_FRAMES = 10


class EngineWatch:
    def __init__(self, log: StatementLog, targets: EngineTargets, hook_call: Callable[[], HookCall | None]) -> None:
        """`hook_call` gives the call of a hook that the thread is in."""
        self.on = False
        self._log = log
        self._targets = targets
        self._hook_call = hook_call
        self._listening = False
        self._open: dict[int, Transaction] = {}
        """By the identity of their connections."""

    def install(self) -> None:
        """Listen to every engine there is or will be, if SQLAlchemy is loaded."""
        self.on = True
        if self._listening or not (sqlalchemy := sys.modules.get("sqlalchemy")):
            return
        self._listening = True
        listeners: dict[str, Callable[..., None]] = {
            "before_cursor_execute": self._executing,
            "after_cursor_execute": self._executed,
            "handle_error": self._failed,
            "commit": self._committing,
            "rollback": self._rolling_back,
        }
        for name, listener in listeners.items():
            sqlalchemy.event.listen(sqlalchemy.Engine, name, self._harmlessly(listener))
        observe(*compat.pooled_cursor(), self._harmlessly(self._taking_cursor))

    def settle(self) -> None:
        """Record what is left as the task ends. What is still open may yet be committed."""
        if self.on and not self._listening and "sqlalchemy" in sys.modules:
            self._log.miss("It loaded SQLAlchemy too late for its engines to be watched.")
        self._sweep()
        for key in list(self._open):
            self._close(key, "unknown", returned=False)

    def _harmlessly(self, listener: Callable[..., None]) -> Callable[..., None]:
        def listen(*args: Any, **_kwargs: Any) -> None:
            if self.on:
                with harmless("watch SQLAlchemy", self._log.gaps):
                    listener(*args)

        return listen

    def _executing(self, connection: Any, _cursor: Any, sql: str, *_args: Any) -> None:
        if compat.is_metadata_engine(connection.engine) or _is_reflecting():
            return
        self._catch_up(connection)
        if id(connection) not in self._open:
            if not (target := self._targets.find(connection.engine)):
                return
            self._open[id(connection)] = Transaction(connection, target)
        self._open[id(connection)].executing = sql
        if (call := self._hook_call()) and call.method != "run" and call.arguments.get("sql") == sql:
            call.handed_on = True

    def _executed(self, connection: Any, cursor: Any, sql: str, *_args: Any) -> None:
        if (transaction := self._find(connection)) and transaction.executing is not None:
            # SQLite counts the rows of a statement that returns some only as they are fetched.
            counted = cursor.rowcount >= 0 and not (connection.dialect.name == "sqlite" and cursor.description)
            self._ran(connection, transaction, SqlStatement(sql, "done", cursor.rowcount if counted else None))

    def _failed(self, context: Any) -> None:
        if not (transaction := self._find(context.connection)):
            return
        if transaction.executing is not None:
            status = "interrupted" if context.is_disconnect else status_of(context.original_exception)
            self._ran(context.connection, transaction, SqlStatement(transaction.executing, status))
        elif transaction.committing and context.statement is None:
            self._close(id(context.connection), "unknown", returned=False)

    def _ran(self, connection: Any, transaction: Transaction, statement: SqlStatement) -> None:
        alone, still_open = not transaction.statements, is_open(connection)
        transaction.add(statement)
        transaction.certain &= bool(still_open)
        if still_open is False:
            # It committed by itself or else, if others came before it, ended their transaction one way or the other.
            done = statement.status == "done"
            self._close(id(connection), "each_statement" if alone and done else "unknown", returned=done)

    def _committing(self, connection: Any) -> None:
        """This comes before the commit, and no event comes after: it has held if no error follows."""
        self._catch_up(connection)
        if not (transaction := self._find(connection)):
            return
        if is_aborted(connection):
            self._close(id(connection), "rolled_back", returned=False)
        elif not transaction.certain and any(statement.status != "done" for statement in transaction.statements):
            self._close(id(connection), "unknown", returned=False)
        else:
            transaction.committing, transaction.ended_at = True, now()

    def _rolling_back(self, connection: Any) -> None:
        self._catch_up(connection)
        if transaction := self._find(connection):
            self._close(id(connection), "rolled_back" if transaction.certain else "unknown", returned=False)

    def _taking_cursor(self, *_args: Any) -> None:
        if not next(callers())[0].startswith("sqlalchemy."):
            self._log.miss("It took a raw cursor from a SQLAlchemy engine, so some SQL may be unseen.")

    def _find(self, connection: Any) -> Transaction | None:
        transaction = self._open.get(id(connection))
        return transaction if transaction and transaction.connection() is connection else None

    def _catch_up(self, connection: Any) -> None:
        """Close a transaction that has ended since the last event, even behind SQLAlchemy's back."""
        self._sweep(connection)
        if (transaction := self._find(connection)) and transaction.certain and not is_open(connection):
            self._close(id(connection), "unknown", returned=False)

    def _sweep(self, moved_on: Any = None) -> None:
        """Record the commits that have returned, as has that of a connection that has `moved_on`."""
        for key, transaction in list(self._open.items()):
            connection = transaction.connection()
            if transaction.committing:
                if connection is None or connection is moved_on or not connection.in_transaction():
                    self._close(key, "at_end", returned=True)
            elif connection is None:
                self._close(key, "unknown", returned=False)

    def _close(self, key: int, commits: Commits, *, returned: bool) -> None:
        if transaction := self._open.pop(key, None):
            if transaction.overflowed:
                self._log.miss(f"Only the first {MAX_STATEMENTS} statements of one of its transactions are recorded.")
            self._log.keep(transaction.record(commits, returned))


def _is_reflecting() -> bool:
    """Whether SQLAlchemy is asking about the server or its tables, on its own account."""
    return any(
        module.startswith("sqlalchemy.dialects.") and not function.startswith("do_")
        for module, function in islice(callers(), _FRAMES)
    )
