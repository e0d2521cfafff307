"""Renames, swaps, drops and temporaries."""

from itertools import permutations

import pytest

from catalog_core.model.records import DatasetRef, DatasetReport
from tests.support.catalogs import Client, names
from tests.support.reports import (
    DAY,
    NAMESPACE,
    at,
    attempt,
    call,
    columns,
    done,
    dropped,
    event,
    linked_to,
    made,
    owned_by,
    path,
    published,
    ran,
    removed,
    renamed_from,
    table,
)

RENAMES = {
    "facet": done(DAY, writes=[table("b", **renamed_from("a"))], job="rename"),
    "ledger": ran(DAY, "ALTER TABLE a RENAME TO b", task="rename"),
    "quoted SQL": done(DAY, writes=["a"], job="rename", job_facets={"sql": {"query": "ALTER TABLE a RENAME TO b"}}),
}
FIRST_LIFE = done(1, ["raw"], [table("a", **columns("id"), **owned_by("sales"))])
SECOND_LIFE = done(5 * DAY, ["other"], [table("a", **columns("code"))])


def written(client, run_id):
    return [write["guid"] for write in client.get(f"/runs/{run_id}")["writes"]]


@pytest.mark.parametrize("told_by", RENAMES)
def test_a_renamed_table_keeps_its_guid_and_a_later_one_of_its_old_name_is_new(client, told_by):
    client.send_twice(FIRST_LIFE)
    a = client.edit(client.dataset("a"), columns={"id": {"tags": ["key"]}})
    client.send_twice(RENAMES[told_by])
    assert client.dataset("a")["guid"] == a["guid"]
    client.send_twice(SECOND_LIFE)

    b, new = client.dataset("b"), client.dataset("a")
    assert (b["guid"], b["owners"], b["aliases"]) == (a["guid"], ["sales"], [a["qualified_name"]])
    assert [(column["name"], column["tags"]) for column in b["columns"]] == [("id", ["key"])]
    assert (new["guid"] != a["guid"], new["owners"], names(new["columns"])) == (True, [], ["code"])
    assert written(client, "load-1") == [b["guid"]] == [client.dataset("a", at=at(9).isoformat())["guid"]]
    assert (client.edges("b"), client.edges("a")) == ({("raw", "b", "runtime")}, {("other", "a", "runtime")})
    assert "renamed" in [event["action"] for event in client.get(f"/datasets/{b['guid']}/audit")["events"]]


def test_the_order_of_arrival_does_not_matter(new_database):
    for order in permutations([FIRST_LIFE, RENAMES["facet"], SECOND_LIFE]):
        client = Client(new_database(migrated=True))
        for report in order:
            client.send(report)
        assert (client.dataset("b")["owners"], client.dataset("a")["owners"]) == (["sales"], [])
        assert written(client, "load-1") == [client.dataset("b")["guid"]]
        assert written(client, f"load-{5 * DAY}") == [client.dataset("a")["guid"]]
        client.close()


@pytest.mark.parametrize(
    "undone",
    [
        event("FAIL", "r", DAY, writes=[table("b", **renamed_from("a"))]),
        attempt("r", "success", DAY, calls=(call(DAY, "ALTER TABLE a RENAME TO b", "DROP TABLE raw", rejected="?"),)),
        published(DAY, "ALTER TABLE a RENAME TO b"),
    ],
)
def test_a_rename_that_was_not_committed_renames_nothing(client, undone):
    client.send(FIRST_LIFE, undone)
    assert (client.dataset("a")["name"], client.dataset("raw")["status"]) == ("a", "active")


SWAP = [
    "CREATE TABLE x_tmp AS SELECT * FROM src",
    "ALTER TABLE x RENAME TO x_old",
    "ALTER TABLE x_tmp RENAME TO x",
    "DROP TABLE x_old",
]


def swap_events(minute, parent):
    steps = [(["src"], table("x_tmp", **made())), ([], table("x_old", **renamed_from("x")))]
    steps += [([], table("x", **renamed_from("x_tmp"))), ([], table("x_old", **dropped()))]
    return [done(minute + n, reads, [write], f"step-{n}", parent=parent) for n, (reads, write) in enumerate(steps)]


