"""One report of a run, as facts."""

from collections.abc import Iterator

from catalog_core import sql
from catalog_core.content import Contents
from catalog_core.lineage.reported_sql import lifecycle_in
from catalog_core.lineage.transfers import columns_of_transfers
from catalog_core.model.records import (
    Action,
    Output,
    RunReport,
    RunSql,
    RunState,
    Transfer,
)
from catalog_core.runs.facts import CodeVersion, Dated, Ending, RowCount, RunFacts, attempt_alias
from catalog_core.runs.intent import intent_of
from catalog_core.runs.ledger import ledger_of
from catalog_core.runs.merging import in_order

# Spark can send COMPLETE after FAIL, so among events the worse ending wins, not the later one.
_SEVERITY: dict[RunState, int] = {"aborted": 1, "failed": 2}


def facts_of(report: RunReport, environment: str, contents: Contents) -> RunFacts:
    """Read a report's SQL, and move its bulky parts into `contents`."""
    at = report.observed_at
    severity = _SEVERITY.get(report.state, 0) if report.witness == "event" else 0
    ending = Dated(at, Ending(report.state, report.ended_at, severity, report.learnt))
    code = None
    if report.code:
        files = {path: contents.put(text) for path, text in report.code.files.items()}
        modified = contents.put(report.code.modified) if report.code.modified else None
        code = Dated(at, CodeVersion(contents.put(files), report.code.commit, modified))
    named = [*report.inputs, *(output.dataset for output in report.outputs)]
    texts = {*filter(None, [report.sql]), *(s.sql for call in report.calls for s in call.statements)}
    intent = tuple(intent_of(report.actions, report.started_at or at, contents))
    texts |= {text for action in report.actions for text in _sql_in(action)}
    columns = (*report.columns, *columns_of_transfers(report.actions))
    facts = RunFacts(
        environment=environment,
        job=report.job,
        collector=report.collector,
        first_seen=min(at, report.ended_at or at),
        last_seen=report.ended_at or at,
        witnesses=(report.witness,),
        keyed=report.keyed,
        attempt=report.attempt,
        aliases=(*report.aliases, *([attempt_alias(report.job, report.attempt)] if report.attempt else [])),
        parent_id=report.parent_run_id,
        imported=report.imported,
        operator=report.operator,
        upstream_tasks=report.upstream_tasks,
        triggers=report.triggers,
        excerpts=report.excerpts,
        slices=report.slices,
        started_at=report.started_at,
        logical_date=report.logical_date,
        endings={} if report.state == "running" else {report.witness: ending},
        errors={report.witness: Dated(at, contents.put(report.error))} if report.error else {},
        log_url=report.log_url,
        engines=report.engines,
        inputs=report.inputs,
        outputs=tuple(Output(output.dataset, None, output.sources, output.partition) for output in report.outputs),
        row_counts=tuple(Dated(at, RowCount(o.dataset, o.rows)) for o in report.outputs if o.rows is not None),
        schemas=tuple(Dated(at, (ref, contents.put(columns))) for ref, columns in report.schemas),
        planned=tuple(named) if report.planned else (),
        columns=(contents.put(columns),) if columns else (),
        lifecycle=tuple(enumerate(report.lifecycle)),
        lifecycle_in_sql=tuple(enumerate(lifecycle_in(report.sql, named, succeeded=report.state == "success")))
        if report.sql
        else (),
        revision=report.revision,
        shapes=tuple(map(sql.shape_of, texts)),
        sql=Dated(at, contents.put(report.sql)) if report.sql else None,
        code=code,
        config={section: Dated(at, contents.put(settings)) for section, settings in report.config.items()},
        watched=tuple(entry for call in report.calls for entry in ledger_of(call, contents)),
        intent=Dated(at, intent) if intent else None,
        loads=report.loads,
        gaps=report.gaps,
    )
    return in_order(facts)


def _sql_in(action: Action) -> Iterator[str]:
    if isinstance(action, RunSql):
        yield from action.script.texts
    elif isinstance(action, Transfer):
        yield from (text for query in action.queries for text in query.texts[:1])
