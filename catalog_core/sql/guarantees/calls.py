"""What the functions and clauses of a query may do besides computing from its tables."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from catalog_core.sql.lexer import Token

# By the name of sqlglot's class, or of a function or bare word that it does not know.
_CLOCK = re.compile(
    r"current_?(?:date|time)\w*|localtime\w*|sys(?:date|timestamp|datetime|utcdatetime)|utc_?(?:date|time)\w*"
    r"|now|today|cur(?:date|time)|get(?:utc)?date|(?:clock|statement|transaction)_timestamp|unix_timestamp|strtounix"
)
_CHANCE = re.compile(
    r"rand(?:n|str)?|uuid|seq\d|normal|uniform|zipf|shuffle|encrypt(?:raw)?|current(?:session|statement|transaction)"
    r"|(?:session)?parameter"
)
_EFFECTS = re.compile(
    r"nextvaluefor|querytransform|command|predict|(?:ai|ml)\w+|generate(?:bool|double|embedding|int|table|text)"
)
_CUTS_ROWS = {
    "LIMIT",
    "TOP",
    "FETCH",
    "OFFSET",
    "ROWNUM",
    "SAMPLE",
    "TABLESAMPLE",
    "SKIP",
    "READPAST",
    "CURRVAL",
    "PORTION",
}
_UNKNOWN_CALLS = (exp.Anonymous, exp.AnonymousAggFunc)
_SYNTAX_LIKE_CALLS = ("values", "row", "table", "identifier", "all", "some", "any")


class Purity(NamedTuple):
    self_contained: bool
    deterministic: bool
    """From the same tables it gives the same rows, but for the time that it may read from the clock."""


def judge_calls(nodes: Sequence[exp.Expr], tokens: Sequence[Token]) -> Purity:
    """The tokens still have the clauses that were cut before parsing."""
    words = {token.text.upper() for token in tokens if token.kind == "word"}
    kinds = {node.key for node in nodes}
    unknown = False
    for node in nodes:
        if isinstance(node, _UNKNOWN_CALLS):
            name = node.name.lower()
            unknown |= isinstance(node.parent, exp.Dot) or not (name in _SYNTAX_LIKE_CALLS or _CLOCK.fullmatch(name))
    contained = not (unknown or "NEXTVAL" in words or {"LOG", "ERRORS"} <= words or any(map(_EFFECTS.fullmatch, kinds)))
    varies = words & _CUTS_ROWS or {"CURRENT", "OF"} <= words or any(map(_CHANCE.fullmatch, kinds))
    return Purity(contained, contained and not varies)


def reads_clock(node: exp.Expr) -> bool:
    names = (
        each.name if isinstance(each, exp.Anonymous | exp.Column | exp.Literal) else each.key for each in node.walk()
    )
    return any(_CLOCK.fullmatch(name.lower()) for name in names)
