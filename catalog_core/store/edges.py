"""The lineage graph."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from catalog_core.lineage.flows import NOWHERE, Evidence
from catalog_core.model.records import PLANNER
from catalog_core.store.bulk import Row, Values, replace_in, select_in, update_each
from catalog_core.store.tables import edges, run_lineage_edges, runs
from catalog_core.times import now

End = Literal["source", "target", "job_guid"]

_SIGHTED = edges.c.evidence.in_(["runtime", "plan"])
_DESIGNED = (edges.c.evidence == "design") | (edges.c.collector == PLANNER)


class Hop(NamedTuple):
    """An edge. One with an open end is a read or a write that is paired with none."""

    key: UUID
    evidence: Evidence
    source: UUID
    target: UUID
    job_guid: UUID
    collector: str
    reference: str
    committed_by: str | None
    valid_from: datetime
    valid_to: datetime | None
    last_seen: datetime


@dataclass(frozen=True)
class EdgeFilter:
    evidence: Collection[Evidence] = ()
    """Any kind, when empty."""
    committed: bool = False
    at: datetime | None = None
    """The edges that held then. When None, those that have not ended."""


def replace_declared(
    connection: sa.Connection, evidence: Literal["design", "manual"], job_guids: Iterable[UUID], rows: Sequence[Values]
) -> None:
    replace_in(
        connection,
        edges.c.job_guid,
        job_guids,
        rows,
        _DESIGNED if evidence == "design" else edges.c.evidence == evidence,
    )


def list_jobs_with_old_edges(connection: sa.Connection, job_guids: Iterable[UUID]) -> set[UUID]:
    """The jobs with an edge that has ended, or that their latest run did not show."""
    is_uneven = sa.func.min(edges.c.reference) != sa.func.max(edges.c.reference)
    query = sa.select(edges.c.job_guid).where(_SIGHTED).group_by(edges.c.job_guid)
    query = query.having(is_uneven | (sa.func.count(edges.c.valid_to) > 0))
    return {row.job_guid for row in select_in(connection, query, edges.c.job_guid, job_guids)}


def list_with_last_runs(connection: sa.Connection, job_guids: Iterable[UUID]) -> list[Row]:
    """Every edge of the jobs, ended or not. One that runs were seen on has the columns of the last of them."""
    last = runs.c["began", "root_id", "code", "shape"]
    query = sa.select(edges, *last).outerjoin(runs, sa.and_(_SIGHTED, runs.c.run_id == edges.c.reference))
    return select_in(connection, query, edges.c.job_guid, job_guids)


def find_superseding(connection: sa.Connection, edge: Row, siblings: Collection[UUID]) -> datetime | None:
    """When a success with other code or SQL than the edge's last run first did without it, on one of `siblings`.

    The same code runs other SQL on other days, so there only SQL that had never run before counts.
    """
    earlier = runs.alias("earlier")
    ran_before = sa.exists().where(
        earlier.c.job_guid == runs.c.job_guid, earlier.c.began <= edge.began, earlier.c.shape == runs.c.shape
    )
    other_code = runs.c.code != edge.code if edge.code else sa.false()
    other_sql = sa.and_(runs.c.shape != edge.shape, runs.c.root_id != edge.root_id) if edge.shape else sa.false()
    query = (
        sa.select(sa.func.min(runs.c.began))
        .join(run_lineage_edges, run_lineage_edges.c.run_lineage == runs.c.run_lineage)
        .where(runs.c.began > edge.began, runs.c.state == "success", runs.c.ran_to_success)
        .where(run_lineage_edges.c.committed if edge.target != NOWHERE else sa.true())
        .where(other_code | (other_sql & ~ran_before if edge.code else other_sql))
    )
    found = select_in(connection, query, run_lineage_edges.c.key, siblings)
    return min((at for (at,) in found if at), default=None)


def set_ends(connection: sa.Connection, rows: Sequence[Values]) -> None:
    update_each(connection, edges, rows)


def list_designers(connection: sa.Connection, guids: Collection[UUID]) -> set[UUID]:
    """The jobs with a design edge, ended or not, at any of the datasets."""
    query = sa.select(edges.c.job_guid).where(_DESIGNED)
    return {row.job_guid for end in ("source", "target") for row in select_in(connection, query, edges.c[end], guids)}


def list_by(connection: sa.Connection, end: End, guids: Iterable[UUID], wanted: EdgeFilter) -> list[Hop]:
    """The edges that leave these datasets, reach them, or belong to these jobs. Some have an open end."""
    query = _filtered(frozenset(wanted.evidence), wanted.committed, as_of=bool(wanted.at))
    return list(map(Hop._make, select_in(connection, query, edges.c[end], guids, at=wanted.at or now())))


@cache
def _filtered(evidence: frozenset[Evidence], committed: bool, *, as_of: bool) -> sa.Select[Any]:
    at = sa.bindparam("at", type_=edges.c.valid_to.type)
    # Only a manual edge ends ahead of time. Any other end is in the past, whatever the clocks say.
    lasts = edges.c.valid_to > at if as_of else (edges.c.evidence == "manual") & (edges.c.valid_to > at)
    query = sa.select(*edges.c[Hop._fields]).where(edges.c.valid_to.is_(None) | lasts)
    if evidence:
        query = query.where(edges.c.evidence.in_(sorted(evidence)))
    if committed:
        query = query.where(edges.c.committed_by.is_not(None))
    return query.where(edges.c.valid_from <= at) if as_of else query


def list_jobs_with_edges(connection: sa.Connection, job_guids: Iterable[UUID]) -> set[UUID]:
    query = sa.select(edges.c.job_guid).where(edges.c.valid_to.is_(None)).distinct()
    return {row.job_guid for row in select_in(connection, query, edges.c.job_guid, job_guids)}


def find_last_sighting(connection: sa.Connection, key: UUID, by: datetime) -> str | None:
    """The last run to show an edge by then, if any did."""
    own = runs.alias("own")
    last = sa.select(own.c.run_id).where(own.c.run_lineage == run_lineage_edges.c.run_lineage, own.c.began <= by)
    last = last.order_by(own.c.began.desc(), own.c.run_id.desc()).limit(1)
    query = sa.select(runs.c.run_id).join_from(run_lineage_edges, runs, runs.c.run_id == last.scalar_subquery())
    query = query.where(run_lineage_edges.c.key == key).order_by(runs.c.began.desc(), runs.c.run_id.desc())
    return connection.execute(query.limit(1)).scalar_one_or_none()
