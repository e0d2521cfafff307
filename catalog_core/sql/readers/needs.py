"""The tables and columns that a statement names and takes no data from. It fails once one of them has gone.

`CREATE INDEX ON t (lower(a)) WHERE b` needs `t`, `t.a` and `t.b`. In doubt, a word is taken for a column.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import Token
from catalog_core.sql.model import Statement, Table
from catalog_core.sql.names import cut
from catalog_core.sql.problems import UnreadableError
from catalog_core.sql.readers.column_changes import read_named_columns

Need = tuple[Table, str | None]

_BEFORE_OPERAND = {
    *("AND", "OR", "NOT", "CASE", "WHEN", "THEN", "ELSE", "BETWEEN", "LIKE", "ILIKE", "IN", "FROM", "FOR", "ZONE"),
    *("WHERE", "SELECT", "DISTINCT", "BY", "USING"),
}
_VALUES = {"NULL", "TRUE", "FALSE"}
_KEYS = ("PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK", "EXCLUDE", "INDEX", "KEY", "FULLTEXT", "SPATIAL")
_TABLE_KINDS = ("TABLE", "VIEW", "MATERIALIZED VIEW", "FOREIGN TABLE", "OBJECT ::")
_OTHER_KINDS = (
    *("ALL", "FUTURE", "SCHEMA", "DATABASE", "CATALOG", "SEQUENCE", "FUNCTION", "PROCEDURE", "ROUTINE", "TYPE"),
    *("DOMAIN", "LANGUAGE", "TABLESPACE", "FOREIGN", "LARGE", "WAREHOUSE", "STAGE", "ACCOUNT", "*"),
)


def find_needs(cursor: Cursor, statement: Statement) -> tuple[Need, ...]:
    """The tables and columns that a statement needs, as written. `statement` is what its reader made of it."""
    needs: list[Need] = [
        (write.target, key)
        for write in statement.writes
        for key, _ in write.partition
        if isinstance(write.target, Table)
    ]
    if find := _FINDERS.get(cursor.peek()):
        with suppress(UnreadableError):  # What was found by then still counts.
            for need in find(cursor.fork(1)):
                needs.append(need)
    return tuple(needs)


def _of(table: Table, columns: Iterable[str] = ()) -> list[Need]:
    return [(table, None), *((table, column) for column in columns)]


def _column(cursor: Cursor) -> list[Need]:
    """Take `s.t.a`."""
    path = cursor.table()
    return _of(cut(path, 0, -1), path.parts[-1:]) if len(path.parts) > 1 else []


def _operands(tokens: list[Token]) -> Iterator[str]:
    """The names that stand where a value can begin, less those of functions, types and qualifiers."""
    edge = Token("symbol", "", ",")
    padded = [edge, *tokens, edge, edge]
    for before, token, after, next_but_one in zip(padded, tokens, padded[2:], padded[3:], strict=False):
        is_name = token.kind == "quoted" or (token.kind == "word" and not token.text[0].isdigit())
        opens = before.key in _BEFORE_OPERAND or (before.kind == "symbol" and before.key not in (")", "]", "::"))
        is_call = after.key == "(" and not next_but_one.text.isdigit()  # MySQL indexes a prefix as `a(10)`.
        is_keyword = token.key in _VALUES or token.key in _BEFORE_OPERAND or after.kind == "string"
        if is_name and opens and not (is_call or is_keyword or after.key == "."):
            yield token.name


def _in_clauses(cursor: Cursor) -> Iterator[str]:
    """The columns in the brackets and the `WHERE` that are left, up to any `REFERENCES`. Options have none."""
    while not cursor.at(";", "REFERENCES"):
        if cursor.accept("WHERE"):
            yield from _operands(cursor.until("WITH", "ZORDER"))
        elif cursor.at("("):
            is_options = cursor.peek(-1) in ("WITH", "OPTIONS", "IDENTITY")
            tokens = cursor.group().tokens
            if not is_options:
                yield from _operands(tokens)
        else:
            cursor.take()


def _in_table(cursor: Cursor) -> list[Need]:
    """Take a table's name, and all the clauses after it."""
    cursor.accept("ONLY", "TABLE")
    return _of(cursor.table(), _in_clauses(cursor))


def _in_list(cursor: Cursor) -> Iterator[Need]:
    """Take `t (a, b), u`."""
    for item in cursor.items():
        if item.tokens:
            yield from _in_table(item)


def _references(cursor: Cursor) -> Iterator[Need]:
    cursor.skip_to({"REFERENCES"})
    while cursor.accept("REFERENCES"):
        yield from _of(cursor.table(), cursor.column_list())
        cursor.skip_to({"REFERENCES"})


