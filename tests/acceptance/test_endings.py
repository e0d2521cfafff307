"""Tasks end in every way under a real scheduler, and Runchain agrees with Airflow on each attempt.

The tests share one Airflow and run in order: the last ones restart its API server.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from catalog_core.content import canonical
from catalog_core.model.records import FORMAT_VERSION, Delivery, JobRef
from catalog_core.times import now
from demo.local_airflow import LocalAirflow, wait_for
from tests.support.airflows import open_logged_in, settled_run
from tests.support.catalogs import outcomes
from tests.support.reports import attempt

OWN, OUTSIDE = "by_themselves", "from_outside"
IS_BEFORE_3_4 = version("apache-airflow-core").startswith(("3.2.", "3.3."))
STARTS_FROM_TRIGGER = pytest.mark.skipif(
    version("apache-airflow-core").startswith("3.2."),
    reason="Airflow 3.2 starts it on a worker, and at times fails a task whose trigger fires at once.",
)


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    home = tmp_path_factory.mktemp("endings")
    shutil.copytree(Path(__file__).with_name("ending_dags"), home / "dags")
    variables = {
        "AIRFLOW_CONN_WAREHOUSE": json.dumps({"conn_type": "sqlite", "host": str(home / "warehouse.db")}),
        "AIRFLOW_VAR_REGION": "east",
        "AIRFLOW_VAR_API_SECRET": "hush-in-variable",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "1",
        "AIRFLOW__SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "2",
        "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
        "RUNCHAIN_DELIVERY_TIMEOUT": "10",
    }
    with LocalAirflow(home, variables, triggerer=True).running() as airflow:
        yield airflow


def path_of(dag_id, run_id, task_id=None):
    return f"/api/v2/dags/{dag_id}/dagRuns/{run_id}" + (f"/taskInstances/{task_id}" if task_id else "")


def mark(airflow, dag_id, run_id, task_id, state):
    airflow.api.patch(path_of(dag_id, run_id, task_id), json={"new_state": state}).raise_for_status()


def clear(airflow, dag_id, run_id, task_id):
    body = {"dry_run": False, "only_failed": False, "dag_run_id": run_id, "task_ids": [task_id]}
    airflow.api.post(f"/api/v2/dags/{dag_id}/clearTaskInstances", json=body).raise_for_status()


def in_airflows_database(airflow, sql, *parameters):
    with closing(sqlite3.connect(airflow.home / "airflow.db", timeout=60)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def backdate(airflow, table, column, run_id):
    """Spares the test a real timeout."""
    long_ago = f"{datetime.now(timezone.utc) - timedelta(hours=2):%F %T.%f}"
    in_airflows_database(airflow, f"UPDATE {table} SET {column} = ? WHERE run_id = ?", long_ago, run_id)


def lose_heartbeat(airflow, run_id):
    def has_failed():
        backdate(airflow, "task_instance", "last_heartbeat_at", run_id)  # Again each time, since it still beats.
        return airflow.get(path_of(OUTSIDE, run_id, "stuck"))["state"] == "failed"

    wait_for("the scheduler to miss the heartbeat", has_failed)


# By the id of the DAG run that it is done to.
INTERVENTIONS = {
    "marked_success": lambda airflow, id: mark(airflow, OUTSIDE, id, "stuck", "success"),
    "marked_failed": lambda airflow, id: mark(airflow, OUTSIDE, id, "stuck", "failed"),
    "run_marked": lambda airflow, id: airflow.api.patch(
        path_of(OUTSIDE, id), json={"state": "failed"}
    ).raise_for_status(),
    "cleared": lambda airflow, id: clear(airflow, OUTSIDE, id, "stuck"),
    "silent": lose_heartbeat,
    "run_timed_out": lambda airflow, id: backdate(airflow, "dag_run", "start_date", id),
}


@pytest.fixture(scope="module")
def ended(airflow):
    airflow.trigger(OWN, "own")
    for run_id in INTERVENTIONS:
        airflow.trigger(OUTSIDE, run_id)
    waiting = dict(INTERVENTIONS)
    while waiting:
        run_id = wait_for(
            "a task to start", lambda: [id for id in waiting if (airflow.home / f"{id}.started").exists()]
        )[0]
        waiting.pop(run_id)(airflow, run_id)
    for dag_id, run_id in [(OWN, "own"), *((OUTSIDE, id) for id in INTERVENTIONS)]:
        airflow.await_end(dag_id, run_id)


def recorded(airflow, dag_id, **filters):
    """With no task named, asking does not set the reconciler off."""
    return airflow.runchain("/runs", dag_id=dag_id, limit=200, **filters)["runs"]


def detail(airflow, run):
    return airflow.runchain(f"/runs/{run['run_id']}")


def await_agreement(airflow, *dag_ids):
    def states():
        tries = "SELECT id, dag_id, run_id, task_id, state FROM task_instance WHERE state IS NOT NULL"
        if IS_BEFORE_3_4:
            tries += " UNION SELECT task_instance_id, dag_id, run_id, task_id, state FROM task_instance_history"
        theirs = in_airflows_database(airflow, tries)
        ours = [(run, run["airflow"]) for dag_id in dag_ids for run in recorded(airflow, dag_id) if run["airflow"]]
        return {row for row in theirs if row[1] in dag_ids}, {
            (run["run_id"].replace("-", ""), of["dag_id"], of["dag_run_id"], of["task_id"], run["state"])
            for run, of in ours
        }

    try:
        wait_for("agreement", lambda: not set.symmetric_difference(*states()), 90)
    finally:
        theirs, ours = states()
        assert ours == theirs != set()


def test_no_attempt_differs_from_airflows(airflow, ended):
    await_agreement(airflow, OWN, OUTSIDE)


@pytest.mark.parametrize(
    ("run_id", "task", "state", "ending"),
    [
        ("own", "killed", "failed", "killed"),
        ("own", "killed_once", "failed", "killed"),
        ("own", "never_started", "upstream_failed", "a task upstream of it failed"),
        ("own", "taken", "success", "nothing to run"),
        ("own", "not_taken", "skipped", "a branch"),
        ("own", "mapped_over_nothing", "skipped", "nothing to map it over"),
        ("own", "ended_by_trigger", "success", "Its trigger ended it"),
        pytest.param("own", "started_by_trigger", "success", "Reported by", marks=STARTS_FROM_TRIGGER),
        ("own", "timed_out", "failed", "Reported by"),
        ("own", "bad_template", "failed", "Reported by"),
        ("marked_success", "stuck", "success", "A person marked it as a success"),
        ("marked_failed", "stuck", "failed", "A person marked it as failed"),
        ("run_marked", "stuck", "failed", "A person marked its DAG run as failed"),
        ("run_marked", "waiting", "skipped", "A person marked its DAG run as failed"),
        ("cleared", "stuck", "failed", "A person cleared it"),
        ("cleared", "stuck", "success", "Reported by"),
        ("silent", "stuck", "failed", "Its heartbeat stopped"),
        ("run_timed_out", "stuck", "skipped", "Its DAG run timed out"),
        ("run_timed_out", "waiting", "skipped", "Its DAG run timed out"),
    ],
)
def test_each_ending_says_how_it_was_learnt(airflow, ended, run_id, task, state, ending):
    run = settled_run(airflow, OWN if run_id == "own" else OUTSIDE, task, state, dag_run_id=run_id)
    assert ending in run["ending"]
    assert not run["imported"]


@pytest.mark.parametrize(("task", "error"), [("timed_out", "AirflowTaskTimeout"), ("bad_template", "no_such_name")])
def test_an_error_outside_the_tasks_own_code_is_kept(airflow, ended, task, error):
    assert wait_for("its error", lambda: error in (settled_run(airflow, OWN, task, "failed")["error"] or ""), 60)


def test_an_attempt_that_airflow_no_longer_has_is_aborted(airflow):
    """The worker's report is made here: deleting a running DAG run can bring Airflow's scheduler down."""
    began = replace(attempt(str(uuid4()), "running", 0), job=JobRef.of_task("default", "deleted", "load"))
    delivery = Delivery(FORMAT_VERSION, [replace(began, started_at=now(), observed_at=now())])
    airflow.api.post("/runchain/api/v1/deliveries", content=canonical(delivery)).raise_for_status()
    assert "Airflow no longer has it" in settled_run(airflow, "deleted", "load", "aborted")["ending"]


def test_a_killed_task_has_unknown_writes_and_is_the_root_cause_of_what_never_started(airflow, ended):
    killed = settled_run(airflow, OWN, "killed", "failed")
    assert outcomes(killed) == {"killed.csv": "unknown"}
    victim = settled_run(airflow, OWN, "never_started", "upstream_failed")
    causes = airflow.runchain(f"/runs/{victim['run_id']}/chain")["root_causes"]
    assert [cause["run_id"] for cause in causes] == [killed["run_id"]]


def test_each_try_of_each_mapped_index_has_its_own_config(airflow, ended):
    attempts = [detail(airflow, run) for run in recorded(airflow, OWN, task_id="mapped")]
    assert sorted((run["config"]["fields"]["op_kwargs"]["region"], run["state"]) for run in attempts) == [
        ("east", "success"),
        ("north", "success"),
        ("west", "failed"),
        ("west", "success"),
    ]


@pytest.mark.parametrize(("task", "starts"), [("poked", 5), ("deferred", 2)])
def test_pokes_and_a_deferral_are_one_attempt_with_the_earliest_start(airflow, ended, task, starts):
    run, *earlier = recorded(airflow, OWN, task_id=task)
    query = "SELECT dttm FROM log WHERE task_id = ? AND try_number = ? AND event = 'running' ORDER BY id"
    noted = in_airflows_database(airflow, query, task, len(earlier) + 1)
    assert (run["state"], len(noted)) == ("success", starts)
    assert run["started_at"].replace("T", " ") < noted[1][0]


def test_a_worker_reports_variables_and_what_pandas_wrote(airflow, ended):
    run = wait_for("its ending", lambda: (run := settled_run(airflow, OWN, "loads", "success"))["statements"] and run)
    assert run["config"]["variables"] == {"region": "***", "absent": None, "api_secret": "***"}
    assert run["config"]["settings"]["run_type"] == "manual"
    assert [(write["name"], write["outcome"], write["rows"]) for write in run["writes"]] == [
        ("regions", "committed", 3)
    ]


def test_a_plain_sql_operator_has_a_whole_ledger(airflow, ended):
    run = wait_for("its ending", lambda: (run := settled_run(airflow, OWN, "sql", "success"))["statements"] and run)
    assert airflow.runchain(f"/runs/{run['run_id']}/chain")["retry"]["verdict"] == "safe"


def test_an_asset_leads_upstream_and_the_macro_links_to_the_tab(airflow, ended):
    run = settled_run(airflow, "consumer", "link", "success")
    assert run["url"].startswith(f"{airflow.url}/dags/consumer/runs/asset_triggered")
    assert run["config"]["fields"]["bash_command"] == f"echo '{run['url']}'"
    (trigger,) = airflow.runchain(f"/runs/{run['run_id']}/chain")["triggers"]
    assert (trigger["asset"], trigger["run"]["job"]["name"]) == ("orders", f"{OWN}.loads")


@pytest.mark.skipif(IS_BEFORE_3_4, reason="Assets have no tabs yet.")
def test_an_assets_tab_shows_its_table(airflow, ended, page):
    (asset,) = airflow.get("/api/v2/assets", uri_pattern="killed.csv")["assets"]
    open_logged_in(page, airflow, f"{airflow.url}/assets/{asset['id']}")
    page.locator("a[href$='/plugin/asset-impact']").click()
    expect(page.get_by_role("heading", name="killed.csv", exact=True)).to_be_visible()


def tell(airflow, what):
    airflow.api.delete("/api/v2/variables/told")
    airflow.api.post("/api/v2/variables", json={"key": "told", "value": what}).raise_for_status()


@pytest.fixture(scope="module")
def told(airflow):
    """One DAG run succeeds and a later one skips. Then the first is cleared, and fails."""
    for run_id, what in [("first", "succeed"), ("second", "skip")]:
        tell(airflow, what)
        airflow.trigger("as_told", run_id)
        airflow.await_end("as_told", run_id)
    tell(airflow, "fail")
    clear(airflow, "as_told", "first", "act")
    return {state: settled_run(airflow, "as_told", "act", state) for state in ("failed", "success", "skipped")}


def test_a_cleared_success_is_kept_as_the_baseline_and_a_skip_is_neither_that_nor_a_write(airflow, told):
    assert airflow.runchain(f"/runs/{told['failed']['run_id']}/chain")["baseline_run_id"] == told["success"]["run_id"]
    assert "committed" not in outcomes(told["skipped"]).values()


def test_a_mark_on_a_finished_dag_run_is_noticed(airflow, ended):
    mark(airflow, OUTSIDE, "silent", "stuck", "skipped")
    airflow.await_end(OUTSIDE, "silent")
    await_agreement(airflow, OUTSIDE)
    assert "A person marked it" in settled_run(airflow, OUTSIDE, "stuck", "skipped", dag_run_id="silent")["ending"]


@pytest.fixture(scope="module")
def newly_installed(airflow, ended, told):
    """The same Airflow with a new catalog. The DAG `nothing_to_run` has many runs, and only its oldest succeeded."""
    for number in range(13):
        airflow.trigger("nothing_to_run", f"old_{number:02}")
    for number in range(13):
        airflow.await_end("nothing_to_run", f"old_{number:02}")
    for table in ("dag_run", "task_instance"):
        backdate(airflow, table, "start_date", "old_00")
        backdate(airflow, table, "end_date", "old_00")
    airflow.stop("api-server")
    in_airflows_database(
        airflow, "UPDATE task_instance SET state = 'failed' WHERE run_id BETWEEN 'old_01' AND 'old_12'"
    )
    # Out of the reach of the reconciler's first look back.
    in_airflows_database(airflow, "DELETE FROM log WHERE dag_id = 'nothing_to_run'")
    airflow.start("api-server", RUNCHAIN_DATABASE_URL=f"sqlite:///{airflow.home}/new.db")


def test_history_is_imported_with_each_tasks_last_success_as_a_baseline(airflow, newly_installed):
    await_agreement(airflow, OWN, OUTSIDE, "as_told")
    success = settled_run(airflow, "nothing_to_run", "empty", "success")
    assert (success["airflow"]["dag_run_id"], success["imported"], success["config"]) == ("old_00", True, None)
    failures = recorded(airflow, "nothing_to_run", state="failed")
    assert len(failures) == 10
    assert airflow.runchain(f"/runs/{failures[0]['run_id']}/chain")["baseline_run_id"] == success["run_id"]


def test_a_tab_gets_tries_that_were_not_imported_in_its_first_answer(airflow, newly_installed):
    settled_run(airflow, "nothing_to_run", "empty", "success")
    known = {run["airflow"]["dag_run_id"] for run in recorded(airflow, "nothing_to_run")}
    run_id = min({f"old_{number:02}" for number in range(13)} - known)
    (run,) = recorded(airflow, "nothing_to_run", dag_run_id=run_id, task_id="empty")
    assert (run["state"], detail(airflow, run)["imported"]) == ("failed", True)


def test_what_happened_during_a_downtime_is_caught_up_with_and_outlives_a_cleaning(airflow, newly_installed):
    """The first catalog has been away since the new one was installed."""
    airflow.trigger("nothing_to_run", "meanwhile")
    mark(airflow, "as_told", "first", "act", "success")
    airflow.await_end("nothing_to_run", "meanwhile")
    airflow.await_end("as_told", "first")
    airflow.stop("api-server")
    airflow.start("api-server")
    await_agreement(airflow, "as_told")
    assert not settled_run(airflow, "nothing_to_run", "empty", "success", dag_run_id="meanwhile")["imported"]

    before = [detail(airflow, run) for run in recorded(airflow, OUTSIDE)]
    cleaning = ["--clean-before-timestamp", "2100-01-01", "--tables", "log,task_instance", "--skip-archive", "--yes"]
    airflow.command("airflow", "db", "clean", *cleaning, capture_output=True)
    assert not in_airflows_database(airflow, "SELECT 1 FROM task_instance WHERE task_id = 'stuck'")
    recorded(airflow, OUTSIDE, dag_run_id="cleared", task_id="stuck")
    assert [detail(airflow, run) for run in recorded(airflow, OUTSIDE)] == before
