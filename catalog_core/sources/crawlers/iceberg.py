"""An Iceberg catalog, by its name and PyIceberg's properties. A table's UUID survives a rename."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlencode

from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.utils.config import Config

from catalog_core.addresses import without_credentials
from catalog_core.content import canonical, digest_of
from catalog_core.errors import InvalidInputError
from catalog_core.model.records import DatasetRef
from catalog_core.sources.crawlers.findings import Column, Parts, Site, Table
from catalog_core.sources.crawlers.inventory import Inventory, quoted
from catalog_core.sources.crawlers.sqlite import only_reading
from catalog_core.sources.servers import Server

# A SQL catalog would otherwise make its own tables where it finds none, or add a column to them.
_READ_ONLY = {"init_catalog_tables": "false", "schema_version": "v0"}


def read(server: Server, inventory: Inventory) -> Site:
    login = {"credential": f"{server.user}:{server.password}"} if server.user and server.password else {}
    configured = Config().get_catalog_config(server.authority) or {}
    uri, properties = server.options.get("uri") or str(configured.get("uri", "")), login | server.options | _READ_ONLY
    if not uri.startswith("sqlite"):
        catalog = load_catalog(server.authority, **properties)
        return _visit(catalog, _namespace(server, uri, catalog.properties), inventory)
    if not (path := Path(uri.partition(":///")[2].partition("?")[0]).resolve()).is_file():
        raise InvalidInputError(f"There is no file at {str(path)!r}. Write the uri like sqlite:////data/lake.db.")
    if set("%?#") & set(str(path)):  # SQLAlchemy's releases disagree on how to escape them.
        raise InvalidInputError(f"{str(path)!r} cannot be opened read-only, since its path holds one of % ? #.")
    with only_reading(path, inventory) as options:
        opened = f"sqlite:///file:{path}?uri=true&{urlencode(options)}"
        catalog = load_catalog(server.authority, **properties | {"uri": opened})
        return _visit(catalog, _namespace(server, f"sqlite://{path}", {}), inventory)


def _visit(catalog: Catalog, namespace: str, inventory: Inventory) -> Site:
    def table(parts: Parts) -> Table:
        metadata = catalog.load_table(parts).metadata
        return Table(
            parts,
            tuple(Column(field.name, str(field.field_type), field.doc) for field in metadata.schema().fields),
            metadata.properties.get("comment"),
            metadata.properties.get("owner"),
            metadata.location,
            str(metadata.table_uuid),
            same_as=DatasetRef(namespace, quoted(parts)) if namespace.startswith("hive://") else None,
        )

    inventory.visit([parts for within in _namespaces(catalog, ()) for parts in catalog.list_tables(within)], table)
    return Site(namespace)


def _namespace(server: Server, uri: str, properties: Mapping[str, str]) -> str:
    """As Spark's events spell it: the metastore's address, or that of the REST service.

    Any other catalog's name is only a label, often `default`, so a digest of where it is kept goes with it.
    """
    scheme, _, rest = without_credentials(uri.partition(",")[0]).partition("://")
    if scheme in ("thrift", "http", "https"):
        return f"{'hive' if scheme == 'thrift' else scheme}://{rest}"
    where = [scheme.partition("+")[0], rest, properties.get("glue.id"), properties.get("glue.region")]
    return f"{server.address}-{digest_of(canonical(where))[:8]}"


def _namespaces(catalog: Catalog, parent: Parts) -> Iterator[Parts]:
    for found in catalog.list_namespaces(parent):
        # Some catalogs list the parent among its children.
        if len(found) > len(parent):
            yield found
            yield from _namespaces(catalog, found)
