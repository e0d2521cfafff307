"""Content that is stored once, under its digest."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import sqlalchemy as sa

from catalog_core.store.bulk import execute_in, insert, select_in
from catalog_core.store.tables import contents, loose_contents

_DIGEST = re.compile(rb'"([0-9a-f]{32})"')
_CONTENTS = sa.select(contents)


def save(connection: sa.Connection, values: Mapping[str, bytes]) -> None:
    known = {row.digest for row in select_in(connection, sa.select(contents.c.digest), contents.c.digest, values)}
    insert(connection, contents, [{"digest": digest, "body": values[digest]} for digest in values.keys() - known])
    execute_in(connection, loose_contents.delete(), loose_contents.c.digest, known)


def load_json(connection: sa.Connection, digests: Iterable[str]) -> dict[str, bytes]:
    return {row.digest: row.body for row in select_in(connection, _CONTENTS, contents.c.digest, set(digests))}


def load_named(connection: sa.Connection, documents: Iterable[bytes]) -> dict[str, bytes]:
    """The content that some JSON documents name, and all that it names in turn."""
    found: dict[str, bytes] = {}
    while more := load_json(connection, digests_in(documents) - found.keys()):
        found |= more
        documents = more.values()
    return found


def digests_in(documents: Iterable[bytes]) -> set[str]:
    """All that could be one."""
    return {digest.decode() for document in documents for digest in _DIGEST.findall(document)}


def load_many(connection: sa.Connection, digests: Iterable[str]) -> dict[str, Any]:
    return {digest: msgspec.json.decode(body) for digest, body in load_json(connection, digests).items()}


def overwrite(connection: sa.Connection, digest: str, body: bytes) -> None:
    """Put a masked form of some content in its place. Whatever names it then gets that."""
    connection.execute(contents.update().where(contents.c.digest == digest).values(body=body))
