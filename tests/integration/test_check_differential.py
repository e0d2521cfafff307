"""The pre-merge check against PostgreSQL: each change is also run, and every task that then fails must be foreseen."""

from contextlib import closing

import psycopg
import pytest

from catalog_core.model.records import Code, DatasetRef, Design, JobRef, JobReport, Output, SqlScript
from tests.support.catalogs import Client
from tests.support.reports import NAMESPACE, WAREHOUSE, at, published, ran, table

SCHEMA = """
CREATE SCHEMA mart; CREATE TYPE mood AS ENUM ('good', 'bad');
CREATE TABLE orders (id int, customer_id int, amount numeric, day date, status text, note text, "Code" text, gift bool);
CREATE TABLE customers (customer_id int, region text, name text, mood mood, fax text);
CREATE TABLE refunds (order_id int, reason text, paid numeric, spare text);
CREATE TABLE archive (order_id int, reason text, paid numeric, spare text);
CREATE TABLE mart.revenue (region text, total numeric, day date, memo text);
CREATE TABLE stock (sku text UNIQUE, units int, bin text, colour text);
CREATE TABLE arrivals (sku text, units int, dock text, lorry text);
CREATE TABLE visits (page text, seen_at timestamp, agent text, referrer text, ip text);
CREATE TABLE log (at date, line text);
CREATE TABLE tickets (id serial, title text, code int UNIQUE, slot int, live bool, price int, due date, spare text);
CREATE UNIQUE INDEX ON tickets (slot) WHERE live;
CREATE TABLE seats (a int, b text, c int, d int, e int, f int, g int, h int UNIQUE, i int, j int, k int, l int, m int,
                    n int, o int, p int, q int, spare text)
"""
VIEW = "SELECT id, status, gift FROM orders"
TASKS = {
    "detail": "DROP TABLE IF EXISTS detail; CREATE TABLE detail AS "
    "SELECT o.id, o.amount, o.day, c.region FROM orders o JOIN customers c USING (customer_id)",
    "revenue": "DELETE FROM mart.revenue WHERE day < now(); INSERT INTO mart.revenue (region, total) "
    "WITH paid AS (SELECT * FROM detail) SELECT region, sum(amount) FROM paid GROUP BY 1",
    "close": "SELECT total * 2 FROM mart.revenue",
    "chase": "SELECT id FROM open_orders WHERE status = 'late'",
    "codes": 'SELECT "Code" FROM orders',
    "moods": "SELECT name FROM customers WHERE mood = 'bad'",
    "keep": "INSERT INTO archive SELECT * FROM refunds",
    "why": "SELECT id FROM orders WHERE EXISTS (SELECT FROM refunds WHERE order_id = id AND reason > '')",
    "restock": "INSERT INTO stock (sku, units) SELECT sku, units FROM arrivals "
    "ON CONFLICT (sku) DO UPDATE SET bin = 'new'",
    "dock": "UPDATE stock SET units = 0 FROM arrivals a WHERE a.dock = 'x' AND colour = 'red'",
    "pages": "CREATE TEMP TABLE v AS SELECT * FROM visits; "
    "SELECT rank() OVER (PARTITION BY page ORDER BY seen_at) FROM v; DROP TABLE v",
    "agents": "DELETE FROM visits WHERE agent = 'bot' RETURNING referrer",
    "note": "INSERT INTO log VALUES (current_date, 'ran')",
}
# These name columns that they take no data from.
NAMING = {
    "returning": "INSERT INTO tickets (title) VALUES ('a') RETURNING id",
    "conflict": "INSERT INTO tickets (title) VALUES ('a') ON CONFLICT (code) DO NOTHING",
    "upsert": "INSERT INTO tickets (title) VALUES ('a') ON CONFLICT (slot) WHERE live "
    "DO UPDATE SET title = excluded.price::text WHERE tickets.due IS NULL",
    "index": "SELECT q FROM seats; CREATE INDEX ON seats (a)",
    "partial": "CREATE INDEX ON seats (lower(b)) INCLUDE (c) WHERE d > 0 AND b <> 'spare' -- not spare",
    "constrain": "ALTER TABLE seats ADD UNIQUE (e), ADD CHECK (f > 0), ALTER g SET DEFAULT 0",
    "refer": "CREATE TABLE holds (seat int REFERENCES seats (h)); DROP TABLE holds",
    "comment": "COMMENT ON COLUMN seats.i IS 'spare'",
    "analyse": "ANALYZE seats (j)",
    "grant": "GRANT SELECT (k), UPDATE (l) ON seats TO PUBLIC",
    "copy": "COPY seats (m) FROM '/dev/null'",
    "statistics": "CREATE STATISTICS both_of ON n, o FROM seats; DROP STATISTICS both_of",
    "policy": "CREATE POLICY own ON seats USING (p = 1); DROP POLICY own ON seats",
}
TASKS |= NAMING
DETAIL = TASKS["detail"]
COLUMNS = {
    "orders": 'id customer_id amount day status "Code"',
    "customers": "customer_id region name mood",
    "refunds": "order_id reason",
    "mart.revenue": "region total day",
    "stock": "sku units bin colour",
    "arrivals": "sku units dock",
    "visits": "page seen_at agent referrer",
}
NAMED = {"tickets": "id code slot live price due", "seats": "a b c d e f g h i j k l m n o p"}
FORESEEN = [
    *(f"ALTER TABLE {table} RENAME {name} TO other" for table, names in NAMED.items() for name in names.split()),
    "ALTER TABLE tickets DROP id",
    "ALTER TABLE seats DROP a",
    "DROP TABLE seats",
    "DROP TABLE seats; CREATE TABLE seats (q int, m int)",
    {"migration": "ALTER TABLE seats DROP spare", "analyse": "ANALYZE seats (spare)"},
    *(f"ALTER TABLE {table} DROP {name} CASCADE" for table, names in COLUMNS.items() for name in names.split()),
    "ALTER TABLE archive DROP spare",
    "ALTER TABLE log DROP line",
    "BEGIN; ALTER TABLE IF EXISTS ONLY public.orders DROP COLUMN IF EXISTS amount; COMMIT",
    "alter table ORDERS add column gross numeric, drop column AMOUNT",
    'ALTER TABLE "orders" RENAME COLUMN "amount" TO "Amount"',
    'ALTER TABLE orders RENAME "Code" TO code',
    "ALTER TABLE mart.revenue ALTER COLUMN total SET DATA TYPE text",
    "ALTER TABLE mart.revenue SET SCHEMA public",
    "SET search_path TO mart, public; ALTER TABLE revenue DROP total; RESET search_path",
    "DROP TABLE IF EXISTS log, arrivals",
    "DROP VIEW open_orders",
    "ALTER VIEW open_orders RENAME TO pending",
    "DROP VIEW open_orders; CREATE VIEW open_orders AS SELECT id, status AS state FROM orders",
    "ALTER VIEW open_orders RENAME COLUMN status TO state",
    "ALTER TABLE customers RENAME TO old; CREATE TABLE customers AS SELECT customer_id, region FROM old",
    "ALTER TABLE customers RENAME TO clients; CREATE VIEW customers AS SELECT customer_id, name, mood FROM clients",
    "CREATE TABLE n (customer_id int, name text, mood mood); DROP TABLE customers; ALTER TABLE n RENAME TO customers",
    "ALTER TABLE orders RENAME amount TO a; ALTER TABLE orders RENAME a TO b",
    "DROP TABLE customers; CREATE TABLE mart.customers (customer_id int, region text, name text, mood mood)",
    "DROP TABLE customers; CREATE TEMP TABLE customers (customer_id int); DROP TABLE customers",
    "DO $$ BEGIN IF true THEN ALTER TABLE orders DROP amount; END IF; END $$",
    "/* a /* nested */ comment; */ ALTER TABLE orders -- soon\n DROP amount",
    {"detail": DETAIL.replace("o.amount,", "")},
    {"detail": DETAIL.replace("o.amount", 'o.amount AS "Amount"')},
    {"detail": DETAIL.replace("o.amount", "o.amount + 1")},
    {"detail": DETAIL.replace("CREATE TABLE detail", "CREATE TABLE detail (id, gross, day, region)")},
    {"detail": DETAIL.replace("CREATE TABLE detail", "CREATE TABLE detail_v2")},
    {"detail": DETAIL.replace("CREATE TABLE", "CREATE TEMP TABLE") + "; DROP TABLE detail"},
    {"detail": f"{DETAIL}; ALTER TABLE detail DROP region"},
    {"migration": "ALTER TABLE orders RENAME amount TO gross", "detail": DETAIL.replace("o.amount", "o.gross")},
    {"migration": "ALTER TABLE orders DROP note", "detail": DETAIL.replace("o.day", "o.note")},
    {"migration": "ALTER TABLE mart.revenue DROP total", "close": "SELECT 1 FROM mart.revenue"},
    {"migration": "DROP TABLE log", "note": "INSERT INTO log VALUES (current_date, 'done')"},
    {"migration": "ALTER TABLE visits DROP ip", "agents": "DELETE FROM visits WHERE ip = ''"},
    {"one": "ALTER TABLE customers RENAME TO t", "two": "CREATE TABLE customers (customer_id int, region text)"},
    {"one": "DROP TABLE log; CREATE TABLE log (at date, line text)", "two": "DROP TABLE log"},
    {"one": "ALTER TABLE orders RENAME amount TO gross", "two": "ALTER TABLE orders DROP gross"}
    | {"detail": DETAIL.replace("o.amount", "o.gross AS amount")},
]
IN_DOUBT = [
    "ALTER TABLE refunds ADD COLUMN extra text",
    "ALTER TABLE mart.revenue ADD COLUMN source text NOT NULL",
    "ALTER TABLE customers RENAME TO t; ALTER TABLE t DROP region; ALTER TABLE t RENAME TO customers",
    "CREATE TABLE n (LIKE customers); ALTER TABLE n DROP name; DROP TABLE customers; ALTER TABLE n RENAME TO customers",
    "DROP SCHEMA mart CASCADE",
    "ALTER SCHEMA mart RENAME TO marts",
    "DROP TYPE mood CASCADE",
    "ALTER TYPE mood RENAME VALUE 'bad' TO 'poor'",
    "DO $$ BEGIN EXECUTE format('ALTER TABLE %I DROP amount', 'orders'); END $$",
    "CREATE FUNCTION f() RETURNS void AS $$ ALTER TABLE orders DROP amount $$ LANGUAGE sql; SELECT f()",
    "CREATE FUNCTION f() RETURNS void AS $$ ALTER TABLE orders DROP amount $$ LANGUAGE sql; SELECT * FROM f()",
    "CREATE PROCEDURE p() AS $$ ALTER TABLE orders DROP amount $$ LANGUAGE sql; CALL p()",
    {"detail": DETAIL.replace("o.amount", "o.amount::text")},
    {"detail": DETAIL.replace("o.id, o.amount, o.day, c.region", "o.*")},
    {"migration": "ALTER TABLE mart.revenue ALTER total TYPE text", "close": "SELECT total * 3 FROM mart.revenue"},
]
HARMLESS = [
    "ALTER TABLE tickets DROP spare; ALTER TABLE seats RENAME spare TO other",
    {"migration": "ALTER TABLE seats RENAME j TO other", "analyse": "ANALYZE seats (other)"},
    "ALTER TABLE orders ADD COLUMN channel text DEFAULT 'web' NOT NULL",
    "ALTER TABLE orders DROP note",
    "ALTER TABLE mart.revenue RENAME memo TO remark",
    "ALTER TABLE arrivals ALTER lorry TYPE varchar(20)",
    "CREATE INDEX by_day ON orders (day); COMMENT ON COLUMN orders.amount IS 'drop it one day'; ANALYZE orders",
    "CREATE TABLE coupons (id int PRIMARY KEY); INSERT INTO coupons VALUES (1); GRANT SELECT ON coupons TO PUBLIC",
    "UPDATE orders SET status = 'late' WHERE status IS NULL",
    "ALTER TABLE orders ALTER status SET DEFAULT 'new', ADD CONSTRAINT positive CHECK (amount > 0)",
    "UPDATE mart.revenue SET total = 0 WHERE total IS NULL",
    "DROP VIEW open_orders; ALTER TABLE orders DROP gift; CREATE VIEW open_orders AS SELECT id, status FROM orders",
    "ALTER TYPE mood ADD VALUE 'fair'",
    "CREATE TABLE scratch AS SELECT id FROM orders; DROP TABLE scratch",
    {"detail": DETAIL.replace("c.region", "c.region, c.name")},
    {"detail": f"{DETAIL} WHERE o.status <> 'void'"},
    {
        "migration": "ALTER TABLE orders RENAME amount TO gross",
        "detail": DETAIL.replace("o.amount", "o.gross AS amount"),
    },
    {"migration": 'ALTER TABLE orders DROP "Code"', "codes": "SELECT id FROM orders"},
]


