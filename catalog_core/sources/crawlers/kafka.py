"""A Kafka cluster's topics. They have no columns, and cannot be renamed."""

import logging
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from catalog_core.sources.crawlers.findings import Site, Table
from catalog_core.sources.crawlers.inventory import Inventory
from catalog_core.sources.servers import CONNECT_SECONDS, Server

_NO_ID = "A" * 22
"""What brokers before 2.8 give."""
# The client would print each failed attempt. The last one is told with the error.
_QUIET = logging.Logger("librdkafka", logging.CRITICAL + 1)


class Cluster:
    """The options of the URL are librdkafka's own."""

    def __init__(self, server: Server) -> None:
        self._complaints: list[Any] = []
        login = {"sasl.username": server.user, "sasl.password": server.password}
        self.config: dict[str, Any] = {
            "bootstrap.servers": server.authority,
            "client.id": "runchain",
            "logger": _QUIET,
            "error_cb": self._note,
            **(login if server.user else {}),
            **server.options,
        }

    def metadata(self, client: Any) -> Any:
        """Asking for one topic by name could create it."""
        try:
            return client.list_topics(timeout=CONNECT_SECONDS)
        except KafkaException as error:
            client.poll(0)
            raise ConnectionError((self._complaints or error.args)[0].str()) from None

    def _note(self, complaint: Any) -> None:
        self._complaints = self._complaints or [complaint]


def read(server: Server, inventory: Inventory) -> Site:
    cluster = Cluster(server)
    admin = AdminClient(cluster.config)
    metadata = cluster.metadata(admin)
    topics = [name for name in metadata.topics if not name.startswith("__")]
    ids = _ids(admin, topics) if topics and metadata.controller_id in metadata.brokers else {}
    inventory.take(Table((name,), object_id=ids.get(name)) for name in topics)
    return Site(server.address)


def _ids(admin: AdminClient, topics: list[str]) -> dict[str, str]:
    """Only a controller tells them. A topic exists whether or not it does."""
    ids = {}
    for name, described in admin.describe_topics(TopicCollection(topics), request_timeout=CONNECT_SECONDS).items():
        with suppress(KafkaException):
            ids[name] = str(described.result().topic_id)
    return {name: id for name, id in ids.items() if id != _NO_ID}
