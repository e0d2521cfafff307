"""The four kinds of evidence, and when each edge ends."""

import pytest

from catalog_core.model.notices import notice
from catalog_core.model.records import Code
from tests.support.catalogs import names
from tests.support.reports import DAY, at, attempt, call, done, event, published, ran, removed, task_event

DAILY, MONTHLY = "INSERT INTO t SELECT * FROM {} WHERE day = '{}'", "INSERT INTO t SELECT * FROM month_end"


def sources(client, **query):
    return {(source, evidence) for source, _, evidence in client.edges("t", direction="upstream", **query)}


@pytest.mark.parametrize("step", [1, -1])
def test_new_sql_ends_the_edge_that_it_dropped_and_no_other(client, step):
    client.send(done(0, writes=["t", "sheet"], job="setup"))
    client.change("POST", "/edges", {"from": "sheet", "to": "t"})
    story = [
        published(0, DAILY.format("a", "{{ ds }}"), MONTHLY),
        ran(1, DAILY.format("a", 1), MONTHLY, code=Code({"dag.py": "one"})),
        ran(DAY, DAILY.format("a", 2), code=Code({"dag.py": "one"})),
        published(2 * DAY, DAILY.format("c", "{{ ds }}"), MONTHLY),
        ran(2 * DAY + 60, DAILY.format("c", 3), code=Code({"dag.py": "two"})),
    ]
    for report in story[::step]:
        client.send(report)
    month_end = {("month_end", "design"), ("month_end", "runtime")}
    assert sources(client) == {("c", "design"), ("c", "runtime"), ("sheet", "manual"), *month_end}
    assert sources(client, at=at(DAY + 9).isoformat()) == {("a", "design"), ("a", "runtime"), *month_end}


def with_sql(minute, reads, sql, kind="COMPLETE"):
    return event(
        kind, f"r{minute}", minute, reads=reads, writes=["t"] if reads else [], job_facets={"sql": {"query": sql}}
    )


@pytest.mark.parametrize(
    ("later", "survives"),
    [
        (with_sql(DAY, ["c"], DAILY.format("c", 2)), False),
        (with_sql(DAY, ["c"], DAILY.format("a", 2)), True),
        (with_sql(DAY, ["c"], DAILY.format("c", 2), "FAIL"), True),
        (with_sql(DAY, [], DAILY.format("c", 2)), True),
        (done(DAY, ["c"], ["t"]), True),
        (done(DAY, ["c"], ["u"], job_facets={"sql": {"query": "other"}}), True),
    ],
    ids=["other SQL", "other literals", "a failure", "an empty event", "no SQL", "another target"],
)
def test_only_a_success_with_other_sql_for_the_same_target_ends_a_runtime_edge(client, later, survives):
    client.send_twice(with_sql(1, ["a"], DAILY.format("a", 1)), later)
    assert (("a", "runtime") in sources(client)) == survives


def test_a_branch_of_unchanged_code_survives_a_daily_run(client):
    code = {"code": Code({"dag.py": "same"})}
    for day, statements in enumerate([[DAILY.format("a", 0)], [DAILY.format("a", 1), MONTHLY], [DAILY.format("a", 2)]]):
        client.send(ran(day * DAY, *statements, **code))
    assert sources(client) == {("a", "runtime"), ("month_end", "runtime")}


def test_an_edge_that_is_seen_again_holds_again(client):
    for day, source in enumerate("aca"):
        client.send(ran(day * DAY, DAILY.format(source, day), code=Code({"dag.py": source})))
    assert sources(client) == {("a", "runtime")}


def test_a_task_that_comes_back_has_its_edges_back(client):
    client.send(published(0), ran(1, MONTHLY), removed(DAY))
    assert sources(client) == set()
    client.send(published(2 * DAY))
    assert sources(client) == {("month_end", "runtime")}


def test_an_engines_start_is_a_plan_and_airflows_is_not(client):
    client.send(
        event("START", "r1", 1, reads=["a"], writes=["t"]), event("COMPLETE", "r1", 2, reads=["a", "b"], writes=["t"])
    )
    client.send(task_event("START", "r2", 1, reads=["c"], writes=["t"]))
    assert sources(client) == {("a", "plan"), ("a", "runtime"), ("b", "runtime"), ("c", "runtime")}
    assert sources(client, evidence="plan") == {("a", "plan")}
    assert sources(client, committed=True) == {("a", "runtime"), ("b", "runtime")}


def test_an_edge_long_unseen_is_stale_and_still_counts(client):
    client.send(done(1, ["a"], ["t"]))
    route = f"/datasets/{client.dataset('t')['guid']}/lineage"
    assert [client.get(route, at=at(days * DAY).isoformat())["edges"][0]["stale"] for days in (40, 50)] == [False, True]


def test_a_manual_edge_has_an_author_ends_in_a_report_and_expires(client):
    client.send(done(1, ["a"], ["t"]))
    report = "report://prod/tableau/Sales"
    client.change("POST", "/edges", {"from": "t", "to": report, "valid_from": "2026-01-01", "expires": "2099-01-01"})
    (edge,) = client.get(f"/datasets/{client.dataset('t')['guid']}/lineage", evidence="manual")["edges"]
    assert (edge["reference"], edge["job"], edge["valid_to"]) == ("admin token", None, "2099-01-01T00:00:00Z")
    assert [dataset["type"] for dataset in client.impact("a")["datasets"]] == ["rdbms_table", "report"]
    assert names(client.impact("a", at="2100-01-01")["datasets"]) == ["t"]

    client.change("DELETE", "/edges", **{"from": "t", "to": report})
    assert names(client.impact("a")["datasets"]) == ["t"]
    assert names(client.impact("a", at=at(9).isoformat())["datasets"]) == ["t", "Sales"]


def test_drift_sets_design_against_runtime(client):
    client.send(published(0, DAILY.format("a", 1), MONTHLY, retries=2), ran(1, DAILY.format("a", 1), "DELETE FROM log"))
    job = client.get(f"/jobs/{client.get('/jobs')['jobs'][0]['guid']}")
    drift = {kind: (names(uses["reads"]), names(uses["writes"])) for kind, uses in job["drift"].items()}
    assert drift == {"declared_not_seen": (["month_end"], []), "seen_not_declared": ([], ["log"])}
    assert [(v["published_at"], v["settings"]) for v in job["versions"]] == [("2026-01-05T00:00:00Z", {"retries": 2})]


def test_coverage_says_why_each_task_has_no_lineage(client):
    client.send(published(0, MONTHLY), published(0, "CALL rebuild()", task="call"), published(0, task="waiting"))
    client.send(
        attempt("a1", "success", 1, "opaque", calls=(call(1, "SELECT 1"),)), published(0, task="old"), removed(1, "old")
    )
    coverage = client.get("/coverage")
    reasons = {task["job"]["task_id"]: task["reason"] for task in coverage["without_lineage"]}
    assert (coverage["tasks"], coverage["share"], list(reasons)) == (4, 0.25, ["call", "opaque", "waiting"])
    assert ("CALL" in reasons["call"], "no run was seen" in reasons["opaque"], "not run yet" in reasons["waiting"]) == (
        True,
    ) * 3


def test_coverage_passes_on_what_the_last_run_could_not_see(client):
    client.send(attempt("old", "success", 1, notices=(notice("resumed"),)))
    client.send(attempt("new", "success", DAY, dag_run="night-two", notices=(notice("raw_engine_cursor"),)))
    [task] = client.get("/coverage")["without_lineage"]
    assert task["reason"].endswith(f"touch a dataset. {notice('raw_engine_cursor').say()}")
