"""Moving a catalog from SQLite to PostgreSQL."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from catalog_core.errors import InvalidInputError
from catalog_core.model.records import Code, RunError, Setting
from catalog_core.store import memos
from catalog_core.store.tables import metadata
from catalog_core.times import now
from catalog_core.upkeep.checks import SEVERAL_HOSTS
from tests.support.commands import Runchain
from tests.support.reports import DAY, NAMESPACE, attempt, call, done, linked_to, path, published, ran, table

LOAD = "INSERT INTO b SELECT x FROM a"


@pytest.fixture
def file(tmp_path, sqlite_template):
    return Path(shutil.copy(sqlite_template, tmp_path / "old catalog.db"))


@pytest.fixture
def old(file):
    with closing(Runchain(f"sqlite:///{file}")) as runchain:
        yield runchain


@pytest.fixture
def new(postgres, postgres_template):
    name = postgres.create_database(postgres_template)
    with closing(Runchain(postgres.url(name))) as runchain:
        yield runchain
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


def rows_of(runchain):
    with runchain.catalog.database.reading() as connection:
        ordered = {name: table.select().order_by(*table.primary_key) for name, table in metadata.tables.items()}
        return {name: connection.execute(query).all() for name, query in ordered.items()}


def test_every_row_and_answer_carries_over(old, new, file):
    old.send(published(0, LOAD), ran(1, LOAD, code=Code({"dag.py": "one"}), config={"conf": {"day": Setting(1)}}))
    failure = {"code": Code({"dag.py": "två"}), "error": RunError("It broke."), "calls": (call(DAY, rejected=LOAD),)}
    old.send(attempt("broken", "failed", DAY, **failure), done(3, [path("b", **linked_to(table("b")))], ["c"], "copy"))
    old.send(*(done(minute, ["b"], ["d"], "often") for minute in range(250)))
    old.edit(old.dataset("b"), owners=["sales"])
    old.run("pin", "broken")
    old.accept(done(9, job="waiting"))

    copied = new.json("copy-from", file)

    assert rows_of(new) == rows_of(old)
    assert copied["rows"] == {name: len(rows) for name, rows in rows_of(new).items()}
    assert "unchecked-pw" not in copied["database"]
    assert new.chain("broken") == old.chain("broken")
    assert [change["key"] for change in new.chain("broken")["changes"]][:1] == ["dag.py"]
    assert new.listed("sales") == old.listed("sales") != []


def test_the_copy_goes_on_from_where_the_file_was(old, new, file):
    old.send(done(1, ["a"], ["b"]))
    old.accept(done(2, ["b"], ["c"], "waiting"))
    with old.catalog.database.appending() as connection:
        memos.save(connection, {SEVERAL_HOSTS: now().isoformat()})

    assert "Copied 1 run(s)" in new.run("copy-from", file)

    new.send(done(1, ["a"], ["b"]), done(3, ["c"], [table("d", NAMESPACE.replace("db", "other"))], "later"))
    assert new.get("/runs")["total"] == 3
    assert new.edges("a") == {("a", "b", "runtime"), ("b", "c", "runtime"), ("c", "d", "runtime")}
    assert new.dataset("a")["guid"] == old.dataset("a")["guid"]
    assert len(new.reviews("unregistered_instance")) == 2
    assert {finding["level"] for finding in new.json("doctor")["findings"]} == {"ok"}


def test_a_catalog_is_never_copied_over_another_or_into_sqlite(old, new, file):
    old.send(done(1))
    new.send(done(2))
    before = rows_of(new)
    with pytest.raises(InvalidInputError, match="already holds a catalog"):
        new.run("copy-from", file)
    assert rows_of(new) == before
    with pytest.raises(InvalidInputError, match="Set it to the PostgreSQL database"):
        old.run("copy-from", file)


def test_a_row_that_postgresql_refuses_undoes_the_whole_copy(old, new, file):
    old.send(ran(1, LOAD))
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE runs SET try_number = 1 << 40")
    with pytest.raises(InvalidInputError, match=r"Nothing is copied .* out of range"):
        new.run("copy-from", file)
    assert not any(rows_of(new).values())


def test_a_file_that_is_no_catalog_is_left_as_it_was(new, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    with closing(sqlite3.connect(tmp_path / "airflow.db")) as connection:
        connection.execute("CREATE TABLE dag (id)")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for name in ("notes.txt", "airflow.db", "missing.db"):
        with pytest.raises(InvalidInputError, match=f"{name} cannot be read as a catalog"):
            new.run("copy-from", tmp_path / name)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
