"""The ledger: the statements that a task's SQL hooks and engines ran, and what became of each."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from catalog_core import sql
from catalog_core.content import Contents
from catalog_core.lineage.steps import Step, step_of
from catalog_core.model.records import SqlCall, SqlTarget, StatementStatus, Value

Outcome = Literal["committed", "presumed", "unknown", "not_written"]
STRONGEST_FIRST: tuple[Outcome, ...] = ("committed", "presumed", "unknown", "not_written")
WRITTEN: tuple[Outcome, ...] = ("committed", "presumed")

# Elsewhere a rejected statement can leave part of its work behind.
_ATOMIC_DIALECTS = ("postgres", "sqlite")
# Python's sqlite3 opens a transaction only before these. Until then each statement commits.
_OPEN_SQLITE_TRANSACTION = ("INSERT", "UPDATE", "DELETE", "REPLACE")


class LedgerEntry(Value, frozen=True):
    started_at: datetime
    position: int
    """Its place among the statements of its call."""
    ended_at: datetime
    sql: str
    """The digest of its text."""
    target: SqlTarget
    status: StatementStatus
    outcome: Outcome
    steps: tuple[Step, ...] = ()
    rows: int | None = None
    self_contained: bool = False
    """It is certain to have no effect but its writes."""


def ledger_of(call: SqlCall, contents: Contents) -> Iterator[LedgerEntry]:
    analysed = sql.analyse_session([statement.sql for statement in call.statements], call.target.dialect)
    controls = {part.control for parts in analysed for part in parts if part.control}
    in_sqlite_transaction = False
    for position, (statement, parts) in enumerate(zip(call.statements, analysed, strict=True)):
        in_sqlite_transaction |= any(part.verb in _OPEN_SQLITE_TRANSACTION for part in parts[:1])
        steps = [step_of(part, call.target) for part in parts if not part.stored]
        if statement.status == "not_started":
            steps = [Step(writes=tuple(replace(w, sources=()) for w in step.writes)) for step in steps]
        yield LedgerEntry(
            started_at=call.started_at,
            position=position,
            ended_at=call.ended_at,
            sql=contents.put(statement.sql),
            target=call.target,
            status=statement.status,
            outcome=_outcome(call, position, controls, in_sqlite_transaction),
            steps=tuple(step for step in steps if step != Step()),
            # Drivers disagree on which statement of a script the count belongs to.
            rows=statement.rows if len(parts) == 1 else None,
            self_contained="rollback" not in controls
            and all(part.self_contained and not part.unresolved for part in parts),
        )


def _outcome(call: SqlCall, position: int, controls: Collection[str], in_sqlite_transaction: bool) -> Outcome:
    statement = call.statements[position]
    if statement.status == "not_started":
        return "not_written"
    if controls or call.commits == "unknown":
        return "presumed" if call.returned and "rollback" not in controls else "unknown"
    if call.returned or (call.commits == "each_statement" and statement.status == "done"):
        # A transaction can outlive a statement that failed half way through its rows.
        return "committed" if statement.status == "done" else "unknown"
    if call.commits == "in_batches" or call.target.dialect not in _ATOMIC_DIALECTS:
        return "unknown"
    if call.commits == "rolled_back":
        return "not_written"
    if all(other.status != "rejected" for other in call.statements):
        return "unknown"
    if statement.status == "done" and call.target.dialect == "sqlite":
        return "not_written" if in_sqlite_transaction else "committed"
    return "not_written"
