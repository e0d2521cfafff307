"""The parts of tables to which a statement confines itself: static partitions, and `column = literal` filters."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from catalog_core.sql.model import Table
from catalog_core.sql.names import is_unknown
from catalog_core.sql.relations import Relations
from catalog_core.sql.tables import Target

Pairs = tuple[tuple[str, str], ...]

_HOLDS_RELATION = (exp.From, exp.Subquery, exp.SetOperation, exp.CTE, exp.With, exp.Insert)


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    stack = [condition] if condition else []
    while stack:
        node = stack.pop()
        if isinstance(node, exp.And | exp.Paren | exp.Where):
            stack += node.iter_expressions(reverse=True)
        else:
            yield node


def find_partition(target: Target) -> tuple[Pairs, bool]:
    """The static keys of the `PARTITION` clause, and whether they are all that it has."""
    clause = target.node.args.get("partition") or target.change.args.get("partition")
    keys = clause.expressions if isinstance(clause, exp.Partition) else []
    pairs = tuple((found[0].name, found[1]) for key in keys if (found := _equality(key)))
    return pairs, len(pairs) == len(keys)


def find_filters(tree: exp.Expr, targets: Sequence[Target], relations: Relations) -> tuple[tuple[Table, str, str], ...]:
    """Each table, column and value that filters the table wherever the statement reads it."""
    unread = {id(target.node) for target in targets if isinstance(target.change, exp.Insert | exp.Into)}
    found: dict[int, dict[str, str]] = {}
    for select in relations.find_all(exp.Select):
        for table_id, column, value in _filters_in(select):
            found.setdefault(table_id, {})[column] = value
    shared: dict[Table, dict[str, str]] = {}
    if found:
        for node in relations.find_all(exp.Table):
            if id(node) not in unread and not relations.find_cte(node):
                for name in relations.named_by(node):
                    if isinstance(name, Table) and shared.get(name) != {}:
                        here = found.get(id(node), {})
                        shared[name] = {
                            key: value for key, value in shared.get(name, here).items() if here.get(key) == value
                        }
    return tuple((table, column, value) for table, pairs in shared.items() for column, value in pairs.items())


def _filters_in(select: exp.Select) -> Iterator[tuple[int, str, str]]:
    """Each with the id of its table's node."""
    if not select.args.get("where") or not select.args.get("from_") or _is_reshaped(select):
        return
    relations = [clause.this for clause in (select.args["from_"], *(select.args.get("joins") or ()))]
    plain = {
        each.alias_or_name.lower(): each
        for each in relations
        if not (each.alias_column_names or each.args.get("pivots") or each.args.get("joins"))
    }
    aliases = {item.alias.lower() for item in select.expressions}
    if len(relations) == len(plain) == 1 and _has_only_its_own_columns(select):
        plain[""] = relations[0]
    for column, value in filter(None, map(_equality, conjuncts(select.args["where"]))):
        owner, name = column.table.lower(), column.name.lower()
        if owner in plain and not column.db and (owner or name not in aliases):
            yield id(plain[owner]), name, value


def _is_reshaped(select: exp.Select) -> bool:
    """Whether `WHERE` sees rows that the tables' other rows have had a say in."""
    return any(select.args.get(clause) for clause in ("connect", "match")) or any(
        join.method in ("ASOF", "POSITIONAL") or join.kind in ("ANTI", "ANY") or join.args.get("pivots")
        for join in select.args.get("joins") or ()
    )


def _has_only_its_own_columns(select: exp.Select) -> bool:
    """Whether a bare name can come from no lateral view, and from no query around this one."""
    node: exp.Expr = select
    while node.parent and (isinstance(node.parent, _HOLDS_RELATION) or node.arg_key in ("from_", "with_", "using")):
        node = node.parent
    return node.parent is None and not select.args.get("laterals")


def _equality(node: exp.Expr) -> tuple[exp.Column, str] | None:
    if isinstance(node, exp.EQ):
        for column, value in ((node.this, node.expression), (node.expression, node.this)):
            if isinstance(column, exp.Column) and not is_unknown(column.name) and (text := _literal(value)):
                return column, text
    return None


def _literal(node: exp.Expr) -> str | None:
    """`DATE '2026-01-05'` counts. A longer text does not, since the cast would cut it."""
    if isinstance(node, exp.Cast) and node.to.is_type("date") and len(node.this.name) == len("2026-01-05"):
        node = node.this
    return node.name if isinstance(node, exp.Literal) and not is_unknown(node.name) else None
