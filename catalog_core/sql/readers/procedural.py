"""Calls, declarations, assignments and conditions."""

from dataclasses import replace

from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import words
from catalog_core.sql.model import Statement, Table
from catalog_core.sql.names import UNKNOWN, Temporary, cut, splice, table_from_text
from catalog_core.sql.problems import CALLS
from catalog_core.sql.readers.declarations import declared_rows, read_declared_columns
from catalog_core.sql.readers.queries import combine, read_query, write_to
from catalog_core.sql.session import Draft, Session


def read_call(cursor: Cursor, session: Session) -> Statement:
    cursor.take()
    if not cursor.at("(", ";") and cursor.table().parts[-1].lower() == "sp_rename":
        return replace(_read_sp_rename(cursor), control="call")
    return Statement(control="call", unresolved=(CALLS,))


def _read_sp_rename(cursor: Cursor) -> Statement:
    arguments = {}
    for parameter in ("@OBJNAME", "@NEWNAME", "@OBJTYPE"):
        if not cursor.at(";"):
            name = cursor.take().key if cursor.peek(1) == "=" else parameter
            cursor.accept("=")
            arguments[name] = cursor.string()
            cursor.accept(",")
    if arguments.get("@OBJTYPE", "OBJECT").upper() != "OBJECT":
        return Statement()
    old = table_from_text(arguments.get("@OBJNAME", ""), cursor.dialect)
    return Statement(renames=((old, splice(cut(old, 0, -1), Table((arguments.get("@NEWNAME", UNKNOWN),)))),))


def read_do(cursor: Cursor, session: Session) -> Statement:
    """A bare `DO` is what the splitter leaves of a block whose body it could open."""
    return Statement(control="call", unresolved=() if cursor.peek(1) == ";" else (CALLS,))


def read_declare(cursor: Cursor, session: Session) -> Statement:
    if cursor.peek(1).startswith("@") and "TABLE" in (cursor.peek(2), cursor.peek(3)):
        table = Temporary((cursor.token(1).text,))
        cursor.seek("TABLE")
        return write_to(table, "overwrite", Draft(rows=declared_rows(read_declared_columns(cursor))))
    return read_subqueries(cursor, session)


def read_assignment(cursor: Cursor, session: Session) -> Statement:
    """`a.b := 1` assigns. `a.b(1)` is how PL/SQL calls a procedure."""
    if cursor.fork().seek(":=", "=") or cursor.at("DBMS_OUTPUT"):
        return read_subqueries(cursor, session)
    return Statement(control="call", unresolved=(CALLS,))


def read_perform(cursor: Cursor, session: Session) -> Statement:
    return replace(read_query(cursor.over(words("SELECT") + cursor.tokens[1:])), returns_rows=False)


def read_subqueries(cursor: Cursor, session: Session) -> Draft:
    """Read the queries in a statement that otherwise touches no table."""
    queries: list[Draft] = []
    while not cursor.at(";"):
        if cursor.at("( SELECT", "( WITH", "( INSERT", "( UPDATE", "( DELETE", "( MERGE"):
            queries.append(read_query(cursor.group()))
        elif cursor.at("SELECT") or (cursor.at("WITH") and cursor.peek(-1) in ("FOR", "IN", "IS", "QUERY", "RETURN")):
            queries.append(read_query(cursor.over(cursor.until())))
        elif cursor.take().key == "EXECUTE":
            return Draft(control="call", unresolved=(CALLS,))
    return replace(
        combine(queries), self_contained=not any(token.key == "(" for token in cursor.tokens), deterministic=False
    )
