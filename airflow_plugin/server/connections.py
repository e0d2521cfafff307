"""Where connection ids point, as far as the API server can tell."""

import time

from airflow.models import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from airflow_plugin import config
from airflow_plugin.server.task_design import Reached
from airflow_plugin.targets import sql_target
from catalog_core.identity.registry import system_of
from catalog_core.model.records import SqlTarget
from catalog_core.store import connection_targets, declarations
from catalog_core.store.database import Database

_CACHE_SECONDS = 30


class Connections:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._found: dict[str, Reached | None] = {}
        self._expires = 0.0

    def find(self, conn_id: str) -> Reached | None:
        if time.monotonic() > self._expires:
            self._found, self._expires = {}, time.monotonic() + _CACHE_SECONDS
        if conn_id not in self._found:
            self._found[conn_id] = self._look_up(conn_id)
        return self._found[conn_id]

    def _look_up(self, conn_id: str) -> Reached | None:
        try:
            connection = Connection.get_connection_from_secrets(conn_id)
        except AirflowNotFoundException:
            target = self._known_elsewhere(conn_id)
            return Reached(target) if target else None
        return Reached(sql_target(connection), connection.password)

    def _known_elsewhere(self, conn_id: str) -> SqlTarget | None:
        """Only workers can see it. One of them may have used it, or the registry may list it."""
        with self._database.reading() as connection:
            if seen := connection_targets.find(connection, config.job_namespace(), conn_id):
                return seen
            instance = declarations.load_registry(connection).find_by_connection(conn_id, config.job_namespace())
        if instance is None:
            return None
        system = system_of(instance)
        return SqlTarget(f"{system.name}://{conn_id}", system.dialect, connection=conn_id)
