"""A DAG whose tasks put a secret in each form that `leaks` lists, and one `airflow dags test` of it."""

import json
import subprocess
import textwrap
from contextlib import suppress

from demo.local_airflow import LocalAirflow, free_port
from tests.support import leaks
from tests.support.leaks import MARK

UNLISTED = "an-ordinary-value"
"""That of a Variable which is no secret."""

_DAG = f'''
import json, os, pathlib
from contextlib import suppress

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, BaseHook, Variable, task

import forms

LATER = "{MARK}Late"
SFTP_KEY = "{MARK}InCode"

with DAG("leaky", params={{"note": LATER, "snowflake_pwd": "{MARK}Param"}}):

    @task
    def late(rendered):
        BaseHook.get_connection("late")
        BaseHook.get_hook("w").run(f"SELECT '{{SFTP_KEY}}', '{{os.environ['WAREHOUSE_PASS']}}'")

    shell = BashOperator(
        task_id="shell",
        bash_command="true $DB_PASS {{{{ var.value.db_pass }}}} {{{{ params.snowflake_pwd }}}}",
        env={{"DB_PASS": "{MARK}Env"}},
    )
    copy = SQLExecuteQueryOperator(
        task_id="copy",
        conn_id="w",
        sql="CREATE TABLE t AS SELECT name FROM sqlite_master WHERE name <> '{{{{ var.value.db_pass }}}}'",
    )

    @task
    def fails():
        given = json.loads(pathlib.Path(os.environ["FORMS"]).read_text())
        BaseHook.get_connection("awkward"), Variable.get("db_pass")
        for statement in given["sql"]:
            with suppress(Exception):
                BaseHook.get_hook("w").run(statement)
        Variable.get("unlisted"), Variable.get("region"), Variable.get("table")
        copied = [Variable.get("alerts").rpartition("/")[2], Variable.get("site", deserialize_json=True)["sftp_key"]]
        os.environ["AIRFLOW_VAR_DB_PASS"] = given["rotated"]
        copied.append(Variable.get("db_pass"))
        raise ValueError("\\n".join(["no table payments", *copied, *given["text"]]))

    @task
    def sign_in():
        return "".join(reversed("{f"{MARK}Passed"[::-1]}"))

    @task
    def use(token):
        pass

    late("{{{{ var.value.partner_creds }}}}") >> shell >> copy >> (token := sign_in()) >> use(token) >> fails()
'''


def spool_of_leaky_dag(home, **variables):
    """Run it with no catalog to reach, and return what it spooled."""
    (home / "dags").mkdir(parents=True)
    (home / "dags" / "leaky.py").write_text(_DAG)
    body = textwrap.indent("\n".join(leaks.filled(leaks.PYTHON)), "    ")
    (home / "dags" / "forms.py").write_text(f"def never_called():\n{body}\n")
    forms = {
        "rotated": f"{MARK}Rotated",
        "sql": leaks.filled([*leaks.SQL, *leaks.ROWS_IN_SQL, *(f"INSERT INTO u VALUES ({n}, '<>')" for n in range(3))]),
        "text": [*leaks.spellings(), *leaks.filled([*leaks.TEXT, *leaks.ROWS_IN_ERRORS])],
    }
    (home / "forms.json").write_text(json.dumps(forms))
    variables |= {
        "FORMS": str(home / "forms.json"),
        "WAREHOUSE_PASS": f"{MARK}OfWorker",
        "RUNCHAIN_INGEST_TOKEN": "ingest",
        "AIRFLOW_CONN_W": json.dumps({"conn_type": "sqlite", "host": f"{home}/w.db"}),
        "AIRFLOW_CONN_LATE": json.dumps({"conn_type": "generic", "password": f"{MARK}Late"}),
        "AIRFLOW_CONN_AWKWARD": json.dumps({"conn_type": "generic", "password": leaks.AWKWARD}),
        "AIRFLOW_VAR_DB_PASS": f"{MARK}Variable",
        "AIRFLOW_VAR_ALERTS": "https://hooks.slack" + f".com/services/{MARK}Hook",
        "AIRFLOW_VAR_SITE": json.dumps({"host": "edge", "sftp_key": f"{MARK}Json"}),
        "AIRFLOW_VAR_PARTNER_CREDS": f"etl:{MARK}First",
        "AIRFLOW_VAR_UNLISTED": UNLISTED,
        "AIRFLOW_VAR_REGION": "east",
        "AIRFLOW_VAR_TABLE": "public.payments",
    }
    airflow = LocalAirflow(home, variables, port=free_port())
    airflow.command("airflow", "db", "migrate", capture_output=True)
    with suppress(subprocess.CalledProcessError):  # Its last task fails.
        airflow.command("airflow", "dags", "test", "leaky", capture_output=True)
    return [file.read_bytes() for file in sorted((home / "runchain" / "spool").glob("*.json.gz"))]
