"""Attempts that a worker began, and that Airflow will never end: their DAG run was deleted or their task removed."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_plugin import compat, config
from catalog_core.catalog import Catalog
from catalog_core.model.records import Attempt, JobRef, RunReport
from catalog_core.store import jobs, runs
from catalog_core.store.batches import chunks
from catalog_core.times import now


def report_lost(catalog: Catalog, session: Session, unconfirmed: set[UUID]) -> None:
    if not (lost := unconfirmed - _known(session, unconfirmed)):
        return
    with catalog.database.reading() as connection:
        rows = [row for row in runs.load(connection, map(str, lost)).values() if row.state == "running"]
        names = jobs.list_names(connection, "guid", {row.job_guid for row in rows})
    # Other Airflows may share the catalog, each under its own namespace.
    ours = {name.guid for name in names if jobs.job_of(name).namespace == config.job_namespace()}
    reports = [
        RunReport(
            collector="reconciler",
            # As early as can be, so that whatever else Airflow says of it outranks this.
            observed_at=row.began,
            run_id=row.run_id,
            keyed=True,
            job=JobRef.of_task(config.job_namespace(), row.dag_id, row.task_id),
            attempt=Attempt(row.dag_run_id, row.try_number, row.map_index),
            witness="airflow",
            state="aborted",
            learnt="Airflow no longer has it: its DAG run was deleted, or its task removed, before it ended.",
            ended_at=now(),
        )
        for row in rows
        if row.job_guid in ours
    ]
    catalog.intake.accept_records(reports, "reconciler")


def _known(session: Session, attempt_ids: set[UUID]) -> set[UUID]:
    return {
        id
        for model, id_column in compat.attempt_tables()
        for ids in chunks(attempt_ids)
        for id, state in session.execute(
            select(id_column, model.state).where(id_column.in_(ids)).execution_options(**compat.ALL_ATTEMPTS)
        )
        if state != "removed"
    }
