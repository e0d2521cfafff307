"""Mappings, conflicts, logical datasets, ownership, observations and audit."""

import json

import pytest

from catalog_core.model.records import DatasetRef, DatasetReport
from tests.support.catalogs import names
from tests.support.reports import DAY, NAMESPACE, at, columns, done, event, linked_to, owned_by, path, published, table

HIVE, GLUE = table("ods.orders", "hive://ms"), path("table/ods/orders", "arn:aws:glue:eu-west-1:123")


def located(minute, location, **facets):
    orders = table("ods.orders", "hive://ms", **linked_to(path(location), type="LOCATION"), **facets)
    return done(minute, writes=[orders], job=location)


def test_one_path_in_two_catalogs_is_three_entities_and_two_mappings(client):
    client.send_twice(
        done(1, ["raw"], [path("orders", **linked_to(HIVE))]),
        done(2, [path("orders/", "s3a://lake", **linked_to(GLUE))]),
    )
    mappings = client.dataset(path("orders"))["mappings"]
    assert [(m["guid"], m["source"], m["confirmed"]) for m in mappings] == [
        (client.dataset(spelling)["guid"], "symlink", False) for spelling in (GLUE, HIVE)
    ]
    assert len(client.listed("orders")) == 3


def test_a_mapping_is_crossed_at_no_depth_and_carries_freshness(client):
    client.send(done(1, ["raw"], [path("orders", **linked_to(HIVE))]), done(5, [HIVE], ["report"], "report"))
    assert [(d["type"], d["depth"]) for d in client.impact("raw")["datasets"]] == [
        ("hive_table", 1),
        ("storage_path", 1),
        ("rdbms_table", 2),
    ]
    assert (
        client.dataset(HIVE)["last_writer"]["run_id"] == client.chain("report-5")["upstream"][0]["run_id"] == "load-1"
    )


@pytest.mark.parametrize(
    ("mapping", "is_crossed"),
    [({}, True), ({"confirmed": False, "confidence": 0.5}, False), ({"valid_to": "2026-01-06"}, False)],
)
def test_a_declared_mapping_counts_while_it_is_valid_and_sure(client, mapping, is_crossed):
    client.send(done(1, ["raw"], [path("orders")]), done(5, [HIVE], ["report"], "report"))
    client.declare(mappings=[{"from": "ods.orders", "to": "s3://lake/orders", **mapping}])
    impact = client.impact("raw")
    assert ("report" in names(impact["datasets"])) == is_crossed
    assert any("No table is mapped" in spot for spot in impact["blind_spots"]) != is_crossed


@pytest.mark.parametrize("step", [1, -1])
def test_the_later_of_two_locations_at_one_time_is_quarantined_until_it_is_released(client, caplog, step):
    client.send_twice(*[located(1, "a", **columns("id")), located(2, "b", **columns("code"))][::step])
    orders, (review,) = client.dataset(HIVE), client.reviews("conflict")
    assert ([m["qualified_name"] for m in orders["mappings"]], names(orders["columns"])) == (
        ["s3://default/lake/a"],
        ["id"],
    )
    assert review["evidence"]["quarantined"]["location"] == "s3://default/lake/b"
    assert "identity conflict" in caplog.text
    assert "runchain_identity_conflicts 1.0" in client.http.get("/metrics").text
    assert len(client.get("/status")["health"]["alerts"]) == 1

    client.decide("accept", review)
    assert (len(client.dataset(HIVE)["mappings"]), names(client.dataset(HIVE)["columns"])) == (2, ["code"])
    assert client.get("/status")["health"]["alerts"] == []


def test_a_table_that_moves_is_no_conflict(client):
    client.send_twice(located(1, "a"), located(DAY, "b"))
    assert [mapping["valid_to"] for mapping in client.dataset(HIVE)["mappings"]] == ["2026-01-06T00:00:00Z", None]
    assert client.reviews("conflict") == []


def test_health_counts_collisions_split_objects_and_bursts(client):
    def seen(name, **more):
        ref, aspects = DatasetRef("hive://ms", name, **more), {"origin": {"object_id": name[-1]}}
        return DatasetReport(collector="crawler", observed_at=at(1), dataset=ref, aspects=aspects)

    client.send(seen("ods.a"), seen("ods.a", kind="iceberg"), done(1, writes=[f"t{n}" for n in range(100)]))
    health = client.get("/status")["health"]
    assert (health["name_collisions"], health["split_objects"], health["created_last_hour"], len(health["alerts"])) == (
        1,
        1,
        102,
        3,
    )
    lookup = {"qualified_name": "hive://default/ms:9083/ods/a"}
    assert client.http.get("/datasets/lookup", params=lookup).status_code == 400
    assert client.get("/datasets/lookup", **lookup, type="iceberg_table")["type"] == "iceberg_table"


