"""What a new column may break: SQL that counts columns, and an insert that leaves a required one empty."""

from collections.abc import Iterator, Sequence

from catalog_core import sql
from catalog_core.check.changes import Change
from catalog_core.check.outcomes import Gained
from catalog_core.check.proposals import listed
from catalog_core.check.tables import Tables
from catalog_core.check.users import Users
from catalog_core.lineage.columns import ANY
from catalog_core.model.records import SqlScript


def doubts_of_gains(change: Change, tables: Tables, users: Users) -> Iterator[str]:
    for gained in _gains(change, tables):
        test, doubt = {
            "added": (_counts_columns, "is new, and the number of columns may matter to"),
            "required": (_leaves_empty, "needs a value, and may get none from"),
        }[gained.kind]
        upset = {name for name, own in users.sql_around(gained.dataset.guid, change) if test(own, gained, tables)}
        if upset:
            yield f"{change.part.label}: {gained.dataset.path}.{gained.column} {doubt} {listed(sorted(upset))}."


def _gains(change: Change, tables: Tables) -> Iterator[Gained]:
    yield from (gained for gained in change.new.gained if gained not in change.old.gained)
    for guid, shape in change.new.rebuilt.items():
        row = change.new.rows[guid]
        had = {*change.old.rebuilt.get(guid, ()), *(name.casefold() for name, _ in tables.columns_of(row))}
        yield from (Gained(row, name, "added") for name in shape if had and name not in {ANY, *had})


def _counts_columns(scripts: Sequence[SqlScript], gained: Gained, tables: Tables) -> bool:
    """It inserts `*` of the table into another, or fills the table by position. PostgreSQL forgives the latter."""
    row = gained.dataset
    for script in scripts:
        for text, statements in zip(script.texts, tables.statements(script, expand_stars=False), strict=True):
            if row.system != "postgres" and row.name.casefold() in sql.filled_by_position(text, script.target.dialect):
                return True
            for statement in (statement for statement in statements if not statement.creates):
                edges = (edge for write in statement.writes for edge in write.columns if edge.target)
                if any(edge.source.name == ANY and row in statement.rows(edge.source.table) for edge in edges):
                    return True
    return False


def _leaves_empty(scripts: Sequence[SqlScript], gained: Gained, tables: Tables) -> bool:
    return any(
        gained.dataset in statement.rows(write.target)
        and gained.column.casefold() not in map(str.casefold, write.names)
        for script in scripts
        for statements in tables.statements(script)
        for statement in statements
        for write in statement.writes
        if write.mode in ("append", "overwrite", "upsert") and not statement.creates
    )
