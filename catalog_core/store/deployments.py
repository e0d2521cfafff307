"""The Airflow deployments that report to this catalog, and what the DAG scan of each last reported."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from catalog_core.store.bulk import execute_in, upsert
from catalog_core.store.tables import deployments, scanned_dags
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
    """By DAG id, and then by deployment."""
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
