"""When the text of each DAG's file changed. A DAG is named as its jobs are, with their environment and namespace."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from catalog_core.store import jobs
from catalog_core.store.bulk import insert_missing
from catalog_core.store.tables import dag_files


class DagFile(NamedTuple):
    dag_id: str
    published_at: datetime
    source_hash: str


def save(connection: sa.Connection, environment: str, namespace: str, files: Iterable[DagFile]) -> None:
    names = {"environment": environment, "namespace": namespace}
    insert_missing(connection, dag_files, [file._asdict() | names for file in sorted(files)])


def list_changes(connection: sa.Connection, job_guid: UUID, dag_id: str) -> list[datetime]:
    """When a DAG's file changed, oldest first. Airflow also stores an unchanged text with each new DAG version."""
    names = {
        (name.environment, jobs.job_of(name).namespace) for name in jobs.list_names(connection, "guid", [job_guid])
    }
    query = sa.select(dag_files).where(dag_files.c.dag_id == dag_id).order_by(dag_files.c.published_at)
    rows = [row for row in connection.execute(query) if (row.environment, row.namespace) in names]
    earlier = [None, *(row.source_hash for row in rows)]
    return [row.published_at for row, before in zip(rows, earlier, strict=False) if row.source_hash != before]
