"""Instances and their addresses: what meets, what stays apart, and what a late registration keeps."""

import pytest

from catalog_core.model.records import DatasetRef, DatasetReport, Design, JobRef, JobReport, SqlTarget
from tests.support.catalogs import names
from tests.support.reports import DAY, at, columns, done, dropped, linked_to, made, owned_by, path, ran, table

OLD, NEW = "postgres://db1.internal:5432", "postgres://orders-vip:5432"


def instance(*addresses, id="orders-db", system="postgres", environment="prod", **more):
    return {"id": id, "system": system, "environment": environment, "addresses": addresses, **more}


def crawled(minute, name, namespace=OLD, **aspects):
    ref = DatasetRef(namespace, name, spelled="exactly")
    return DatasetReport(collector="crawler", observed_at=at(minute), dataset=ref, aspects=aspects)


def test_one_name_in_two_environments_is_two_entities(client):
    client.declare(
        instances=[
            instance("mysql://a", id="a", system="mysql"),
            instance("b", id="b", system="MySQL", environment="test"),
        ]
    )
    client.send_twice(done(1, writes=[table("sales.orders", "mysql://A:3306"), table("sales.orders", "mysql://b")]))
    assert client.listed() == ["mysql://prod/a/sales/orders", "mysql://test/b/sales/orders"]
    assert names(client.get("/datasets")["datasets"]) == ["orders", "orders"]


def test_sql_an_event_and_an_asset_meet_at_one_snowflake_table(client):
    account = "snowflake://org-acct"
    design = Design(inputs=(DatasetRef(f"{account}/db/s/t"),))
    client.send_twice(
        ran(1, "INSERT INTO db.s.t VALUES (1)", target=SqlTarget(account, "snowflake")),
        done(2.5, reads=[table("DB.S.T", account)], job="report"),
        JobReport(collector="dag_scan", observed_at=at(3), job=JobRef.of_task("etl", "sales", "wait"), design=design),
    )
    assert client.listed() == ["snowflake://default/org-acct/DB/S/T"]
    spellings = client.dataset("db.S.t", account)["spellings"]
    assert [(s["name"], s["collector"], s["outcome"]) for s in spellings] == [
        ("db.s.t", "listener", "created"),
        ("DB.S.T", "openlineage", "matched"),
        ("", "dag_scan", "matched"),
    ]
    client.send(done(4, reads=[table("DB.S.T", "snowflake://org-other")], job="report"))
    assert len(client.listed()) == 2


@pytest.mark.parametrize(
    "reporter", [crawled(3, "dw.public.T"), ran(3, 'CREATE TABLE "T" (a int)', target=SqlTarget(OLD, "postgres", "dw"))]
)
def test_only_who_has_seen_both_makes_case_twins(client, reporter):
    client.send_twice(done(1, ["a"], [table("t", OLD, **owned_by("lower"))]), done(2, ["b"], [table("T", OLD)]))
    (one,) = client.get("/datasets", q="db1")["datasets"]

    client.send_twice(reporter)
    lower, upper = client.dataset("t", OLD), client.dataset("T", OLD)
    assert (lower["guid"], lower["owners"], upper["name"], upper["owners"]) == (one["guid"], ["lower"], "T", [])
    assert client.edges("b") == {("b", "T", "runtime")}
    client.send(ran(9, "INSERT INTO T SELECT * FROM c", target=SqlTarget(OLD, "postgres", "dw")))
    assert client.edges(table("c", OLD)) == {("c", "t", "runtime")}


def test_odd_names_round_trip_and_never_collide(client):
    odd = ["a.b", "a/b", "a#b", "a@b", "a b", "a%20b", "订单"]
    client.send_twice(done(1, writes=[table(f"s.{name}", "mysql://db", **columns(*odd)) for name in odd]))
    found = client.get("/datasets")["datasets"]
    assert sorted(names(found)) == sorted(odd)
    for dataset in found:
        assert client.get("/datasets/lookup", qualified_name=dataset["qualified_name"])["guid"] == dataset["guid"]
    qualified = {column["qualified_name"] for column in client.again(found[0])["columns"]}
    assert len(qualified) == len(odd)
    assert all(name.count("#") == 1 for name in qualified)


