"""Teradata's short keywords and `LOCKING` modifiers, which must go before a statement's kind can be told."""

from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import Token, words

_SHORTHANDS = {
    "SEL": "SELECT",
    "INS": "INSERT",
    "UPD": "UPDATE",
    "DEL": "DELETE",
    "CT": "CREATE TABLE",
    "BT": "BEGIN TRANSACTION",
    "ET": "COMMIT",
    "REPLACE": "CREATE OR REPLACE",
}
_LONGEST_LOCK = 12
_LOCK_MODES = ("FOR ACCESS", "FOR READ", "FOR WRITE", "FOR EXCLUSIVE", "FOR SHARE", "IN ACCESS")


def spell_out(cursor: Cursor) -> list[Token]:
    tokens: list[Token] = []
    while cursor.index < len(cursor.tokens):
        if cursor.at("LOCKING", "LOCK") and _skip_lock(cursor):
            continue
        token, opens = cursor.take(), not tokens or tokens[-1].key in (";", "BEGIN", "THEN", "ELSE")
        is_short = token.key == "SEL" or (token.key in _SHORTHANDS and opens and not cursor.at("(", "."))
        tokens += words(_SHORTHANDS[token.key]) if is_short else [token]
    return tokens


def _skip_lock(cursor: Cursor) -> bool:
    head = cursor.over(cursor.tokens[cursor.index : cursor.index + _LONGEST_LOCK])
    if not head.seek(*_LOCK_MODES):
        return False
    cursor.index += head.index
    cursor.accept("MODE NOWAIT", "MODE", "NOWAIT")
    return True
