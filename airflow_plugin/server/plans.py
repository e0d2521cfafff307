"""Explain the SQL that ran on the connections that the setting `explain_connections` lists."""

from airflow.models import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from airflow_plugin import config
from airflow_plugin.targets import server_of, sql_target
from catalog_core.catalog import Catalog
from catalog_core.curation.planning import Planner
from catalog_core.errors import OutsideSystemError
from catalog_core.ingest.background import Chore
from catalog_core.model.records import SqlTarget
from catalog_core.sources.plans import PLANNERS
from catalog_core.sources.servers import Server


def planning(catalog: Catalog) -> Chore:
    def find_server(target: SqlTarget) -> Server | None:
        if target.connection not in catalog.settings.explain_connections or target.dialect not in PLANNERS:
            return None
        try:
            connection = Connection.get_connection_from_secrets(target.connection)
        except AirflowNotFoundException:
            raise OutsideSystemError(f"The API server cannot see the connection {target.connection}.") from None
        # It may have been pointed elsewhere since the task ran.
        current = sql_target(connection)
        is_same = (current.namespace, current.dialect) == (target.namespace, target.dialect)
        return server_of(connection) if is_same else None

    return Chore("planner", Planner(catalog.database, catalog.intake, config.job_namespace(), find_server).plan, 60)
