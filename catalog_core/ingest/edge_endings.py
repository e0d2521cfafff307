"""Decide when runtime and plan edges ended. A failure, an empty event or mere silence ends nothing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa

from catalog_core.lineage.flows import NOWHERE
from catalog_core.store import edges, jobs
from catalog_core.store.bulk import Row
from catalog_core.times import NEVER


def end_edges(connection: sa.Connection, since_by_job: Mapping[UUID, datetime]) -> None:
    """Each job is given with the time before which nothing about it has changed."""
    removals = jobs.removals_of(jobs.list_versions(connection, since_by_job))
    by_job = defaultdict(list)
    in_doubt = edges.list_jobs_with_old_edges(connection, since_by_job) | removals.keys()
    for edge in edges.list_with_last_runs(connection, in_doubt):
        by_job[edge.job_guid].append(edge)
    changes = []
    for job_guid, own in by_job.items():
        for edge in (edge for edge in own if edge.began):
            if edge.valid_to and edge.began < edge.valid_to < since_by_job[job_guid]:
                continue
            removed_at = removals.get(job_guid, NEVER)
            end = min(removed_at if removed_at > edge.last_seen else NEVER, _superseded_at(connection, edge, own))
            if end != (edge.valid_to or NEVER):
                changes.append({"key": edge.key, "evidence": edge.evidence, "valid_to": None if end == NEVER else end})
    edges.set_ends(connection, changes)


def _superseded_at(connection: sa.Connection, edge: Row, own: Sequence[Row]) -> datetime:
    """When other code or SQL wrote its target without it, and no design held it any more."""
    if not (edge.code or edge.shape):
        return NEVER
    siblings = {
        other.key
        for other in own
        if other.evidence == "runtime" and other.began > edge.began and edge.target in (other.target, NOWHERE)
    } - {edge.key}
    designed = (d for d in own if d.evidence == "design" and (d.source, d.target) == (edge.source, edge.target))
    held_until = max((design.valid_to or NEVER for design in designed), default=edge.began)
    if not siblings or held_until == NEVER:
        return NEVER
    return max(held_until, edges.find_superseding(connection, edge, siblings) or NEVER)
