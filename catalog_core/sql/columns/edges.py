"""Rows and origins to the plain values that callers see."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from catalog_core.model.notices import Notice, notice
from catalog_core.sql.columns.rows import Origin, Rows
from catalog_core.sql.model import STAR, Column, ColumnEdge, EdgeKind, Name
from catalog_core.sql.names import UNKNOWN
from catalog_core.sql.problems import SOME


def name_columns(rows: Rows) -> Rows:
    """Call each unnamed column after its position, as Hive does: `_c0` is the first."""
    fields = (each if each.name else each._replace(name=f"_c{index}") for index, each in enumerate(rows.fields))
    return Rows(tuple(fields), rows.filters)


def list_edges(rows: Rows, tables: Collection[Name]) -> tuple[ColumnEdge, ...]:
    """The edges from these tables. Columns are the same whatever their case."""
    edges: dict[tuple[str, str, str | None, EdgeKind], ColumnEdge] = {}
    for target, flow in (*((field.name, field.flow) for field in rows.shown), (None, rows.filters)):
        is_templated = target is not None and UNKNOWN in target
        for origin in _in_order(flow, tables):
            edge = ColumnEdge(
                Column(origin.table, origin.name),
                STAR if is_templated else target,
                "unknown" if is_templated else origin.kind,
            )
            key = (str(origin.table).lower(), origin.name.lower(), edge.target and edge.target.lower(), edge.kind)
            edges.setdefault(key, edge)
    return tuple(edge for key, edge in edges.items() if key[3] == "direct" or (*key[:3], "direct") not in edges)


def list_reads(origins: Iterable[Origin], tables: Collection[Name]) -> tuple[Column, ...]:
    columns = {(str(each.table).lower(), each.name.lower()): each for each in _in_order(origins, tables)}
    return tuple(Column(each.table, each.name) for each in columns.values())


def explain_doubts(origins: Iterable[Origin], tables: Collection[Name]) -> Iterator[Notice]:
    candidates: dict[str, dict[str, None]] = defaultdict(dict)
    for origin in _in_order(origins, tables):
        if origin.name == STAR or origin.kind == "unknown":
            candidates[origin.name.lower()][str(origin.table)] = None
    for name, owners in candidates.items():
        if name == STAR:
            yield from (notice("sql_unknown_star", statement=SOME, table=owner) for owner in owners)
        else:
            *others, last = owners
            either = notice("sql_either", others=tuple(others), last=last) if others else last
            yield notice("sql_unplaced_column", statement=SOME, column=name, tables=either)


def _in_order(origins: Iterable[Origin], tables: Collection[Name]) -> list[Origin]:
    return sorted(
        (origin for origin in origins if origin.table in tables),
        key=lambda origin: (str(origin.table), origin.name, origin.kind),
    )
