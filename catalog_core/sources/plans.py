"""What PostgreSQL and Trino say that a job's writes would read. Planners see through views."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg

from catalog_core.model.records import DatasetRef, Output, SqlScript, SqlTarget
from catalog_core.sources.crawlers import postgres
from catalog_core.sources.crawlers.findings import Parts
from catalog_core.sources.crawlers.inventory import quoted
from catalog_core.sources.servers import Server
from catalog_core.sql.plannable import Plannable, plannable_writes

Explain = Callable[[Plannable], set[Parts]]
"""The tables that a write would read. None are known of one that the engine refuses to plan."""

_SECONDS = 10
_MAX_TEXTS = 200
_PUT_FIRST = "SELECT set_config('search_path', quote_ident(%s) || ',' || current_setting('search_path'), true)"
# A plan names partitions, and the catalog knows their table.
_TABLES = """
SELECT current_database(), n.nspname, c.relname
FROM unnest(%s::regclass[]) AS scanned
JOIN pg_class c ON c.oid = coalesce(pg_partition_root(scanned), scanned)
JOIN pg_namespace n ON n.oid = c.relnamespace
"""


def planned_outputs(server: Server, script: SqlScript) -> list[Output]:
    """What the engine's plans say that a script writes. Raises OutsideSystemError if the engine cannot be reached."""
    target = script.target

    def ref(name: str, spelled: Any) -> DatasetRef:
        return DatasetRef(target.namespace, name, target.database, target.schema, target.connection, spelled)

    if not (writes := list(plannable_writes(script.texts[:_MAX_TEXTS], server.system))):
        return []
    with server.explaining_failures(), PLANNERS[server.system](server, target) as explain:
        plans = [(write.target, sorted(explain(write))) for write in writes]
    outputs = []
    for table, reads in (plan for plan in plans if plan[1]):
        last = quoted(table.parts[-1:]) if any(table.quoted[-1:]) else table.parts[-1]
        written = ref(".".join([*(quoted([part]) for part in table.parts[:-1]), last]), "as_sql")
        outputs.append(Output(written, sources=tuple(ref(quoted(parts), "exactly") for parts in reads)))
    return outputs


@contextmanager
def _postgres(server: Server, target: SqlTarget) -> Iterator[Explain]:
    def explain(write: Plannable) -> set[Parts]:
        try:
            connection.execute(f"SET LOCAL statement_timeout = '{_SECONDS}s'; SET LOCAL lock_timeout = '1s'")
            if target.schema:
                connection.execute(_PUT_FIRST, [target.schema])
            # The query alone needs no right to write. Asking for binary results allows only one statement.
            text = f"EXPLAIN (VERBOSE, FORMAT JSON) {write.query or write.statement}"
            [([plan],)] = connection.execute(text.encode(), binary=True).fetchall()
            return set(connection.execute(_TABLES, [list(_scanned(plan["Plan"]))]).fetchall())
        except psycopg.Error:
            if connection.broken:
                raise
            return set()
        finally:
            connection.rollback()

    with closing(postgres.connect(server, target.database)) as connection:
        yield explain


def _scanned(node: dict[str, Any]) -> Iterator[str]:
    if "Relation Name" in node and node["Node Type"] != "ModifyTable":
        yield quoted([node["Schema"], node["Relation Name"]])
    for child in node.get("Plans", ()):
        yield from _scanned(child)


@contextmanager
def _trino(server: Server, target: SqlTarget) -> Iterator[Explain]:
    from trino.exceptions import TrinoQueryError

    from catalog_core.sources.crawlers.trino import connect

    def explain(write: Plannable) -> set[Parts]:
        if write.query is None:  # Trino carries out a write that it is asked to explain.
            return set()
        try:
            [[plan]] = connection.cursor().execute(f"EXPLAIN (TYPE IO, FORMAT JSON) {write.query}").fetchall()
        except TrinoQueryError:
            return set()
        tables: Sequence[Any] = [read["table"] for read in json.loads(plan)["inputTableColumnInfos"]]
        names = {(t["catalog"], t["schemaTable"]["schema"], t["schemaTable"]["table"]) for t in tables}
        return {name for name in names if name[1] != "_generated"}

    # What is pushed down into a connector loses the names of its tables.
    properties = {"allow_pushdown_into_connectors": "false", "query_max_planning_time": f"{_SECONDS}s"}
    session = {"catalog": target.database, "schema": target.schema, "session_properties": properties}
    with closing(connect(server, **session)) as connection:
        yield explain


PLANNERS = {"postgres": _postgres, "trino": _trino}
