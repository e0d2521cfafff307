"""Wherever SQL comes in, its comments, literals and line ends decide nothing."""

import subprocess
import sys

import pytest

from tests.support.reports import done, ran

LOAD = "INSERT INTO orders SELECT * FROM raw"


def quoting(sql, reads=("raw",), writes=("orders",)):
    return done(1, reads, writes, job_facets={"sql": {"query": sql}})


@pytest.mark.parametrize(
    "sql",
    [
        f"-- no longer via the temp table orders\n{LOAD}",
        f"/* CREATE TEMP TABLE orders (a int); */ {LOAD}",
        f"{LOAD} WHERE note <> 'create temporary table orders'",
        f"{LOAD}; CREATE TEMP TABLE orders AS SELECT * FROM orders",
    ],
)
def test_an_event_keeps_a_table_that_is_only_said_to_be_temporary(runchain, sql):
    runchain.send(quoting(sql))
    assert runchain.edges("orders") == {("raw", "orders", "runtime")}


@pytest.mark.parametrize("comment", ["-- stands in for dw.tmp\n", "-- first\r", "DROP TABLE IF EXISTS tmp;"])
def test_an_events_temporary_table_stays_so_whatever_comes_before(runchain, comment):
    sql = f"{comment}CREATE TEMP TABLE tmp AS SELECT * FROM raw; INSERT INTO orders SELECT * FROM tmp"
    runchain.send(quoting(sql, ["raw", "tmp"], ["tmp", "orders"]))
    assert (runchain.edges("orders"), runchain.listed("tmp")) == ({("raw", "orders", "runtime")}, [])


@pytest.mark.parametrize(
    ("sql", "status"), [("-- why\rDROP TABLE orders", "deleted"), ("-- DROP TABLE orders", "active")]
)
def test_an_event_drops_what_its_code_drops(runchain, sql, status):
    runchain.send(quoting(sql, reads=()))
    assert runchain.dataset("orders")["status"] == status


@pytest.mark.parametrize(
    ("statements", "outcome", "verdict"),
    [
        ([f"-- if wrong, rollback to yesterday's snapshot\n{LOAD}"], "committed", "unsafe"),
        ([f"{LOAD} WHERE note <> 'rollback to a'"], "committed", "unsafe"),
        ([f"-- nightly\r{LOAD}\r"], "committed", "unsafe"),
        (["SAVEPOINT a", LOAD, "ROLLBACK /* it all */ TO SAVEPOINT a"], "unknown", "unknown"),
    ],
)
def test_what_a_task_ran(runchain, statements, outcome, verdict):
    runchain.send(ran(1, *statements))
    chain = runchain.chain("load-1")
    assert ([write["outcome"] for write in chain["run"]["writes"]], chain["retry"]["verdict"]) == ([outcome], verdict)


def test_a_file_with_cr_line_ends(runchain, tmp_path):
    (file := tmp_path / "load.sql").write_bytes(f"-- nightly\r{LOAD};\r".encode())
    found = runchain.json("sql", file)
    assert (found["inputs"], found["outputs"]) == (["raw"], ["orders"])


def test_reasons_are_in_chinese_for_who_asks(runchain):
    body = {"sql": "-- why\rINSERT INTO t SELECT a FROM s, u; nonsense"}
    found = runchain.http.post("/sql/lineage", json=body, headers={"Accept-Language": "zh"}).json()
    assert (found["unresolved"], found["ambiguous"]) == (
        ["第 2 条语句属于尚不支持的类型。"],
        ["第 1 条语句（INSERT）中的列 a 没有表结构可供判断归属，可能属于 s 或 u。"],
    )


def test_a_worker_fills_in_hive_variables_without_sqlglot():
    code = "import sys, catalog_core.sql.hive_variables; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
