"""Load the files and crawls that commands are given into a catalog, and wait for it to apply them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from catalog_core.answers.models.admin import Counts
from catalog_core.answers.models.systems import Crawled
from catalog_core.cli import terminal
from catalog_core.cli.clients import CommandClient
from catalog_core.client import Client
from catalog_core.errors import ForbiddenError, InvalidInputError
from catalog_core.ingest.applier import BATCH_BYTES, BATCH_SIZE
from catalog_core.sources.crawlers import crawl
from catalog_core.sources.crawlers.findings import Patterns
from catalog_core.sources.event_files import Item, read_events
from catalog_core.sources.servers import Server
from catalog_core.sources.text_files import decode_text


def load_files(client: Client, names: Sequence[str]) -> Counts:
    """Accept and apply each file's events, and report each bad one by its line."""
    for name in names:
        if name != "-" and not Path(name).exists():  # Before anything is loaded, so that a typo changes nothing.
            raise InvalidInputError(f"{name} cannot be read: there is no such file.")
    counts = Counts()
    with terminal.progress_bar() as progress:
        for name in names:
            with _open(name) as file:
                size = Path(name).stat().st_size if name != "-" and file.seekable() else None
                bar = progress.add_task("Loading", total=size)
                for items in _batches(read_events(file)):
                    for line, problem in _load(client, items, counts):
                        terminal.complain(f"{'stdin' if name == '-' else name}:{line}: {problem}")
                    progress.update(bar, completed=file.tell() if size else 0)
    catch_up(client)
    return counts


def read_bytes(name: str, limit: int = -1) -> bytes:
    with _open(name) as file:
        return file.read(limit)


def read_text(name: str) -> str:
    return decode_text(read_bytes(name), name)


def _open(name: str) -> AbstractContextManager[BufferedReader]:
    try:
        return nullcontext(cast(BufferedReader, sys.stdin.buffer)) if name == "-" else Path(name).open("rb")
    except OSError as error:
        raise InvalidInputError(f"{name} cannot be read: {error.strerror}.") from error


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch, length = [], 0
    for item in items:
        batch.append(item)
        length += item.length
        if len(batch) == BATCH_SIZE or length > BATCH_BYTES:
            yield batch
            batch, length = [], 0
    yield batch


def _load(client: Client, items: Sequence[Item], counts: Counts) -> list[tuple[int, str]]:
    readable = [item for item in items if not item.problem]
    problems = [(item.line, item.problem) for item in items if item.problem]
    problems += [(readable[index].line, why) for index, why in send(client, [item.value for item in readable], counts)]
    counts.rejected += len(problems)
    return sorted(problems)


def send(client: Client, events: Sequence[Any], counts: Counts) -> list[tuple[int, str]]:
    """Add to the counts of those taken, and return the index and reason of the others.

    A batch that is refused whole, as by a proxy's limit on size, is halved until the event at fault stands alone.
    """
    try:
        result = client.send_events(events)
    except InvalidInputError as error:
        if len(events) <= 1:
            client.send_events([])  # If even that is refused, no event is at fault.
            return [(0, str(error))]
        half = len(events) // 2
        first, second = send(client, events[:half], counts), send(client, events[half:], counts)
        return [*first, *((half + index, reason) for index, reason in second)]
    counts.accepted += result.summary.successful - result.duplicates
    counts.duplicates += result.duplicates
    return [(failed.index, failed.reason) for failed in result.failed_events]


def catch_up(client: Client) -> None:
    with suppress(ForbiddenError):  # The ingest token may not ask. What it sent is durable all the same.
        client.wait_until_applied()


def crawl_into(client: CommandClient, server: Server, patterns: Patterns) -> Crawled:
    with terminal.progress_bar() as progress:
        bar = progress.add_task("Reading", total=None)
        found = crawl(server, patterns, lambda done, total: progress.update(bar, completed=done, total=total))
        progress.add_task("Applying", total=None)
        catch_up(client)  # The crawl is compared with what is applied.
        crawled = client.send_crawl(found)
        catch_up(client)
    return crawled
