"""Plan evidence from a real PostgreSQL, and the SQL that an engine may be sent."""

from functools import partial

import pytest
from msgspec.structs import replace

from catalog_core.curation.planning import Planner
from catalog_core.model.records import JobRef, JobReport, SqlTarget
from catalog_core.sources.servers import Server
from catalog_core.sql.plannable import plannable_writes
from catalog_core.times import now
from demo.local_airflow import free_port
from tests.support.reports import attempt, call

TABLES = """
CREATE TABLE orders (id int, day date) PARTITION BY RANGE (day); CREATE TABLE orders_1 PARTITION OF orders DEFAULT;
CREATE TABLE "Rates" (id int); CREATE TABLE totals (id int); CREATE TABLE scratch (id int);
CREATE VIEW recent AS SELECT id FROM orders; INSERT INTO orders VALUES (1, '2026-01-05')
"""


class Task:
    def __init__(self, runchain, postgres):
        self.database = postgres.create_database()
        self.execute = partial(postgres.execute, database=self.database)
        self.execute(TABLES)
        self.url = postgres.url()
        self.target = SqlTarget(f"postgres://127.0.0.1:{postgres.port}", "postgres", self.database, connection="dw")
        self._runchain, self._runs = runchain, 0

    def run(self, *statements):
        """Return all its plan edges once the planner has been round."""
        catalog, self._runs = self._runchain.catalog, self._runs + 1
        calls = (call(self._runs, *statements, target=self.target),)
        self._runchain.send(attempt(f"run-{self._runs}", "success", self._runs, dag_run=str(self._runs), calls=calls))
        assert not Planner(catalog.database, catalog.intake, "etl", lambda _: Server.from_url(self.url)).plan()
        self._runchain.send()
        return {(source, target) for source, target, _ in self._runchain.lineage("totals", evidence="plan")}


@pytest.fixture
def task(runchain, postgres):
    return Task(runchain, postgres)


def test_a_plan_sees_through_a_view_and_is_only_a_plan(runchain, task):
    assert task.run("INSERT INTO totals SELECT id FROM recent") == {("orders", "totals")}
    assert task.execute("SELECT count(*) FROM totals") == [(0,)]
    assert runchain.lineage("totals") == {("orders", "totals", "plan"), ("recent", "totals", "runtime")}
    [edge] = runchain.json("lineage", "orders")["edges"]
    assert (edge["job"]["name"], edge["collector"]) == ("sales.load", "explain")
    assert [read["name"] for read in runchain.get("/runs/run-1")["reads"]] == ["recent"]
    assert (runchain.get("/status")["runs"], runchain.get(f"/jobs/{edge['job']['guid']}")["versions"]) == (1, [])
    assert [d["name"] for d in runchain.json("impact", "orders", "--column", "id")["datasets"]] == ["totals"]


def test_a_plan_ends_with_its_sql_or_its_task(runchain, task):
    task.run("INSERT INTO totals SELECT id FROM recent")
    assert task.run('UPDATE totals SET id = r.id FROM "Rates" r') == {("Rates", "totals"), ("totals", "totals")}
    job = JobRef.of_task("etl", "sales", "load")
    runchain.send(JobReport(collector="dag_scan", observed_at=now(), job=job, removed=True))
    assert runchain.lineage("totals", evidence="plan") == set()


def test_what_cannot_be_planned_costs_the_rest_nothing(task):
    task.execute("""
        CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
        CREATE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN wipe(); END'
    """)
    planned = task.run(
        "INSERT INTO totals SELECT folded() FROM recent",
        "INSERT INTO totals SELECT id FROM recent WHERE id = %s",
        "CREATE TEMP TABLE scratch AS SELECT id FROM recent; INSERT INTO totals SELECT id FROM scratch",
        "INSERT INTO totals SELECT id FROM \"Rates\" WHERE 'a%' LIKE 'a;b'||id",
    )
    assert planned == {("Rates", "totals")}
    assert task.execute("SELECT count(*) FROM orders") == [(1,)]


def test_the_sessions_schema_comes_first(task):
    task.execute("CREATE SCHEMA eu; CREATE TABLE eu.eu_orders (id int); CREATE VIEW eu.recent AS TABLE eu.eu_orders")
    task.target = replace(task.target, schema="eu")
    assert task.run("INSERT INTO public.totals SELECT id FROM recent") == {("eu_orders", "totals")}


def test_a_role_that_may_only_read_is_enough(task):
    task.execute(f"CREATE ROLE {task.database}_reader LOGIN; GRANT SELECT ON recent TO {task.database}_reader")
    task.url = task.url.replace("postgres:unchecked-pw", f"{task.database}_reader")
    assert task.run("INSERT INTO totals SELECT id FROM recent ON CONFLICT DO NOTHING") == {("orders", "totals")}


def test_an_engine_that_is_down_is_asked_again_after_the_next_run(task, caplog):
    url, task.url = task.url, f"postgresql://etl:hunter2@127.0.0.1:{free_port()}"
    assert task.run("INSERT INTO totals SELECT id FROM recent") == set()
    assert "no plan of sales.load" in caplog.text
    assert "hunter2" not in caplog.text
    task.url = url
    assert task.run("INSERT INTO totals SELECT id FROM recent") == {("orders", "totals")}


@pytest.mark.parametrize(
    ("sql", "queries"),
    [
        ("INSERT INTO t (a) SELECT a FROM s -- DROP", ["SELECT a FROM s"]),
        ("INSERT INTO t(SELECT a FROM s)", ["(SELECT a FROM s)"]),
        ("CREATE TABLE t WITH (format = 'ORC') AS SELECT a FROM s WITH DATA", ["SELECT a FROM s"]),
        ("INSERT INTO t WITH c AS (SELECT a FROM s) SELECT a FROM c", ["WITH c AS (SELECT a FROM s) SELECT a FROM c"]),
        ("WITH c AS (SELECT a FROM s) INSERT INTO t SELECT a FROM c", ["WITH c AS (SELECT a FROM s) SELECT a FROM c"]),
        ("INSERT INTO t SELECT ';' FROM s; DROP TABLE s", ["SELECT ';' FROM s"]),
        ("DELETE FROM t WHERE a IN (SELECT a FROM s)", []),
        ("MERGE INTO t USING (SELECT a FROM s) u ON t.a = u.a WHEN MATCHED THEN DELETE", []),
        ("INSERT INTO t SELECT a FROM s, TABLE(pg.system.query(query => 'SELECT 1'))", []),
        ("USE other.place; INSERT INTO t SELECT a FROM s", []),
        ("INSERT INTO t VALUES (1); SELECT a FROM s; 'unclosed", []),
    ],
)
def test_only_a_bare_query_is_fit_for_trino(sql, queries):
    assert [write.query for write in plannable_writes([sql], "trino") if write.query] == queries
