"""The Airflow deployments that report to this catalog, and what the DAG scan and DAG processor of each last told."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from catalog_core.content import canonical, digest_of
from catalog_core.model.records import ParsedDag
from catalog_core.store.bulk import execute_in, upsert
from catalog_core.store.tables import deployments, parsed_dags, scanned_dags
from catalog_core.times import EPOCH

UNKNOWN = ""
"""The deployment of what version 0.1 stored or sends, which names none."""


class Publisher(NamedTuple):
    """A deployment, with the environment and namespace that it names its jobs by."""

    deployment: str
    environment: str
    namespace: str

    def names_jobs_as(self, other: "Publisher") -> bool:
        return (self.environment, self.namespace) == (other.environment, other.namespace)


class ScannedDag(Struct):
    """What was last reported of a DAG. Tasks and connections are digests, by their ids."""

    dag_hash: str | None = None
    """None once the DAG is removed. An empty one has the DAG scanned again."""
    parsed: str | None = None
    at: datetime = EPOCH
    tasks: dict[str, str] = {}
    connections: dict[str, str] = {}
    dropped: list[str] = []
    """Tasks that it no longer has, and that are not reported as removed because another deployment has them."""


def check_in(connection: sa.Connection, publisher: Publisher, at: datetime) -> None:
    upsert(connection, deployments, [publisher._asdict() | {"last_seen": at}])


def list_last_seen(connection: sa.Connection) -> dict[Publisher, datetime]:
    rows = connection.execute(sa.select(*deployments.c[Publisher._fields], deployments.c.last_seen))
    return {Publisher(*publisher): at for *publisher, at in rows}


def list_scanned(connection: sa.Connection, environment: str, namespace: str) -> dict[str, dict[str, ScannedDag]]:
    """What the DAG scans last reported, by DAG id and then by deployment."""
    query = sa.select(scanned_dags).filter_by(environment=environment, namespace=namespace)
    found: dict[str, dict[str, ScannedDag]] = {}
    for row in connection.execute(query):
        found.setdefault(row.dag_id, {})[row.deployment] = msgspec.convert(row.scanned, ScannedDag)
    return found


def save_scanned(connection: sa.Connection, dag_id: str, scanned: Mapping[Publisher, ScannedDag]) -> None:
    rows = [publisher._asdict() | {"dag_id": dag_id, "scanned": scanned[publisher]} for publisher in sorted(scanned)]
    upsert(connection, scanned_dags, rows)


def claim_scanned(connection: sa.Connection, publisher: Publisher, dag_ids: Collection[str]) -> None:
    """Give the publisher what the unknown deployment reported of these DAGs under the same names.

    Unless that leaves it some tasks, the unknown deployment was the publisher alone, and is forgotten.
    """
    unknown = publisher._replace(deployment=UNKNOWN)._asdict()
    claiming = scanned_dags.update().filter_by(**unknown).values(deployment=publisher.deployment)
    execute_in(connection, claiming, scanned_dags.c.dag_id, dag_ids)
    left = connection.scalars(sa.select(scanned_dags.c.scanned).filter_by(**unknown)).all()
    if not any(msgspec.convert(scanned, ScannedDag).tasks for scanned in left):
        connection.execute(deployments.delete().filter_by(**unknown))


def save_parsed(connection: sa.Connection, parsed: Iterable[ParsedDag]) -> None:
    """Keep what the DAG processor passed on of each DAG, for the DAG scan to complete Airflow's publication with."""
    for dag in parsed:
        deployment = dag.deployment or UNKNOWN
        content = {"dag_id": dag.dag_id, "digest": digest_of(canonical(dag.tasks))}
        # The same content with no deployment was this sender's before its upgrade, unless another has the DAG too.
        is_shared = sa.exists().where(scanned_dags.c.dag_id == dag.dag_id, scanned_dags.c.deployment != deployment)
        connection.execute(parsed_dags.delete().filter_by(deployment=UNKNOWN, **content).where(~is_shared))
        upsert(connection, parsed_dags, [content | {"deployment": deployment, "tasks": dag.tasks}])


def list_parsed_digests(connection: sa.Connection, deployment: str) -> dict[str, str]:
    query = sa.select(*parsed_dags.c["dag_id", "digest"]).where(_serves(deployment))
    return {row.dag_id: row.digest for row in connection.execute(query.order_by(parsed_dags.c.deployment))}


def load_parsed_tasks(connection: sa.Connection, deployment: str, dag_id: str) -> dict[str, dict[str, Any]]:
    query = sa.select(parsed_dags.c.tasks).where(_serves(deployment), parsed_dags.c.dag_id == dag_id)
    return connection.scalar(query.order_by(parsed_dags.c.deployment.desc())) or {}


def _serves(deployment: str) -> sa.ColumnElement[bool]:
    """The parsed DAGs that a deployment may use: its own, and those of version 0.1, which names no deployment."""
    return parsed_dags.c.deployment.in_([UNKNOWN, deployment])
