"""A crawl under way: it picks the names that are wanted, masks what is read, and notes what cannot be."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from catalog_core.addresses import without_credentials
from catalog_core.masking import Masker
from catalog_core.sources.crawlers.findings import Column, Parts, Patterns, Table
from catalog_core.sources.servers import Server

Progress = Callable[[int, int], object]
"""Is told how many tables have been read, and how many there are."""

# A server that has gone would otherwise time out once for each table that is left.
_MAX_FAILURES_IN_A_ROW = 10


class Inventory:
    def __init__(self, server: Server, patterns: Patterns, progress: Progress) -> None:
        self.tables: list[Table] = []
        self.partitions: list[Parts] = []
        self.gaps: list[str] = []
        self._server, self._patterns, self._progress = server, patterns, progress
        self._masker = Masker(server.secrets())

    def visit(self, names: Iterable[Parts], read: Callable[[Parts], Table]) -> None:
        wanted, failures = sorted(parts for parts in names if self._patterns.allow(".".join(parts))), 0
        for done, parts in enumerate(wanted, 1):
            try:
                self.tables.append(self._masked(read(parts)))
                failures = 0
            except Exception as error:
                self.gaps.append(f"{'.'.join(parts)} cannot be read: {self._server.cause_of(error)}.")
                failures += 1
            if failures == _MAX_FAILURES_IN_A_ROW and done < len(wanted):
                self.gaps.append(f"The crawl stopped there, and left {len(wanted) - done:,} more unread.")
                return
            self._progress(done, len(wanted))

    def take(self, tables: Iterable[Table]) -> None:
        """Record the tables of a system that tells of them all at once."""
        by_name = {table.parts: table for table in tables}
        self.visit(by_name, by_name.__getitem__)

    def _masked(self, table: Table) -> Table:
        def prose(text: str | None) -> str | None:
            return self._masker.text(text) if text else None

        return replace(
            table,
            columns=tuple(replace(column, comment=prose(column.comment)) for column in table.columns),
            comment=prose(table.comment),
            location=without_credentials(table.location) if table.location else None,
            definition=self._masker.sql(table.definition) if table.definition else None,
        )


def quoted(parts: Iterable[str], mark: str = '"') -> str:
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts)


def create_view(parts: Parts, columns: Sequence[Column], query: str | None, mark: str = '"') -> str | None:
    """A CREATE VIEW that names the columns. Most systems keep only the query, which need not name them."""
    names = ", ".join(quoted([column.name], mark) for column in columns)
    return f"CREATE VIEW {quoted(parts, mark)} {f'({names}) ' if names else ''}AS {query}" if query else None
