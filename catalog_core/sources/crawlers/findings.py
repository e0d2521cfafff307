"""What a crawl found, as the system spells it. Workers send this to the server, which compares it with the catalog."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta

from catalog_core.model.records import DatasetRef, Id, Name, Time, Value

Parts = tuple[str, ...]


class Column(Value, frozen=True):
    name: str
    type: str | None = None
    comment: str | None = None


class Table(Value, frozen=True):
    """A table, a view or a topic."""

    parts: Annotated[tuple[Name, ...], Meta(min_length=1)]
    columns: tuple[Column, ...] = ()
    comment: str | None = None
    owner: str | None = None
    location: Name | None = None
    object_id: str | None = None
    created_at: Time | None = None
    definition: str | None = None
    """A view's `CREATE` statement."""
    same_as: DatasetRef | None = None


class Site(Value, frozen=True):
    """What was crawled: an OpenLineage namespace, and the leading parts of every name that was looked for."""

    namespace: Name
    root: tuple[Name, ...] = ()


class Patterns(Value, frozen=True):
    """Shell patterns, in any case. Each is tried on the whole dotted name, and on what follows each of its dots."""

    include: tuple[Name, ...] = ()
    exclude: tuple[Name, ...] = ()

    def allow(self, name: str) -> bool:
        parts = name.casefold().split(".")
        tails = [".".join(parts[start:]) for start in range(len(parts))]

        def match(patterns: Sequence[str]) -> bool:
            return any(fnmatchcase(tail, pattern.casefold()) for pattern in patterns for tail in tails)

        return (not self.include or match(self.include)) and not match(self.exclude)


class Crawl(Value, frozen=True):
    system: Id
    site: Site
    started_at: Time
    tables: tuple[Table, ...]
    patterns: Patterns = Patterns()
    gaps: tuple[str, ...] = ()
    """What could not be read. With any, the crawl is partial."""
    connection: Id | None = None
    job_namespace: Name = ""
    partitions: tuple[Annotated[tuple[Name, ...], Meta(min_length=1)], ...] = ()
    """Tables that count as part of another. They are not listed, and they are not gone."""

    @property
    def collector(self) -> str:
        return f"crawl:{self.system}"
