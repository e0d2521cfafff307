"""Signs that two datasets, or two jobs, may be one."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa

from catalog_core.identity.similarity import Clue, ClueKind
from catalog_core.store.bulk import replace_in, select_in
from catalog_core.store.tables import clues, links


@dataclass(frozen=True)
class Pair:
    """Two subjects that share a clue."""

    kind: ClueKind
    earlier: UUID
    later: UUID
    ended_at: datetime
    appeared_at: datetime


def replace(connection: sa.Connection, subjects: Iterable[UUID], new: Iterable[Clue]) -> None:
    replace_in(connection, clues.c.subject, subjects, [vars(clue) for clue in set(new)])


def list_successions(connection: sa.Connection, subjects: Collection[UUID]) -> set[Pair]:
    """The pairs, with any of `subjects` in them, of one that has ended and one that came later and lasts."""
    old, new = clues.alias("old"), clues.alias("new")
    query = sa.select(old.c.kind, old.c.subject, new.c.subject, old.c.ended_at, new.c.first_seen).where(
        old.c.clue == new.c.clue,
        old.c.ended_at.is_not(None),
        new.c.ended_at.is_(None),
        new.c.first_seen > old.c.first_seen,
    )
    return {Pair(*row) for side in (old, new) for row in select_in(connection, query, side.c.subject, subjects)}


def list_lookalikes(connection: sa.Connection, subjects: Collection[UUID]) -> set[tuple[UUID, UUID]]:
    """The pairs, with any of `subjects` in them, of an engine's table or a folder, and a metastore's namesake."""
    engine, table = clues.alias("engine"), clues.alias("stored")
    query = sa.select(engine.c.subject, table.c.subject).where(
        engine.c.clue == table.c.clue,
        engine.c.kind.in_(["engine_name", "folder_name"]),
        table.c.kind == "table_name",
        engine.c.ended_at.is_(None),
        table.c.ended_at.is_(None),
    )
    return {(a, b) for side in (engine, table) for a, b in select_in(connection, query, side.c.subject, subjects)}


def count_shared(connection: sa.Connection, kind: ClueKind) -> int:
    """How many clues of a kind are each borne by several that last. A name may be shared by two that are mapped."""
    lasting = sa.select(clues.c.clue).where(clues.c.kind == kind, clues.c.ended_at.is_(None))
    if kind == "qualified_name":
        twin = clues.alias("twin")
        mapped = [links.c.kind == "mapping", links.c.source == clues.c.subject, links.c.target == twin.c.subject]
        lasting = lasting.where(~sa.exists().where(twin.c.clue == clues.c.clue, *mapped))
    shared = lasting.group_by(clues.c.clue).having(sa.func.count() > 1).subquery()
    return connection.execute(sa.select(sa.func.count()).select_from(shared)).scalar_one()
