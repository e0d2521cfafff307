"""What the DAG processor last passed on of each DAG, for the DAG scan to complete Airflow's publication with."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from catalog_core.content import canonical, digest_of
from catalog_core.model.records import ParsedDag
from catalog_core.store.batches import upsert
from catalog_core.store.tables import parsed_dags


def save(connection: sa.Connection, parsed: Iterable[ParsedDag]) -> None:
    rows = {d.dag_id: {"dag_id": d.dag_id, "digest": digest_of(canonical(d.tasks)), "tasks": d.tasks} for d in parsed}
    upsert(connection, parsed_dags, list(rows.values()))


def list_digests(connection: sa.Connection) -> dict[str, str]:
    return {row.dag_id: row.digest for row in connection.execute(sa.select(*parsed_dags.c["dag_id", "digest"]))}


def load_tasks(connection: sa.Connection, dag_id: str) -> dict[str, dict[str, Any]]:
    return connection.scalar(sa.select(parsed_dags.c.tasks).where(parsed_dags.c.dag_id == dag_id)) or {}