def test_search_finds_by_alias_column_owner_tag_and_term_and_groups_by_logical_dataset(client):
    client.send(
        done(1, [table("orders", **columns("客户编号"))], [HIVE], job_facets=owned_by("Etl-Team")), done(2, ["other"])
    )
    client.declare(
        datasets=[
            {
                "dataset": "public.orders",
                "owners": "shop",
                "tags": ["gold"],
                "columns": {"客户编号": {"terms": ["Customer"]}},
            }
        ],
        terms=[{"name": "Customer", "description": "Who pays."}],
        logical_datasets=[{"name": "订单", "members": ["public.orders", "ods.orders"]}],
    )
    source, copy = (client.dataset(spelling)["qualified_name"] for spelling in ("orders", HIVE))
    assert [client.listed(word) for word in ("客户", "SHOP", "gol", "customer", "etl-team")] == [[source]] * 4 + [
        [copy]
    ]
    assert client.dataset("orders")["glossary"] == {"Customer": "Who pays."}
    for word in ("订", "客户"):
        (group,) = client.get("/datasets", q=word)["groups"]
        assert (group["logical_dataset"]["name"], [m["qualified_name"] for m in group["members"]]) == (
            "订单",
            [copy, source],
        )

    client.declare(prune=True)
    assert client.listed("订") == client.listed("gold") == []


def test_a_persons_word_outranks_a_collectors_and_neither_erases_the_other(client):
    client.send(done(1, writes=[table("t", **owned_by("first"))]))
    dataset = client.edit(client.dataset("t"), owners=["chosen"], description="Totals.")
    client.send(done(DAY, writes=[table("t", **owned_by("second"))]))
    assert client.edit(dataset, tags=["gold"])["owners"] == ["chosen"]
    said = client.get(f"/datasets/{dataset['guid']}/observations", aspect="owners")["observations"]
    assert [(o["value"], o["current"]) for o in said] == [(["chosen"], True), (["second"], False), (["first"], False)]

    reset = client.edit(dataset, owners=None)
    assert (reset["owners"], reset["tags"], reset["description"]) == (["second"], ["gold"], "Totals.")
    events = [e for e in client.get(f"/datasets/{dataset['guid']}/audit")["events"] if e["action"] == "owners"]
    assert [(e["actor"], e["after"]) for e in events] == [
        ("admin token", ["second"]),
        ("admin token", ["chosen"]),
        ("openlineage", ["first"]),
    ]


@pytest.mark.parametrize(
    "patch",
    [
        {"owner": ["a"]},
        {"owners": "a"},
        {"tags": [""]},
        {"tags": ["\ud800"]},
        {"dataset": "x"},
        [],
        {"columns": {"a": 1}},
    ],
)
def test_a_wrong_patch_is_refused(client, patch):
    client.send(done(1, writes=["t"]))
    assert client.http.patch(f"/datasets/{client.dataset('t')['guid']}", content=json.dumps(patch)).status_code == 400


def test_only_the_admin_token_may_edit(client):
    client.send(done(1, writes=["t"]))
    for token in ("read", "ingest"):
        reply = client.http.patch(
            f"/datasets/{client.dataset('t')['guid']}", json={}, headers={"Authorization": f"Bearer {token}"}
        )
        assert reply.status_code == 403


def test_jobs_take_owners_from_the_file_and_owners_have_contacts(client):
    client.send(published(1, "INSERT INTO b SELECT * FROM a", owners=["dag-owner"]), published(1, task="check"))
    notes = [
        {"job": {"dag": "sales"}, "owners": ["team"]},
        {"job": {"dag": "sales", "task": "check"}, "owners": ["qa"]},
    ]
    client.declare(jobs=notes, owners=[{"name": "team", "contact": "https://chat.example/team"}])
    assert [job["owners"] for job in client.get("/jobs")["jobs"]] == [["qa"], ["team"]]
    assert client.dataset("b")["contacts"] == client.impact("a")["contacts"] == {"team": "https://chat.example/team"}


@pytest.mark.parametrize("step", [1, -1])
def test_a_failed_run_shows_the_columns_that_it_saw_and_the_table_shows_the_latest(client, step):
    schema = [{"name": "code", "type": "text"}]
    crawl = DatasetReport(
        collector="crawler",
        observed_at=at(11),
        dataset=DatasetRef(NAMESPACE, "dw.public.t"),
        aspects={"schema": schema},
    )
    client.send_twice(*[event("FAIL", "r1", 1, reads=[table("t", **columns("id"))]), crawl][::step])
    dataset = client.dataset("t")
    assert (names(client.get("/runs/r1")["reads"][0]["columns"]), names(dataset["columns"])) == (["id"], ["code"])
    history = client.get(f"/datasets/{dataset['guid']}/observations", aspect="schema")["observations"]
    assert [(o["speaker"], names(o["value"])) for o in history] == [("crawler", ["code"]), ("openlineage", ["id"])]


def test_a_partial_schema_does_not_hide_a_whole_one(client):
    client.send(
        done(1, writes=[table("t", **columns("a", "b"))]),
        done(2, writes=[table("t", schema={"fields": [{"name": "a"}]})]),
    )
    assert names(client.dataset("t")["columns"]) == ["a", "b"]


def test_the_latest_word_holds_whatever_its_spelling(client):
    for minute, (name, owner) in enumerate([("t", "first"), ("T", "second"), ("t", "first")]):
        client.send(done(minute, writes=[table(name, **owned_by(owner))]))
        assert client.dataset("t")["owners"] == [owner]


def test_successors_in_a_circle_do_not_hang(client):
    client.send(done(1, writes=["a", "b", "c"]))
    links = [{"from": old, "to": new, "relation": "migrated_from"} for old, new in ("ab", "bc", "ca")]
    client.declare(links=links, datasets=[{"dataset": name, "owners": [name]} for name in "abc"])
    assert len(client.declare(links=links, prune=True)["changes"]) == 3
