"""What a new column may break: SQL that counts columns, and an insert that leaves a required one empty."""

from collections.abc import Iterator, Sequence

from catalog_core import sql
from catalog_core.check.comparisons import Comparison
from catalog_core.check.effects import NewColumn
from catalog_core.check.proposals import listed
from catalog_core.check.tables import Tables
from catalog_core.check.users import Users
from catalog_core.lineage.columns import ANY
from catalog_core.model.records import SqlScript


def doubts_of_new_columns(change: Comparison, tables: Tables, users: Users) -> Iterator[str]:
    for new in _new_columns(change, tables):
        test, doubt = {
            "added": (_counts_columns, "is new, and the number of columns may matter to"),
            "required": (_leaves_empty, "needs a value, and may get none from"),
        }[new.kind]
        upset = {name for name, own in users.sql_around(new.dataset.guid, change) if test(own, new, tables)}
        if upset:
            yield f"{change.part.label}: {new.dataset.path}.{new.column} {doubt} {listed(sorted(upset))}."


def _new_columns(change: Comparison, tables: Tables) -> Iterator[NewColumn]:
    yield from (new for new in change.new.new_columns if new not in change.old.new_columns)
    for guid, shape in change.new.rebuilt.items():
        row = change.new.rows[guid]
        had = {*change.old.rebuilt.get(guid, ()), *(name.casefold() for name, _ in tables.columns_of(row))}
        yield from (NewColumn(row, name, "added") for name in shape if had and name not in {ANY, *had})


def _counts_columns(scripts: Sequence[SqlScript], new: NewColumn, tables: Tables) -> bool:
    """It inserts `*` of the table into another, or fills the table by position. PostgreSQL forgives the latter."""
    row = new.dataset
    for script in scripts:
        for text, statements in zip(script.texts, tables.statements(script, expand_stars=False), strict=True):
            if row.system != "postgres" and row.name.casefold() in sql.filled_by_position(text, script.target.dialect):
                return True
            for statement in (statement for statement in statements if not statement.creates):
                edges = (edge for write in statement.writes for edge in write.columns if edge.target)
                if any(edge.source.name == ANY and row in statement.rows(edge.source.table) for edge in edges):
                    return True
    return False


def _leaves_empty(scripts: Sequence[SqlScript], new: NewColumn, tables: Tables) -> bool:
    return any(
        new.dataset in statement.rows(write.target) and new.column.casefold() not in map(str.casefold, write.names)
        for script in scripts
        for statements in tables.statements(script)
        for statement in statements
        for write in statement.writes
        if write.mode in ("append", "overwrite", "upsert") and not statement.creates
    )
