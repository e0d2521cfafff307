"""Real tasks put a secret in every form that is known, and none reaches the spool or the catalog."""

import gzip
import re

from tests.support.catalogs import outcomes
from tests.support.leaks import MARK, ROWS_IN_SQL, SQL
from tests.support.leaky_dag import UNLISTED, spool_of_leaky_dag
from tests.support.storage import stored_text


def test_no_secret_is_spooled_or_stored(tmp_path, runchain):
    spool = spool_of_leaky_dag(tmp_path / "airflow", RUNCHAIN_SHOW_VARIABLES="reg*")
    for body in spool:
        runchain.http.post("/deliveries", content=body, headers={"Content-Encoding": "gzip"}).raise_for_status()
    runchain.apply()
    for text in (b"".join(map(gzip.decompress, spool)).decode(), stored_text(runchain.settings.database_url)):
        assert re.findall(f".{{0,60}}(?:{MARK}|{UNLISTED}).{{0,20}}", text) == []

    ids = {run["job"]["task_id"]: run["run_id"] for run in runchain.get("/runs", dag_id="leaky")["runs"]}
    runs = {task: runchain.get(f"/runs/{id}") for task, id in ids.items()}
    assert runs["fails"]["config"]["variables"] == {
        **dict.fromkeys(["unlisted", "table", "alerts", "site", "db_pass"], "***"),
        "region": "east",
    }
    assert runs["fails"]["error"].startswith("ValueError: no table payments\n***\n***\n")
    assert len(runs["fails"]["statements"]) >= len(SQL) + len(ROWS_IN_SQL)
    assert runs["late"]["config"]["params"] == {"note": "***", "snowflake_pwd": "***"}
    assert runs["shell"]["config"]["fields"]["bash_command"] == "true $DB_PASS *** ***"
    assert outcomes(runs["copy"]) == {"t": "committed"}
    assert sorted(runs["late"]["code_version"]["files"]) == ["forms.py", "leaky.py"]