@pytest.mark.parametrize("registered", ["first", "between", "last"])
def test_an_instance_that_moves_keeps_its_guids_owners_and_edges(client, registered):
    def register(now):
        if now == registered:
            client.declare(instances=[instance(OLD, NEW)])

    register("first")
    client.send_twice(done(1, [table("orders", OLD)], [table("totals", OLD)]))
    orders = client.edit(client.dataset("orders", OLD), owners=["sales"], tags=["pii"])
    register("between")
    client.send_twice(done(DAY, [table("orders", NEW)], [table("report", NEW)]))
    moved = client.dataset("orders", NEW)
    register("last")

    now = client.again(moved)
    assert (now["guid"], now["owners"], now["tags"], now["verified"]) == (orders["guid"], ["sales"], ["pii"], True)
    assert now["qualified_name"] == "postgres://prod/orders-db/dw/public/orders"
    assert client.get("/datasets/lookup", qualified_name=moved["qualified_name"]) == now
    assert client.edges(table("orders", OLD)) == {("orders", "totals", "runtime"), ("orders", "report", "runtime")}
    assert [read["guid"] for read in client.get(f"/runs/load-{DAY}")["reads"]] == [orders["guid"]]
    assert (len(client.listed()), client.reviews("unregistered_instance")) == (3, [])


def test_an_address_that_was_left_still_means_its_instance(client):
    client.declare(instances=[instance(OLD)])
    client.send(done(1, writes=[table("orders", OLD)]), done(2, writes=[table("orders", NEW)]))
    client.declare(instances=[instance(NEW)])
    assert len(client.listed()) == 1
    client.declare(instances=[instance(NEW)], prune=True)
    assert len(client.listed()) == 2


def test_a_dry_run_shows_what_would_merge_and_changes_nothing(client):
    client.send(done(1, writes=[table("orders", OLD)]), done(2, writes=[table("orders", NEW)]))
    before = client.listed()
    effects = client.declare(instances=[instance(OLD, NEW)], dry_run=True)["effects"]
    assert [(e["before"], e["after"]) for e in effects if e["action"] == "merged"] == [
        (before[1], "postgres://prod/orders-db/dw/public/orders")
    ]
    assert (client.listed(), client.get("/audit")["total"]) == (before, 0)


def test_a_mysql_address_can_be_a_starrocks_instance(client):
    client.declare(instances=[instance("mysql://fe:9030", id="olap", system="starrocks")])
    client.send_twice(done(1, [table("s.t", "mysql://fe:3306")], [table("s.t", "mysql://FE:9030")]))
    assert client.listed() == ["mysql://default/fe:3306/s/t", "starrocks://prod/olap/s/t"]


def test_an_address_can_be_scoped_to_a_job_namespace(client):
    scoped = [instance({"address": "postgres://localhost", "job_namespace": id}, id=id) for id in ("etl", "ml")]
    client.declare(instances=scoped)
    other = done(2, writes=[table("t", "postgres://localhost")])
    client.send(
        done(1, writes=[table("t", "postgres://localhost")]), other | {"job": {"namespace": "ml", "name": "fit"}}
    )
    assert client.listed() == ["postgres://prod/etl/dw/public/t", "postgres://prod/ml/dw/public/t"]
    assert client.dataset("t", "postgres://localhost", job_namespace="ml")["instance"] == "ml"


def test_an_instances_defaults_case_and_temporary_patterns_apply_to_what_came_before(client):
    client.send(
        ran(
            1,
            "INSERT INTO Scratch_1 SELECT * FROM A",
            "INSERT INTO B SELECT * FROM scratch_1",
            target=SqlTarget("mysql://db", "mysql"),
        )
    )
    scratch = client.get("/datasets", q="scratch_1")["datasets"][0]
    client.declare(
        instances=[instance("db", system="mysql", case="insensitive", default_database="dw", temporary=["scratch_*"])]
    )
    assert client.listed() == ["mysql://prod/orders-db/dw/a", "mysql://prod/orders-db/dw/b"]
    assert client.edges(table("dw.a", "mysql://db")) == {("a", "b", "runtime")}
    assert client.again(scratch)["temporary"]


def test_strict_mode_quarantines_until_the_address_is_accepted(client):
    client.declare(strict=True, instances=[instance(OLD)])
    client.send_twice(done(1, [table("raw", NEW, **owned_by("shop"))], [table("orders", OLD)]))
    assert client.listed() == ["postgres://prod/orders-db/dw/public/orders"]
    assert client.get("/status")["health"]["quarantined"] == 1

    client.decide("accept", *client.reviews("unregistered_instance"), instance="orders-db")
    assert client.dataset("raw", OLD)["owners"] == ["shop"]
    assert client.edges(table("orders", OLD)) == {("raw", "orders", "runtime")}
    assert client.get("/status")["health"]["alerts"] == []