@pytest.fixture(scope="module")
def warehouse(postgres):
    with psycopg.connect(postgres.url(postgres.create_database())) as connection:
        connection.execute(f"{SCHEMA}; CREATE VIEW open_orders AS {VIEW}")
        for sql in TASKS.values():
            connection.execute(sql)
        connection.execute("INSERT INTO orders VALUES (1, 1, 5); INSERT INTO customers VALUES (1, 'north')")
        connection.commit()
        yield connection


@pytest.fixture(scope="module", params=["columns unknown", "columns known"])
def catalog(request, tmp_path_factory, warehouse):
    with closing(Client(f"sqlite:///{tmp_path_factory.mktemp('check')}/catalog.db")) as client:
        for task, sql in TASKS.items():
            client.send(published(0, sql, task=task), ran(1, sql, task=task, code=Code({f"{task}.sql": sql})))
        design = Design(
            (SqlScript(WAREHOUSE, (VIEW,)),), outputs=(Output(DatasetRef(NAMESPACE, "dw.public.open_orders")),)
        )
        client.send(JobReport(collector="crawl", observed_at=at(0), job=JobRef("etl", "view"), design=design))
        if request.param == "columns known":
            listing = """SELECT 'dw.' || table_schema || '.' || table_name,
                json_agg(json_build_object('name', column_name, 'type', data_type) ORDER BY ordinal_position)
                FROM information_schema.columns WHERE table_schema IN ('public', 'mart') GROUP BY 1"""
            for name, fields in warehouse.execute(listing):
                client.send({"eventTime": at(9).isoformat(), "dataset": table(name, schema={"fields": fields})})
        yield client


