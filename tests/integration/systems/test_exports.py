import json

import pytest

from catalog_core.errors import NotFoundError, OutsideSystemError
from catalog_core.model.records import SqlTarget
from tests.support.atlas import Atlas
from tests.support.catalogs import names
from tests.support.commands import Runchain
from tests.support.reports import attempt, call, event, owned_by, table

METASTORE = "hive://metastore:9083"
HIVE = SqlTarget(METASTORE, "hive")
SCHEMA = {"fields": [{"name": "Amount", "type": "int"}]}
PATH = {"identifiers": [{"namespace": "s3://lake", "name": "Sales/Orders", "type": "LOCATION"}]}


def hive(name, **facets):
    return table(name, METASTORE, **facets)


@pytest.fixture
def graph(runchain):
    runchain.declare(f"instances: [{{id: prod-hive-a, system: hive, addresses: ['{METASTORE}']}}]")
    source, topic = table("shop.orders", "mysql://shop:3306", schema=SCHEMA), table("order.events", "kafka://bus:9092")
    orders = hive("Sales.Orders", schema=SCHEMA, symlinks=PATH)
    statements = "INSERT INTO sales.daily SELECT * FROM sales.orders", "INSERT INTO sales.b SELECT * FROM sales.a"
    runchain.send(
        event("COMPLETE", "sync", 1, "sync", [source, topic], [orders], job_facets=owned_by("ingestion")),
        attempt("first", "success", 2, calls=(call(2, *statements, target=HIVE),)),
        attempt("second", "failed", 4, dag_run="night two"),
    )
    return runchain


@pytest.fixture
def atlas():
    with Atlas() as atlas:
        yield atlas


def processes(atlas):
    found = (entity for (type, _), entity in atlas.entities.items() if type == "Process")
    return sorted((process["name"], process["inputs"], process["outputs"]) for process in found)


@pytest.mark.parametrize("batch_size", [500, 2])
def test_atlas_gets_assets_columns_and_processes(graph, atlas, monkeypatch, batch_size):
    monkeypatch.setattr("catalog_core.exports.atlas_push.BATCH_SIZE", batch_size)
    monkeypatch.setenv("RUNCHAIN_AIRFLOW_URL", "https://airflow.example/")
    pushed = graph.json("export", "atlas", atlas.url)
    assert pushed == {"entities": len(atlas.entities), "renamed": 0, "deleted": 0}
    orders = atlas.entities["hive_table", "sales.orders@prod-hive-a"]
    assert (orders["db"], orders["owner"]) == ("sales@prod-hive-a", "ingestion")
    assert atlas.entities["hive_column", "sales.orders.amount@prod-hive-a"]["table"] == orders["qualifiedName"]
    assert atlas.entities["rdbms_column", "shop.orders.Amount@shop:3306"]["data_type"] == "int"
    assert processes(atlas) == [
        ("sales.load", ["sales.a@prod-hive-a"], ["sales.b@prod-hive-a"]),
        ("sales.load", ["sales.orders@prod-hive-a"], ["sales.daily@prod-hive-a"]),
        ("same data", ["sales.orders@prod-hive-a"], ["s3://default/lake/Sales/Orders"]),
        ("sync", ["order.events@bus:9092", "shop.orders@shop:3306"], ["sales.orders@prod-hive-a"]),
    ]
    load = next(entity for entity in atlas.entities.values() if entity["name"] == "sales.load")
    assert (load["latest_state"], load["run_chain"]) == (
        "failed",
        "https://airflow.example/dags/sales/runs/night%20two/tasks/load/plugin/run-chain?try_number=1",
    )


def test_atlas_follows_renames_and_drops_and_keeps_what_is_not_ours(graph, atlas):
    atlas.entities["hive_table", "other.t@prod-hive-a"] = {"name": "t"}
    graph.run("export", "atlas", atlas.url)
    guids = {name: entity.get("guid") for (_, name), entity in atlas.entities.items()}
    assert graph.json("export", "atlas", atlas.url)["deleted"] == 0
    assert {name: entity.get("guid") for (_, name), entity in atlas.entities.items()} == guids

    changes = call(100, "ALTER TABLE sales.orders RENAME TO sales.sold", "DROP TABLE sales.daily", target=HIVE)
    graph.send(attempt("change", "success", 100, "change", calls=(changes,)))
    assert graph.json("export", "atlas", atlas.url)["renamed"] == 2
    after = {name: entity.get("guid") for (_, name), entity in atlas.entities.items()}
    assert after["sales.sold@prod-hive-a"] is guids["sales.orders@prod-hive-a"]
    assert after["sales.sold.amount@prod-hive-a"] is guids["sales.orders.amount@prod-hive-a"]
    assert "other.t@prod-hive-a" in after
    assert not any(
        "sales.daily@prod-hive-a" in (name, *e.get("outputs", ())) for (_, name), e in atlas.entities.items()
    )


