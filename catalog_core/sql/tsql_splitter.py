"""Where a statement ends in T-SQL, which needs no semicolons."""

from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import Token

_VERBS = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"}
_STARTERS = _VERBS | {
    *("ALTER", "CREATE", "DROP", "TRUNCATE", "BULK", "GRANT", "REVOKE", "DENY", "USE", "SET", "DBCC", "WITH"),
    *("BEGIN", "END", "COMMIT", "ROLLBACK", "SAVE", "IF", "ELSE", "WHILE", "BREAK", "CONTINUE", "GOTO", "RETURN"),
    *("DECLARE", "EXEC", "EXECUTE", "PRINT", "RAISERROR", "THROW", "WAITFOR", "OPEN", "FETCH", "CLOSE", "DEALLOCATE"),
}
# No statement ends with one of these.
_UNFINISHED = {",", "UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "OR", "WITH", "BULK", "GRANT", "REVOKE", "DENY"}
# Clauses that open with a statement's keyword.
_CLAUSES = (
    *("WITH SCHEMABINDING", "WITH ENCRYPTION", "WITH VIEW_METADATA"),
    *("ALTER COLUMN", "DROP COLUMN", "DROP CONSTRAINT", "SET (", "SET NULL", "SET DEFAULT"),
    *("DELETE CASCADE", "DELETE NO", "DELETE SET", "UPDATE CASCADE", "UPDATE NO", "UPDATE SET"),
)
_AWAITED = {"WITH": _VERBS, "INSERT": {"SELECT", "VALUES", "EXEC", "EXECUTE"}, "UPDATE": {"SET"}}


def take_statement(cursor: Cursor) -> list[Token]:
    """Take tokens up to the keyword that opens the next statement."""
    start = cursor.index
    verb = ""
    awaited: set[str] = set()
    for key in cursor.walk():
        if cursor.index == start or key in awaited or (key == "WITH" and cursor.peek(-1) == "AS"):
            verb, awaited = key, set() if cursor.at("UPDATE STATISTICS") else _AWAITED.get(key, set())
        elif verb != "MERGE" and _opens_statement(cursor):  # MERGE must have its semicolon.
            break
    return cursor.tokens[start : cursor.index]


def _opens_statement(cursor: Cursor) -> bool:
    key = cursor.peek()
    if key not in _STARTERS or cursor.peek(-1) in _UNFINISHED or cursor.at(*_CLAUSES):
        return False
    if key == "WITH":
        return cursor.peek(1) != "(" and cursor.peek(2) in ("AS", "(")
    if key == "FETCH":
        return cursor.peek(-1) not in ("ROW", "ROWS")
    return not cursor.at("IF EXISTS") or cursor.peek(2) == "("
