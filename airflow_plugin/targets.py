"""Where an Airflow connection runs SQL. Workers and the DAG scan share this, so that both name the same tables."""

import json
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from catalog_core.addresses import without_credentials
from catalog_core.model.records import SqlTarget
from catalog_core.places import unnamed

# A connection type's OpenLineage scheme and sqlglot dialect, where either is not the type's own name.
_SYSTEMS = {
    "postgresql": ("postgres", "postgres"),
    "mssql": ("sqlserver", "tsql"),
    "hiveserver2": ("hive2", "hive"),
    "hive_cli": ("hive2", "hive"),
    "gcpbigquery": ("bigquery", "bigquery"),
}
_DATABASES = {*_SYSTEMS, "postgres", "redshift", "mysql", "sqlite", "duckdb", "oracle", "snowflake", "trino", "presto"}
_DATABASES |= {"clickhouse", "databricks", "teradata", "vertica", "exasol", "impala"}
_SEARCH_PATH = re.compile(r'search_path=(?:"?\$user"?,)?"?([^\s,"]+)')


def is_database(connection: Any) -> bool:
    """The address of anything else may hold a secret, as a webhook's does."""
    return connection.conn_type in _DATABASES


def sql_target(connection: Any) -> SqlTarget:
    """Nothing is queried."""
    kind, extra = connection.conn_type or "unknown", _extra(connection)
    scheme, dialect = _SYSTEMS.get(kind, (kind, kind))
    host, schema = without_credentials(connection.host or ""), None
    if kind in ("sqlite", "duckdb"):
        # A URI's path is split between the two fields.
        path = "/".join(filter(None, [host, connection.schema]))
        return SqlTarget(
            f"{scheme}://{Path(path if host else f'/{path}').absolute()}", dialect, connection=connection.conn_id
        )
    if kind == "hive_cli" and not (host and extra.get("use_beeline")):
        # The `hive` command takes no address from the connection.
        return SqlTarget(unnamed("hive"), dialect, connection=connection.conn_id)
    if kind == "snowflake":
        host = ".".join(filter(None, [extra.get("account"), extra.get("region")])) or host
        database, schema = extra.get("database"), connection.schema
    elif kind == "trino":
        database, schema = extra.get("catalog", "hive"), connection.schema
    elif kind == "gcpbigquery":
        host, database = "", extra.get("project")
    else:
        database, schema = connection.schema, _first_on_search_path(extra.get("options"))
    address = f"{host}:{connection.port}" if connection.port else host
    namespace = address if "://" in host else f"{scheme}://{address}"
    return SqlTarget(namespace, dialect, database or None, schema or None, connection.conn_id)


def overridden(target: SqlTarget, database: object, options: object) -> SqlTarget:
    """With the `database` and `options` of an operator or a hook, which outrank the connection's."""
    given = database if isinstance(database, str) and target.dialect not in ("sqlite", "duckdb", "bigquery") else None
    if target.dialect == "trino":
        return replace(target, schema=given or target.schema)
    return replace(target, database=given or target.database, schema=_first_on_search_path(options) or target.schema)


def _first_on_search_path(options: object) -> str | None:
    return found[1] if (found := _SEARCH_PATH.search(str(options))) else None


def _extra(connection: Any) -> dict[str, Any]:
    """Read directly, since `extra_dejson` talks to the supervisor."""
    try:
        extra = json.loads(connection.extra or "{}")
    except ValueError:
        return {}
    items = extra.items() if isinstance(extra, dict) else ()
    return {key: value for key, value in items if isinstance(value, str) or key == "use_beeline"}
