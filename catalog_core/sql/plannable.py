"""The writes of a session that an engine can be asked to plan on their own, each with the query that feeds it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from catalog_core.sql.dialects import Dialect
from catalog_core.sql.lexer import Token, to_text, tokenize, with_lf
from catalog_core.sql.model import Statement, Table
from catalog_core.sql.script import analyse, analyse_session

_VERBS = ("INSERT", "CREATE", "UPDATE", "DELETE", "MERGE", "SELECT")
# `TABLE(...)` calls a function that can hand any text to the database behind a connector.
_NOT_IN_A_QUERY = {*_VERBS, "INTO", "TABLE"} - {"SELECT"}
_AFTER_A_QUERY = (("ON", "CONFLICT"), ("RETURNING",), ("WITH", "DATA"))


class Plannable(NamedTuple):
    target: Table
    statement: str
    query: str | None
    """Certain to be one query and nothing else. None where the statement has none, as an `UPDATE` does not."""


def plannable_writes(scripts: Sequence[str], dialect: str) -> Iterator[Plannable]:
    """The writes that an engine can plan on their own.

    One that leans on the session, as on a temporary table, would mean something else alone, and is left out.
    """
    statements = [
        list(tokens)
        for script in scripts
        for is_end, tokens in groupby(tokenize(with_lf(script), Dialect(dialect)), lambda token: token.key == ";")
        if not is_end
    ]
    texts = [to_text(tokens) for tokens in statements]
    for tokens, text, in_session in zip(statements, texts, analyse_session(texts, dialect), strict=True):
        target = _target(in_session)
        if target and in_session[0].writes == analyse(text, dialect)[0].writes:
            yield Plannable(target, text, _query(tokens))


def _target(analysed: Sequence[Statement]) -> Table | None:
    if len(analysed) != 1 or len(analysed[0].writes) != 1 or analysed[0].unresolved:
        return None
    write = analysed[0].writes[0]
    return write.target if isinstance(write.target, Table) and write.sources and write.mode != "define" else None


def _query(tokens: Sequence[Token]) -> str | None:
    keys = [*(token.key for token in tokens), ""]
    depths = accumulate(((key == "(") - (key == ")") for key in keys), initial=0)
    outer = [position for position, depth in zip(range(len(tokens)), depths, strict=False) if depth == 0]
    verb = next((position for position in outer if keys[position] in _VERBS), None)
    if verb is None or keys[verb] not in ("INSERT", "CREATE") or (verb and keys[0] != "WITH"):
        return None
    start = next((p for p in outer if p > verb and _opens_query(keys[p + (keys[p] == "(") :])), None)
    if start is None:
        return None
    ends = (p for p in outer if p > start and any(tuple(keys[p : p + len(end)]) == end for end in _AFTER_A_QUERY))
    query = [*tokens[:verb], tokens[start]._replace(spaced=True), *tokens[start + 1 : next(ends, None)]]
    return None if any(token.key in _NOT_IN_A_QUERY for token in query) else to_text(query)


def _opens_query(keys: Sequence[str]) -> bool:
    """`WITH (` sets a table's properties."""
    return keys[0] == "SELECT" or (keys[0] == "WITH" and keys[1] != "(")
