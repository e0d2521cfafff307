"""Put every row of one catalog into another, on PostgreSQL."""

from collections.abc import Callable

import sqlalchemy as sa

from catalog_core.store.bulk import insert
from catalog_core.store.scanning import pages
from catalog_core.store.tables import memos, metadata


def count_rows(connection: sa.Connection) -> dict[str, int]:
    counted = {name: sa.select(sa.func.count()).select_from(table) for name, table in metadata.tables.items()}
    return {name: connection.execute(query).scalar_one() for name, query in sorted(counted.items())}


def copy_rows(source: sa.Connection, target: sa.Connection, advance: Callable[[int], None]) -> None:
    """The target may hold only memos, which the source's replace."""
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