def _create(cursor: Cursor) -> Iterator[Need]:
    kinds = ("INDEX", "STATISTICS", "POLICY", "TRIGGER", "PUBLICATION", "SEQUENCE", "TABLE")
    cursor.until(*kinds, "VIEW", "AS")
    match cursor.accept(*kinds):
        case "TABLE":
            yield from _references(cursor)
        case "SEQUENCE" if cursor.seek("OWNED BY"):
            yield from _column(cursor)
        case "PUBLICATION" if cursor.seek("TABLE"):
            yield from _in_list(cursor)
        case "TRIGGER":
            events = cursor.over(cursor.until("ON"))
            columns = _operands(events.until("OR")) if events.seek("UPDATE OF") else ()
            cursor.expect("ON")
            table = cursor.table()
            tested = _operands(cursor.until()) if cursor.seek("WHEN") else ()
            yield from _of(table, [*columns, *tested])
        case "STATISTICS" if cursor.seek("ON") and cursor.fork().seek("FROM"):
            columns = _operands(cursor.until("FROM"))
            cursor.take()
            yield from _of(cursor.table(), columns)
        case "INDEX" | "STATISTICS" | "POLICY" if cursor.seek("ON"):
            yield from _in_table(cursor)


def _alter(cursor: Cursor) -> Iterator[Need]:
    if not cursor.accept(*_TABLE_KINDS):
        yield from _create(cursor)  # A policy, a sequence or a publication names columns as it did when it was made.
        return
    is_optional = cursor.accept("IF EXISTS")
    cursor.accept("ONLY")
    table = cursor.table()
    if not is_optional:
        yield table, None
    yield from ((table, column) for column in read_named_columns(cursor.fork()))
    for action in cursor.fork().items():
        yield from ((table, column) for column in _in_action(action))
    yield from _references(cursor)


def _in_action(action: Cursor) -> Iterator[str]:
    """The columns in the keys and expressions of one action of an `ALTER TABLE`."""
    if (action.fork().seek("TYPE") and action.seek("USING")) or action.accept("DELETE", "UPDATE"):
        yield from _operands(action.until())
    elif (after := action.fork()).seek("AFTER"):
        yield after.take().name
    if action.at("ADD (") and action.take():
        for item in action.group().items():
            yield from _in_action(item)
    elif action.seek(*_KEYS, "AS", "CLUSTER BY", "ORDER BY", "SORTKEY", "PARTITION"):
        yield from _in_clauses(action)


def _comment(cursor: Cursor) -> Iterator[Need]:
    """Also `SECURITY LABEL`."""
    if cursor.seek("ON"):
        if cursor.accept("COLUMN"):
            yield from _column(cursor)
        elif cursor.accept(*_TABLE_KINDS):
            yield from _of(cursor.table())


def _rights(cursor: Cursor) -> Iterator[Need]:
    columns = list(_in_clauses(cursor.over(cursor.until("ON"))))
    if cursor.accept("ON") and (cursor.accept(*_TABLE_KINDS) or not cursor.at(*_OTHER_KINDS)):
        tables = cursor.tables()
        columns += cursor.column_list()
        for table in tables:
            yield from _of(table, columns)


def _upkeep(cursor: Cursor) -> Iterator[Need]:
    """`ANALYZE t (a)` in its many spellings, `VACUUM` and `OPTIMIZE`."""
    if cursor.at("("):
        cursor.group()
    while cursor.accept("FULL", "FREEZE", "VERBOSE", "ANALYZE", "ANALYSE", "LOCAL", "TABLE", "INCREMENTAL", "STATS"):
        pass
    listed = cursor.fork()
    if listed.seek("FOR COLUMNS", "HISTOGRAM ON", "ZORDER BY"):
        table = cursor.table()
        yield from _of(table, [*_in_clauses(cursor), *_operands(listed.until())])
    else:
        yield from _in_list(cursor)


def _collect(cursor: Cursor) -> Iterator[Need]:
    """Teradata's `COLLECT STATISTICS COLUMN (a) ON t`, whose columns may also come last."""
    columns = [after.name for token, after in pairwise(cursor.tokens) if token.key == "COLUMN" and after.key != "("]
    columns += _in_clauses(cursor.fork())
    cursor.expect("ON")
    yield from _of(cursor.table(), columns)


def _declare(cursor: Cursor) -> Iterator[Need]:
    """`DECLARE v t.a%TYPE`."""
    cursor.take()
    cursor.accept("CONSTANT")
    path = cursor.until("%")
    if cursor.at("% TYPE"):
        yield from _column(cursor.over(path))


_FINDERS: dict[str, Callable[[Cursor], Iterator[Need]]] = {
    "CREATE": _create,
    "ALTER": _alter,
    "COLLECT": _collect,
    "DECLARE": _declare,
    **dict.fromkeys(("COMMENT", "SECURITY"), _comment),
    **dict.fromkeys(("GRANT", "REVOKE", "DENY"), _rights),
    **dict.fromkeys(("ANALYZE", "ANALYSE", "VACUUM", "OPTIMIZE", "COMPUTE"), _upkeep),
}
