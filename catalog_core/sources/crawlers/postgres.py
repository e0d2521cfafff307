"""One PostgreSQL database. An OID survives a rename and a truncation. No creation time is kept."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from catalog_core.errors import InvalidInputError
from catalog_core.model.systems import SYSTEM_BY_SCHEME
from catalog_core.sources.crawlers.findings import Column, Site, Table
from catalog_core.sources.crawlers.inventory import Inventory, create_view
from catalog_core.sources.servers import CONNECT_SECONDS, READ_SECONDS, Server

# Unlike information_schema, these catalogs list what the role has no right to. Partitions are part of their table.
_TABLES = r"""
SELECT n.nspname, c.relname, c.oid, pg_get_userbyid(c.relowner), obj_description(c.oid, 'pg_class'),
    CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END,
    (SELECT json_agg(
        json_build_array(a.attname, format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum))
        ORDER BY a.attnum
    ) FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
    AND n.nspname NOT LIKE 'pg\_%' AND n.nspname <> 'information_schema'
"""
_PARTITIONS = """
SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f') AND c.relispartition
"""
_ADDRESS_OPTIONS = {"host", "hostaddr", "port", "dbname", "service"}


def connect(server: Server, database: str | None = None) -> psycopg.Connection[tuple[Any, ...]]:
    """Every transaction on it is read-only."""
    if moved := server.options.keys() & _ADDRESS_OPTIONS:
        raise InvalidInputError(
            f"The option {min(moved)!r} would file one database's tables under another's name. "
            "Write the address like postgresql://user@host:5432/database."
        )
    login = {"user": server.user, "password": server.password, "dbname": database or server.path or None}
    options = {"connect_timeout": str(CONNECT_SECONDS), "application_name": "runchain", **server.options, **login}
    # With no port, libpq would take the one in PGPORT.
    port = SYSTEM_BY_SCHEME["postgres"].port
    hosts = ",".join(host if re.search(r":\d+\Z", host) else f"{host}:{port}" for host in server.authority.split(","))
    connection = psycopg.connect(make_conninfo(f"postgresql://{hosts}", **options))
    connection.read_only = True
    return connection


def read(server: Server, inventory: Inventory) -> Site:
    with connect(server) as connection:
        # A partition that is detached between the two queries must be in one of them.
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        # With no search path, views are spelled with the schema of every table.
        connection.execute(f"SET LOCAL search_path = ''; SET LOCAL statement_timeout = '{READ_SECONDS}s'")
        database, rows = connection.info.dbname, connection.execute(_TABLES).fetchall()
        inventory.partitions += [(database, *names) for names in connection.execute(_PARTITIONS)]
    inventory.take(_table(database, *row) for row in rows)
    return Site(server.address, (database,))


def _table(
    database: str, schema: str, name: str, oid: int, owner: str, comment: str | None, query: str | None, listed: Any
) -> Table:
    parts, columns = (database, schema, name), tuple(Column(*column) for column in listed or ())
    # A database that is copied from a template has the template's OIDs.
    object_id = f"{database}/{oid}"
    return Table(parts, columns, comment, owner, object_id=object_id, definition=create_view(parts, columns, query))
