"""The operator and the planner's periodic task, called in this process."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from airflow_plugin.server.connections import Connections
from airflow_plugin.server.deployment import Deployment
from catalog_core.curation.planning import Planner
from catalog_core.errors import OutsideSystemError, UnavailableError
from catalog_core.model.records import SqlTarget
from demo.local_airflow import wait_for
from tests.support.engines import Kafka
from tests.support.reports import attempt, call
from tests.support.servers import Gate, runchain_serve


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('served')}/catalog.db"
    with runchain_serve(url) as client:
        yield client


@pytest.fixture
def crawl(served, monkeypatch):
    """Runs the operator on a connection with these fields."""
    from airflow.sdk import Connection

    from airflow_plugin import config
    from airflow_plugin.operators import CrawlOperator

    own_url, own_token = str(served.base_url), served.headers["Authorization"].split()[1]

    def run(fields, url=own_url, token=own_token, **options):
        settings = replace(config.load_settings(), ingest_url=url.rstrip("/"), ingest_token=token)
        monkeypatch.setattr(config, "settings", lambda: settings)
        monkeypatch.setattr(Connection, "get", lambda conn_id: Connection(conn_id=conn_id, **fields))
        return CrawlOperator(task_id="crawl", conn_id="warehouse", **options).execute({})

    return run


@pytest.fixture
def database(postgres):
    name = postgres.create_database()
    postgres.execute("CREATE TABLE a (x int); CREATE TABLE b (x int); CREATE VIEW v AS SELECT x FROM a", name)
    login = {"login": "postgres", "password": "unchecked-pw", "extra": '{"cursor": "dictcursor"}'}
    return {"conn_type": "postgres", "host": "127.0.0.1", "port": postgres.port, "schema": name, **login}


def test_the_operator_sends_its_crawl_to_the_server(crawl, served, database, postgres):
    assert crawl(database, exclude="b")["new"] == 2
    wait_for("the crawl to be applied", lambda: not served.get("/status").json()["pending"])
    postgres.execute("DROP VIEW v", database["schema"])
    assert crawl(database).items() >= {"tables": 2, "new": 1, "changed": 0, "deleted": 1}.items()


def test_the_operator_takes_kafka_and_sqlite_connections(crawl, tmp_path):
    kafka = Kafka()
    kafka.send("clicks", b"")
    assert crawl({"conn_type": "kafka", "extra": json.dumps({"bootstrap.servers": kafka.brokers})})["new"] == 1
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript("CREATE TABLE t (x); CREATE VIEW broken AS SELECT x FROM absent")
    with pytest.raises(OutsideSystemError, match=r"partial\. broken cannot be read: no such table"):
        crawl({"conn_type": "sqlite", "host": str(tmp_path / "shop.db")})


def test_the_operator_fails_unless_it_gets_a_receipt(crawl, database):
    with pytest.raises(UnavailableError, match="Send a Runchain token"):
        crawl(database, token="wrong")
    with Gate() as gate:
        gate.mode = "login"
        with pytest.raises(UnavailableError, match="no receipt"):
            crawl(database, url=gate.url)


@pytest.mark.parametrize(
    ("listed", "is_own", "edges"),
    [(("dw",), True, {("a", "b", "plan")}), (("other",), True, set()), (("dw",), False, set())],
)
def test_only_own_runs_on_listed_connections_are_explained(runchain, database, monkeypatch, listed, is_own, edges):
    from airflow_plugin.compat.database import AirflowDatabase

    monkeypatch.setenv("AIRFLOW_CONN_DW", json.dumps(database))
    runchain.catalog.settings = replace(runchain.settings, explain_connections=listed)
    target = SqlTarget(f"postgres://127.0.0.1:{database['port']}", "postgres", database["schema"], connection="dw")
    runchain.send(attempt("run", "success", 1, calls=(call(1, "INSERT INTO b SELECT x FROM v", target=target),)))
    catalog = runchain.catalog
    find_server = Connections(Deployment(catalog, AirflowDatabase(), "etl", "unused")).find_server_to_explain
    Planner(catalog.database, catalog.intake, "etl", find_server, lambda ids: ids if is_own else ()).plan()
    runchain.send()
    assert runchain.lineage("b", evidence="plan") == edges
