"""Inbox entries, read and merged in memory. This is the slow part of applying, and it needs no lock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from catalog_core.content import Contents, canonical, digest_of
from catalog_core.identity.names import Spelling, job_key
from catalog_core.ingest.job_binder import Name
from catalog_core.ingest.matcher import Sighting
from catalog_core.lineage.design import Blueprint, blueprint_of
from catalog_core.model.records import Aspect, DatasetRef, DatasetReport, JobReport, Record, RunReport, SqlTarget
from catalog_core.runs.facts import RunFacts
from catalog_core.runs.joining import AccountKey, account_key
from catalog_core.runs.merging import merge
from catalog_core.runs.reports import facts_of
from catalog_core.sources.commands import read_commands
from catalog_core.sources.openlineage import translate
from catalog_core.store.batches import Values
from catalog_core.store.inbox import Entry

_PRESUMED = ("presumed", "intended")


Said = tuple[Spelling | Name, Aspect, str, str]
"""What was said of a dataset or job: the subject, the aspect, the collector and the digest of the value."""


class Batch:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.contents = Contents()
        self.spellings: dict[Spelling, Sighting] = {}
        self.jobs: dict[Name, datetime] = {}
        self.remarks: dict[Said, list[datetime]] = defaultdict(list)
        """Each with the times when it was made."""
        self.versions: list[tuple[Name, Values]] = []
        self.lifecycle: list[Values] = []
        """What happened to datasets outside any run."""
        self.accounts: dict[AccountKey, RunFacts] = {}
        self.targets: dict[tuple[str, SqlTarget], datetime] = {}
        """Where the connections of each job namespace were found to point."""
        for entry in entries:
            for record in _records(entry):
                self._add(record, entry.environment)

    def _add(self, record: Record, environment: str) -> None:
        if isinstance(record, DatasetReport):
            self._add_dataset(record, environment)
            return
        name = record.job, environment
        self.jobs[name] = min(record.observed_at, self.jobs.get(name, record.observed_at))
        record = _with_commands_read(record)
        if isinstance(record, JobReport):
            self._add_remarks(record, name)
            named = self._add_version(record, name).datasets() if record.design or record.removed else ()
        else:
            named = self._add_run(record, environment).datasets()
        for ref in named:
            self._see(Spelling(ref, environment, record.job.namespace), record)

    def _see(self, spelling: Spelling, record: Record) -> Spelling:
        first = self.spellings.get(spelling)
        if first is None or (record.observed_at, record.collector) < first:
            self.spellings[spelling] = Sighting(record.observed_at, record.collector)
        return spelling

    def _add_remarks(self, report: DatasetReport | JobReport, subject: Spelling | Name) -> None:
        for aspect, value in report.aspects.items():
            self.remarks[subject, aspect, report.collector, self.contents.put(value)].append(report.observed_at)

    def _add_dataset(self, report: DatasetReport, environment: str) -> None:
        def see(ref: DatasetRef) -> Spelling:
            return self._see(Spelling(ref, environment, report.job_namespace), report)

        self._add_remarks(report, see(report.dataset))
        for aspect in ("location", "same_as"):
            if aspect in report.aspects:
                see(msgspec.convert(report.aspects[aspect], DatasetRef))
        for position, change in enumerate(report.lifecycle):
            source, at = digest_of(canonical(report)), report.observed_at
            keys = {
                "spelling_key": see(change.dataset).key,
                "new_spelling_key": change.new_name and see(change.new_name).key,
            }
            told = {"source": source, "position": position, "kind": change.kind, "at": at, "began": at}
            rest = {"root_id": source, "head_id": source, "declared": False, "location": None}
            self.lifecycle.append(keys | told | rest)

    def _add_version(self, report: JobReport, name: Name) -> Blueprint:
        blueprint = blueprint_of(report.design, self.contents) if report.design else Blueprint()
        row = {
            "name_key": job_key(*name),
            "collector": report.collector,
            "published_at": report.observed_at,
            "digest": self.contents.put(blueprint),
            "removed": report.removed,
            "exhaustive": blueprint.exhaustive,
        }
        self.versions.append((name, row))
        return blueprint

    def _add_run(self, report: RunReport, environment: str) -> RunFacts:
        facts = facts_of(report, environment, self.contents)
        key = account_key(report.run_id, facts)
        self.accounts[key] = merge(self.accounts[key], facts) if key in self.accounts else facts
        for definition in _definitions(facts):
            self._add_dataset(definition, environment)
        for used in ((report.job.namespace, target) for target in report.targets):
            self.targets[used] = max(report.observed_at, self.targets.get(used, report.observed_at))
        return facts


def _with_commands_read(report: RunReport | JobReport) -> RunReport | JobReport:
    if isinstance(report, RunReport):
        if not report.actions:
            return report
        actions, gaps = read_commands(report.actions)
        return replace(report, actions=actions, gaps=report.gaps + gaps)
    if not (design := report.design):
        return report
    actions, gaps = read_commands(design.actions)
    return replace(report, design=replace(design, actions=actions, gaps=design.gaps + gaps))


def _definitions(facts: RunFacts) -> Iterator[DatasetReport]:
    """What the statements that a run committed tell of their tables. A command's count once it has succeeded."""
    for entry in (e for e in facts.ledger if e.outcome == "committed" or (e.outcome, e.status) == _PRESUMED):
        for made in (made for step in entry.steps for made in step.definitions):
            schema = [{"name": name, "type": type} for name, type in made.columns]
            aspects: dict[Aspect, Any] = {"schema": schema, "location": made.location, "same_as": made.holds}
            yield DatasetReport(
                collector=facts.collector,
                observed_at=entry.ended_at,
                dataset=made.dataset,
                aspects={aspect: value for aspect, value in aspects.items() if value},
                job_namespace=facts.job.namespace,
            )


def _records(entry: Entry) -> Iterator[Record]:
    if entry.format == "openlineage":
        yield from translate(entry.payload)
    else:
        yield msgspec.json.decode(entry.payload, type=Record)
