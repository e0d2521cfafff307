"""The digest that two runs of one statement share."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_core.sql import shape_of


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SELECT a FROM t WHERE d = '2026-01-01'", "select a\nfrom t -- daily\nwhere d='it''s' /* x */;"),
        ("DELETE FROM t WHERE a IN (1)", "DELETE FROM t WHERE a IN (-2, 3.5, 1e-3, 'x')"),
        ("INSERT INTO t VALUES (1, now(), true)", "INSERT INTO t VALUES (2, now(), NULL), (3, now(), false)"),
        ("DO $$ BEGIN DELETE FROM t WHERE a = 1; END $$", "DO $$ BEGIN DELETE FROM t WHERE a = 2; END $$"),
    ],
)
def test_same(one, other):
    assert shape_of(one) == shape_of(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("-- daily\rSELECT a FROM t", "-- daily\rSELECT b FROM t"),
        ("SELECT a FROM t1", "SELECT a FROM t2"),
        ('SELECT "a" FROM t', 'SELECT "A" FROM t'),
        ("SELECT a FROM t WHERE b = '--' AND c", "SELECT a FROM t WHERE b = '--' AND d"),
        ("SELECT a - 1 FROM t", "SELECT a + 1 FROM t"),
        ("DO $$ BEGIN DELETE FROM a; END $$", "DO $$ BEGIN DELETE FROM b; END $$"),
    ],
)
def test_different(one, other):
    assert shape_of(one) != shape_of(other)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters()))
def test_any_text_has_a_shape(sql):
    assert shape_of(sql)
