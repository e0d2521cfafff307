"""Import what ran before Runchain was installed, so that the first failure has a success to be compared with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_plugin.compat.rows import AirflowTry
from airflow_plugin.server.deployment import Deployment
from airflow_plugin.server.reconciler import ENDED, Reconciler
from catalog_core.store import inbox, runs

if TYPE_CHECKING:
    from airflow_plugin.compat.attempts import AirflowAttempts

RECENT_DAG_RUNS = 10
MAX_TRIES = 2_000
"""Of one DAG, in each of Airflow's tables."""

_DONE, _AFTER = "history/done", "history/after"
_DAGS_PER_TURN = 10
_TRIES_PER_TURN = 200


class HistoryImport:
    """It takes DAGs in the order of their ids, a few in a turn, and gives way to whatever else is pending."""

    def __init__(self, deployment: Deployment, attempts: AirflowAttempts, reconciler: Reconciler) -> None:
        self._deployment = deployment
        self._database = deployment.catalog.database
        self._attempts = attempts
        self._reconciler = reconciler
        self._done = False

    def advance(self) -> None:
        self._done = self._done or self._deployment.find_memo(_DONE) is not None
        if self._done:
            return
        with self._database.reading() as connection:
            room = _TRIES_PER_TURN - inbox.count_pending(connection)
        if room <= 0:
            return
        dag_ids = self._attempts.list_dags_after(self._deployment.find_memo(_AFTER) or "", _DAGS_PER_TURN)
        if not dag_ids:
            self._deployment.save_memo(_DONE, "")
        for dag_id in dag_ids:
            room -= self._reconciler.report(self._not_in_catalog(self._worth_importing(dag_id))).accepted
            self._deployment.save_memo(_AFTER, dag_id)
            if room <= 0:
                break

    def _worth_importing(self, dag_id: str) -> list[AirflowTry]:
        """The tries of the DAG's latest runs, and the last success of each task in them."""
        before = self._reconciler.installed_at
        latest = self._attempts.list_latest_tries(dag_id, before, RECENT_DAG_RUNS, MAX_TRIES)
        tries = [row for row in latest if row.state in ENDED and not row.is_phantom]
        succeeded = {row.task_id for row in tries if row.state == "success" and row.ended_at < before}
        if wanting := {row.task_id for row in tries} - succeeded:
            tries += self._attempts.list_last_successes(dag_id, wanting, before, MAX_TRIES)
        return tries

    def _not_in_catalog(self, tries: list[AirflowTry]) -> list[AirflowTry]:
        """A deployment whose id has changed starts afresh, and must not call what was recorded imported."""
        with self._database.reading() as connection:
            known = runs.load(connection, (str(row.id) for row in tries))
        return [row for row in tries if str(row.id) not in known]
