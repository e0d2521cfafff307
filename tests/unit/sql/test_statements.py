"""Statements other than queries and changes to rows."""

import pytest

from catalog_core.sql import analyse


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (
            "postgres",
            "CREATE TABLE IF NOT EXISTS s.t (a int REFERENCES u (a), b int GENERATED ALWAYS AS (a) STORED)",
            "define s.t",
        ),
        ("postgres", "CREATE TABLE t (LIKE u INCLUDING ALL)", "define t from u"),
        ("postgres", "CREATE UNLOGGED TABLE t (a) WITH (fillfactor = 70) AS TABLE s WITH DATA", "overwrite t from s"),
        ("postgres", "CREATE TABLE t AS SELECT * FROM s WITH NO DATA", "define t from s"),
        ("postgres", "CREATE MATERIALIZED VIEW v AS SELECT * FROM s WITH NO DATA", "overwrite v from s"),
        ("postgres", "CREATE RECURSIVE VIEW v (n) AS SELECT n FROM s UNION SELECT n FROM v", "overwrite v from s"),
        ("postgres", "CREATE OR REPLACE VIEW v AS (WITH c AS (SELECT * FROM s) SELECT * FROM c)", "overwrite v from s"),
        ("postgres", "REFRESH MATERIALIZED VIEW CONCURRENTLY v", "overwrite v"),
        ("postgres", "CREATE TABLE t AS EXECUTE prepared", "overwrite t; ?"),
        ("mysql", "CREATE TABLE t (a int) ENGINE = InnoDB SELECT * FROM s", "overwrite t from s"),
        ("mysql", "CREATE ALGORITHM = MERGE DEFINER = `a`@`b` VIEW v AS SELECT * FROM s", "overwrite v from s"),
        ("snowflake", "CREATE OR REPLACE TABLE t (a int)", "overwrite t"),
        ("snowflake", "CREATE TABLE t CLONE s", "overwrite t from s"),
        ("spark", "CREATE TABLE delta.`/lake/t` AS SELECT * FROM s", "overwrite </lake/t> from s"),
        ("snowflake", "CREATE TASK k AS INSERT INTO t SELECT * FROM s", "append t from s"),
        ("hive", "CREATE EXTERNAL TABLE t (a int) STORED AS ORC LOCATION 's3://b/t'", "define t"),
        (
            "bigquery",
            "CREATE TABLE `p-1.d.t` PARTITION BY d AS SELECT * FROM p-1.d.s",
            "overwrite p-1.d.t from p-1.d.s",
        ),
        ("clickhouse", "CREATE MATERIALIZED VIEW v TO t AS SELECT * FROM s", "append t from s"),
    ],
)
def test_definitions(effects, dialect, sql, expected):
    assert effects(sql, dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "ALTER TABLE IF EXISTS ONLY t ADD COLUMN a int", "define t"),
        ("postgres", "ALTER TABLE t RENAME COLUMN a TO b; ALTER TABLE t RENAME a TO b", "define t; define t"),
        ("postgres", "ALTER MATERIALIZED VIEW s.v RENAME TO w", "rename s.v to s.w"),
        ("mysql", "USE d; ALTER TABLE s.t RENAME u", "rename s.t to d.u"),
        ("tsql", "ALTER SCHEMA b TRANSFER a.t", "rename a.t to b.t"),
        ("tsql", "EXEC sp_rename 't.a', 'b', 'COLUMN'", "call"),
        ("tsql", "EXEC sys.sp_rename @newname = N'u', @objname = N'[s].[t]'", "rename s.t to s.u; call"),
        ("clickhouse", "EXCHANGE TABLES a AND b", "rename a to b; rename b to a"),
        ("clickhouse", "ALTER TABLE t DELETE WHERE a IN (SELECT a FROM s)", "delete t from s"),
        ("mysql", "ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b", "overwrite a from b; overwrite b from a"),
        ("postgres", "ALTER TABLE t ATTACH PARTITION p FOR VALUES IN (1)", "append t from p"),
        ("hive", "ALTER TABLE t DROP IF EXISTS PARTITION (d = 1)", "delete t"),
        ("hive", "ALTER VIEW v AS SELECT * FROM s", "overwrite v from s"),
        ("postgres", "TRUNCATE a, ONLY b RESTART IDENTITY", "delete a; delete b"),
        ("postgres", "TRUNCATE a CASCADE", "delete a; ?"),
        ("postgres", 'DROP MATERIALIZED VIEW IF EXISTS a, s."B" CASCADE', "drop a; drop s.B"),
        ("postgres", "DROP SCHEMA s CASCADE", "?"),
    ],
)
def test_alterations(effects, dialect, sql, expected):
    assert effects(sql, dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "COPY t (a, b) FROM STDIN WITH (FORMAT csv, DELIMITER ';')", "append t"),
        ("postgres", "COPY t TO STDOUT", "return t"),
        ("postgres", "COPY t FROM '/in.csv'", "append t from </in.csv>"),
        ("postgres", "COPY t FROM PROGRAM 'gunzip'", "append t; ?"),
        ("redshift", "COPY t FROM 's3://b/k' CREDENTIALS '***'", "append t from <s3://b/k>"),
        ("redshift", "COPY t FROM 's3://***/k'", "append t; ?"),
        ("redshift", "UNLOAD ($$SELECT * FROM s$$) TO 's3://b/k'", "overwrite <s3://b/k> from s"),
        ("athena", "UNLOAD (SELECT * FROM s) TO 's3://b/k' WITH (format = 'ORC')", "overwrite <s3://b/k> from s"),
        ("snowflake", "COPY INTO t (a) FROM (SELECT $1 FROM @d.stage/dir/)", "append t from <@d.stage/dir/>"),
        ("snowflake", "COPY INTO 's3://b/k' FROM t", "overwrite <s3://b/k> from t"),
        ("snowflake", "PUT file:///in.csv @~/dir", "append <@~/dir> from <file:///in.csv>"),
        ("databricks", "COPY INTO t FROM (SELECT * FROM 's3://b/k') FILEFORMAT = CSV", "append t from <s3://b/k>"),
        ("mysql", "LOAD DATA INFILE 'in.csv' REPLACE INTO TABLE t", "upsert t from <in.csv>"),
        (
            "bigquery",
            "LOAD DATA OVERWRITE d.t FROM FILES (uris = ['gs://a', 'gs://b'])",
            "overwrite d.t from <gs://a> <gs://b>",
        ),
        ("tsql", "BULK INSERT t FROM 'in.csv' WITH (FIRSTROW = 2)", "append t from <in.csv>"),
        ("hive", "EXPORT TABLE a TO '/x'; IMPORT TABLE b FROM '/x'", "overwrite </x> from a; append b from </x>"),
    ],
)
def test_transfers(effects, dialect, sql, expected):
    assert effects(sql, dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "CREATE UNIQUE INDEX i ON t (a); DROP INDEX i; CREATE SCHEMA s; DROP FUNCTION f", ""),
        ("postgres", "GRANT SELECT ON t TO u; COMMENT ON TABLE t IS 'a; b'; ALTER TABLE t OWNER TO u", ""),
        ("postgres", "VACUUM t; LOCK TABLE t; SET statement_timeout = 0; SHOW ALL; EXPLAIN DELETE FROM t", ""),
        ("postgres", "EXPLAIN (ANALYZE, BUFFERS) DELETE FROM t", "delete t"),
        ("spark", "REFRESH TABLE t; CACHE TABLE t; SET spark.sql.shuffle.partitions=8; ADD JAR a.jar", ""),
        ("snowflake", "ALTER SESSION SET QUERY_TAG = 'a'; USE ROLE r; CREATE FILE FORMAT f TYPE = CSV", ""),
        ("duckdb", "INSTALL httpfs; LOAD httpfs", ""),
    ],
)
def test_housekeeping(effects, dialect, sql, expected):
    assert effects(sql, dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "BEGIN; SAVEPOINT a; ROLLBACK TO a; RELEASE a; END", "begin; rollback; commit"),
        ("postgres", "START TRANSACTION READ ONLY; ABORT", "begin; rollback"),
        ("postgres", "ROLLBACK WORK TO SAVEPOINT a; ROLLBACK /* all */ TRANSACTION TO a", "rollback; rollback"),
        ("postgres", "-- if wrong, rollback to yesterday's snapshot\nSELECT 'rollback to a' FROM t", "return t"),
        ("oracle", "BEGIN DELETE FROM t; EXCEPTION WHEN OTHERS THEN ROLLBACK TO a; END;", "delete t; rollback"),
        ("oracle", "BEGIN EXECUTE IMMEDIATE 'ROLLBACK TO a'; END;", "call; rollback"),
        ("mysql", "BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR SQLEXCEPTION ROLLBACK TO a; END", "rollback"),
        ("mysql", "CREATE PROCEDURE p() BEGIN ROLLBACK TO a; END", ""),
        ("mysql", "CREATE PROCEDURE p() BEGIN ROLLBACK TO a; END; CALL p()", "rollback; ?"),
        (
            "postgres",
            "SET LOCAL search_path = s; ROLLBACK TO a; TABLE t; ROLLBACK; TABLE t",
            "rollback; return s.t; rollback; return t",
        ),
        ("sqlite", "BEGIN IMMEDIATE; END TRANSACTION", "begin; commit"),
        ("tsql", "BEGIN TRAN DELETE t COMMIT TRAN", "begin; delete t; commit"),
    ],
)
def test_transactions(effects, dialect, sql, expected):
    assert effects(sql, dialect) == expected


def test_the_verb_is_the_first_keyword():
    sql = "/* select */ insert into t values (1); WITH c AS (SELECT 1) DELETE FROM t; (SELECT 1); update (; secret; 'a'"
    assert [each.verb for each in analyse(sql, "sqlite")] == ["INSERT", "WITH", "SELECT", "UPDATE", "", ""]
