"""Follow a column along the edges of a walk."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from catalog_core.answers.access import View
from catalog_core.answers.column_evidence import ColumnEvidence
from catalog_core.answers.graph import WAYS, Direction
from catalog_core.answers.jobs import load_jobs
from catalog_core.answers.lookup import get_row
from catalog_core.answers.models.graph import ColumnEdge, ColumnLineage, ColumnName
from catalog_core.answers.walk import Walk
from catalog_core.identity.names import column_qualified_name
from catalog_core.lineage.columns import ANY, Feed, from_column, into_column
from catalog_core.lineage.flows import NOWHERE
from catalog_core.model.notices import Notice, listed, notice
from catalog_core.store.bulk import Row
from catalog_core.store.edges import EdgeFilter, Hop

_LISTED_PAIRS = 5

Column = tuple[UUID, str]


class _Tracer:
    def __init__(self, view: View, walk: Walk) -> None:
        self.evidence = ColumnEvidence(view, walk.at)
        self.untraced: set[tuple[UUID, UUID]] = set()
        self._walk = walk
        self._out: dict[UUID, list[Hop]] = defaultdict(list)
        self._into: dict[UUID, list[Hop]] = defaultdict(list)
        self._mapped: dict[UUID, set[UUID]] = defaultdict(set)
        self._seen: set[Column] = set()
        for hop in walk.hops():
            self._out[hop.source].append(hop)
            self._into[hop.target].append(hop)
        for one, other in walk.mappings:
            self._mapped[one].add(other)
            self._mapped[other].add(one)

    def unvisited(self, columns: Sequence[Column]) -> list[Column]:
        """The columns not yet visited, and the same columns of what they are mapped to."""
        found, pending = [], list(columns)
        while pending:
            guid, column = pending.pop(0)
            if (guid, column.casefold()) not in self._seen:
                self._seen.add((guid, column.casefold()))
                found.append((guid, column))
                pending += [(other, column) for other in self._mapped[guid]]
        return found

    def hops_from(self, guid: UUID) -> list[Hop]:
        return self._out[guid]

    def downstream(self, guid: UUID, column: str) -> Iterator[tuple[Hop, Feed]]:
        return ((hop, feed) for hop in self._out[guid] for feed in from_column(self._feeds(hop), column))

    def upstream(self, guid: UUID, column: str) -> Iterator[tuple[Hop, Feed]]:
        writes = defaultdict(list)
        for hop in self._into[guid]:
            writes[hop.job_guid, hop.evidence].append(hop)
        for hops in writes.values():
            for hop, feeds in zip(hops, into_column([self._feeds(hop) for hop in hops], column), strict=True):
                yield from ((hop, feed) for feed in feeds)

    def is_untraced(self, hop: Hop) -> bool:
        """Whether no evidence of the hop's job, of any kind, tells which columns feed which."""
        alike = (
            other for other in self._out[hop.source] if (other.target, other.job_guid) == (hop.target, hop.job_guid)
        )
        return all(self.evidence.feeds(other) is None for other in alike)

    def notices(self, code: str) -> list[Notice]:
        """Of the edges whose columns nothing tells."""
        rows = self._walk.rows
        pairs = sorted(f"{rows[source].path} → {rows[target].path}" for source, target in self.untraced)
        return [notice(code, pairs=listed(pairs, _LISTED_PAIRS))] if pairs else []

    def _feeds(self, hop: Hop) -> set[Feed]:
        if NOWHERE in (hop.source, hop.target):
            return set()
        if self.is_untraced(hop):
            self.untraced.add((hop.source, hop.target))
        return self.evidence.feeds(hop) or set()


