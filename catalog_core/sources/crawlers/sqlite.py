"""A SQLite file. Its tables have no ids, owners or creation times."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from catalog_core.errors import InvalidInputError
from catalog_core.sources.crawlers.findings import Column, Parts, Site, Table
from catalog_core.sources.crawlers.inventory import Inventory
from catalog_core.sources.servers import CONNECT_SECONDS, Server

_TABLES = r"""
SELECT name, CASE WHEN type = 'view' THEN sql END FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
_COLUMNS = "SELECT name, nullif(type, '') FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid"
_WRITE_VERSION = slice(18, 19)
_WRITE_AHEAD = b"\x02"


def read(server: Server, inventory: Inventory) -> Site:
    path = _find(server)
    with (
        only_reading(path, inventory) as options,
        closing(sqlite3.connect(f"{path.as_uri()}?{urlencode(options)}", CONNECT_SECONDS, uri=True)) as connection,
    ):
        definitions: dict[Parts, str | None] = {(name,): sql for name, sql in connection.execute(_TABLES)}

        def table(parts: Parts) -> Table:
            columns = tuple(Column(*row) for row in connection.execute(_COLUMNS, parts))
            return Table(parts, columns, definition=definitions[parts])

        inventory.visit(definitions, table)
    return Site(f"sqlite://{path}")


@contextmanager
def only_reading(path: Path, inventory: Inventory) -> Iterator[dict[str, str]]:
    """Yield the options with which SQLite opens the file and makes no other.

    Even a reader makes the two side files of a write-ahead log, and the owner may have no right to write to ours.
    """
    has_log, has_index = (Path(f"{path.resolve()}-{side}").exists() for side in ("wal", "shm"))
    if has_log and not has_index:
        raise InvalidInputError(f"{path} has a -wal file but no -shm file. Open it once as its owner, and crawl again.")
    if has_log or not _uses_log(path):
        yield {"mode": "ro"}
        return
    # No program has it open. This takes no lock, so one may begin to write meanwhile.
    written = path.stat().st_mtime_ns
    yield {"mode": "ro", "immutable": "1"}
    if path.stat().st_mtime_ns != written:
        inventory.gaps.append(f"{path} changed as it was read.")


def _uses_log(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_WRITE_VERSION.stop)[_WRITE_VERSION] == _WRITE_AHEAD


def _find(server: Server) -> Path:
    """To SQLAlchemy `sqlite:///a/b.db` is relative, and to OpenLineage it is absolute."""
    written = "/".join(filter(None, [server.authority, server.path]))
    for path in (Path(written).absolute(), Path("/", written)):
        if path.is_file():
            return path
    raise InvalidInputError(f"There is no file at {written!r}. Write the URL like sqlite:////data/shop.db.")
