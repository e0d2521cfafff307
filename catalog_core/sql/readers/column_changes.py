"""The columns that an `ALTER TABLE` adds, drops, renames or gives another type."""

from collections.abc import Iterator

from catalog_core.sql.columns.rows import Field, Rows
from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import to_text
from catalog_core.sql.model import STAR, ColumnChange, Table
from catalog_core.sql.readers.declarations import read_column_list

_NOT_COLUMNS = (
    *("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK", "INDEX", "KEY", "PARTITION", "PROJECTION"),
    *("PERIOD FOR", "CLUSTERING KEY", "ROW ACCESS", "ALL ROW", "SEARCH OPTIMIZATION", "SYSTEM VERSIONING", "UNUSED"),
    *("EXCLUDE", "FULLTEXT", "SPATIAL", "IF NOT EXISTS PARTITION", "IF EXISTS PARTITION"),
)
# After a column's name, these change something other than its type.
_NOT_TYPES = ("SET", "DROP", "ADD", "UNSET", "RESET", "RESTART", "COMMENT", "DEFAULT", "NULL", "NOT", "FIRST", "AFTER")
_AFTER_TYPE = ("USING", "COLLATE", *_NOT_TYPES[-6:])
_SELF_FILLING = ("DEFAULT", "GENERATED", "IDENTITY", "AUTO_INCREMENT", "SERIAL", "BIGSERIAL")
_VERBS = ("ADD", "ALTER", "CHANGE", "DROP", "MODIFY", "RENAME", "SET")


def read_column_changes(cursor: Cursor, table: Table) -> Iterator[ColumnChange]:
    """From just after the table's name."""
    for verb, action, _ in _column_actions(cursor):
        yield from _changes(verb, action, table)


def read_named_columns(cursor: Cursor) -> list[str]:
    """The columns that must be there for it to run. From just after the table's name."""
    return [action.token().name for verb, action, optional in _column_actions(cursor) if verb != "ADD" and not optional]


def _column_actions(cursor: Cursor) -> Iterator[tuple[str, Cursor, bool]]:
    """Each verb, with a cursor at its column's name, and whether it has an `IF EXISTS`."""
    verb, is_column = None, False
    for action in cursor.items():
        # Some dialects give the verb only once: `DROP COLUMN a, b`.
        is_bare_name = verb == "DROP" and action.peek(1) == ";"
        if action.accept("COLUMN"):
            is_column = True
        elif action.at(*_VERBS) or not (is_bare_name or cursor.dialect.family in ("snowflake", "tsql")):
            verb = action.accept(*_VERBS)
            is_column = bool(action.accept("COLUMNS", "COLUMN")) or not action.at(*_NOT_COLUMNS)
        optional = bool(action.accept("IF EXISTS", "IF NOT EXISTS"))
        if verb == "RENAME" and "TO" not in (action.peek(1), action.peek(3)):  # It is the table that is renamed.
            continue
        if is_column and verb and verb != "SET":
            for one in action.group().items() if action.at("(") else [action]:
                if one.token().kind in ("word", "quoted"):
                    yield verb, one, optional


def _changes(verb: str, cursor: Cursor, table: Table) -> Iterator[ColumnChange]:
    column = cursor.take().name
    if cursor.fork().seek("NOT NULL") and not cursor.at("DROP") and not cursor.fork().seek(*_SELF_FILLING):
        yield ColumnChange(table, column, "required")
    if verb == "ADD":
        yield ColumnChange(table, column, "added")
    elif verb == "DROP":
        yield ColumnChange(table, column, "dropped")
    elif verb == "RENAME" or cursor.at("RENAME TO"):
        cursor.accept("RENAME TO", "TO")
        yield ColumnChange(table, column, "renamed", cursor.take().name)
    elif verb == "CHANGE" and not cursor.at("TYPE") and (new := cursor.take().name).lower() != column.lower():
        yield ColumnChange(table, column, "renamed", new)
    elif cursor.accept("SET DATA TYPE", "TYPE") or not cursor.at(*_NOT_TYPES, ";"):
        yield ColumnChange(table, column, "retyped", to_text(cursor.until(*_AFTER_TYPE)))


def alter_columns(cursor: Cursor, rows: Rows) -> Rows:
    """What the actions of an `ALTER TABLE` make of its columns."""
    adding = False
    for action in cursor.fork().items():
        if action.accept("RENAME COLUMN", "CHANGE COLUMN", "CHANGE", "RENAME"):
            old = action.take().name
            action.accept("TO")
            rows = rows.substituted(old, Field(action.take().name, rows.find(old)))
        elif action.accept("DROP COLUMN IF EXISTS", "DROP COLUMNS", "DROP COLUMN", "DROP"):
            rows = rows.without({name.lower() for name in action.column_list() or [action.take().name]})
        elif verb := action.accept("ADD COLUMNS", "ADD COLUMN", "ADD", "REPLACE COLUMNS") or (adding and "ADD"):
            adding = cursor.dialect.family in ("snowflake", "tsql")  # They need the word only once.
            action.accept("IF NOT EXISTS")
            if not action.at("PARTITION", "INDEX", "KEY"):
                added = read_column_list(action.group() if action.at("(") else action.fork())
                kept = () if verb == "REPLACE COLUMNS" else rows.without({name.lower() for name, _ in added}).fields
                rows = Rows((*kept, *(Field(name) for name, _ in added)), rows.filters)
        if action.seek("FIRST", "AFTER"):
            rows = Rows((Field(STAR), *rows.fields, Field(STAR)), rows.filters)  # Their order is no longer known.
    return rows
