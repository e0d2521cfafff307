"""Bulky values that repeat from run to run are kept once, under their digest."""

from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec


def _plain(value: object) -> object:
    """msgspec does not take subclasses, such as Pendulum's times or NumPy's floats."""
    if isinstance(value, datetime):
        return value.isoformat()
    return float(value) if isinstance(value, float) else str(value)


canonical = msgspec.json.Encoder(order="sorted", enc_hook=_plain).encode
"""Encode as JSON, so that equal values give equal bytes."""


def digest_of(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


class Contents(dict[str, bytes]):
    """Values waiting to be stored, by digest."""

    def put(self, value: Any) -> str:
        return self.put_json(canonical(value))

    def put_json(self, data: bytes) -> str:
        digest = digest_of(data)
        self[digest] = data
        return digest
