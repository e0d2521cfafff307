"""What an administrator can decide of one run: to keep it for good, or to take back all that it told."""

from catalog_core.answers.access import View
from catalog_core.answers.models.upkeep import Pin, Retracted
from catalog_core.answers.runs import get_run_row
from catalog_core.ingest.update import Update
from catalog_core.store import audit, removals


def set_pinned(view: View, run_id: str, pinned: bool) -> Pin:
    run_id = get_run_row(view, run_id).run_id
    removals.set_pinned(view.connection, run_id, pinned)
    _note(view, "pinned" if pinned else "unpinned", run_id)
    return Pin(run_id=run_id, pinned=pinned)


def retract(view: View, run_id: str) -> Retracted:
    """Remove the run and its parts, and rebuild all that was derived from them. Sending them again does nothing."""
    connection, run = view.connection, get_run_row(view, run_id)
    ids, level = set[str](), {run.run_id}
    while level:
        ids |= level
        level = {part.run_id for part in removals.list_parts(connection, "parent_run_id", level)} - ids
    removed = removals.remove_evidence(connection, ids, for_good=ids)
    update = Update(connection, view.caller.name)
    update.stale_runs |= ids | {fragment.parent_id for fragment in removed if fragment.parent_id}
    update.settle()
    _note(view, "retracted", run.run_id)
    return Retracted(run_ids=sorted(ids))


def _note(view: View, action: str, run_id: str) -> None:
    audit.record(view.connection, [audit.Event(None, view.caller.name, action, after=f"run {run_id}")])
