"""Bring a database to the schema that this release uses."""

from pathlib import Path

import sqlalchemy as sa

from catalog_core.errors import UnavailableError
from catalog_core.store import search_texts

VERSION_TABLE = "runchain_version"
HEAD = "0002"


def is_current(connection: sa.Connection) -> bool:
    """Check without importing Alembic, which is slow to load and seldom needed."""
    return sa.inspect(connection).has_table(VERSION_TABLE) and known_version(connection) == HEAD


def known_version(connection: sa.Connection) -> str | None:
    """The database's schema version. Raises UnavailableError if it is newer than this release's."""
    version: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if version and version > HEAD:
        raise UnavailableError(
            f"The catalog's database has schema {version}, from a newer Runchain than this one (schema {HEAD}). "
            "Upgrade the airflow-runchain package: pip install --upgrade airflow-runchain"
        )
    return version


def upgrade(connection: sa.Connection) -> None:
    """Run the missing migrations in the caller's transaction, which must hold the write lock."""
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(settings, HEAD)
    search_texts.create_index(connection)
