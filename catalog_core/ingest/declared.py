"""Turn the relations that people have declared into edges and links, between the datasets as they are today."""

from collections.abc import Iterator
from uuid import UUID

import sqlalchemy as sa

from catalog_core.lineage.flows import NOWHERE
from catalog_core.model.declarations import Edge, Link, LogicalDataset, Mapping, Pair
from catalog_core.store import bindings, declarations, edges, links
from catalog_core.store.bulk import Values
from catalog_core.store.declarations import Stored

KINDS = ("edge", "link", "logical_dataset", "mapping")


def rebuild_relations(connection: sa.Connection) -> None:
    pairs = [(stored, *pair) for stored in declarations.list_of_kinds(connection, KINDS) for pair in pairs_of(stored)]
    current = bindings.follow(connection, (guid for _, *ends in pairs for guid in ends))
    new_edges: list[Values] = []
    new_links = []
    for stored, old_source, old_target in sorted(pairs, key=lambda pair: pair[0].at, reverse=True):
        source, target, what = current[old_source], current[old_target], stored.declaration
        if isinstance(what, Edge):
            if source != target:
                new_edges.append(_edge_row(stored, what, source, target))
        elif isinstance(what, Mapping):
            held = what.confidence, what.confirmed, what.valid_from, what.valid_to
            new_links.append(links.Link(source, target, "mapping", "person", stored.author, *held))
        elif isinstance(what, Link):
            new_links.append(links.Link(target, source, what.relation, "person", stored.author, confirmed=True))
        else:
            new_links.append(links.Link(source, target, "member", "person", stored.author, confirmed=True))
    edges.replace_declared(connection, "manual", [NOWHERE], new_edges)
    links.replace(connection, "person", None, new_links)


def pairs_of(stored: Stored) -> Iterator[tuple[UUID, UUID]]:
    """The datasets that a declaration relates, by the GUIDs that they had when it was made."""
    what = stored.declaration
    if isinstance(what, Pair):
        yield UUID(str(what.source)), UUID(str(what.target))
    elif isinstance(what, LogicalDataset):
        yield from ((UUID(str(what.dataset)), UUID(str(member))) for member in what.members)


def _edge_row(stored: Stored, edge: Edge, source: UUID, target: UUID) -> Values:
    return {
        "key": stored.key,
        "evidence": "manual",
        "source": source,
        "target": target,
        "job_guid": NOWHERE,
        "collector": "catalog file" if stored.origin == "file" else "edit",
        "reference": stored.author,
        "valid_from": edge.valid_from or stored.at,
        "valid_to": edge.expires,
        "last_seen": stored.at,
    }
