"""A task's tab asks for its tries as it opens. They are reconciled first, so that it never lags behind Airflow."""

import asyncio
import logging
from datetime import datetime, timedelta

from airflow_plugin.server.reconciler import Reconciler
from catalog_core.catalog import Catalog
from catalog_core.store import inbox
from catalog_core.times import now

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.05
# An applier that is this far behind, or absent, will not get to the task in time.
_HOPELESS_LAG = timedelta(seconds=30)


class OpenedTabs:
    """It applies nothing. Accepting wakes the applier, which is this server's child process or another server's."""

    def __init__(self, catalog: Catalog, reconciler: Reconciler) -> None:
        self._database = catalog.database
        self._reconciler = reconciler

    async def catch_up(self, dag_id: str, run_id: str, task_id: str, map_index: int | None) -> None:
        """It never fails, since what the catalog has already is still an answer."""

        async def reconcile_and_wait() -> None:
            await asyncio.to_thread(self._reconciler.reconcile_task, dag_id, run_id, task_id, map_index)
            accepted_by = now()
            while await asyncio.to_thread(self._is_worth_waiting, accepted_by):
                await asyncio.sleep(_POLL_SECONDS)

        try:
            await asyncio.wait_for(reconcile_and_wait(), PATIENCE_SECONDS)
        except Exception as error:
            log.warning("Runchain answers a tab without catching up with Airflow (%s)", type(error).__name__)

    def _is_worth_waiting(self, accepted_by: datetime) -> bool:
        with self._database.reading() as connection:
            oldest = inbox.find_pending_since(connection)
        return oldest is not None and accepted_by - _HOPELESS_LAG < oldest <= accepted_by