def get_column_lineage(
    view: View, guid: UUID, column: str | None, direction: Direction, wanted: EdgeFilter, depth: int, limit: int
) -> ColumnLineage:
    """Of all the dataset's columns, if none is given."""
    row = get_row(view, guid)
    found: set[tuple[Hop, Feed]] = set()
    rows: dict[UUID, Row] = {}
    notices, truncated = [*unknown_column(view, row, column, wanted.at)], False
    for downstream in WAYS[direction]:
        walk = Walk(view, [row.guid], wanted, limit).extend(downstream=downstream, depth=depth)
        tracer, level = _Tracer(view, walk), [(row.guid, column or ANY)]
        for _ in range(depth):
            step = tracer.downstream if downstream else tracer.upstream
            steps = {pair for start in tracer.unvisited(level) for pair in step(*start)}
            ends = ((hop.target, feed.target) if downstream else (hop.source, feed.source) for hop, feed in steps)
            level = sorted((guid, name) for guid, name in ends if name)
            found |= steps
        rows |= walk.rows
        notices += tracer.notices("columns_untraced")
        truncated |= walk.truncated

    def name(guid: UUID, column: str | None) -> ColumnName:
        table = rows[guid].qualified_name
        return ColumnName(
            guid=guid, column=column, qualified_name=column_qualified_name(table, column) if column else table
        )

    jobs = {
        g: job for g, job in load_jobs(view, (h.job_guid for h, _ in found)).items() if view.caller.may_see(job.dag_id)
    }
    edges = [
        ColumnEdge(
            source=name(hop.source, feed.source),
            target=name(hop.target, feed.target),
            kind=feed.kind,
            evidence=hop.evidence,
            job=jobs.get(hop.job_guid),
        )
        for hop, feed in found
    ]
    ordered = {
        (e.source.qualified_name, e.target.qualified_name, e.kind, e.evidence, e.job.qualified_name if e.job else ""): e
        for e in edges
    }
    return ColumnLineage(
        edges=[ordered[key] for key in sorted(ordered)], notices=view.notices(notices), truncated=truncated
    )


@dataclass
class Reach:
    hops: list[Hop] = field(default_factory=list)
    """Those of the jobs that use the column. One that only reads it has an open end."""
    columns: dict[UUID, set[str]] = field(default_factory=lambda: defaultdict(set))
    notices: list[Notice] = field(default_factory=list)


def reach_of(view: View, walk: Walk, guid: UUID, column: str, depth: int) -> Reach:
    """All that a change to a column may affect. Where nothing tells of columns, any may be."""
    tracer, reach = _Tracer(view, walk), Reach()
    level = [(guid, column)]
    for distance in range(depth + 1):
        reached, level = tracer.unvisited(level), []
        for source, name in reached:
            reach.columns[source].add(name)
            if distance < depth:
                for hop in tracer.hops_from(source):
                    if (targets := _targets(tracer, hop, name)) is not None:
                        reach.hops.append(hop if targets else hop._replace(target=NOWHERE))
                        level += [(hop.target, target) for target in sorted(targets)]
    reach.notices = tracer.notices("columns_assumed")
    return reach


def _targets(tracer: _Tracer, hop: Hop, column: str) -> set[str] | None:
    """The columns of the hop's target that a column bears on, or None if the hop's job does not use it."""
    reads, feeds = tracer.evidence.reads(hop), tracer.evidence.feeds(hop)
    is_read = reads is not None and bool(reads & {column.casefold(), ANY})
    if hop.target == NOWHERE:
        is_explained = any(
            h.job_guid == hop.job_guid and tracer.evidence.feeds(h) for h in tracer.hops_from(hop.source)
        )
        return set() if is_read or column == ANY or (reads is None and not is_explained) else None
    targets = {feed.target or ANY for feed in from_column(feeds or (), column)}
    if column == ANY and not targets:
        return {ANY}
    if tracer.is_untraced(hop) and (is_read or reads is None):
        tracer.untraced.add((hop.source, hop.target))
        return {ANY}
    return targets if targets or is_read else None


def unknown_column(view: View, row: Row, column: str | None, at: datetime | None) -> Iterator[Notice]:
    known = view.reader.load(row.schema_digest) if row.schema_digest and column and not at else []
    if column and known and all(field["name"].casefold() != column.casefold() for field in known):
        yield notice("no_such_column", column=column, dataset=row.path)
