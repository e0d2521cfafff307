"""Notice published DAGs, and report each task whose design has changed, whether or not it ever runs."""

import logging
from datetime import datetime
from typing import Any

import msgspec
from airflow.models import DagModel
from airflow.models.dag_version import DagVersion
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from msgspec import Struct
from sqlalchemy import and_, func, or_, select
from sqlalchemy.exc import SQLAlchemyError

from airflow_plugin import config
from airflow_plugin.server.connections import Connections
from airflow_plugin.server.task_design import Reached, aspects_of, design_of
from catalog_core.catalog import Catalog
from catalog_core.content import canonical, digest_of
from catalog_core.errors import UnavailableError
from catalog_core.model.records import JobRef, JobReport
from catalog_core.store import memos, parsed_dags
from catalog_core.times import EPOCH, now

log = logging.getLogger(__name__)

_MEMO_PREFIX = "dag_scan/"
_DAGS_PER_TURN = 20


class _Scanned(Struct):
    """What was last reported of a DAG. Tasks and connections are digests, by their ids."""

    dag_hash: str | None = None
    parsed: str | None = None
    at: datetime = EPOCH
    tasks: dict[str, str] = {}
    connections: dict[str, str] = {}


class DagScan:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._connections = Connections(catalog.database)

    def scan(self) -> bool:
        """Report a few changed DAGs, and say whether more are waiting."""
        with self._catalog.database.reading() as connection:
            stored, parsed = memos.list_under(connection, _MEMO_PREFIX), parsed_dags.list_digests(connection)
        scanned = {dag_id: msgspec.json.decode(text, type=_Scanned) for dag_id, text in stored.items()}
        published = _published_dags()
        due = []
        for dag_id in sorted(published.keys() | scanned.keys()):
            last, (dag_hash, at) = scanned.get(dag_id, _Scanned()), published.get(dag_id, (None, EPOCH))
            has_moved = any(self._target(id) != was for id, was in last.connections.items())
            if has_moved or (dag_hash, parsed.get(dag_id)) != (last.dag_hash, last.parsed):
                # Only a change that Airflow published has a time of its own.
                due.append((dag_id, last, _Scanned(dag_hash, parsed.get(dag_id), at if at > last.at else now())))
        for dag_id, last, current in due[:_DAGS_PER_TURN]:
            self._report(dag_id, last, current)
        return len(due) > _DAGS_PER_TURN

    def _report(self, dag_id: str, last: _Scanned, current: _Scanned) -> None:
        def find_target(conn_id: str) -> Reached | None:
            current.connections[conn_id] = self._target(conn_id)
            return self._connections.find(conn_id)

        def report(task_id: str, **what: Any) -> JobReport:
            job = JobRef.of_task(config.job_namespace(), dag_id, task_id)
            return JobReport(collector="dag_scan", observed_at=current.at, job=job, **what)

        with self._catalog.database.reading() as connection:
            parsed = parsed_dags.load_tasks(connection, dag_id)
        try:
            tasks = {
                task.task_id: {
                    "aspects": aspects_of(task),
                    "design": design_of(task, parsed.get(task.task_id, {}), find_target),
                }
                for task in (_load_tasks(dag_id) if current.dag_hash else ())
            }
            current.tasks = {task_id: digest_of(canonical(what)) for task_id, what in tasks.items()}
        except (SQLAlchemyError, UnavailableError):
            raise
        except Exception:  # One unreadable DAG must not hold up the rest.
            log.exception("Runchain cannot read DAG %s, and keeps what it last knew of it", dag_id)
            tasks, current.tasks = {}, last.tasks
        reports = [report(id, **what) for id, what in tasks.items() if current.tasks[id] != last.tasks.get(id)]
        reports += [report(id, removed=True) for id in last.tasks.keys() - current.tasks.keys()]
        self._catalog.intake.accept_records(reports, "DAG scan")
        with self._catalog.database.appending() as connection:
            memos.save(connection, {_MEMO_PREFIX + dag_id: canonical(current).decode()})

    def _target(self, conn_id: str) -> str:
        reached = self._connections.find(conn_id)
        return digest_of(canonical(reached and reached.target))


def _published_dags() -> dict[str, tuple[str, datetime]]:
    """Each DAG's hash and when it last changed. A version's id will not do: Airflow rewrites versions in place."""
    number = func.max(DagVersion.version_number).label("number")
    latest = select(DagVersion.dag_id, number).group_by(DagVersion.dag_id).subquery()
    query = (
        select(SerializedDagModel.dag_id, SerializedDagModel.dag_hash, SerializedDagModel.last_updated)
        .join(DagVersion, DagVersion.id == SerializedDagModel.dag_version_id)
        .join(latest, and_(latest.c.dag_id == DagVersion.dag_id, latest.c.number == DagVersion.version_number))
        .join(DagModel, DagModel.dag_id == SerializedDagModel.dag_id)
        # A DAG whose file is broken is stale too, but nobody meant to remove it.
        .where(or_(~DagModel.is_stale, DagModel.has_import_errors.is_(True)))
    )
    with create_session() as session:
        return {dag_id: (dag_hash, at) for dag_id, dag_hash, at in session.execute(query)}


def _load_tasks(dag_id: str) -> list[Any]:
    with create_session() as session:
        serialized = SerializedDagModel.get(dag_id, session=session)
        return list(serialized.dag.tasks) if serialized else []
