import stat

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from catalog_core.errors import InvalidInputError, UnavailableError
from catalog_core.model.records import Code
from catalog_core.store import inbox, schema, search_texts
from catalog_core.store.database import Database
from catalog_core.store.tables import metadata
from tests.support.catalogs import Client
from tests.support.reports import attempt, event, renamed_from, table
from tests.support.storage import stored_text


def test_the_migrations_make_the_declared_schema(client):
    with client.catalog.database.reading() as connection:
        options = {"include_name": lambda name, *_: not (name or "").startswith(search_texts.INDEX)}
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE, **options})
        assert compare_metadata(context, metadata) == []


def test_a_newer_database_is_refused(client, database_url):
    with client.catalog.database.changing() as connection:
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    older = Database(database_url)
    with pytest.raises(UnavailableError, match="Upgrade the airflow-runchain package"):
        older.reading()
    older.close()


def test_an_entry_that_cannot_be_applied_is_set_aside_and_the_rest_go_on(client):
    client.accept(*(event("START", f"r{number}", 1) for number in range(3)))
    with client.catalog.database.appending() as connection:
        inbox.append(connection, [inbox.Entry("broken", "record/1", b"{}", "default", "test")])
    client.accept(*(event("START", f"r{number}", 1) for number in range(3, 6)))
    client.apply()
    status = client.get("/status")
    assert (status["pending"], status["rejected"], status["runs"]) == (0, 1, 6)


def test_content_is_stored_once(client, database_url):
    for night in range(3):
        client.send(attempt(f"a{night}", "success", night, dag_run=f"n{night}", code=Code({"dag.py": "the one text"})))
    assert stored_text(database_url).count("the one text") == 1


def test_a_new_sqlite_file_is_private_and_in_wal_mode(tmp_path):
    path = tmp_path / "new" / "catalog.db"
    database = Database(f"sqlite:///{path}")
    with database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    database.close()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("url", ["nonsense", "mysql://user:hunter2@db/runchain", "sqlite://"])
def test_an_unusable_url_names_the_setting_and_no_password(url):
    with pytest.raises(InvalidInputError, match="database_url") as raised:
        Database(url)
    assert "hunter2" not in str(raised.value)


def test_an_applier_notices_what_another_process_did_to_the_names_that_it_remembers(client, database_url):
    other = Client(database_url)
    client.send(event("COMPLETE", "r1", 1, "load", [], ["old"]))
    other.send(event("COMPLETE", "r2", 2, "rename", [], [table("new", **renamed_from("old"))]))
    other.send(event("COMPLETE", "r3", 3_000, "make", [], ["old"]))
    other.close()
    client.send(event("COMPLETE", "r4", 3_001, "load", [], ["old"]))
    first, _, third, fourth = (client.get(f"/runs/r{number}")["writes"][0]["guid"] for number in range(1, 5))
    assert first != third == fourth
