"""Crawlers read what exists in a live system, and change nothing there.

Each is a module named after its system, with a function `read(server, inventory)` that returns the site that it read.
"""

from importlib import import_module

from catalog_core.errors import InvalidInputError
from catalog_core.model.systems import CRAWLERS, SYSTEM_BY_SCHEME
from catalog_core.sources.crawlers.findings import Crawl, Patterns
from catalog_core.sources.crawlers.inventory import Inventory, Progress
from catalog_core.sources.servers import Server
from catalog_core.times import now


def crawl(server: Server, patterns: Patterns, progress: Progress) -> Crawl:
    """Read a system's tables. Raises OutsideSystemError if not even the names can be listed."""
    if server.system not in CRAWLERS:
        raise InvalidInputError(f"There is no crawler for {server.system}. There is one for {', '.join(CRAWLERS)}.")
    if not server.authority and SYSTEM_BY_SCHEME[server.system].instance != "file":
        raise InvalidInputError(f"Say which one to crawl, as in {server.system}://host.")
    started_at, inventory = now(), Inventory(server, patterns, progress)
    with server.explaining_failures():
        site = import_module(f"{__name__}.{server.system}").read(server, inventory)
    tables, gaps, partitions = tuple(inventory.tables), tuple(inventory.gaps), tuple(inventory.partitions)
    return Crawl(server.system, site, started_at, tables, patterns, gaps, partitions=partitions)
