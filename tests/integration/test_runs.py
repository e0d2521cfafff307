import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.catalogs import Client, names, outcomes
from tests.support.reports import at, attempt, call, event, table, task_event


def iso(minute):
    return at(minute).isoformat().replace("+00:00", "Z")


def lifetime(run_id):
    reads, writes = [f"in_{run_id}"], [f"out_{run_id}"]
    return [
        event("START", run_id, 1, reads=reads),
        event("RUNNING", run_id, 2),
        event("COMPLETE", run_id, 3, writes=writes),
    ]


def assert_whole(client, run_id):
    run = client.get(f"/runs/{run_id}")
    assert (run["state"], run["started_at"], run["ended_at"]) == ("success", iso(1), iso(3))
    assert (names(run["reads"]), outcomes(run)) == ([f"in_{run_id}"], {f"out_{run_id}": "committed"})
    assert client.edges(f"in_{run_id}", committed=True) == {(f"in_{run_id}", f"out_{run_id}", "runtime")}


def test_a_runs_events_add_up_in_every_order_and_when_repeated(client):
    for number, order in enumerate(itertools.permutations(range(3))):
        for position in order * 2:
            client.send(lifetime(f"r{number}")[position])
        assert_whole(client, f"r{number}")
    assert client.get("/runs")["total"] == 6


def test_events_sent_to_several_servers_at_once_add_up(new_database):
    url = new_database()
    servers = [Client(url) for _ in range(4)]
    events = [one for number in range(5) for one in lifetime(f"r{number}")] * 2
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda server, one: server.send(one), itertools.cycle(servers), events))
    for number in range(5):
        assert_whole(servers[0], f"r{number}")
    assert servers[0].get("/status").items() >= {"pending": 0, "rejected": 0, "datasets": 10, "runs": 5}.items()
    for server in servers:
        server.close()


@pytest.mark.parametrize(
    ("kinds", "state"),
    [(["FAIL", "COMPLETE"], "failed"), (["ABORT", "COMPLETE"], "aborted"), (["FAIL", "ABORT"], "failed")],
)
def test_among_events_the_worse_ending_wins(client, kinds, state):
    for minute, kind in reversed(list(enumerate(kinds))):
        client.send(event(kind, "r1", minute, writes=["t"]))
    run = client.get("/runs/r1")
    assert (run["state"], outcomes(run)) == (state, {"t": "unknown"})
    assert client.dataset("t")["last_written_at"] is None


def test_the_latest_row_count_holds(client):
    def counted(rows):
        return [table("t") | {"outputFacets": {"outputStatistics": {"rowCount": rows}}}]

    client.send(event("COMPLETE", "r1", 3, writes=["t"]), event("RUNNING", "r1", 2, writes=counted(7)))
    client.send(event("START", "r1", 1, writes=counted(0)))
    assert client.get("/runs/r1")["writes"][0]["rows"] == 7


@pytest.mark.parametrize("stamp", [{}, {"runchain": {"attemptId": "a1", "runId": "ol-1"}}], ids=["by-alias", "stamped"])
@pytest.mark.parametrize("events_first", [True, False])
def test_the_listeners_record_and_the_providers_events_make_one_run(client, stamp, events_first):
    batches = [[attempt("a1", "success", 1)], [task_event("COMPLETE", "ol-1", 2, reads=["a"], writes=["b"], **stamp)]]
    for batch in reversed(batches) if events_first else batches:
        client.send(*batch)
    assert [run["run_id"] for run in client.get("/runs")["runs"]] == ["a1"]
    assert client.get("/runs/ol-1") == client.get("/runs/a1")
    assert outcomes(client.get("/runs/a1")) == {"b": "committed"}


def test_an_alias_that_repeats_means_the_attempt_that_was_running(client):
    client.send(task_event("FAIL", "ol-1", 2, writes=["first"]), task_event("COMPLETE", "ol-1", 62, writes=["second"]))
    client.send(event("COMPLETE", "spark", 61.5, parent="ol-1", writes=["by_child"]))
    client.send(attempt("a1", "failed", 1))
    client.send(attempt("a2", "success", 61))
    assert outcomes(client.get("/runs/a1")) == {"first": "unknown"}
    assert outcomes(client.get("/runs/a2")) == {"second": "committed", "by_child": "committed"}
    assert client.get("/runs/ol-1")["run_id"] == "a2"


def test_child_runs_roll_up_into_their_attempt(client):
    client.send(event("COMPLETE", "query", 1.5, "spark.query", reads=["a"], writes=["u"], parent="app"))
    spark = {"applicationId": "application_1", "historyUrl": "javascript:alert(1)"}
    client.send(event("START", "app", 1.2, "spark", parent="ol-1", spark_applicationDetails=spark))
    client.send(attempt("a1", "failed", 1, aliases=("ol-1",)), task_event("FAIL", "ol-1", 2, writes=["t"]))

    chain = client.chain("a1")
    assert (names(chain["run"]["reads"]), outcomes(chain["run"])) == (["a"], {"t": "unknown", "u": "committed"})
    assert chain["engines"] == [{"system": "spark", "application_id": "application_1", "url": None}]
    assert names(client.impact("a")["jobs"]) == ["sales.load"]
    assert client.dataset("u")["last_writer"]["run_id"] == "a1"
    assert client.dataset("t")["last_written_at"] is None
    assert [run["run_id"] for run in client.get("/runs", parent_run_id="ol-1")["runs"]] == ["app"]
    assert client.get("/runs", dag_id="sales")["total"] == 1


