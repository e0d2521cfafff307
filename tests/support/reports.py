"""Builders for what producers and workers send."""

from datetime import datetime, timedelta, timezone

from msgspec.structs import replace

from catalog_core.model.records import (
    Attempt,
    Design,
    JobRef,
    JobReport,
    RunReport,
    SqlScript,
    SqlTarget,
    Statement,
)

NAMESPACE = "postgres://db:5432"
WAREHOUSE = SqlTarget(NAMESPACE, "postgres", "dw")
DAY = 24 * 60


def at(minute):
    return datetime(2026, 1, 5, tzinfo=timezone.utc) + timedelta(minutes=minute)


def table(name, namespace=NAMESPACE, **facets):
    return {"namespace": namespace, "name": name if "." in name else f"dw.public.{name}", "facets": facets}


def _datasets(names):
    return [table(name) if isinstance(name, str) else name for name in names]


def event(kind, run_id, minute, job="load", reads=(), writes=(), parent=None, job_facets=None, **facets):
    if parent:
        facets["parent"] = {"run": {"runId": parent}, "job": {"namespace": "etl", "name": "parent"}}
    return {
        "eventType": kind,
        "eventTime": at(minute).isoformat(),
        "run": {"runId": run_id, "facets": facets},
        "job": {"namespace": "etl", "name": job, "facets": job_facets or {}},
        "inputs": _datasets(reads),
        "outputs": _datasets(writes),
    }


def task_event(kind, run_id, minute, task="load", dag="sales", dag_run="night-one", try_number=1, **more):
    """An event as Airflow's provider sends it."""
    airflow = {
        "dag": {"dag_id": dag},
        "dagRun": {"run_id": dag_run},
        "task": {"task_id": task},
        "taskInstance": {"try_number": try_number},
    }
    return event(kind, run_id, minute, f"{dag}.{task}", airflow=airflow, **more)


def job_event(minute, job="load", reads=(), writes=(), **facets):
    declared = event("START", "", minute, job, reads, writes, job_facets=facets)
    return {key: value for key, value in declared.items() if key not in ("eventType", "run")}


def owned_by(*names):
    return {"ownership": {"owners": [{"name": name} for name in names]}}


def columns(*names):
    return {"schema": {"fields": [{"name": name, "type": "int"} for name in names]}}


def made(**more):
    return {"lifecycleStateChange": {"lifecycleStateChange": "CREATE"}, **more}


def dropped():
    return {"lifecycleStateChange": {"lifecycleStateChange": "DROP"}}


def renamed_from(name):
    previous = table(name) if isinstance(name, str) else name
    identifier = {"namespace": previous["namespace"], "name": previous["name"]}
    return {"lifecycleStateChange": {"lifecycleStateChange": "RENAME", "previousIdentifier": identifier}}


def linked_to(*datasets, type="TABLE"):
    return {
        "symlinks": {"identifiers": [{"namespace": d["namespace"], "name": d["name"], "type": type} for d in datasets]}
    }


def path(name, namespace="s3://lake", **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def done(minute, reads=(), writes=(), job="load", **more):
    """A run that succeeded, told in one event. Its id is its job and its minute."""
    return event("COMPLETE", f"{job}-{minute}", minute, job, reads, writes, **more)


def ran(minute, *statements, task="load", target=WAREHOUSE, **more):
    """An attempt that committed these statements. Its id is its task and its minute."""
    calls = (call(minute, *statements, target=target),)
    return attempt(
        f"{task}-{minute}", "success", minute, task, calls=calls, **{"dag_run": f"day-{minute // DAY}"} | more
    )


def published(minute, *statements, task="load", dag="sales", target=WAREHOUSE, owners=(), **settings):
    """What the DAG scan says of a task."""
    design = Design((SqlScript(target, statements),) if statements else (), settings=settings)
    job = JobRef.of_task("etl", dag, task)
    return JobReport(collector="dag_scan", observed_at=at(minute), job=job, design=design, aspects={"owners": owners})


def removed(minute, task="load", dag="sales"):
    return JobReport(collector="dag_scan", observed_at=at(minute), job=JobRef.of_task("etl", dag, task), removed=True)


def attempt(run_id, state, minute, task="load", dag="sales", dag_run="night-one", try_number=1, map_index=-1, **more):
    """What a worker says of an attempt that starts at `minute` and, unless it is running, ends a minute later."""
    ended_at = None if state == "running" else at(minute + 1)
    defaults = {"collector": "listener", "reporter": "worker", "observed_at": ended_at or at(minute)}
    sessions = enumerate(more.pop("calls", ()))
    defaults["operations"] = tuple(replace(one, session=number) for number, own in sessions for one in own)
    return RunReport(
        run_id=run_id,
        keyed=True,
        job=JobRef.of_task("etl", dag, task),
        attempt=Attempt(dag_run, try_number, map_index),
        state=state,
        started_at=at(minute),
        ended_at=ended_at,
        **defaults | more,
    )


def call(minute, *statements, rejected=None, target=WAREHOUSE):
    """A hook call whose statements ran and, if one is `rejected` after them, were rolled back."""
    ran = [(sql, "done") for sql in statements] + ([(rejected, "rejected")] if rejected else [])
    return session(minute, *ran, transaction="abandoned" if rejected else "committed", target=target)


def session(minute, *ran, transaction="committed", target=WAREHOUSE):
    """Statements on one connection, each as its text, its status and perhaps its rows."""
    around = {"target": target, "started_at": at(minute), "ended_at": at(minute + 0.5), "transaction": transaction}
    return tuple(Statement(**dict(zip(("sql", "status", "rows"), one, strict=False)), **around) for one in ran)
