"""Broken, huge and arbitrary input."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_core.sql import analyse, is_dialect, summarise


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("", ""),
        ("\ufeff-- a; b\n/* c; /* d */ e */ ;;", ""),
        ("DELETE FROM a; nonsense here; SELECT FROM WHERE (; DELETE FROM b", "delete a; ?; ?; delete b"),
        ("DELETE FROM a; DELETE FROM b WHERE x = 'open; DELETE FROM c", "delete a; ?"),
        ("DELETE FROM a; /* open", "delete a; ?"),
        ("SELECT E'\\';', '\\', $q$;'$q$ FROM a", "return a"),
    ],
)
def test_the_rest_of_a_script_counts(effects, sql, expected):
    assert effects(sql, "postgres") == expected


def test_reasons_give_position_and_kind_and_quote_nothing():
    summary = summarise(analyse("COMMIT; SELECT 'secret' FROM FROM; 'secret'; secret", "postgres"))

    assert summary.unresolved == (
        "Statement 2 (SELECT) could not be parsed.",
        "Statement 3 is of a kind that is not supported.",
        "Statement 4 is of a kind that is not supported.",
    )


def test_what_could_not_be_read_doubts_lineage_and_retry():
    (statement,) = analyse("CALL load()", "postgres")

    assert [(each.code, each.doubts) for each in statement.unresolved] == [
        ("sql_calls_procedure", ("lineage", "retry"))
    ]


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (
            "postgres",
            "-- why\n\\timing on\nDELETE FROM a -- all\n;DO $$ -- and\nBEGIN DELETE FROM b; END $$",
            "delete a; call; delete b",
        ),
        (None, "-- why\nDELETE FROM a\nGO\nDELETE FROM b", "delete a; delete b"),
        ("mysql", "# why\nDELIMITER //\nDELETE FROM a//\nDELETE FROM b//", "delete a; delete b"),
    ],
)
def test_any_line_end_ends_a_line(effects, dialect, sql, expected, line_end):
    assert effects(sql.replace("\n", line_end), dialect) == expected


HUGE = {
    "unions": (" UNION ALL ".join(["SELECT a, b FROM s WHERE c = 1"] * 2_000), "return s"),
    "values": (
        "INSERT INTO t VALUES " + "(1, 'it''s (a) row', now(), NULL), " * 150_000 + "((TABLE s))",
        "append t from s",
    ),
    "string": ("INSERT INTO t VALUES ('" + "x" * 5_000_000 + "')", "append t"),
    "subqueries": ("SELECT * FROM (" * 10_000 + "SELECT 1" + ")" * 10_000 + "; DELETE FROM t", "?; delete t"),
    "nesting-without-brackets": ("SELECT " + "CASE WHEN " * 40_000, "?"),
    "backtracking": ("SELECT * FROM a" + " JOIN a" * 60 + " ON", "?"),
    "types-or-calls": ("SELECT " + "STRUCT(" * 45 + "a" + ")" * 45, "?"),
    "statement": ("SELECT " + "1," * 110_000 + "1; DELETE FROM t", "?; delete t"),
    "script": (" " * 20_000_001, "?"),
    "template-blocks": ("{% if a %}" * 200, "?"),
    "quoted-code": (
        "".join(f"DO $q{n}$ " for n in range(9)) + "".join(f" $q{8 - n}$" for n in range(9)),
        "call; " * 6 + "?",
    ),
}


@pytest.mark.parametrize("case", HUGE)
def test_huge_input_on_another_thread(effects, case):
    sql, expected = HUGE[case]

    with ThreadPoolExecutor() as executor:
        assert executor.submit(effects, sql, "postgres").result() == expected


HUGE_WITH_COLUMNS = {
    "unions": (" UNION ALL ".join(f"SELECT a FROM s{n} WHERE b = 1" for n in range(2_000)), 2_000, ""),
    "values": ("SELECT a, x FROM s, (VALUES " + "(1, 'it''s a (long) row', now()), " * 150_000 + "(1)) v (x)", 1, ""),
    "chained-ctes": (
        "WITH c0 AS (SELECT a FROM s)"
        + "".join(f", c{n + 1} AS (SELECT x.a FROM c{n} x, c{n} y)" for n in range(500))
        + " SELECT a FROM c500",
        1,
        "",
    ),
    "long-sum": ("SELECT " + " + ".join(f"a{n}" for n in range(3_000)) + " AS x FROM s", 3_000, ""),
    "doubling-columns": (
        "WITH c0 AS (SELECT a FROM s)"
        + "".join(f", c{n + 1} AS (SELECT * FROM c{n} x, c{n} y)" for n in range(60))
        + " SELECT * FROM c60",
        0,
        "Statement 1 (INSERT) has columns that could not be worked out.",
    ),
    "nested-calls": (
        "SELECT " + "dateadd(day, 1, " * 5_000 + "a" + ")" * 5_000,
        0,
        "Statement 1 (INSERT) is nested too deeply to read.",
    ),
}


@pytest.mark.parametrize("case", HUGE_WITH_COLUMNS)
def test_huge_input_with_columns(case):
    query, edges, refusal = HUGE_WITH_COLUMNS[case]

    summary = summarise(analyse(f"INSERT INTO t {query}", None, lambda table: None))

    assert (summary.outputs, len(summary.columns)) == (("t",), edges)
    assert " ".join(summary.unresolved + summary.ambiguous) == refusal


def test_sqlglot_is_silent_only_while_analysing(caplog):
    sql = "SELECT json_extract(a, '$[secret') FROM t"

    with caplog.at_level(logging.WARNING):
        analyse(sql, "mysql")
        assert not caplog.records
        sqlglot.parse(sql, "mysql")
        assert caplog.records


def test_dialect_names(effects):
    assert [is_dialect(name) for name in ("postgres", "TSQL", "", "nosuch")] == [True, True, False, False]
    assert effects("SELECT * FROM `a`", "nosuch") == "return a"


FRAGMENTS = """
    SELECT INSERT UPDATE DELETE MERGE CREATE ALTER DROP COPY LOAD USE SET WITH FROM INTO TABLE TEMP VIEW AS TO VALUES
    JOIN BEGIN END IF THEN CASE DECLARE PROCEDURE DO EXEC GO RENAME t s.t #t @t 1 'a' ' " ` $$ ( ) [ ] , ; . = * /* --
    %s :x ${x} {{ }} {% %}
"""


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(
    sql=st.text() | st.lists(st.sampled_from(FRAGMENTS.split()), max_size=20).map(" ".join),
    dialect=st.sampled_from([None, "bigquery", "hive", "mysql", "oracle", "postgres", "snowflake", "tsql"]),
)
def test_no_text_raises(sql, dialect):
    summary = summarise(analyse(sql, dialect, lambda table: None))

    assert "__unknown__" not in str([summary.inputs, summary.outputs, summary.drops, summary.columns])
