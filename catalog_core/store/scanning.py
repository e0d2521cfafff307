"""Read every row of a table, whatever it holds, so that no column can be forgotten."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from catalog_core.content import canonical
from catalog_core.store.bulk import Row

_PAGE = 200


def pages(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Row]]:
    """In the order of the primary key. The table may be changed between pages."""
    key = list(table.primary_key.columns)
    query = rest = table.select().order_by(*key).limit(_PAGE)
    while page := connection.execute(rest).all():
        yield page
        last = (sa.literal(page[-1]._mapping[column], column.type) for column in key)
        rest = query.where(sa.tuple_(*key) > sa.tuple_(*last))


def bytes_of(value: Any) -> bytes:
    """A stored value as JSON. What is stored compressed is JSON already."""
    return value if isinstance(value, bytes) else canonical(value)
