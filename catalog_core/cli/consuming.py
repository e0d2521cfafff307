"""Load events from Kafka. An offset is committed only once all before it is durable in the inbox."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from catalog_core.answers.models.admin import Counts
from catalog_core.api.bodies import decode_events
from catalog_core.cli import terminal
from catalog_core.cli.clients import CommandClient
from catalog_core.cli.loading import catch_up, send
from catalog_core.errors import InvalidInputError, UnavailableError
from catalog_core.masking import Masker
from catalog_core.sources.servers import Server

if TYPE_CHECKING:
    from catalog_core.sources.kafka_events import Message

_RETRY_SECONDS = 5
_MASKER = Masker()


def consume_into(client: CommandClient, server: Server, group: str, *, drain: bool) -> Counts:
    counts, topic = Counts(), f"{server.address}/{server.path}"
    client.send_events([])  # A catalog that cannot be used is told of at once.
    with server.explaining_failures("kafka"), _until_signalled() as stop:
        from catalog_core.sources.kafka_events import subscribed

        with subscribed(server, group) as subscription:
            messages: list[Message] = []
            while not stop.is_set() and (messages or not (drain and subscription.is_at_end)):
                if not (messages := messages or subscription.take()):
                    continue
                try:
                    _load(client, topic, messages, counts)
                except UnavailableError as error:
                    terminal.complain(f"{error} The events wait in Kafka.")
                    stop.wait(_RETRY_SECONDS)
                else:
                    subscription.commit(messages)
                    messages = []
    catch_up(client)
    return counts


def _load(client: CommandClient, topic: str, messages: Sequence[Message], counts: Counts) -> None:
    readable, events, problems = [], [], []
    for message in (message for message in messages if message.value):  # The others are tombstones.
        try:
            events.append(decode_events(message.value))
            readable.append(message)
        except InvalidInputError as error:
            problems.append((message, str(error)))
    problems += [(readable[index], why) for index, why in send(client, events, counts)]
    # A reason may quote the message.
    reasons = [f"{topic}, partition {m.partition}, offset {m.offset}: {_MASKER.text(why)}" for m, why in problems]
    if reasons:
        client.set_aside(reasons)
    counts.rejected += len(reasons)
    for reason in reasons:
        terminal.complain(reason)


@contextmanager
def _until_signalled() -> Iterator[threading.Event]:
    stop = threading.Event()
    former = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)
