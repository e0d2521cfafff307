"""Put a failure to the finders of causes, as far as the caller may see it."""

from collections.abc import Sequence

from catalog_core.answers.access import View
from catalog_core.answers.models.names import Run
from catalog_core.answers.models.runs import Cause, Change, RunDetail
from catalog_core.answers.run_inputs import RunInput
from catalog_core.answers.runs import describe_runs, label_of
from catalog_core.answers.upstream import Upstream
from catalog_core.diagnosis.causes import ChangeFound, Failure, InputFound, Suspect, find_cause
from catalog_core.diagnosis.differences import Difference
from catalog_core.model.notices import notice
from catalog_core.runs.facts import FAILED
from catalog_core.store import runs
from catalog_core.store.bulk import Row
from catalog_core.times import NEVER


def cause_of(
    view: View,
    upstream: Upstream,
    row: Row,
    run: RunDetail,
    baseline: Row | None,
    changes: Sequence[Change],
    root_causes: Sequence[Run],
) -> Cause | None:
    if row.state not in FAILED:
        return None
    run_inputs = upstream.run_inputs(row)
    writers = [*map(upstream.producer_of, run_inputs), *(writer for s in run_inputs for writer, _ in s.failed)]
    others = [*root_causes, *(change.upstream for change in changes if change.upstream)]
    shown = describe_runs(view, [writer for writer in writers if writer]) | {other.run_id: other for other in others}
    # What was empty for the last success too does not explain a failure.
    usually_empty = (
        {s.dataset.guid for s in upstream.run_inputs(baseline) if upstream.is_empty(s)} if baseline else set()
    )
    failed_at = run.ended_at or run.started_at

    def suspect(run_id: str) -> Suspect:
        return Suspect(run_id, label_of(shown[run_id])) if run_id in shown else Suspect(None, notice("hidden_run"))

    def is_news(writer: Row) -> bool:
        """The task has not yet succeeded in spite of it."""
        return baseline is None or (writer.ended_at or writer.began) > baseline.began

    def input_found(run_input: RunInput) -> InputFound:
        return InputFound(
            path=run_input.dataset.path,
            producer=suspect(run_input.write.head_id) if run_input.write else None,
            write=runs.effect_of(run_input.write) if run_input.write else None,
            failed_writes=[(suspect(writer.run_id), effect) for writer, effect in run_input.failed if is_news(writer)],
            is_empty=upstream.is_empty(run_input),
            is_newly_empty=upstream.is_empty(run_input) and run_input.dataset.guid not in usually_empty,
            is_stale=upstream.is_stale(run_input, row, baseline),
            is_dropped=(run_input.dataset.deleted_at or NEVER) <= row.began,
        )

    def change_found(change: Change) -> ChangeFound:
        return ChangeFound(
            difference=difference_of(change),
            mentioned=change.mentioned,
            upstream=suspect(change.upstream.run_id) if change.upstream else None,
            age=failed_at - change.published_at if change.published_at and failed_at else None,
        )

    failure = Failure(
        state=run.state,
        has_error=bool(run.error),
        reason=upstream.facts(row).ending.reason,
        changes=list(map(change_found, changes)),
        inputs=list(map(input_found, run_inputs)),
        root_causes=[suspect(root.run_id) for root in root_causes],
    )
    if (cause := find_cause(failure)) is None:
        return None
    at_fault = shown.get(cause.run.run_id or "") if cause.run else None
    return Cause(kind=cause.kind, summary=view.say(cause.summary), notice=view.show(cause.summary), run=at_fault)


def difference_of(change: Change) -> Difference:
    return Difference(change.kind, change.key, change.before, change.after)
