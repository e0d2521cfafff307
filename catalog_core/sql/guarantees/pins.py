"""The columns that a change pins to one value. They show that a `DELETE` takes out what an `INSERT` puts in."""

import re

from sqlglot import exp

from catalog_core.sql.guarantees.slices import Pairs, conjuncts
from catalog_core.sql.names import is_unknown

_MAX_LENGTH = 100
# A fraction may be rounded as it is stored, what is masked may differ, and the clock moves on.
_INEXACT = re.compile(r"\.\d|\*\*\*|\b(?:now|today|tomorrow|yesterday)\b", re.IGNORECASE)
_PLAIN_DELETE = {"this", "where", "returning", "db", "catalog", "alias"}


def find_pins(change: exp.Expr) -> Pairs:
    """Values are kept as SQL, since `1` and `'1'` may differ."""
    if isinstance(change, exp.Delete):
        clauses = {key for node in filter(None, [change, change.this]) for key, value in node.args.items() if value}
        found = [_equality(each) for each in conjuncts(change.args.get("where"))]
        pairs = [(pair[0].name.lower(), pair[1]) for pair in found if pair]
        return tuple(pairs) if clauses <= _PLAIN_DELETE and len(dict(pairs)) == len(found) else ()
    if not (isinstance(change, exp.Insert) and isinstance(change.this, exp.Schema)) or change.args.get("conflict"):
        return ()
    # Without a list of columns, only the table's definition says which value goes where.
    names, values = [column.name.lower() for column in change.this.expressions], _constants(change.expression)
    return (
        tuple((name, value) for name, value in zip(names, values, strict=True) if value)
        if len(names) == len(values)
        else ()
    )


def _constants(query: exp.Expr | None) -> list[str | None]:
    """The value that all its rows have in each place, where that is certain."""
    if isinstance(query, exp.Values) and len(query.expressions) == 1:  # Of several, the lexer keeps only some.
        return [_constant(value) for value in query.expressions[0].expressions]
    if isinstance(query, exp.Select) and not any(item.is_star for item in query.expressions):
        # A column that is filtered on a constant is no constant: its type may not be the target's.
        return (
            []
            if query.args.get("group") and query.find(exp.Rollup, exp.Cube, exp.GroupingSets)
            else [_constant(item.unalias()) for item in query.expressions]
        )
    return []


def _equality(node: exp.Expr) -> tuple[exp.Expr, str] | None:
    sides = ((node.this, node.expression), (node.expression, node.this)) if isinstance(node, exp.EQ) else ()
    return next(((a, value) for a, b in sides if isinstance(a, exp.Column) and (value := _constant(b))), None)


def _constant(node: exp.Expr) -> str | None:
    literal = node.this if isinstance(node, exp.Cast) else node
    if not (isinstance(literal, exp.Literal) and (literal.is_string or literal.is_int)):
        return None
    return (
        None
        if is_unknown(literal.name) or _INEXACT.search(literal.name) or len(literal.name) > _MAX_LENGTH
        else node.sql()
    )
