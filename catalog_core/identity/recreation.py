"""Whether the table that a crawl finds under a name is the one that the last crawl found there."""

from dataclasses import dataclass
from typing import Literal

from catalog_core.model.systems import SYSTEM_BY_SCHEME

Verdict = Literal["same", "rebuilt", "doubtful", "another", "unknown"]


@dataclass(frozen=True)
class Signs:
    object_id: str | None
    created_at: str | None
    columns: frozenset[str]


def judge(system: str, before: Signs, now: Signs, *, explained: bool) -> Verdict:
    """A new id alone never makes another table, since every build-and-swap gives one.

    It is `explained` if a run wrote the table in between, or if the new object was seen under another name first.
    """
    marks = [(a, b) for a, b in ((before.object_id, now.object_id), (before.created_at, now.created_at)) if a and b]
    if not marks:
        return "unknown"
    is_reshaped = 2 * len(before.columns & now.columns) < min(len(before.columns), len(now.columns))
    # MySQL's `TRUNCATE` changes the id and keeps the time. Times are whole seconds, so two tables can share one.
    if marks[0][0] == marks[0][1] or (marks[-1][0] == marks[-1][1] and not is_reshaped):
        return "same"
    if explained:
        return "rebuilt"
    if is_reshaped:
        return "another"
    return "rebuilt" if SYSTEM_BY_SCHEME[system].rebuilds_in_place else "doubtful"