NIGHTS = {
    "one task": lambda minute: [ran(minute, *SWAP)],
    "four tasks, hours apart": lambda minute: [
        ran(minute + 90 * n, sql, task=f"step-{n}") for n, sql in enumerate(SWAP)
    ],
    "child runs": lambda minute: swap_events(minute, f"night-{minute}"),
    "unrelated runs, backwards": lambda minute: swap_events(minute, None)[::-1],
    "dbt's names": lambda minute: [
        ran(minute, *(s.replace("_tmp", "__dbt_tmp").replace("_old", "__dbt_backup") for s in SWAP))
    ],
}


@pytest.mark.parametrize("night", NIGHTS)
def test_a_table_that_is_built_aside_and_swapped_in_keeps_its_guid_every_night(client, night):
    client.send(done(0, writes=["x"], job="first"))
    x = client.edit(client.dataset("x"), owners=["sales"])
    for day in (1, 2, 3):
        client.send_twice(*NIGHTS[night](day * DAY))
        now = client.dataset("x")
        assert (now["guid"], now["name"], now["owners"], now["status"]) == (x["guid"], "x", ["sales"], "active")
        assert sorted(names(client.get("/datasets")["datasets"])) == ["src", "x"]
    assert client.edges("x") == {("src", "x", "runtime")}
    assert client.reviews("suspected_rename") == []


def test_a_name_that_is_promptly_filled_again_keeps_its_guid(client):
    client.send(FIRST_LIFE)
    a = client.dataset("a")
    client.send_twice(RENAMES["facet"], done(DAY + 5, writes=[table("a", **made())]))
    assert client.dataset("a")["guid"] == a["guid"]
    assert [(k["relation"], k["dataset"]["guid"]) for k in client.dataset("b")["links"]] == [
        ("derived_from", a["guid"])
    ]


def origin(minute, object_id):
    ref = DatasetRef(NAMESPACE, "dw.public.a")
    return DatasetReport(
        collector="crawler", observed_at=at(minute), dataset=ref, aspects={"origin": {"object_id": object_id}}
    )


@pytest.mark.parametrize(
    ("gap", "object_id", "is_same"), [(30 * DAY, "2", False), (30, "2", True), (30 * DAY, "1", False)]
)
def test_a_name_that_is_made_again_is_a_new_entity_unless_that_is_prompt(client, gap, object_id, is_same):
    client.send_twice(FIRST_LIFE, origin(2, "1"), done(DAY, writes=[table("a", **dropped())]))
    old = client.dataset("a")
    assert (old["status"], old["owners"]) == ("deleted", ["sales"])
    client.send_twice(done(DAY + gap, writes=[table("a", **made())]), origin(DAY + gap + 1, object_id))

    new = client.dataset("a")
    assert (new["guid"] == old["guid"], new["status"]) == (is_same, "active")
    assert written(client, "load-1") == [old["guid"]]
    if not is_same:
        assert [(link["relation"], link["dataset"]["guid"]) for link in new["links"]] == [("replaces", old["guid"])]
        assert (client.again(old)["status"], new["owners"]) == ("deleted", [])
    # The gap says that it is new, and the object id that it is not.
    reviews = client.reviews("suspected_rename")
    assert len(reviews) == (object_id == "1")
    for review in reviews:
        client.decide("accept", review)
        assert client.again(new)["guid"] == old["guid"]


def test_a_design_edge_follows_its_name_to_the_new_entity(client):
    client.send(published(0, "INSERT INTO report SELECT * FROM a"), FIRST_LIFE, RENAMES["facet"], SECOND_LIFE)
    assert client.edges("report", depth=1) == {("a", "report", "design")}
    assert client.edges("report", depth=1, at=at(9).isoformat()) == {("b", "report", "design")}


@pytest.mark.parametrize(
    ("new_columns", "minute", "suspected"), [("id", DAY + 9, 1), ("code", DAY + 9, 0), ("id", 30 * DAY, 0)]
)
def test_likeness_only_ever_proposes(client, new_columns, minute, suspected):
    client.send_twice(
        FIRST_LIFE,
        done(DAY, writes=[table("a", **dropped())]),
        done(minute, writes=[table("b", **columns(new_columns))]),
    )
    a, b, reviews = client.dataset("a"), client.dataset("b"), client.reviews("suspected_rename")
    assert (a["guid"] != b["guid"], len(reviews)) == (True, suspected)
    for review in reviews:
        assert (review["evidence"]["likeness"], b["spellings"][0]["outcome"]) == (
            ["the same columns"],
            "suspected_rename",
        )
        client.decide("accept", review)
        merged = client.again(b)
        assert (merged["guid"], merged["name"], merged["status"], merged["owners"]) == (
            a["guid"],
            "b",
            "active",
            ["sales"],
        )
        client.decide("undo", review)
        assert all(client.again(was) | {"spellings": was["spellings"]} == was for was in (a, b))
        client.decide("reject", review)
        client.send(done(minute + 1, writes=[table("b", **columns("id"), **owned_by("other"))]))
        assert client.reviews("suspected_rename") == []


