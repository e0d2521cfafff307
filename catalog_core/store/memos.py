"""Small named values that outlive a process."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from catalog_core.store.batches import insert_missing, select_in, upsert
from catalog_core.store.tables import memos

_MEMOS = sa.select(memos)


def list_under(connection: sa.Connection, prefix: str) -> dict[str, str]:
    """The memos whose names begin with `prefix`, by the rest of their names."""
    rows = connection.execute(sa.select(memos).where(sa.func.substr(memos.c.name, 1, len(prefix)) == prefix))
    return {row.name.removeprefix(prefix): row.value for row in rows}


def load(connection: sa.Connection, names: Iterable[str]) -> dict[str, str]:
    return {row.name: row.value for row in select_in(connection, _MEMOS, memos.c.name, names)}


def save(connection: sa.Connection, values: Mapping[str, str]) -> None:
    upsert(connection, memos, [{"name": name, "value": value} for name, value in sorted(values.items())])


def keep_first(connection: sa.Connection, name: str, value: str) -> str:
    """Store `value` unless the memo exists, and return what is stored."""
    insert_missing(connection, memos, [{"name": name, "value": value}])
    return str(connection.scalar(sa.select(memos.c.value).where(memos.c.name == name)))


def swap(connection: sa.Connection, name: str, value: str) -> str | None:
    """Store `value`, and return what it replaces."""
    former: str | None = connection.scalar(sa.select(memos.c.value).where(memos.c.name == name))
    save(connection, {name: value})
    return former
