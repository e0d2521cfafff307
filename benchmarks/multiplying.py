"""Make a catalog many times larger in SQL, since ingesting a million runs would take too long.

This is the one place where the benchmarks know Runchain's tables. Each copy of the runs becomes earlier history of
the same jobs and datasets. Each copy of the graph becomes another warehouse, with names and GUIDs of its own.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from benchmarks.databases import Database, Sqlite
from catalog_core.lineage.flows import NOWHERE
from catalog_core.store.columns import UtcTime
from catalog_core.store.tables import metadata

_HISTORY = ("fragments", "run_aliases", "runs", "run_writes")
_GRAPH = (
    "run_lineage_reads",
    "run_lineage_edges",
    "spellings",
    "guids",
    "bindings",
    "datasets",
    "search_texts",
    "observations",
    "job_names",
    "jobs",
    "edges",
)
_RUN_IDS = {"run_id", "reported_id", "parent_id", "parent_run_id", "head_id", "root_id", "dag_run_id", "alias"}
_NAMES = {"name", "path", "qualified_name", "names_text", "text"}
_IDS_PER_COPY = 1_000_000

Change = Callable[[sa.Column[Any]], sa.ColumnElement[Any]]


def multiply(database: Database, times: int, span: timedelta) -> None:
    """`span` is the time that the catalog's runs cover."""
    is_sqlite = isinstance(database, Sqlite)
    engine = sa.create_engine(database.url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -1000000" if is_sqlite else "SET maintenance_work_mem = '1GB'")
        for name in (*_HISTORY, *_GRAPH):
            changes = (
                _earlier(number, span, is_sqlite) if name in _HISTORY else _elsewhere(number, is_sqlite)
                for number in range(1, times)
            )
            _copy(connection, metadata.tables[name], list(changes))
    engine.dispose()


def _copy(connection: sa.Connection, table: sa.Table, changes: list[Change]) -> None:
    connection.exec_driver_sql(f"CREATE TEMPORARY TABLE originals AS SELECT * FROM {table.name}")
    originals = sa.Table("originals", sa.MetaData(), *(sa.Column(column.name, column.type) for column in table.c))
    for index in table.indexes:
        index.drop(connection)
    for change in changes:
        connection.execute(table.insert().from_select(table.c.keys(), sa.select(*map(change, originals.c))))
    for index in table.indexes:
        index.create(connection)
    originals.drop(connection)


def _earlier(number: int, span: timedelta, is_sqlite: bool) -> Change:
    shift = span * number

    def change(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
        if column.name in _RUN_IDS:
            return sa.case((column == "", column), else_=sa.literal(f"{number:03}").concat(column))
        if isinstance(column.type, UtcTime) and is_sqlite:
            return sa.func.date(column, f"-{shift.days} days").concat(sa.func.substr(column, 11))
        return column - sa.literal(shift) if isinstance(column.type, UtcTime) else column

    return change


def _elsewhere(number: int, is_sqlite: bool) -> Change:
    def change(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
        if isinstance(column.type, sa.Uuid):
            digits = sa.func.replace(sa.cast(column, sa.Text), "-", "")
            text = sa.literal(f"{number:04}").concat(sa.func.substr(digits, 1, 28))
            return sa.case((column == NOWHERE, column), else_=text if is_sqlite else sa.cast(text, sa.Uuid))
        if column.name == "id":
            return column + number * _IDS_PER_COPY
        if column.name in _NAMES:
            return sa.func.replace(column, "t0", f"copy{number}_")
        return column.concat(f"_{number}") if column.name == "dag_id" else column

    return change
