"""The tables and columns that a statement names and takes no data from."""

import pytest

from catalog_core.sql import analyse


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (
            "postgres",
            "CREATE UNIQUE INDEX IF NOT EXISTS i ON ONLY t USING btree (lower(a) DESC, b text_pattern_ops, (c::date)) "
            "INCLUDE (d) WITH (fillfactor = 70) WHERE e IS NOT NULL AND f > date '2026-01-05'",
            "t t.a t.b t.c t.d t.e t.f",
        ),
        ("postgres", "SET search_path = s; CREATE INDEX ON t (a)", "s.t s.t.a"),
        ("postgres", "CREATE TEMP TABLE t (a int); CREATE INDEX ON t (a)", ""),
        ("postgres", "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES u (b), ADD c numeric(9, 2)", "t t.a u u.b"),
        ("postgres", "ALTER TABLE IF EXISTS t DROP IF EXISTS a, DROP b, ALTER c TYPE int USING d::int", "t.b t.c t.d"),
        ("postgres", "CREATE TRIGGER g BEFORE UPDATE OF a ON t WHEN (new.b > 0) EXECUTE FUNCTION f(c)", "t t.a t.b"),
        ("postgres", "ALTER SEQUENCE q OWNED BY t.a; CREATE PUBLICATION p FOR TABLE u (b)", "t t.a u u.b"),
        ("postgres", "VACUUM (ANALYZE) t (a), u; VACUUM FULL; COMMENT ON INDEX i IS 'on table v'", "t t.a u"),
        ("postgres", "REVOKE ALL (a) ON TABLE t FROM r; GRANT USAGE ON SCHEMA s TO r; GRANT r TO u", "t t.a"),
        ("oracle", "DECLARE v t.a%TYPE; BEGIN NULL; END;", "t t.a"),
        ("mysql", "ALTER TABLE t ADD n int AS (a + 1) AFTER b, MODIFY c text, DROP KEY k", "t t.a t.b t.c"),
        ("mysql", "ANALYZE TABLE t UPDATE HISTOGRAM ON a, b WITH 10 BUCKETS", "t t.a t.b"),
        ("hive", "INSERT INTO t PARTITION (a = 1) SELECT 1; ALTER TABLE u ADD PARTITION (b = 1)", "t.a u u.b"),
        ("databricks", "OPTIMIZE t WHERE a > 1 ZORDER BY (b); ALTER TABLE u CLUSTER BY (c)", "t t.a t.b u u.c"),
        ("teradata", "COLLECT STATISTICS COLUMN (a, b), COLUMN c ON t", "t t.a t.b t.c"),
        ("clickhouse", "ALTER TABLE t DELETE WHERE a = 1", "t t.a"),
    ],
)
def test_needs(dialect, sql, expected):
    needs = [need for statement in analyse(sql, dialect, lambda table: None) for need in statement.needs]
    assert " ".join(sorted(f"{table}.{column}" if column else str(table) for table, column in needs)) == expected
