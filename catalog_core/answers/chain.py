"""The run chain: all that on-call needs to know of one run."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from catalog_core.answers.access import View
from catalog_core.answers.aftermath import aftermath_of
from catalog_core.answers.cause import cause_of
from catalog_core.answers.changes import list_changes
from catalog_core.answers.datasets import describe
from catalog_core.answers.engines import list_engines
from catalog_core.answers.graph import DEFAULT_NODES, MAX_DEPTH
from catalog_core.answers.impact import impact_of_job
from catalog_core.answers.jobs import contacts_of, load_jobs
from catalog_core.answers.lookup import Names
from catalog_core.answers.models.names import Run
from catalog_core.answers.models.runs import Chain, Flag, Input, Retry, RunDetail, Trigger
from catalog_core.answers.run_detail import detail_of
from catalog_core.answers.runs import MAX_FAMILY, Family, describe_runs, get_family, get_run_row
from catalog_core.answers.status import lag_blind_spots
from catalog_core.answers.supplies import Supply
from catalog_core.answers.upstream import MAX_RUNS, Upstream
from catalog_core.content import Contents
from catalog_core.lineage.design import Blueprint
from catalog_core.lineage.flows import NOWHERE
from catalog_core.lineage.reported_sql import target_of
from catalog_core.model.records import SqlCall, SqlStatement
from catalog_core.runs.ledger import LedgerEntry, ledger_of
from catalog_core.runs.retry import judge
from catalog_core.store import accounts, contents, edges, history, jobs
from catalog_core.store.batches import Row
from catalog_core.store.edges import EdgeFilter


def get_chain(view: View, run_id: str, baseline_id: str | None = None) -> Chain:
    """Compared with the last success of its sort, unless another run is chosen."""
    family, upstream = get_family(view, run_id), Upstream(view)
    row, run = family.row, detail_of(view, family)

    def shown(rows: Sequence[Row | None]) -> list[Run]:
        return list(describe_runs(view, [row for row in rows if row]).values())

    baseline = get_run_row(view, baseline_id) if baseline_id else history.find_baseline(view.connection, row)
    baseline = baseline if baseline and view.caller.may_see(baseline.dag_id) else None
    changes = list_changes(view, upstream, row, run, baseline) if baseline else []
    inputs = _inputs(view, upstream, row, baseline)
    roots, tries = upstream.root_causes(row), history.list_tries(view.connection, row)
    root_causes, emitters = shown(roots), ((t.asset, upstream.emitter_of(t, row)) for t in family.facts.triggers)

    # What the job writes on other nights is missing too, though this run may have died before naming it.
    usual = {edge.target for edge in edges.list_by(view.connection, "job_guid", [row.job_guid], EdgeFilter())}
    outputs = {write.guid for write in run.writes} | usual - {NOWHERE}
    impact = impact_of_job(view, row.job_guid, outputs, MAX_DEPTH, DEFAULT_NODES)
    culprits = load_jobs(view, (root.job_guid for root in roots))
    owners = [*run.job.owners, *(owner for root in roots for owner in culprits[root.job_guid].owners)]
    owners += [*(owner for item in inputs for owner in item.dataset.owners), *impact.owners]
    producers = {item.producer.run_id: item.producer for item in inputs if item.producer}
    blind_spots = [
        *_blind_spots(view, family, run, baseline),
        *_unseen_upstream(upstream, len(roots) - len(root_causes)),
    ]
    return Chain(
        run=run,
        tries=shown(tries),
        cause=cause_of(run, family.facts, changes, inputs, root_causes),
        baseline_run_id=baseline.run_id if baseline else None,
        baseline=next(iter(shown([baseline])), None),
        changes=changes,
        inputs=inputs,
        upstream=list(producers.values()),
        upstream_tasks=shown(upstream.tasks_before(row)) if row.task_id else [],
        triggers=[Trigger(asset=asset, run=next(iter(shown([emitter])), None)) for asset, emitter in emitters],
        root_causes=root_causes,
        retry=_retry(view, tries),
        engines=list_engines(view, family, run),
        impact=impact,
        aftermath=aftermath_of(view, row, outputs, impact),
        owners=list(dict.fromkeys(owners)),
        contacts=impact.contacts
        | contacts_of(view, owners, [*culprits, *(r.job.guid for r in (run, *producers.values()))]),
        blind_spots=[*blind_spots, *impact.blind_spots, *lag_blind_spots(view)],
    )


def _inputs(view: View, upstream: Upstream, row: Row, baseline: Row | None) -> list[Input]:
    supplies = upstream.supplies(row)
    described = describe(view, [supply.dataset for supply in supplies])

    def item(supply: Supply) -> Input:
        producer, write = upstream.producer_of(supply), supply.write
        # A table that is often given nothing is not empty for that.
        is_empty = write and write.rows == 0 and all(earlier.rows != 0 for earlier in upstream.earlier_writes(supply))
        flags: dict[Flag, object] = {
            "last_write_failed": supply.failed,
            "being_written": supply.being_written,
            "empty": is_empty,
            "stale": upstream.is_stale(supply, row, baseline),
        }
        return Input(
            dataset=described[supply.dataset.guid],
            seen=supply.seen,
            partition=supply.partition,
            producer=describe_runs(view, [producer]).get(producer.run_id) if producer else None,
            written_at=write.at if write else None,
            rows=write.rows if write else None,
            flags=[flag for flag, holds in flags.items() if holds],
            failed_writers=list(describe_runs(view, supply.failed).values()),
        )

    return [item(supply) for supply in supplies]


def _retry(view: View, tries: Sequence[Row]) -> Retry:
    families, names = [get_family(view, attempt.run_id) for attempt in tries], Names(view)
    facts = [
        one.facts if one.facts.code or one.facts.ledger else replace(one.facts, watched=_quoted_sql(view, one))
        for one in families
    ]
    verdict, reasons = judge(facts, lambda run, ref: names.identity(run.spelling(ref)))
    return Retry(verdict=verdict, reasons=reasons)


def _quoted_sql(view: View, family: Family) -> tuple[LedgerEntry, ...]:
    """Where no worker saw it, the SQL of its runs that succeeded stands in for the ledger."""
    calls = (
        SqlCall(
            target,
            (SqlStatement(contents.load(view.connection, facts.sql.value), "done"),),
            facts.began,
            facts.ended,
            True,
            "at_end",
        )
        for facts in sorted(family.facts_by_id.values(), key=lambda facts: facts.began)
        if facts.sql and facts.ran_to_success and (target := target_of([output.dataset for output in facts.outputs]))
    )
    return tuple(entry for call in calls for entry in ledger_of(call, Contents()))


def _blind_spots(view: View, family: Family, run: RunDetail, baseline: Row | None) -> Iterator[str]:
    facts = family.facts
    if run.state == "upstream_failed":
        yield "It never started, because a task before it failed."
    elif facts.imported and not facts.code:
        yield "It ran before Runchain was installed, so there is no snapshot of its code and config."
    elif not facts.code:
        yield "No worker recorded this run's code, so it cannot be compared."
    elif "worker" not in facts.endings and run.state != "running":
        yield "The worker never reported how it ended, as after a kill. Its statements and writes are unknown."
    if run.silent:
        yield "It never reported an end, and has been silent for a long time."
    if not baseline:
        yield "There is no earlier success to compare with."
    elif facts.code and not accounts.load_facts(view.connection, [baseline.run_id])[baseline.run_id].code:
        yield "The run that it is compared with has no snapshot, so changes to code and config would go unseen."
    if not (run.reads or run.writes or run.statements) and run.state != "upstream_failed":
        yield "Nothing shows what it read or wrote. Raw cursors and other clients go unseen."
        yield from _design_gaps(view, family.row)
    if family.truncated:
        yield f"Only {MAX_FAMILY:,} of its child runs were read."
    yield from facts.gaps
    yield from dict.fromkeys(reason for entry in facts.ledger for step in entry.steps for reason in step.unresolved)


def _unseen_upstream(upstream: Upstream, hidden: int) -> Iterator[str]:
    if hidden:
        yield f"{hidden:,} failed run(s) upstream are in DAGs that you may not see. Their owners are listed."
    if upstream.truncated:
        yield f"Only {MAX_RUNS:,} runs upstream were looked into."


def _design_gaps(view: View, row: Row) -> tuple[str, ...]:
    versions = [v for v in jobs.list_versions(view.connection, [row.job_guid]) if v.published_at <= row.began]
    return msgspec.convert(contents.load(view.connection, versions[-1].digest), Blueprint).gaps if versions else ()
