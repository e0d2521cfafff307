from catalog_core.model.records import SqlTarget
from tests.support.catalogs import Client, names
from tests.support.reports import attempt, call, event, job_event, owned_by, table


def qualified_names(datasets):
    return sorted(dataset["qualified_name"] for dataset in datasets)


def test_one_name_on_two_instances_is_two_entities(client):
    namespaces = ["mysql://prod-db", "mysql://test-db", "hive://cluster-a", "hive://cluster-b"]
    events = [event("COMPLETE", f"r{n}", n, writes=[table("sales.orders", ns)]) for n, ns in enumerate(namespaces)]
    client.send(*events)
    found = client.get("/datasets", q="sales.orders")
    assert names(found["datasets"]) == ["orders"] * 4
    assert len({dataset["guid"] for dataset in found["datasets"]}) == 4

    client.send(*events)
    assert client.get("/datasets", q="sales.orders") == found


def test_another_environment_splits_and_another_spelling_matches(client, database_url):
    client.send(event("COMPLETE", "r1", 1, writes=[table("dw.public.orders", **owned_by("sales"))]))
    client.send(event("COMPLETE", "r2", 2, reads=[table("DW.Public.Orders", "postgresql://DB")], writes=["totals"]))
    testing = Client(database_url, environment="test")
    testing.send(event("COMPLETE", "r3", 3, writes=["orders"]))
    testing.close()

    assert qualified_names(client.get("/datasets", q="orders")["datasets"]) == [
        "postgres://default/db:5432/dw/public/orders",
        "postgres://test/db:5432/dw/public/orders",
    ]
    orders = client.dataset("orders")
    assert orders["owners"] == ["sales"]
    assert {(s["name"], s["outcome"]) for s in orders["spellings"]} == {
        ("dw.public.orders", "created"),
        ("DW.Public.Orders", "matched"),
    }
    assert client.edges("orders") == {("orders", "totals", "runtime")}


def test_the_default_database_completes_only_names_that_lack_one(client):
    hive = SqlTarget("hive://cluster-a", "hive", "dw")
    statements = ["INSERT INTO dw.t SELECT * FROM other.s", "INSERT INTO t SELECT * FROM other.s"]
    client.send(attempt("a1", "success", 1, calls=(call(1, *statements, target=hive),)))
    assert qualified_names(client.get("/datasets")["datasets"]) == [
        "hive://default/cluster-a:9083/dw/t",
        "hive://default/cluster-a:9083/other/s",
    ]


def test_names_in_sql_and_in_events_meet(client):
    client.send(attempt("a1", "success", 1, calls=(call(1, "INSERT INTO Totals SELECT * FROM public.orders"),)))
    client.send(event("COMPLETE", "r1", 5, reads=["totals"], writes=["report"]))
    assert names(client.impact("orders")["datasets"]) == ["totals", "report"]


def test_lookup_never_creates(client):
    assert client.http.get("/datasets/lookup", params={"namespace": "s3://lake", "name": "a"}).status_code == 404
    assert client.get("/status")["datasets"] == 0


def test_lookup_by_qualified_name_and_type(client):
    client.send(event("COMPLETE", "r1", 1, writes=["orders"]))
    orders = client.dataset("orders")
    assert client.get("/datasets/lookup", qualified_name=orders["qualified_name"]) == orders
    wrong_type = {"qualified_name": orders["qualified_name"], "type": "hive_table"}
    assert client.http.get("/datasets/lookup", params=wrong_type).status_code == 404


def test_search_takes_wildcards_as_text_and_puts_exact_names_first(client):
    client.send(event("COMPLETE", "r1", 1, writes=["order_s", "订单", "Ärger"]))
    client.send(event("COMPLETE", "r2", 2, writes=["orderxs", "order_s_old"]))
    assert names(client.get("/datasets", q="order_s")["datasets"]) == ["order_s", "order_s_old"]
    assert names(client.get("/datasets", q="订")["datasets"]) == ["订单"]
    assert names(client.get("/datasets", q="ÄRG")["datasets"]) == ["ärger"]
    page = client.get("/datasets", limit=2, offset=4)
    assert (len(page["datasets"]), page["total"]) == (1, 5)


def test_a_dataset_event_describes_and_the_latest_word_holds(client):
    def described(day, **facets):
        return {"eventTime": f"2026-01-0{day}", "dataset": table("orders", **facets)}

    schema = {"fields": [{"name": "id", "type": "int"}]}
    tags = {"tags": [{"key": "pii", "value": "true"}, {"key": "tier", "value": "gold"}]}
    client.send(described(2, **owned_by("new"), schema=schema, tags=tags, documentation={"description": "Orders."}))
    client.send(described(1, **owned_by("old")))
    orders = client.dataset("orders")
    assert (orders["owners"], orders["tags"], orders["description"]) == (["new"], ["pii", "tier=gold"], "Orders.")
    assert [(column["name"], column["type"]) for column in orders["columns"]] == [("id", "int")]

    client.send(described(3, ownership={"_deleted": True}))
    assert client.dataset("orders")["owners"] == []


def test_an_unowned_table_takes_the_owners_of_its_writers(client):
    client.send(job_event(1, writes=["orders"], **owned_by("sales", "airflow", "***")))
    assert client.dataset("orders")["owners"] == ["sales"]
