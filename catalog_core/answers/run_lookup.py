"""Find a run by what people know of it."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from catalog_core.answers.access import View
from catalog_core.answers.runs import find_row, get_run_row
from catalog_core.errors import NotFoundError
from catalog_core.store import jobs, runs
from catalog_core.store.bulk import Row
from catalog_core.store.runs import RunFilter

_NEAR_MATCHES = 5


def get_run_id(view: View, text: str | None, wanted: RunFilter) -> str:
    """`text` is a run's id, a DAG's, or a job's name. Of those that fit, the latest failure, or else the latest."""
    if text and not wanted.task_id and find_row(view, text):
        return str(get_run_row(view, text).run_id)
    so_named = jobs.search(view.connection, view.caller.dag_ids, name=text) if text and not wanted.task_id else []
    named = next((job for job in so_named if job.task_id or not job.dag_id), None)
    if named and not named.task_id:
        wanted = replace(wanted, job_guid=named.guid)
    else:
        wanted = replace(wanted, dag_id=named.dag_id, task_id=named.task_id) if named else replace(wanted, dag_id=text)
    attempts = [replace(wanted, state="failed"), wanted] if wanted != RunFilter() else [RunFilter(state="failed")]
    for one in attempts:
        if found := runs.search(view.connection, one, view.caller.dag_ids, 1, 0)[0]:
            return str(found[0].head_id)
    known = jobs.search(view.connection, view.caller.dag_ids) if text else []
    raise NotFoundError(_explained(view, wanted, known))


def _explained(view: View, wanted: RunFilter, known: Sequence[Row]) -> str:
    if wanted == RunFilter():
        return "No run has failed. Name a run, or a DAG and a task."
    words = {"dag_id": "DAG" if wanted.task_id else "id, DAG or task", "task_id": "task", "dag_run_id": "DAG run"}
    words |= {"map_index": "map index", "try_number": "try"}
    sought = ", ".join(
        f"{word} {getattr(wanted, key)!r}" for key, word in words.items() if getattr(wanted, key) is not None
    )
    same_task = RunFilter(dag_id=wanted.dag_id, task_id=wanted.task_id)
    recent = runs.search(view.connection, same_task, view.caller.dag_ids, _NEAR_MATCHES, 0)[0] if wanted.dag_id else []
    near = [
        f"{r.dag_id} {r.task_id} --dag-run-id {r.dag_run_id} --map-index {r.map_index} --try-number {r.try_number}"
        for r in recent
    ]
    names = {name: name for name in (f"{job.dag_id} {job.task_id}" if job.task_id else job.name for job in known)}
    names |= {} if wanted.task_id else {part: whole for whole in list(names) for part in whole.split(" ", 1)}
    close = difflib.get_close_matches(" ".join(filter(None, [wanted.dag_id, wanted.task_id])), names, _NEAR_MATCHES)
    near = near or list(dict.fromkeys(names[name] for name in close))
    hint = "".join(f"\n  {match}" for match in near)
    return f"No run has the {sought}. " + (f"These come near:{hint}" if near else "List the runs to find it.")
