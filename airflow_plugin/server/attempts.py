"""Attempts as Airflow's database has them, and the reports that they make."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from airflow.models import DagRun
from sqlalchemy import Select, and_, literal, select
from sqlalchemy.orm import Session

from airflow_plugin import compat, config
from airflow_plugin.server.dag_shapes import DagShapes
from airflow_plugin.server.endings import how_it_ended
from airflow_plugin.server.event_log import EventLog
from airflow_plugin.server.tries import AirflowTry
from catalog_core.model.records import Attempt, JobRef, RunReport, RunState

ENDED = ("success", "failed", "skipped", "upstream_failed")
STARTED = (*ENDED, "running", "deferred", "up_for_reschedule")

Narrow = Callable[[Select[Any], Any], Select[Any]]
"""Narrows a query of tries. It is also given their model, which differs for earlier tries."""

_COLUMNS = ("dag_id", "task_id", "run_id", "map_index", "try_number", "state", "dag_version_id")
_TIMES = ("start_date", "end_date", "duration", "updated_at")
# Lets an account with a reason outrank one of the same row after `airflow db clean` has taken the evidence.
_TICK = timedelta(microseconds=1)


def find_tries(session: Session, narrow: Narrow, states: Sequence[str] = ENDED) -> list[AirflowTry]:
    """Current tries are read first, so one that moves to the history table meanwhile is not missed."""
    found: list[AirflowTry] = []
    for position, (model, id_column) in enumerate(compat.attempt_tables()):
        query = (
            select(
                id_column.label("id"),
                *(getattr(model, name) for name in (*_COLUMNS, *_TIMES)),
                literal(position > 0).label("archived"),
                DagRun.logical_date,
                DagRun.run_after,
                DagRun.state.label("run_state"),
                DagRun.start_date.label("run_started_at"),
            )
            .join(DagRun, and_(DagRun.dag_id == model.dag_id, DagRun.run_id == model.run_id))
            .execution_options(**compat.ALL_ATTEMPTS)
        )
        found += (AirflowTry(**row._mapping) for row in session.execute(narrow(query, model)))
    # Not in SQL, where a planner takes the index of states and so reads the whole history.
    return [row for row in found if row.state in states and not row.is_phantom]


class Reporter:
    def __init__(self) -> None:
        self._shapes = DagShapes()

    def reports(self, session: Session, tries: Sequence[AirflowTry], installed_at: datetime) -> Iterator[RunReport]:
        """The same row always gives the same report, so the inbox drops what is said twice."""
        log, shapes = EventLog(session, tries), self._shapes.load(session, {row.dag_version_id for row in tries})
        for row in {row.id: row for row in tries}.values():
            shape = shapes[row.dag_version_id]
            if row.state not in ENDED:
                yield _report(row, "running", row.start_date or row.run_after)
                continue
            learnt = how_it_ended(row, log.of_try(row), log.actions_on(row), shape)
            yield _report(
                row,
                row.state,  # type: ignore[arg-type]
                row.changed_at + _TICK if learnt else row.changed_at,
                learnt=learnt,
                imported=row.ended_at < installed_at,
                upstream_tasks=shape.upstream.get(row.task_id, ()),
                ended_at=row.ended_at,
            )


def _report(row: AirflowTry, state: RunState, observed_at: datetime, **more: Any) -> RunReport:
    return RunReport(
        collector="reconciler",
        observed_at=observed_at,
        run_id=str(row.id),
        keyed=True,
        job=JobRef.of_task(config.job_namespace(), row.dag_id, row.task_id),
        attempt=Attempt(row.run_id, row.try_number, row.map_index),
        witness="airflow",
        state=state,
        started_at=row.started_at,
        logical_date=row.logical_date or row.run_after,
        **more,
    )
