"""The same observations give the same catalog, in any order and however often they arrive."""

import re

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from catalog_core.model.records import JobRef, JobReport
from tests.support.catalogs import Client
from tests.support.reports import at, attempt, call, event, job_event, owned_by, table, task_event

# Few names and few times, so that reports collide, tie and contradict each other.
minutes = st.integers(0, 4)
tables = st.lists(
    st.sampled_from(["a", "b", "C", table("c", **owned_by("x")), table("c", **owned_by("y"))]), max_size=2
)
kinds = st.sampled_from(["START", "RUNNING", "COMPLETE", "COMPLETE", "FAIL", "ABORT"])
jobs = st.sampled_from(["load", "merge"])
stamps = st.sampled_from([None, {"attemptId": "a1", "runId": "ol-1"}])
statements = st.sampled_from(["INSERT INTO b SELECT * FROM a", "SELECT * FROM c", "INSERT INTO c VALUES (1)"])
calls = st.lists(st.builds(call, minutes, statements, rejected=st.none() | statements), max_size=1).map(tuple)

reports = st.one_of(
    st.builds(
        event,
        kinds,
        st.sampled_from(["r1", "r2", "ol-1"]),
        minutes,
        jobs,
        tables,
        tables,
        parent=st.sampled_from([None, "r1", "r2", "ol-1"]),
        runchain=stamps,
    ),
    st.builds(task_event, kinds, st.just("ol-1"), minutes, reads=tables, writes=tables, runchain=stamps),
    st.builds(
        attempt,
        st.sampled_from(["a1", "a2"]),
        st.sampled_from(["running", "success", "failed"]),
        minutes,
        witness=st.sampled_from(["worker", "airflow"]),
        aliases=st.sampled_from([(), ("ol-1",)]),
        calls=calls,
    ),
    st.builds(job_event, minutes, jobs, tables, tables),
    minutes.map(
        lambda m: JobReport(collector="openlineage", observed_at=at(m), job=JobRef("etl", "load"), removed=True)
    ),
)


@st.composite
def deliveries(draw):
    """Some reports, and the same again: shuffled, some repeated, and cut into batches."""
    once = draw(st.lists(reports, min_size=4, max_size=12))
    repeats = draw(st.lists(st.sampled_from(once), max_size=4))
    # A repeat from another producer is not dropped as a duplicate, and so has to be merged.
    repeats = [report | {"producer": "relay"} if isinstance(report, dict) else report for report in repeats]
    batches = []
    for report in draw(st.permutations(once + repeats)):
        if not batches or draw(st.booleans()):
            batches.append([])
        batches[-1].append(report)
    return once, batches


def everything(client):
    """Every answer, less what may differ: GUID values, and which spelling came first."""
    datasets = client.get("/datasets")["datasets"]
    names = {dataset["guid"]: dataset["qualified_name"] for dataset in datasets}
    answers = [datasets, client.get("/runs")]
    answers += [client.chain(run["run_id"]) for run in answers[1]["runs"]]
    for guid in names:
        answers += [client.get(f"/datasets/{guid}") | {"spellings": None}, client.get(f"/datasets/{guid}/impact")]
        answers += [client.get(f"/datasets/{guid}/lineage", depth=1, at=at(minute).isoformat()) for minute in (1, 3, 9)]
    return re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", lambda guid: names.get(guid[0], "job"), repr(answers)).split(", ")


def catalog_from(url, batches):
    client = Client(url)
    try:
        for batch in batches:
            client.send(*batch)
        return everything(client)
    finally:
        client.close()


# Each example builds two databases, so shrinking a failure would take many minutes.
@settings(
    derandomize=True,
    database=None,
    max_examples=30,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(deliveries())
def test_shuffling_repeating_and_rebatching_give_the_same_catalog(new_database, delivery):
    once, batches = delivery
    assert catalog_from(new_database(migrated=True), batches) == catalog_from(new_database(migrated=True), [once])