def test_a_rename_can_be_declared_by_tails_and_applied_again(client):
    client.send(FIRST_LIFE, done(2 * DAY, writes=["b"]))
    a, renames = client.dataset("a"), [{"from": "public.a", "to": "b", "at": "2026-01-06"}]
    client.declare(renames=renames)
    assert client.dataset("b")["guid"] == a["guid"]
    assert client.declare(renames=renames)["changes"] == []


def test_copies_and_migrations_are_new_entities_with_a_link(client):
    client.declare(
        instances=[{"id": e, "system": "postgres", "environment": e, "addresses": [e]} for e in ("test", "prod")]
    )
    iceberg = path("t", **linked_to(table("lake.t", "hive://ms")), catalog={"framework": "iceberg"})
    client.send_twice(
        done(1, [table("t", "postgres://test")], [table("t", "postgres://prod", **made())]),
        done(2, [table("ods.t", "hive://ms")], [iceberg]),
    )

    def links(dataset):
        return [(link["relation"], link["direction"], link["dataset"]["qualified_name"]) for link in dataset["links"]]

    assert links(client.dataset("t", "postgres://prod")) == [
        ("derived_from", "from", "postgres://test/test/dw/public/t")
    ]
    migrated = client.dataset("lake.t", "hive://ms")
    assert (migrated["type"], links(migrated)) == (
        "iceberg_table",
        [("migrated_from", "from", "hive://default/ms:9083/ods/t")],
    )


def test_sparks_drop_reaches_the_table_under_both_its_names_and_leaves_the_path(client):
    by_metastore, by_warehouse = table("ods.t", "hive://ms"), table("ods.t", "s3://lake/warehouse")
    client.send(done(9, writes=[path("warehouse/t", **linked_to(by_warehouse), **dropped())]))
    client.send(done(1, writes=[path("warehouse/t", **linked_to(by_metastore), **made())]))
    assert (client.dataset(by_metastore)["status"], client.dataset(path("warehouse/t"))["status"]) == (
        "deleted",
        "active",
    )


def session(minute, source, target, temporary, parent):
    return [done(minute, [source], [temporary], parent=parent), done(minute + 2, [temporary], [target], parent=parent)]


def in_sql(minute, source, target, create):
    statements = [
        f"{create} tmp AS SELECT * FROM {source}",
        f"INSERT INTO {target} SELECT * FROM tmp",
        "DROP TABLE tmp",
    ]
    return ran(minute, *statements, task=target, dag_run=target)


SESSIONS = {
    "temporary tables": [in_sql(1, "a", "b", "CREATE TEMP TABLE"), in_sql(1, "c", "d", "CREATE TEMP TABLE")],
    "tables that are made and dropped": [in_sql(1, "a", "b", "CREATE TABLE"), in_sql(5, "c", "d", "CREATE TABLE")],
    "events that overlap": session(1, "a", "b", "dw.pg_temp.tmp", "one")
    + session(2, "c", "d", "dw.pg_temp.tmp", "two"),
    "events with no parent": session(1, "a", "b", "dw.pg_temp.tmp", None)
    + session(5, "c", "d", "dw.pg_temp.tmp", None),
}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("sessions", SESSIONS)
def test_a_temporary_is_bridged_within_its_session_and_hidden(client, sessions, step):
    client.send_twice(*SESSIONS[sessions][::step])
    assert client.edges("a") | client.edges("c") == {("a", "b", "runtime"), ("c", "d", "runtime")}
    assert client.listed("tmp") == []


def test_a_temporary_expires(client):
    client.send(done(1, ["a"], ["x__dbt_tmp"]), done(2 * DAY, ["x__dbt_tmp"], ["x"]))
    assert client.edges("x") == set()


