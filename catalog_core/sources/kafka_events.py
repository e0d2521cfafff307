"""OpenLineage events from a Kafka topic, as one member of a consumer group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from catalog_core.errors import InvalidInputError, OutsideSystemError
from catalog_core.sources.crawlers.kafka import Cluster
from catalog_core.sources.servers import Server

_BATCH_SIZE = 500
_WAIT_SECONDS = 0.5
# Were the client to commit by itself, it would commit what is not yet durable.
_FIXED = {"enable.auto.commit": False, "enable.partition.eof": True}


class Message(NamedTuple):
    partition: int
    offset: int
    value: bytes


class Subscription:
    def __init__(self, topic: str, consumer: Consumer) -> None:
        self.topic = topic
        self._consumer = consumer
        self._unfinished: set[int] | None = None
        consumer.subscribe([self.topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._revoked)

    @property
    def is_at_end(self) -> bool:
        """Of every partition that this member has."""
        return self._unfinished is not None and not self._unfinished

    def take(self) -> list[Message]:
        """The client reconnects by itself, so only what it cannot get over is raised."""
        messages = []
        for message in self._consumer.consume(_BATCH_SIZE, _WAIT_SECONDS):
            error, partition = message.error(), message.partition() or 0
            if error is None:
                messages.append(Message(partition, message.offset() or 0, message.value() or b""))
            elif error.code() == KafkaError._PARTITION_EOF and self._unfinished:
                self._unfinished.discard(partition)
            elif error.fatal() or "AUTHORIZATION" in error.name():
                raise ConnectionError(error.str())
        return messages

    def commit(self, messages: Sequence[Message]) -> None:
        """Commit the messages' offsets. If a rebalance stops that, they come again and are known as duplicates."""
        ends = {message.partition: message.offset + 1 for message in messages}
        with suppress(KafkaException):
            offsets = [TopicPartition(self.topic, partition, end) for partition, end in ends.items()]
            self._consumer.commit(offsets=offsets, asynchronous=False)

    def _assigned(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._unfinished = (self._unfinished or set()) | {assigned.partition for assigned in partitions}

    def _revoked(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._unfinished = (self._unfinished or set()) - {revoked.partition for revoked in partitions} or None


@contextmanager
def subscribed(server: Server, group: str) -> Iterator[Subscription]:
    if server.system != "kafka" or not (server.authority and server.path):
        raise InvalidInputError("Name the brokers and the topic: kafka://host:9092/openlineage.")
    cluster = Cluster(server)
    consumer = Consumer({"auto.offset.reset": "earliest", **cluster.config, "group.id": group, **_FIXED})
    try:
        if server.path not in cluster.metadata(consumer).topics:
            raise OutsideSystemError(
                f"{server.address} shows no topic {server.path!r}. Check its name and your rights."
            )
        yield Subscription(server.path, consumer)
    finally:
        consumer.close()
