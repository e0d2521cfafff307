"""Producers name a temporary table as if it were in the default schema. The SQL that they quote says what it is."""

import re
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from catalog_core.model.records import DatasetRef

T = TypeVar("T")

_MADE = re.compile(r"\b(?:temp|temporary|volatile)\s+(?:table|view)\s+(?:if\s+not\s+exists\s+)?[\"`]?(\w+)")


def temporaries_in(sql: str) -> set[str]:
    """Those that it never names with a schema, since a lasting table may have the same name."""
    folded = sql.lower()
    names = set(_MADE.findall(folded) if "temp" in folded or "volatile" in folded else ())
    return names - set(re.findall(r"\.[\"`]?(\w+)", folded)) if names else names


def with_temporaries(value: T, names: set[str]) -> T:
    """A record in which the tables of these names are marked."""

    def marked(item: Any) -> Any:
        if isinstance(item, DatasetRef):
            return replace(item, temporary=item.name.rpartition(".")[2].lower() in names)
        if isinstance(item, Struct):
            return replace(item, **{name: marked(field) for name, field in asdict(item).items()})
        return tuple(map(marked, item)) if isinstance(item, tuple) else item

    return cast(T, marked(value))
