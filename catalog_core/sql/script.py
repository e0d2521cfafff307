"""Runs the passes over a script.

templates ► lexer ► splitter ► readers (► parser ► relations ► tables ► columns) ► session
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from catalog_core.sql.columns.memory import ColumnMemory
from catalog_core.sql.cursor import Cursor
from catalog_core.sql.dialects import Dialect, choose_dialect
from catalog_core.sql.lexer import Token, to_text, tokenize
from catalog_core.sql.limits import MAX_SCRIPT_LENGTH, MAX_STATEMENT_TOKENS, SYNTAX, TOO_LONG, UnreadableError
from catalog_core.sql.model import Schemas, Statement
from catalog_core.sql.readers import READERS, read_statement
from catalog_core.sql.session import Session, without_guarantees
from catalog_core.sql.splitter import Piece, split
from catalog_core.sql.templates import strip_templates

_VARIABLE = re.compile(r"\$\{(?:hivevar:|hiveconf:|var:)?([\w.]+)\}")


def analyse(sql: str, dialect: str | None, schemas: Schemas | None = None) -> tuple[Statement, ...]:
    """The effect of each statement in a script, those in blocks and procedure bodies included.

    Never raises: what cannot be read is in the statement's `unresolved`. An unknown dialect counts as none.
    Columns are worked out only if `schemas` is given: pass `lambda table: None` where there is no catalog.
    """
    return analyse_session([sql], dialect, schemas)[0]


def analyse_session(
    scripts: Sequence[str], dialect: str | None, schemas: Schemas | None = None
) -> list[tuple[Statement, ...]]:
    """Like `analyse`, for scripts that run in turn on one connection and share its `USE` and temporary tables."""
    session = Session(Dialect(""), ColumnMemory(schemas) if schemas else None)
    return [tuple(_analyse_script(script, dialect, session)) for script in scripts]


def _analyse_script(sql: str, dialect: str | None, session: Session) -> Iterator[Statement]:
    routine_session = None
    for position, piece in enumerate(_pieces(sql, dialect, session), start=1):
        # What a stored body does to the session has not happened yet.
        routine_session = (routine_session or session.copy()) if piece.stored else None
        statement = _analyse_piece(piece, routine_session or session)
        keyword = piece.tokens[0].key if piece.tokens else ""
        kind = f" ({keyword})" if keyword in READERS and keyword.isalpha() else ""
        yield replace(
            statement,
            control=None if piece.stored else statement.control,
            stored=piece.stored,
            unresolved=tuple(f"Statement {position}{kind} {reason}." for reason in statement.unresolved),
            ambiguous=tuple(f"Statement {position}{kind} {doubt}." for doubt in statement.ambiguous),
        )


def _pieces(sql: str, dialect: str | None, session: Session) -> Iterator[Piece]:
    try:
        if len(sql) > MAX_SCRIPT_LENGTH:
            raise UnreadableError(TOO_LONG)
        sql = strip_templates(sql)
        session.dialect = choose_dialect(dialect, sql)
        yield from split(sql, session.dialect)
    except Exception as error:
        yield Piece([], problem=_reason(error))


def _analyse_piece(piece: Piece, session: Session) -> Statement:
    try:
        if piece.problem:
            raise UnreadableError(piece.problem)
        if len(piece.tokens) > MAX_STATEMENT_TOKENS:
            raise UnreadableError(TOO_LONG)
        if piece.tokens[-1].kind == "unclosed":
            raise UnreadableError("has a quote or comment that is never closed")
        tokens, describe = _substitute(piece.tokens, session), session.describe if session.columns else None
        cursor = Cursor(tokens, session.dialect, session.variables, piece.in_block, piece.declared, describe)
        statement = session.apply(read_statement(cursor, session))
        # Procedural code may skip a statement, or feed it from variables that hold what the target held.
        return without_guarantees(statement) if piece.in_block or piece.after_branch or piece.declared else statement
    except Exception as error:
        return Statement(unresolved=(_reason(error),))


def _reason(error: Exception) -> str:
    """Other errors come from trees of unforeseen shapes, and their messages may quote the SQL."""
    return str(error) if isinstance(error, UnreadableError) else SYNTAX


def _substitute(tokens: list[Token], session: Session) -> list[Token]:
    """Fill in each `${name}` that the script has set. Hive does this to the text, even inside quotes."""
    if not session.variables or not _VARIABLE.search(sql := to_text(tokens)):
        return tokens
    if sum(len(session.variables.get(name.lower(), "")) for name in _VARIABLE.findall(sql)) > MAX_STATEMENT_TOKENS:
        raise UnreadableError(TOO_LONG)
    sql = _VARIABLE.sub(lambda match: session.variables.get(match[1].lower(), match[0]), sql)
    return list(tokenize(sql, session.dialect))
