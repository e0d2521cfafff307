"""A real Hive Metastore and a real Trino, and one column followed from MySQL to a report."""

import json

import pytest
from hive_metastore import ttypes as hive
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from catalog_core.curation.planning import Planner
from catalog_core.errors import OutsideSystemError
from catalog_core.model.records import Command, SqlTarget
from catalog_core.sources.servers import Server
from catalog_core.times import now
from demo.local_airflow import wait_for
from tests.support.commands import check_life, columns
from tests.support.engines import running_metastore, running_mysql, running_trino
from tests.support.reports import attempt, call


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    with running_mysql(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="module")
def metastore(tmp_path_factory):
    with running_metastore(tmp_path_factory.mktemp("metastore")) as server:
        yield server


@pytest.fixture(scope="module")
def trino(tmp_path_factory, metastore, postgres):
    """Its catalog `pg` is the database `trino.database`."""
    database = postgres.create_database()
    catalogs = {
        "memory": {"connector.name": "memory"},
        "lake": {
            "connector.name": "hive",
            "hive.metastore.uri": f"thrift://127.0.0.1:{metastore.port}",
            "hive.security": "allow-all",
        },
        "pg": {
            "connector.name": "postgresql",
            "connection-url": f"jdbc:postgresql://127.0.0.1:{postgres.port}/{database}",
            "connection-user": "postgres",
        },
    }
    with running_trino(tmp_path_factory.mktemp("trino"), catalogs) as server:
        server.database = database
        yield server


def hive_table(name, fields, **more):
    """`fields` holds each column's type and comment."""
    database, name = name.split(".")
    described = [hive.FieldSchema(column, *about) for column, about in fields.items()]
    storage = hive.StorageDescriptor(cols=described, serdeInfo=hive.SerDeInfo(parameters={}))
    return hive.Table(tableName=name, dbName=database, sd=storage, **{"tableType": "MANAGED_TABLE"} | more)


def test_hive(runchain, metastore):
    url, query = f"{metastore.url}/sales", "SELECT `people`.`name` FROM `sales`.`people`"
    with metastore.client() as client:
        client.create_database(hive.Database("sales"))
        about = {"owner": "finance", "parameters": {"comment": "One row per order"}}
        days = [hive.FieldSchema("dt", "string")]
        client.create_table(hive_table("sales.orders", {"amount": ("int", "With tax")}, partitionKeys=days, **about))
        client.create_table(hive_table("sales.people", {"name": ("string",)}))
        client.create_table(
            hive_table("sales.names", {"n": ("string",)}, tableType="VIRTUAL_VIEW", viewExpandedText=query)
        )
        assert runchain.crawl(url) == {"tables": 3, "new": 3}
        orders = runchain.find(f"sales.orders@127.0.0.1:{metastore.port}")
        assert columns(orders) == [("amount", "int", "With tax"), ("dt", "string", None)]
        assert (orders["owners"], orders["description"]) == (["finance"], "One row per order")
        [path] = orders["mappings"]
        assert path["qualified_name"] == f"file://default/localhost{metastore.warehouse}/sales.db/orders"
        assert runchain.lineage("sales.names") == {("people", "names", "design")}

        def rename():
            table = client.get_table("sales", "orders")
            table.tableName = "orders_v2"
            client.alter_table("sales", "orders", table)

        def recreate():
            made_at = client.get_table("sales", "orders_v2").createTime
            wait_for("the next second", lambda: int(now().timestamp()) > made_at)
            client.drop_table("sales", "orders_v2", True)
            client.create_table(hive_table("sales.orders_v2", {"note": ("string",)}))

        likeness = ["the same columns", "the same creation time"]
        before, after = check_life(runchain, url, "sales.orders", rename=rename, recreate=recreate, likeness=likeness)
    assert before != after
    [review] = runchain.reviews()
    assert review["summary"].endswith("came back with the same location.")
    with pytest.raises(OutsideSystemError, match="absent"):
        runchain.crawl(f"{metastore.url}/absent")


def test_hive_and_iceberg_views_of_one_table_are_mapped(runchain, metastore):
    uri = f"thrift://127.0.0.1:{metastore.port}"
    catalog = HiveCatalog("lake", uri=uri, warehouse=f"file://{metastore.warehouse}")
    catalog.create_namespace("ice")
    catalog.create_table("ice.events", Schema(NestedField(1, "id", LongType())))
    assert runchain.crawl(f"{metastore.url}/ice") == {"tables": 1, "new": 1}
    assert runchain.crawl(f"iceberg://lake?uri={uri}") == {"tables": 1, "new": 1}
    name = f"hive://default/127.0.0.1:{metastore.port}/ice/events"
    one, other = (
        runchain.get("/datasets/lookup", qualified_name=name, type=t) for t in ("hive_table", "iceberg_table")
    )
    assert other["guid"] in [mapping["guid"] for mapping in one["mappings"]]
    assert runchain.find(f"ice.events@127.0.0.1:{metastore.port}")["guid"] == one["guid"]
    assert runchain.get("/status")["health"]["alerts"] == []