def test_a_temporary_joins_the_designs_of_one_dag_only(client):
    for dag, source, target in (("one", "a", "b"), ("two", "c", "d")):
        client.send(published(1, f"INSERT INTO x__dbt_tmp SELECT * FROM {source}", task="fill", dag=dag))
        client.send(published(1, f"INSERT INTO {target} SELECT * FROM x__dbt_tmp", task="drain", dag=dag))
    assert client.edges("a", depth=1) | client.edges("d", depth=1) == {("a", "b", "design"), ("c", "d", "design")}
    assert names(client.impact("a")["jobs"]) == ["one.drain", "one.fill"]


@pytest.mark.parametrize("new_id", ["load_orders", "orders.load"])
@pytest.mark.parametrize("how", ["accepted", "declared"])
def test_a_renamed_task_keeps_its_baseline_owners_and_edges(client, how, new_id):
    sql = "INSERT INTO b SELECT * FROM a"
    client.send_twice(published(0, sql), ran(1, sql))
    job = client.change("PATCH", f"/jobs/{client.get('/jobs')['jobs'][0]['guid']}", {"owners": ["sales"]})
    client.send_twice(removed(DAY), published(DAY, sql, task=new_id), attempt("next", "failed", DAY + 1, new_id))
    (review,) = client.reviews("suspected_rename")
    assert (client.chain("next")["baseline_run_id"], client.edges("a")) == (None, {("a", "b", "design")})

    if how == "accepted":
        client.decide("accept", review)
    else:
        client.declare(job_renames=[{"from": {"dag": "sales", "task": "load"}, "to": {"dag": "sales", "task": new_id}}])
    chain = client.chain("next")
    assert (chain["baseline_run_id"], chain["run"]["job"]["guid"], chain["owners"]) == (
        "load-1",
        job["guid"],
        ["sales"],
    )
    assert client.edges("a") == {("a", "b", "design"), ("a", "b", "runtime")}
    assert (client.get(f"/jobs/{job['guid']}")["aliases"], client.reviews("suspected_rename")) == (
        [job["qualified_name"]],
        [],
    )
    if how == "accepted":
        client.decide("undo", review)
        assert client.chain("next")["baseline_run_id"] is None


def test_renaming_a_dag_renames_its_tasks(client):
    client.send(ran(1, "SELECT * FROM a"), attempt("next", "failed", DAY, dag="orders"))
    client.declare(job_renames=[{"from": {"dag": "sales"}, "to": {"dag": "orders"}}])
    assert (client.chain("next")["baseline_run_id"], names(client.get("/jobs")["jobs"])) == ("load-1", ["orders.load"])


@pytest.mark.parametrize(("namespace", "name"), [("s3://lake", "t/dt={}"), ("bigquery", "acme.dw.t$2026010{}")])
def test_dropping_a_partition_does_not_drop_its_dataset(client, namespace, name):
    client.send(
        done(1, writes=[path(name.format(1), namespace)]), done(2, [path(name.format(1), namespace, **dropped())])
    )
    client.send(done(DAY, writes=[path(name.format(2), namespace)]))
    assert [(dataset["name"], dataset["status"]) for dataset in client.get("/datasets")["datasets"]] == [
        ("t", "active")
    ]


def quoting(minute, sql, reads=(), writes=()):
    return done(minute, reads, writes, job_facets={"sql": {"query": sql}})


def test_quoted_ddl_in_an_event_makes_a_twin_and_drops_only_that(client):
    client.send_twice(
        quoting(1, "create table T (a int)", writes=["t"]), quoting(2, 'create table "T" (a int)', writes=["T"])
    )
    client.send_twice(quoting(DAY, 'drop table "T"', writes=["T"]))
    assert [client.dataset(name)["status"] for name in ("t", "T")] == ["active", "deleted"]


def test_what_an_events_sql_makes_as_temporary_is_temporary_whatever_it_is_called(client):
    for minute, (source, target) in enumerate(["ab", "cd"]):
        sql = f"CREATE TEMP TABLE tmp AS SELECT * FROM {source}; INSERT INTO {target} SELECT * FROM tmp"
        client.send(quoting(minute, sql, [source, "tmp"], ["tmp", target]))
    assert (client.edges("a"), client.listed("tmp")) == ({("a", "b", "runtime")}, [])
