"""The graph as OpenLineage's static events."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any
from uuid import UUID

from catalog_core.answers.models.datasets import Dataset
from catalog_core.exports.graph import EdgeSet, Graph
from catalog_core.identity.locate import quote_parts
from catalog_core.identity.names import split_qualified_name
from catalog_core.identity.registry import CONNECTION, address_keys
from catalog_core.model.systems import SYSTEM_BY_SCHEME

Json = dict[str, Any]

_PRODUCER = f"urn:runchain:{version('airflow-runchain')}"
_SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"


def events_of(graph: Graph) -> Iterator[Json]:
    """A job whose outputs have different inputs becomes one job for each set of them, so that no edge is made up."""

    def event(kind: str, **body: Any) -> Json:
        return {"eventTime": graph.at, "producer": _PRODUCER, "schemaURL": _SPEC + kind, **body}

    mapped: dict[UUID, list[Dataset]] = defaultdict(list)
    for one, other in graph.mappings:
        mapped[one].append(graph.datasets[other])
    for guid, dataset in graph.datasets.items():
        yield event("DatasetEvent", dataset=_dataset(graph, dataset, _described(graph, dataset, mapped[guid])))
    edge_sets = list(graph.edge_sets())
    shares = Counter(edge_set.job and edge_set.job.guid for edge_set in edge_sets)
    for edge_set in edge_sets:
        inputs, outputs = ([_dataset(graph, d, {}) for d in side] for side in (edge_set.inputs, edge_set.outputs))
        job = _job(edge_set, is_whole=edge_set.job is not None and shares[edge_set.job.guid] == 1)
        yield event("JobEvent", job=job, inputs=inputs, outputs=outputs)


def _job(edge_set: EdgeSet, *, is_whole: bool) -> Json:
    job, outputs = edge_set.job, edge_set.outputs
    namespace, name = (job.namespace, job.name) if job else ("runchain", "declared")
    part = "" if is_whole else f" to {outputs[0].qualified_name}" if outputs else " reading"
    return {"namespace": namespace, "name": name + part, "facets": _facets(ownership=_owned(job.owners if job else ()))}


def _dataset(graph: Graph, dataset: Dataset, facets: Json) -> Json:
    if dataset.type == "iceberg_table":
        facets = facets | _facets(catalog={"framework": "iceberg", "type": dataset.system, "name": dataset.instance})
    return {**_name(graph, dataset), "facets": facets}


def _described(graph: Graph, dataset: Dataset, mapped: Sequence[Dataset]) -> Json:
    fields = [column.model_dump(exclude_none=True) for column in graph.columns[dataset.guid]]
    links = [_name(graph, d) | {"type": "LOCATION" if d.type == "storage_path" else "TABLE"} for d in mapped]
    return _facets(
        schema=fields and {"fields": fields},
        documentation=dataset.description and {"description": dataset.description},
        ownership=_owned(dataset.owners),
        tags=dataset.tags and {"tags": [{"key": tag, "value": "true"} for tag in dataset.tags]},
        symlinks=links and {"identifiers": links},
    )


def _owned(owners: Sequence[str]) -> Json | None:
    return {"owners": [{"name": owner} for owner in owners]} if owners else None


def _facets(**bodies: Any) -> Json:
    base = {"_producer": _PRODUCER, "_schemaURL": f"{_SPEC}BaseFacet"}
    return {name: base | body for name, body in bodies.items() if body}


def _name(graph: Graph, dataset: Dataset) -> Json:
    system, (_, parts) = SYSTEM_BY_SCHEME[dataset.system], split_qualified_name(dataset.qualified_name)
    name = quote_parts(parts) if system.levels and parts else dataset.path
    return {"namespace": _namespace(graph, dataset), "name": f"/{name}" if system.leading_slash else name}


def _namespace(graph: Graph, dataset: Dataset) -> str:
    """A registered instance goes by its first address, as producers spell it."""
    instance = graph.registry.instances.get(dataset.instance)
    keys = (sorted(address_keys(address, instance)) for address in instance.addresses) if instance else ()
    known = (address for own in keys for address, _ in own if not address.startswith(CONNECTION))
    address = next(known, f"{dataset.system}://{dataset.instance}")
    rest = address.partition("://")[2]
    if address == "file://localhost":
        return "file"
    return rest if dataset.system == "other" or "://" in rest else address