def test_trino(runchain, trino):
    trino.execute("""
        CREATE SCHEMA memory.sales; CREATE TABLE memory.sales.orders (id int, amount decimal(9, 2));
        COMMENT ON TABLE memory.sales.orders IS 'One row per order';
        COMMENT ON COLUMN memory.sales.orders.amount IS 'With tax';
        CREATE TABLE memory.sales.people (name varchar);
        CREATE VIEW memory.sales.names AS SELECT name FROM memory.sales.people
    """)
    url = f"{trino.namespace}/memory/sales"
    assert runchain.crawl(url) == {"tables": 3, "new": 3}
    assert columns(runchain.find("orders")) == [("id", "integer", None), ("amount", "decimal(9,2)", "With tax")]
    assert runchain.find("orders")["description"] == "One row per order"
    assert runchain.lineage("names") == {("people", "names", "design")}
    before, after = check_life(
        runchain,
        url,
        "orders",
        rename=lambda: trino.execute("ALTER TABLE memory.sales.orders RENAME TO memory.sales.orders_v2"),
        recreate=lambda: trino.execute(
            "DROP TABLE memory.sales.orders_v2; CREATE TABLE memory.sales.orders_v2 (x int)"
        ),
        likeness=["the same columns"],
    )
    assert before == after, "with no id, this is only a change of columns"
    with pytest.raises(OutsideSystemError, match="absent"):
        runchain.crawl(f"{trino.namespace}/absent")


def test_trino_plans_a_write_without_being_sent_one(runchain, trino, postgres):
    postgres.execute("CREATE TABLE facts (n int); CREATE TABLE totals (n bigint)", trino.database)
    trino.execute("CREATE VIEW memory.default.counted AS SELECT count(*) AS n FROM pg.public.facts")
    statements = (
        "INSERT INTO totals SELECT n FROM memory.default.counted",
        "CREATE TABLE copy AS SELECT max(n) AS n FROM facts",
        "DELETE FROM totals WHERE n IN (SELECT n FROM facts)",
    )
    target = SqlTarget(trino.namespace, "trino", "pg", "public", "trino")
    runchain.send(attempt("run", "success", 1, calls=(call(1, *statements, target=target),)))
    catalog, server = runchain.catalog, Server.from_url(trino.namespace.replace("//", "//planner@"))
    Planner(catalog.database, catalog.intake, "etl", lambda _: server).plan()
    runchain.send()
    assert runchain.lineage("facts", evidence="plan") == {("facts", "totals", "plan"), ("facts", "copy", "plan")}
    sent = trino.execute("SELECT query FROM system.runtime.queries WHERE user = 'planner'")
    assert [query.split()[5] for [query] in sent] == ["SELECT", "SELECT"]
    tables = postgres.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", trino.database)
    assert sorted(tables) == [("facts",), ("totals",)]


def test_a_mysql_column_reaches_the_report(runchain, mysql, metastore, trino):
    """DataX itself does not run: its job is read from the command of a task that succeeded."""
    folder = metastore.warehouse / "landing" / "orders"
    folder.mkdir(parents=True)
    mysql.execute("CREATE DATABASE shop; CREATE TABLE shop.orders (id int, amount int, note text, secret text)")
    trino.execute(f"""
        CREATE SCHEMA lake.ods;
        CREATE TABLE lake.ods.orders (id int, total int, note varchar) WITH (external_location = 'file://{folder}');
        CREATE VIEW memory.default.revenue AS SELECT sum(total) AS revenue FROM lake.ods.orders
    """)
    reader = {
        "column": ["id", "amount", "note"],
        "connection": [{"jdbcUrl": [f"jdbc:{mysql.namespace}/shop"], "table": ["orders"]}],
    }
    writer = {
        "defaultFS": "file:///",
        "path": f"{folder}/dt=2026-01-05",
        "column": [{"name": name, "type": "string"} for name in ("id", "total", "note")],
        "writeMode": "append",
    }
    content = {"reader": {"name": "mysqlreader", "parameter": reader}}
    content["writer"] = {"name": "hdfswriter", "parameter": writer}
    files = {"/jobs/orders.json": json.dumps({"job": {"content": [content]}})}
    command = Command("python /opt/datax/bin/datax.py /jobs/orders.json", files=files)
    runchain.declare(f"""
        instances:
          - {{id: shop-db, system: mysql, addresses: ['{mysql.namespace}']}}
          - {{id: hive-a, system: hive, addresses: ['{metastore.url}']}}
          - {{id: trino, system: trino, addresses: ['{trino.namespace}'], catalogs: {{lake: hive-a}}}}
    """)
    for url in (mysql.url("shop"), f"{metastore.url}/ods", f"{trino.namespace}/lake/ods", f"{trino.namespace}/memory"):
        runchain.crawl(url)
    runchain.send(attempt("sync", "success", 1, "sync", actions=(command,)))
    runchain.declare("""
        datasets: [{dataset: 'report://default/bi/revenue', owners: [finance]}]
        edges: [{from: memory.default.revenue, to: 'report://default/bi/revenue'}]
    """)

    def reached(column):
        impact = runchain.json("impact", "shop.orders", "--column", column)
        return {dataset["qualified_name"]: dataset["columns"] for dataset in impact["datasets"]}, impact["owners"]

    carried = [f"file://default/localhost{folder}", "hive://default/hive-a/ods/orders"]
    carried += ["trino://default/trino/lake/ods/orders"]
    beyond = {"trino://default/trino/memory/default/revenue": ["revenue"], "report://default/bi/revenue": ["*"]}
    assert reached("amount") == ({name: ["total"] for name in carried} | beyond, ["analyst", "finance"])
    assert reached("note")[0] == {name: ["note"] for name in carried}
    assert reached("secret")[0] == {}