def test_a_task_is_not_folded_into_its_dag_run(client):
    client.send(event("COMPLETE", "dag-run", 9, "sales", airflowDagRun={"dag": {"dag_id": "sales"}}))
    client.send(task_event("COMPLETE", "ol-1", 2, reads=["a"], writes=["b"], parent="dag-run"))
    assert names(client.impact("a")["jobs"]) == ["sales.load"]
    assert client.get("/runs/ol-1")["parent_run_id"] == "dag-run"


def test_runs_that_name_each_other_as_parents_still_answer(client):
    client.send(event("COMPLETE", "a", 1, writes=["t"], parent="b"), event("COMPLETE", "b", 1, parent="a"))
    client.send(event("COMPLETE", "c", 1, writes=["u"], parent="c"))
    assert outcomes(client.chain("b")["run"]) == {"t": "committed"}
    assert outcomes(client.chain("c")["run"]) == {"u": "committed"}


@pytest.mark.parametrize(
    ("worker", "airflow"), [("skipped", "skipped"), ("failed", "success"), ("failed", "skipped"), ("running", "failed")]
)
def test_airflows_database_decides_the_state_and_only_real_success_writes(client, worker, airflow):
    client.send(attempt("a1", worker, 1), task_event("COMPLETE", "ol-1", 2, writes=["t"]))
    client.send(attempt("a1", airflow, 1, reporter="airflow"), attempt("a2", "failed", 60, dag_run="night-two"))
    run = client.get("/runs/a1")
    assert (run["state"], outcomes(run)) == (airflow, {"t": "unknown"})
    assert client.chain("a2")["baseline_run_id"] is None


def test_the_ledger_outranks_events_of_the_task_and_of_its_statements(client):
    stamp = {"attemptId": "a1", "runId": "ol-1"}
    client.send(event("COMPLETE", "query-1", 1.5, reads=["a"], writes=["undone"], parent="ol-1", runchain=stamp))
    sql = {"sql": {"query": "CREATE TABLE IF NOT EXISTS only_defined (a int); INSERT INTO undone SELECT * FROM a"}}
    client.send(task_event("COMPLETE", "ol-1", 2, writes=["undone", "only_defined"], job_facets=sql, runchain=stamp))
    calls = (
        call(1, "CREATE TABLE IF NOT EXISTS only_defined (a int)"),
        call(1.2, "INSERT INTO undone SELECT * FROM a", rejected="SELECT nonsense"),
    )
    client.send(attempt("a1", "success", 1, calls=calls))
    assert outcomes(client.get("/runs/a1")) == {"undone": "not_written"}
    assert client.dataset("undone")["last_written_at"] is None


def test_defining_a_table_does_not_hide_a_write_that_no_hook_saw(client):
    client.send(task_event("COMPLETE", "ol-1", 2, reads=["a"], writes=["t"]))
    client.send(attempt("a1", "success", 1, calls=(call(1, "CREATE TABLE IF NOT EXISTS t (a int)"),)))
    assert outcomes(client.get("/runs/a1")) == {"t": "committed"}
    assert client.edges("t") == {("a", "t", "runtime")}


def test_an_event_cannot_move_an_attempt_to_another_dag(client):
    client.send(attempt("a1", "success", 1), task_event("COMPLETE", "a1", 2, dag="zebra"))
    assert client.get("/runs/a1")["airflow"]["dag_id"] == "sales"


def test_a_killed_task_that_is_marked_as_a_success_commits_nothing(client):
    client.send(attempt("a1", "running", 1), task_event("COMPLETE", "ol-1", 2, writes=["t"]))
    client.send(attempt("a1", "success", 1, reporter="airflow"))
    assert outcomes(client.get("/runs/a1")) == {"t": "unknown"}


def test_the_provider_corrects_the_schema_that_was_assumed_for_a_bare_name(client):
    client.send(attempt("a1", "success", 1, calls=(call(1, "INSERT INTO t SELECT * FROM public.a"),)))
    client.send(task_event("COMPLETE", "ol-1", 2, reads=["a"], writes=["dw.sales.t"]))
    assert [write["path"] for write in client.get("/runs/a1")["writes"]] == ["dw.sales.t"]


@pytest.mark.parametrize(
    ("script", "state", "outcome"),
    [
        ("BEGIN; INSERT INTO t VALUES (1); COMMIT", "success", "presumed"),
        ("BEGIN; INSERT INTO t VALUES (1); COMMIT", "failed", "unknown"),
        ("BEGIN; INSERT INTO t VALUES (1); ROLLBACK", "success", "unknown"),
        ("CREATE PROCEDURE p() LANGUAGE SQL AS $$ INSERT INTO t VALUES (1) $$", "success", None),
    ],
)
def test_a_script_that_steers_its_own_transaction_proves_little(client, script, state, outcome):
    client.send(attempt("a1", state, 1, calls=(call(1, script),)))
    assert outcomes(client.get("/runs/a1")).get("t") == outcome


def test_pokes_and_deferrals_are_one_attempt_with_the_earliest_start(client):
    client.send(attempt("a1", "success", 9), attempt("a1", "running", 5, calls=(call(5, "SELECT * FROM flags"),)))
    client.send(attempt("a1", "running", 1))
    run = client.get("/runs/a1")
    assert (run["state"], run["started_at"], names(run["reads"])) == ("success", iso(1), ["flags"])