def failing_after(warehouse, files):
    """The migrations run, and then each task does. It is all rolled back."""
    failed = set()
    with warehouse.transaction(force_rollback=True):
        for sql in (sql for name, sql in files.items() if name not in TASKS):
            warehouse.execute(sql.removeprefix("BEGIN;").removesuffix("COMMIT"))
        for task, sql in TASKS.items():
            try:
                with warehouse.transaction():
                    warehouse.execute(files.get(task, sql))
            except psycopg.Error:
                failed.add(task)
    return failed


def checked(catalog, change):
    files = change if isinstance(change, dict) else {"migration": change}
    listed = [{"path": f"{name}.sql", "sql": sql} for name, sql in files.items()]
    return files, catalog.change("POST", "/check", {"files": listed, "dialect": "postgres"})


@pytest.mark.parametrize("change", FORESEEN, ids=str)
def test_each_task_that_fails_was_named(warehouse, catalog, change):
    files, found = checked(catalog, change)
    named = {reader["name"].removeprefix("sales.") for loss in found["breaks"] for reader in loss["readers"]}
    through_the_view = {"chase"} if "view" in named else set()
    assert set() < failing_after(warehouse, files) <= named | through_the_view


@pytest.fixture(scope="module")
def unpublished(tmp_path_factory):
    """Only their runs show the SQL of these tasks, as with Python."""
    with closing(Client(f"sqlite:///{tmp_path_factory.mktemp('check')}/catalog.db")) as client:
        client.send(*(ran(1, sql, task=task) for task, sql in NAMING.items()))
        yield client


@pytest.mark.parametrize(("name", "column"), [(name, each) for name, own in NAMED.items() for each in own.split()])
def test_a_column_that_only_a_run_named_is_foreseen(warehouse, unpublished, name, column):
    files, found = checked(unpublished, f"ALTER TABLE {name} RENAME {column} TO other")
    readers = [reader for loss in found["breaks"] for reader in loss["readers"] if reader["certain"]]
    assert set() < failing_after(warehouse, files) == {reader["name"].removeprefix("sales.") for reader in readers}


@pytest.mark.parametrize("change", IN_DOUBT, ids=str)
def test_a_failure_that_cannot_be_foreseen_is_never_safe(warehouse, catalog, change):
    files, found = checked(catalog, change)
    assert failing_after(warehouse, files)
    assert found["verdict"] != "safe"


@pytest.mark.parametrize("change", HARMLESS, ids=str)
def test_a_harmless_change_is_safe(warehouse, catalog, change):
    files, found = checked(catalog, change)
    assert (failing_after(warehouse, files), found["breaks"], found["not_analysed"]) == (set(), [], [])
