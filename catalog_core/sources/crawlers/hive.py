"""A Hive Metastore, or one of its databases. Tables have no id. The creation time survives a rename."""

from contextlib import closing
from datetime import datetime, timezone
from typing import Any

from hive_metastore.ThriftHiveMetastore import Client
from hive_metastore.ttypes import ClientCapabilities, ClientCapability, GetTableRequest
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport

from catalog_core.model.records import DatasetRef
from catalog_core.sources.crawlers.findings import Column, Parts, Site, Table
from catalog_core.sources.crawlers.inventory import Inventory, create_view, quoted
from catalog_core.sources.servers import CONNECT_SECONDS, READ_SECONDS, Server

# Without this, Hive 3 withholds its insert-only tables.
_CAPABILITIES = ClientCapabilities([ClientCapability.INSERT_ONLY_TABLES])


def read(server: Server, inventory: Inventory) -> Site:
    with closing(_open(server)) as transport:
        client = Client(TBinaryProtocol(transport))

        def table(parts: Parts) -> Table:
            request = GetTableRequest(dbName=parts[0], tblName=parts[1], capabilities=_CAPABILITIES)
            return _table(server, parts, client.get_table_req(request).table)

        # Listing the tables of a database that does not exist is no error, so it is asked for by name.
        root = (client.get_database(server.path).name,) if server.path else ()
        databases = root or client.get_all_databases()
        inventory.visit([(database, name) for database in databases for name in client.get_all_tables(database)], table)
    return Site(server.address, root)


def _open(server: Server) -> Any:
    """This is no `contextmanager`, which would fail to set the traceback of Thrift's immutable errors."""
    socket = TSocket(*server.host_and_port())
    socket.setTimeout(CONNECT_SECONDS * 1000)
    socket.open()
    socket.setTimeout(READ_SECONDS * 1000)
    return TBufferedTransport(socket)


def _table(server: Server, parts: Parts, found: Any) -> Table:
    parameters, storage = found.parameters or {}, found.sd
    fields = [*((storage and storage.cols) or ()), *(found.partitionKeys or ())]
    columns = tuple(Column(field.name, field.type, field.comment) for field in fields)
    # Spark keeps the true folder of its own formats here, and may leave a placeholder as the location.
    spark_path = storage and storage.serdeInfo and (storage.serdeInfo.parameters or {}).get("path")
    is_iceberg = parameters.get("table_type", "").lower() == "iceberg"
    # Trino stores its views encoded, and its own crawler reads them.
    query = None if parameters.get("presto_view") else found.viewExpandedText or found.viewOriginalText
    return Table(
        parts,
        columns,
        parameters.get("comment"),
        found.owner,
        spark_path if ":/" in (spark_path or "") else storage and storage.location,
        created_at=datetime.fromtimestamp(found.createTime, timezone.utc) if found.createTime else None,
        definition=create_view(parts, columns, query, "`"),
        same_as=DatasetRef(server.address, quoted(parts), kind="iceberg") if is_iceberg else None,
    )
