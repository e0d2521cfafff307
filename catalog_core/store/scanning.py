"""Read, count and copy every row of a table, whatever it holds, so that no column can be forgotten."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from catalog_core.content import canonical
from catalog_core.store.bulk import Row, insert
from catalog_core.store.tables import memos, metadata

_PAGE = 200


def pages(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Row]]:
    """Yield a table's rows in pages, in the order of the primary key. It may be changed between pages."""
    key = list(table.primary_key.columns)
    query = rest = table.select().order_by(*key).limit(_PAGE)
    while page := connection.execute(rest).all():
        yield page
        last = (sa.literal(page[-1]._mapping[column], column.type) for column in key)
        rest = query.where(sa.tuple_(*key) > sa.tuple_(*last))


def bytes_of(value: Any) -> bytes:
    """A stored value as JSON. What is stored compressed is JSON already."""
    return value if isinstance(value, bytes) else canonical(value)


def count_rows(connection: sa.Connection) -> dict[str, int]:
    counted = {name: sa.select(sa.func.count()).select_from(table) for name, table in metadata.tables.items()}
    return {name: connection.execute(query).scalar_one() for name, query in sorted(counted.items())}


def copy_rows(source: sa.Connection, target: sa.Connection, advance: Callable[[int], None]) -> None:
    """Copy a catalog into one on PostgreSQL. The target may hold only memos, which the source's replace."""
    target.execute(memos.delete())
    for table in metadata.sorted_tables:
        for page in pages(source, table):
            insert(target, table, [row._asdict() for row in page])
            advance(len(page))
        if (serial := table.autoincrement_column) is not None:
            # Rows that bring their own ids do not move the sequence on.
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
        target.exec_driver_sql(f"ANALYZE {table.name}")
