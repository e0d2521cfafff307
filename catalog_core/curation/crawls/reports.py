"""What a crawl found, as records."""

from datetime import datetime
from typing import Any

import msgspec

from catalog_core.addresses import without_credentials
from catalog_core.content import canonical, digest_of
from catalog_core.identity.locate import quote_parts
from catalog_core.model.records import (
    Aspect,
    DatasetRef,
    DatasetReport,
    Design,
    JobRef,
    JobReport,
    Lifecycle,
    LifecycleKind,
    Output,
    SqlScript,
    SqlTarget,
)
from catalog_core.model.systems import SYSTEM_BY_SCHEME
from catalog_core.sources.crawlers.findings import Crawl, Parts, Table
from catalog_core.sources.owners import real_owners

# Whoever installed the server owns no data, and must not displace the owners of the task that writes a table.
_ADMINISTRATORS = ("postgres", "root", "hive", "hadoop", "spark", "trino", "anonymous")


def aspects_of(table: Table) -> dict[Aspect, Any]:
    """A table's aspects as plain JSON, to compare with what is stored. Its `origin` marks it as crawled."""
    origin = {
        "object_id": table.object_id,
        "created_at": table.created_at,
        "definition": table.definition and digest_of(canonical(table.definition)),
    }
    aspects: dict[Aspect, Any] = {
        "origin": {key: value for key, value in origin.items() if value},
        "schema": [{"name": column.name, "type": column.type} for column in table.columns],
        "columns": {column.name: {"description": column.comment} for column in table.columns if column.comment},
        "description": table.comment or "",
        "owners": [owner for owner in real_owners([table.owner or ""]) if owner not in _ADMINISTRATORS],
        "location": table.location and DatasetRef(table.location),
        "same_as": table.same_as,
    }
    plain: dict[Aspect, Any] = msgspec.json.decode(canonical(aspects))
    return {aspect: value for aspect, value in plain.items() if value is not None}


class Reports:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl, self._system = crawl, SYSTEM_BY_SCHEME[crawl.system]
        self._namespace = without_credentials(crawl.site.namespace)

    def ref(self, parts: Parts) -> DatasetRef:
        return DatasetRef(
            self._namespace,
            quote_parts(parts) if self._system.levels and parts else ".".join(parts),
            connection=self._crawl.connection,
            spelled="exactly",
            kind="iceberg" if self._system.type == "iceberg_table" else None,
        )

    def dataset(self, ref: DatasetRef, aspects: dict[Aspect, Any]) -> DatasetReport:
        crawl = self._crawl
        return DatasetReport(
            collector=crawl.collector,
            observed_at=crawl.started_at,
            dataset=ref,
            aspects=aspects,
            job_namespace=crawl.job_namespace,
        )

    def change(self, kind: LifecycleKind, ref: DatasetRef, at: datetime | None = None) -> DatasetReport:
        report = self.dataset(ref, {})
        return msgspec.structs.replace(report, observed_at=at or report.observed_at, lifecycle=(Lifecycle(kind, ref),))

    def view_job(self, parts: Parts) -> JobRef:
        return JobRef(self._crawl.job_namespace or "views", f"view {'.'.join(parts)} on {self._namespace}")

    def view(self, parts: Parts, definition: str) -> JobReport:
        """The job that defines a view. A table that its query names in part is taken to be beside the view."""
        crawl, (database, schema, *_) = self._crawl, (*parts[:-1], None, None)
        target = SqlTarget(self._namespace, self._system.dialect, database, schema, crawl.connection)
        design = Design((SqlScript(target, (definition,)),), outputs=(Output(self.ref(parts)),), exhaustive=True)
        return JobReport(
            collector=crawl.collector, observed_at=crawl.started_at, job=self.view_job(parts), design=design
        )

    def removal(self, job: JobRef) -> JobReport:
        return JobReport(collector=self._crawl.collector, observed_at=self._crawl.started_at, job=job, removed=True)