def test_the_printed_body_is_one_that_atlas_takes(graph, atlas):
    atlas.upsert(json.loads(graph.run("export", "atlas"))["entities"])
    assert len(processes(atlas)) == 4


def test_atlas_refusals_are_told(graph, atlas):
    with pytest.raises(OutsideSystemError, match=r"status 401.*the password") as raised:
        graph.run("export", "atlas", atlas.url.replace("atlas-pw", "hunter2"))
    assert "hunter2" not in str(raised.value)
    atlas.failed = [{"errorMessage": "no such type"}]
    with pytest.raises(OutsideSystemError, match=r"refused 1 entities.*no such type"):
        graph.run("export", "atlas", atlas.url)


def test_atlas_names_work_in_lookup(graph):
    graph.send(event("COMPLETE", "other", 9, "other", writes=[table("sales.orders", "hive://elsewhere")]))
    guid = graph.dataset("sales.orders", namespace=METASTORE)["guid"]
    assert graph.find("Sales.Orders@prod-hive-a")["guid"] == guid
    assert graph.get("/datasets/lookup", qualified_name="sales.orders@prod-hive-a")["guid"] == guid
    assert graph.find("order.events@bus:9092")["type"] == "kafka_topic"
    for name in ("sales.absent@prod-hive-a", "sales.orders@absent"):
        with pytest.raises(NotFoundError):
            graph.find(name)


def test_openlineage_events_rebuild_the_graph_elsewhere(graph, tmp_path):
    odd = [table("/data/a b.csv", "file"), table("x.y", "made-up"), table('dw.public."a.b"'), table("s.t", "hdfs://nn")]
    iceberg = hive("lake.events", catalog={"framework": "iceberg"})
    graph.send(event("COMPLETE", "odd", 9, "odd", odd, [iceberg]))
    (tmp_path / "events.jsonl").write_text(graph.run("export", "openlineage"))
    other = Runchain(f"sqlite:///{tmp_path}/other.db")
    other.declare(f"instances: [{{id: prod-hive-a, system: hive, addresses: ['{METASTORE}']}}]")
    other.run("ingest", tmp_path / "events.jsonl")

    def summary(runchain):
        body = json.loads(runchain.run("export", "graph", "--json"))
        names = {d["guid"]: (d["type"], d["qualified_name"], str(d["columns"]), *d["owners"]) for d in body["datasets"]}
        pairs = ([(names[e["source"]], names[e["target"]]) for e in body[part]] for part in ("edges", "mappings"))
        return [sorted(names.values()), *map(sorted, pairs)]

    assert summary(other) == summary(graph)
    assert [len(part) for part in summary(graph)] == [12, 8, 1]
    other.close()


def test_case_twins_that_openlineage_cannot_tell_apart_part_again_at_a_crawl(runchain, postgres, tmp_path):
    database = postgres.create_database()
    postgres.execute('CREATE TABLE orders (a int); CREATE TABLE "Orders" (b int)', database=database)
    runchain.crawl(postgres.url(database))
    (tmp_path / "events.jsonl").write_text(runchain.run("export", "openlineage"))
    other = Runchain(f"sqlite:///{tmp_path}/other.db")
    other.run("ingest", tmp_path / "events.jsonl")
    assert names(other.get("/datasets")["datasets"]) == ["orders"]
    other.crawl(postgres.url(database))
    assert sorted(names(other.get("/datasets")["datasets"])) == ["Orders", "orders"]
    other.close()


def test_mermaid_keeps_names_as_text(runchain):
    runchain.send(event("COMPLETE", "run", 1, '"]<b>`x', ["a"], ["b"]), event("COMPLETE", "far", 2, "j", ["b"], ["c"]))
    assert runchain.run("export", "graph", "a", "--depth", 1).splitlines() == [
        "flowchart LR",
        '  d0["postgres: dw.public.a"]',
        '  d1["postgres: dw.public.b"]',
        '  d0 -->|"#34;#93;#60;b#62;#96;x"| d1',
    ]


def test_an_empty_catalog_exports_nothing(runchain):
    assert [runchain.run("export", format) for format in ("atlas", "openlineage", "graph")] == [
        '{"entities":[]}\n',
        "",
        "flowchart LR\n",
    ]
