"""Where a SQLAlchemy engine runs SQL, spelled as a hook on the same database would spell it."""

import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from airflow_plugin.targets import is_database, sql_target
from catalog_core.model.records import SqlTarget

# Airflow's connection types, where SQLAlchemy's name for the backend is another.
_CONNECTION_TYPES = {"postgresql": "postgres", "mariadb": "mysql", "bigquery": "gcpbigquery", "hive": "hiveserver2"}


class EngineTargets:
    def __init__(self, connections: Mapping[str, Any]) -> None:
        """`connections` are those that the task has fetched, by id."""
        self._connections = connections
        # By dialect, which an engine shares with the copies that its options make.
        self._of_hooks: WeakKeyDictionary[Any, SqlTarget] = WeakKeyDictionary()

    def note(self, engine: Any, target: SqlTarget) -> None:
        """A hook made this engine. Its URL may say nothing, as with ODBC."""
        self._of_hooks[engine.dialect] = target

    def find(self, engine: Any) -> SqlTarget | None:
        """None for a database in memory, which nothing else can read."""
        target = self._of_hooks.get(engine.dialect) or self._by_url(engine.url)
        if target and target.dialect == "postgres":
            # SQLAlchemy has asked the server, and an engine need not get the search path that its hook has.
            schema = engine.dialect.default_schema_name
            return replace(target, schema=None if schema == "public" else schema)
        return target

    def _by_url(self, url: Any) -> SqlTarget | None:
        if not (described := _as_connection(url)):
            return None
        target = sql_target(described)
        fetched = (sql_target(found) for found in list(self._connections.values()) if is_database(found))
        same = (other.connection for other in fetched if replace(other, connection=None) == target)
        return replace(target, connection=next(same, None))


def _as_connection(url: Any) -> SimpleNamespace | None:
    kind = _CONNECTION_TYPES.get(url.get_backend_name(), url.get_backend_name())
    host, schema, extra = url.host, url.database, dict(url.query)
    if kind in ("sqlite", "duckdb"):
        host, schema = (url.database or "").removeprefix("file:"), None
        if not host or host.startswith(":memory:") or extra.get("mode") == "memory":
            return None
    elif kind in ("snowflake", "trino"):
        database, _, schema = (url.database or "").partition("/")
        extra |= {"database": database, "catalog": database}
    elif kind == "gcpbigquery":
        extra |= {"project": url.host}
    elif not host and isinstance(extra.get("host"), str):
        host = extra["host"]
    return SimpleNamespace(
        conn_id=None, conn_type=kind, host=host, port=url.port, schema=schema, extra=json.dumps(extra)
    )
