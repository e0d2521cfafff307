from urllib.parse import unquote
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_core.addresses import is_storage
from catalog_core.identity.locate import quote_parts
from catalog_core.identity.names import Spelling
from catalog_core.identity.registry import Registry
from catalog_core.identity.similarity import clues_of
from catalog_core.model.records import DatasetRef
from catalog_core.model.systems import SYSTEM_BY_SCHEME


def identify(ref, environment):
    return Registry().resolve(Spelling(ref, environment)).identity


SPELLINGS = {
    "postgres://prod/db1:5432/shop/public/orders": [
        DatasetRef("postgres://db1:5432", "shop.public.orders"),
        DatasetRef("POSTGRESQL://DB1", "Shop.Public.Orders"),
        DatasetRef("postgresql+psycopg://etl:p@ss@db1/", 'shop."public"."orders"'),
        DatasetRef("jdbc:postgresql://db1:5432/shop?user=etl&password=x", "public.orders"),
        DatasetRef("postgres://db1", "orders", database="shop"),
        DatasetRef("postgres://db1", "public.orders", database="shop", schema="other"),
        DatasetRef("postgres://db1:5432/shop/public/orders"),
    ],
    "postgres://prod/a:5432,b:5432/shop/raw/a.b": [
        DatasetRef("postgres://b,a:5432", "shop.raw.a.b"),
        DatasetRef("postgres://a,b", '"a.b"', "shop", "raw"),
    ],
    "mysql://prod/db1:3306/sales/Orders": [
        DatasetRef("mysql://db1", "sales.Orders"),
        DatasetRef("jdbc:mysql://db1:3306/sales", "`Orders`"),
    ],
    "sqlserver://prod/db1:1433/shop/dbo/orders": [
        DatasetRef("mssql://db1", "[Shop].[dbo].[Orders]"),
        DatasetRef("sqlserver://db1", "shop..orders"),
        DatasetRef("jdbc:sqlserver://db1:1433;databaseName=shop;password=x", "Orders"),
    ],
    "snowflake://prod/org-acct/DB/S/T": [
        DatasetRef("snowflake://ORG-ACCT", "DB.S.T"),
        DatasetRef("snowflake://org-acct", "db.s.t"),
        DatasetRef("snowflake://org-acct/db/s/t"),
    ],
    "bigquery://prod/acme/shop/Orders": [
        DatasetRef("bigquery", "acme.shop.Orders"),
        DatasetRef("bigquery://acme/shop/Orders"),
        DatasetRef("bigquery", "acme:shop.Orders$20260105"),
        DatasetRef("bigquery://", "shop.Orders", "acme"),
    ],
    "hive://prod/metastore:9083/default/orders": [
        DatasetRef("hive://metastore", "Orders"),
        DatasetRef("hive://metastore:9083", "spark_catalog.default.orders"),
    ],
    "glue://prod/eu-west-1:123/ods/orders": [DatasetRef("arn:aws:glue:eu-west-1:123", "table/ods/orders")],
    "sqlite://prod/%2Fdata%2FShop.db/orders": [
        DatasetRef("sqlite:///data/Shop.db", "Orders"),
        DatasetRef("sqlite:////data/./Shop.db", "main.orders"),
    ],
    "kafka://prod/broker:9092/Orders.v1": [
        DatasetRef("kafka://broker", "Orders.v1"),
        DatasetRef("kafka://broker:9092/Orders.v1"),
    ],
    "s3://prod/lake/raw/Orders": [
        DatasetRef("s3://lake", "raw/Orders"),
        DatasetRef("s3a://lake", "/raw/Orders/"),
        DatasetRef("s3://lake/raw/Orders/dt=2026-01-05/hour=3"),
        DatasetRef("s3://lake/raw/", "Orders"),
    ],
    "abfss://prod/box%40acct.dfs.core.windows.net/raw": [DatasetRef("abfs://box@acct.dfs.core.windows.net", "raw")],
    "file://prod/localhost/srv/my%20file.csv": [
        DatasetRef("file", "/srv/my file.csv"),
        DatasetRef("file:/", "srv/my file.csv"),
        DatasetRef("file:///srv/my%20file.csv"),
    ],
    "other://prod/food_delivery/Public.Menus": [DatasetRef("food_delivery", "Public.Menus")],
}


@pytest.mark.parametrize(("expected", "ref"), [(name, ref) for name, refs in SPELLINGS.items() for ref in refs])
def test_spellings_meet_at_one_qualified_name(expected, ref):
    assert identify(ref, "prod").qualified_name == expected


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (DatasetRef("s3://lake", "Orders"), DatasetRef("s3://lake", "orders")),
        (DatasetRef("mysql://db1", "s.Orders"), DatasetRef("mysql://db1", "s.orders")),
        (DatasetRef("postgres://db1", "d.s.t"), DatasetRef("postgres://db1:5433", "d.s.t")),
        (DatasetRef("postgres://localhost", "d.s.t"), DatasetRef("postgres://127.0.0.1", "d.s.t")),
        (DatasetRef("hdfs://nameservice", "/a"), DatasetRef("hdfs://nameservice:8020", "/a")),
        (DatasetRef("abfss://one@acct", "a"), DatasetRef("abfss://two@acct", "a")),
        (DatasetRef("mysql://db1", "a/b.c"), DatasetRef("mysql://db1", "a.b/c")),
    ],
)
def test_what_may_differ_is_kept_apart(a, b):
    assert identify(a, "prod").key != identify(b, "prod").key


@settings(derandomize=True, database=None)
@given(st.tuples(*[st.text('ab./#@%"`[] 订单', min_size=1, max_size=6)] * 2))
def test_any_name_survives_the_qualified_name(parts):
    name = identify(DatasetRef("mysql://db1", quote_parts(parts)), "prod").qualified_name
    assert tuple(map(unquote, name.removeprefix("mysql://prod/db1:3306/").split("/"))) == parts


@settings(derandomize=True, database=None, max_examples=300)
@given(
    st.sampled_from(["", "postgres:", "sqlite:", "s3:", "bigquery:", "kafka:", "hive:", "duckdb:"]),
    st.text("a/.:@,?[", max_size=8),
    st.text('a/."[=', max_size=8),
)
def test_every_spelling_has_an_identity(scheme, rest, name):
    assert "://prod/" in identify(DatasetRef(scheme + rest, name), "prod").qualified_name


@pytest.mark.parametrize("scheme", SYSTEM_BY_SCHEME)
def test_sources_tell_paths_from_tables_as_identity_does(scheme):
    assert is_storage(f"{scheme}://host") == (SYSTEM_BY_SCHEME[scheme].type == "storage_path")


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_qualified_name_means_itself(name):
    assert Registry().resolve(Spelling.qualified(name)).identity.qualified_name == name


def test_a_clue_keeps_the_key_that_catalogs_have_stored():
    orders = identify(DatasetRef("postgres://db1", "shop.public.orders"), "prod")
    [clue] = clues_of(UUID(int=1), orders, [], [UUID(int=2)], None)
    assert (clue.kind, str(clue.clue)) == ("location", "5fe470c1-6d50-9c3a-76b9-c9999b7e4291")
