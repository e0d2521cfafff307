"""Producers name a temporary table as if it were in the default schema. The SQL that they quote says what it is."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from catalog_core import sql
from catalog_core.memo import Memo
from catalog_core.model.records import DatasetRef

T = TypeVar("T")


def temporaries_in(text: str, namespaces: Iterable[str]) -> frozenset[str]:
    """The folded names that it gives to temporary tables alone. The namespaces of its datasets tell its dialect."""
    if not sql.may_name(text, "temp", "temporary", "volatile"):
        return frozenset()
    schemes = (namespace.partition(":")[0].lower() for namespace in namespaces)
    return _remembered(next(filter(sql.is_dialect, schemes), None))[text]


def with_temporaries(value: T, names: frozenset[str]) -> T:
    """A record in which the tables of these names are marked."""

    def marked(item: Any) -> Any:
        if isinstance(item, DatasetRef):
            return replace(item, temporary=item.name.rpartition(".")[2].lower() in names)
        if isinstance(item, Struct):
            return replace(item, **{name: marked(field) for name, field in asdict(item).items()})
        return tuple(map(marked, item)) if isinstance(item, tuple) else item

    return cast(T, marked(value))


@cache
def _remembered(dialect: str | None) -> Memo[str, frozenset[str]]:
    """Each event of a run quotes the same SQL."""
    return Memo(partial(_find_temporaries, dialect=dialect), 2**20)


def _find_temporaries(text: str, dialect: str | None) -> frozenset[str]:
    temporary: list[sql.Name] = []
    lasting: list[sql.Name] = []
    for statement in sql.analyse(text, dialect):
        temporary += statement.temporaries
        lasting += (*statement.reads, *(write.target for write in statement.writes))
        lasting += (table for pair in statement.renames for table in pair)
        # A bare `DROP TABLE IF EXISTS t` is how a script clears the way for its temporary `t`.
        lasting += (table for table in statement.drops if len(table.parts) > 1)
    return _last_parts(temporary) - _last_parts(lasting)


def _last_parts(names: Iterable[sql.Name]) -> frozenset[str]:
    return frozenset(name.parts[-1].lower() for name in names if isinstance(name, sql.Table))
