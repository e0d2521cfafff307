"""The SQL that a task ran, as far as it was seen, and the reasons why there may be more."""

import os
import threading

from msgspec.structs import replace

from catalog_core.model.records import SqlCall

MAX_STATEMENTS = 1_000
MAX_CHARACTERS = 8_000_000


class StatementLog:
    def __init__(self) -> None:
        self.gaps: list[str] = []
        self._calls: list[SqlCall] = []
        self._dropped = self._statements = self._characters = 0
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)  # Another thread may hold it at the fork.

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def keep(self, call: SqlCall) -> None:
        with self._lock:
            self._keep(call)

    def _keep(self, call: SqlCall) -> None:
        characters = sum(len(statement.sql) for statement in call.statements)
        if self._calls and (merged := _as_one(self._calls[-1], call)):
            self._calls[-1] = merged
        elif self._statements + len(call.statements) > MAX_STATEMENTS or self._characters + characters > MAX_CHARACTERS:
            self._dropped += 1
        elif call.statements:
            self._calls.append(call)
            self._statements += len(call.statements)
            self._characters += characters

    def miss(self, gap: str) -> None:
        if gap not in self.gaps:
            self.gaps.append(gap)

    def take(self) -> tuple[list[SqlCall], list[str]]:
        """Hand over the calls so far, unmasked, and the gaps."""
        if self._dropped:
            self.miss(f"It ran more SQL than is recorded. Calls left out: {self._dropped:,}.")
        taken = self._calls, list(self.gaps)
        self.gaps.clear()
        self._calls, self._dropped, self._statements, self._characters = [], 0, 0, 0
        return taken


def _as_one(last: SqlCall, call: SqlCall) -> SqlCall | None:
    """Fold a loop that runs one statement again and again into one call."""
    if not (last.returned and call.returned and len(last.statements) == len(call.statements) == 1):
        return None
    (first,), (again,) = last.statements, call.statements
    if (first.sql, first.status, last.target, last.commits) != (again.sql, again.status, call.target, call.commits):
        return None
    rows = None if first.rows is None or again.rows is None else first.rows + again.rows
    return replace(last, ended_at=call.ended_at, statements=(replace(first, rows=rows),))
