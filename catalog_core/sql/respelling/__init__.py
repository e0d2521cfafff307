"""Edits that bring a query or a change to rows into the grammar that sqlglot parses, and keep its lineage."""

from itertools import accumulate

from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import Token
from catalog_core.sql.limits import MAX_NESTING
from catalog_core.sql.problems import TOO_DEEP, UnreadableError
from catalog_core.sql.respelling import calls, clauses
from catalog_core.sql.respelling.verbs import VERBS, respell_verb

_RULES = clauses.RULES | calls.RULES
_RESPELT = {*_RULES, *VERBS}
_DEPTH = {"(": 1, ")": -1}


def respell(cursor: Cursor) -> list[Token]:
    """Drop the modifiers and clauses that say nothing about tables, and spell the rest in their common form."""
    if max(accumulate(_DEPTH[token.key] for token in cursor.tokens if token.key in _DEPTH), default=0) > MAX_NESTING:
        raise UnreadableError(TOO_DEEP)  # Rules look ahead, so each level would read the inner ones again.
    cursor = cursor.rest()  # A copy, which the rules may edit ahead of themselves.
    tokens: list[Token] = []
    past_verb = False
    while (key := cursor.peek()) != ";":
        if key in VERBS and cursor.peek(-1) in (";", ")") and not past_verb and not _is_call(cursor):
            past_verb = True
            tokens += respell_verb(cursor)
        elif key in _RULES and (respelt := _RULES[key](cursor)) is not None:
            tokens += respelt
        else:
            start = cursor.index
            cursor.take()
            cursor.skip_to(_RESPELT)
            tokens += cursor.tokens[start : cursor.index]
    return tokens


def _is_call(cursor: Cursor) -> bool:
    return cursor.peek(1) == "(" and cursor.peek(2) != "SELECT"
