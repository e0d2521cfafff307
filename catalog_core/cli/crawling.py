"""Crawl a system from the command line."""

from catalog_core.answers.models.systems import Crawled
from catalog_core.cli import terminal
from catalog_core.cli.clients import CommandClient
from catalog_core.cli.sending import catch_up
from catalog_core.sources.crawlers import crawl
from catalog_core.sources.crawlers.findings import Patterns
from catalog_core.sources.servers import Server


def crawl_into(client: CommandClient, server: Server, patterns: Patterns) -> Crawled:
    with terminal.progress_bar() as progress:
        bar = progress.add_task("Reading", total=None)
        found = crawl(server, patterns, lambda done, total: progress.update(bar, completed=done, total=total))
        progress.add_task("Applying", total=None)
        catch_up(client)  # The crawl is compared with what is applied.
        crawled = client.send_crawl(found)
        catch_up(client)
    return crawled
