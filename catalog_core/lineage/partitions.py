"""Partitions, written as Hive writes their folders: `dt=2026-01-05/hour=3`."""

import re
from collections.abc import Iterable

from catalog_core.addresses import is_storage
from catalog_core.model.records import DatasetRef

_MAX_LENGTH = 1_000
_TRAILING = re.compile(r"(?:/[\w-]+=[^/]*)+(?=/*\Z)")


def partition_of(pairs: Iterable[tuple[str, str]]) -> str | None:
    text = "/".join(f"{key.lower()}={value.replace('/', '%2F')}" for key, value in pairs)
    return text if 0 < len(text) <= _MAX_LENGTH else None


def partition_in(ref: DatasetRef) -> str | None:
    """The one that a path ends in."""
    path = f"{ref.namespace}/{ref.name}"
    found = _TRAILING.search(path[-_MAX_LENGTH:]) if "=" in path and is_storage(ref.namespace) else None
    return partition_of(_pairs(found[0][1:]).items()) if found else None


def overlap(one: str | None, other: str | None) -> bool:
    """Whether two partitions may share rows: they do unless they give one key different values."""
    a, b = _pairs(one), _pairs(other)
    return all(_same(a[key], b[key]) for key in a.keys() & b.keys())


def contains(outer: str | None, inner: str | None) -> bool:
    """Every row of `inner` is in `outer`. None stands for the whole dataset."""
    return _pairs(outer).items() <= _pairs(inner).items()


def common(partitions: Iterable[str | None]) -> str | None:
    """The narrowest partition that holds them all."""
    if not (texts := list(partitions)) or not all(texts):
        return None
    first, *others = map(_pairs, texts)
    return partition_of((key, value) for key, value in first.items() if all(o.get(key) == value for o in others))


def _pairs(partition: str | None) -> dict[str, str]:
    return {key: value for key, _, value in (part.partition("=") for part in (partition or "").split("/")) if key}


def _same(a: str, b: str) -> bool:
    """`hour=03` is `hour = 3`."""
    return a == b or (a.isdigit() and b.isdigit() and a.lstrip("0") == b.lstrip("0"))