def test_undoing_a_merge_restores_the_bindings(client):
    client.declare(instances=[instance(OLD)])
    client.send(done(1, writes=[table("orders", OLD)]), done(2, writes=[table("orders", NEW)]))
    old, new = (client.edit(client.dataset("orders", address), tags=[address]) for address in (OLD, NEW))
    (review,) = client.reviews("unregistered_instance")

    client.decide("accept", review, instance="orders-db")
    assert client.again(new)["guid"] == old["guid"]
    assert [effect["action"] for effect in client.decide("undo", review)["effects"]] == ["split"]
    assert (client.again(old), client.again(new)) == (old, new)
    assert [write["guid"] for write in client.get("/runs/load-2")["writes"]] == [new["guid"]]
    assert client.reviews("unregistered_instance") == [review]


def test_addresses_are_accepted_in_bulk_and_keep_their_names(client):
    client.send(
        done(1, [table("a", OLD), path("raw"), path("Menu", "food_delivery")], [table("b", "sqlite:///data/dw.db")])
    )
    before = client.listed()
    assert len(client.decide("accept", kind="unregistered_instance")["reviews"]) == 4
    assert client.listed() == before
    assert [found["verified"] for found in client.get("/instances")["instances"]] == [True] * 4


def test_an_instance_is_registered_and_removed_by_route(client):
    client.send(done(1, writes=[table("orders", OLD)]))
    orders = client.dataset("orders", OLD)
    client.change("PUT", "/instances/shop", {"system": "postgres", "addresses": ["postgres://etl:s3cret@db1.internal"]})
    assert client.get("/instances")["instances"][0]["addresses"] == ["postgres://db1.internal"]
    assert client.again(orders)["qualified_name"] == "postgres://default/shop/dw/public/orders"
    client.change("DELETE", "/instances/shop")
    assert client.again(orders) == orders


def cluster(minute, metastore, nameservice, **facets):
    location = path("/warehouse/ods.db/orders", f"hdfs://{nameservice}")
    orders = table(
        "ods.orders", f"hive://{metastore}", **linked_to(location, type="LOCATION"), **columns("id"), **facets
    )
    return done(minute, writes=[orders], job=metastore)


@pytest.mark.parametrize("declared", ["before", "after"])
@pytest.mark.parametrize("objects", ["same", "successors"])
def test_a_cluster_migration_is_one_declaration(client, objects, declared):
    moves = [{"from": "hive://old", "to": "hive://new"}, {"from": "hdfs://ns1/warehouse", "to": "hdfs://ns2/warehouse"}]
    migration = [{"moves": moves, "at": at(7 * DAY).isoformat(), "objects": objects}]
    client.send(cluster(1, "old", "ns1"))
    old = client.edit(client.dataset("ods.orders", "hive://old"), owners=["sales"], tags=["pii"])
    client.declare(migrations=migration if declared == "before" else [])
    client.send_twice(
        cluster(DAY, "new", "ns2", **made()), cluster(DAY + 1, "old", "ns1"), cluster(8 * DAY, "new", "ns2")
    )
    client.send(done(9 * DAY, writes=[table("ods.orders", "hive://old", **dropped())]))
    client.declare(migrations=migration)

    new = client.dataset("ods.orders", "hive://new")
    assert (new["owners"], new["tags"], new["status"]) == (["sales"], ["pii"], "active")
    assert [mapping["qualified_name"] for mapping in new["mappings"]] == ["hdfs://default/ns2/warehouse/ods.db/orders"]
    assert (new["guid"] == old["guid"]) == (objects == "same")
    predecessors = [(link["relation"], link["dataset"]["guid"]) for link in new["links"]]
    assert predecessors == ([] if objects == "same" else [("migrated_from", old["guid"])])
    assert client.reviews("conflict") == client.reviews("suspected_rename") == []


def test_a_trino_catalog_is_mapped_to_the_instance_behind_it(client):
    client.send(
        done(1, ["raw"], [table("ods.orders", "hive://ms")]),
        done(2, [table("lake.ods.orders", "trino://q")], ["report"]),
    )
    assert len(client.reviews("mapping")) == 1
    engine = instance("q", id="q", system="trino", catalogs={"lake": "ms"})
    client.declare(instances=[instance("ms", id="ms", system="hive"), engine])
    assert ("report", 2) in [(found["name"], found["depth"]) for found in client.impact("raw")["datasets"]]
    assert client.reviews("mapping") == []
