"""What one run or job version shows of columns, from its SQL and from what its events say."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from catalog_core import sql
from catalog_core.model.records import ColumnKind

D = TypeVar("D", bound=Hashable)
"""Whatever stands for a dataset."""

ANY = "*"
"""The columns that nothing names."""
_WEAKEST_FIRST: tuple[ColumnKind, ...] = ("indirect", "unknown", "direct")


class Feed(NamedTuple):
    """With no `target`, the source bears on whole rows."""

    source: str
    target: str | None
    kind: ColumnKind


@dataclass
class Trace(Generic[D]):
    feeds: dict[tuple[D, D], set[Feed]] = field(default_factory=dict)
    """By source and target. A pair that is missing was not traced; an empty one involves no column."""
    reads: dict[D, set[str]] = field(default_factory=dict)
    """The folded names of all the columns read, for the datasets that SQL was seen to read."""

    def add(self, source: D, target: D, feeds: Iterable[Feed]) -> None:
        self.feeds.setdefault((source, target), set()).update(feeds)

    def add_statement(self, statement: sql.Statement, place: Callable[[sql.Name], D | None]) -> None:
        if statement.unresolved:
            return
        placed = {name: dataset for name in _names(statement) if (dataset := place(name)) is not None}
        for name in placed.keys() & set(statement.reads):
            read = (column.name.casefold() for column in statement.column_reads if column.table == name)
            self.reads.setdefault(placed[name], set()).update(read)
        for write in (write for write in statement.writes if write.target in placed):
            for source in placed.keys() & {*write.sources, *(edge.source.table for edge in write.columns)}:
                own = (Feed(e.source.name, e.target, e.kind) for e in write.columns if e.source.table == source)
                self.add(placed[source], placed[write.target], own)
        for old, new in statement.renames:
            if old in placed and new in placed:
                self.add(placed[old], placed[new], [Feed(ANY, ANY, "direct")])

    def bridge(self, is_temporary: Callable[[D], bool]) -> None:
        """Join what fills each temporary to what is made from it."""
        for middle in [d for d in dict.fromkeys(target for _, target in self.feeds) if is_temporary(d)]:
            into = [(source, feeds) for (source, target), feeds in self.feeds.items() if target == middle]
            out = [(target, feeds) for (source, target), feeds in self.feeds.items() if source == middle]
            for source, first in into:
                for target, second in out:
                    self.add(source, target, list(_composed(first, second)))


def _names(statement: sql.Statement) -> set[sql.Name]:
    written = (name for write in statement.writes for name in (write.target, *write.sources))
    return {*statement.reads, *written, *(table for pair in statement.renames for table in pair)}


def _composed(first: set[Feed], second: set[Feed]) -> Iterator[Feed]:
    for feed in first:
        if feed.target is None:
            yield feed
        if feed.target:
            for then in from_column(second, feed.target):
                source = then.source if feed.source == feed.target == ANY else feed.source
                yield Feed(source, then.target, min(feed.kind, then.kind, key=_WEAKEST_FIRST.index))


def from_column(feeds: Iterable[Feed], column: str) -> list[Feed]:
    """What a column feeds, with each `*` that stands for it filled in."""
    return [
        Feed(column, column if feed.target == ANY else feed.target, feed.kind) if feed.source == ANY else feed
        for feed in feeds
        if column == ANY or feed.source.casefold() in (column.casefold(), ANY)
    ]


def into_column(by_source: Sequence[set[Feed]], column: str) -> list[list[Feed]]:
    """What feeds a column, for each source of one job's write. Only a column that none names can come through a `*`."""
    named = [
        [f for f in feeds if column == ANY or (f.target or column).casefold() == column.casefold()]
        for feeds in by_source
    ]
    if column == ANY or any(feed.target for feeds in named for feed in feeds):
        return named
    starred = [[feed for feed in feeds if feed.target == ANY] for feeds in by_source]
    sure = sum(map(bool, starred)) == 1
    return [
        rows + [Feed(column if f.source == ANY else f.source, column, f.kind if sure else "unknown") for f in stars]
        for rows, stars in zip(named, starred, strict=True)
    ]
