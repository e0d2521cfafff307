"""What the DAG processor last passed on of each DAG, for the DAG scan to complete Airflow's publication with.

A DAG processor of version 0.1 names no deployment. What it sent serves those that have sent nothing of that DAG.
"""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from catalog_core.content import canonical, digest_of
from catalog_core.model.records import ParsedDag
from catalog_core.store.bulk import upsert
from catalog_core.store.deployments import UNKNOWN
from catalog_core.store.tables import parsed_dags, scanned_dags


def save(connection: sa.Connection, parsed: Iterable[ParsedDag]) -> None:
    for dag in parsed:
        deployment = dag.deployment or UNKNOWN
        content = {"dag_id": dag.dag_id, "digest": digest_of(canonical(dag.tasks))}
        # The same content with no deployment was this sender's before its upgrade, unless another has the DAG too.
        is_shared = sa.exists().where(scanned_dags.c.dag_id == dag.dag_id, scanned_dags.c.deployment != deployment)
        connection.execute(parsed_dags.delete().filter_by(deployment=UNKNOWN, **content).where(~is_shared))
        upsert(connection, parsed_dags, [content | {"deployment": deployment, "tasks": dag.tasks}])


def list_digests(connection: sa.Connection, deployment: str) -> dict[str, str]:
    query = sa.select(*parsed_dags.c["dag_id", "digest"]).where(_serves(deployment))
    return {row.dag_id: row.digest for row in connection.execute(query.order_by(parsed_dags.c.deployment))}


def load_tasks(connection: sa.Connection, deployment: str, dag_id: str) -> dict[str, dict[str, Any]]:
    query = sa.select(parsed_dags.c.tasks).where(_serves(deployment), parsed_dags.c.dag_id == dag_id)
    return connection.scalar(query.order_by(parsed_dags.c.deployment.desc())) or {}


def _serves(deployment: str) -> sa.ColumnElement[bool]:
    return parsed_dags.c.deployment.in_([UNKNOWN, deployment])
