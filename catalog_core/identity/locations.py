"""Where a table keeps its files, and for how long. A table has one location at a time."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID


@dataclass(frozen=True)
class Stay:
    """A table was seen at a path."""

    path: UUID
    first_seen: datetime
    last_seen: datetime
    collector: str
    spelling: Any
    retired_at: datetime | None = None
    """It was seen under a name that was migrated then. The old and the new cluster do not contradict each other."""
    valid_to: datetime | None = None


def weigh_stays(
    sightings: Iterable[Stay], changes: Collection[datetime], window: timedelta
) -> tuple[list[Stay], list[tuple[Stay, Stay]]]:
    """Return the stays that hold, and each one that is quarantined with the earlier one that it contradicts.

    `changes` are the times at which the table was made, dropped or renamed, which may move it.
    """
    held: list[Stay] = []
    conflicts = []
    latest: dict[datetime | None, int] = {}
    for stay in _by_path(sightings):
        if (position := latest.get(stay.retired_at)) is not None:
            earlier = held[position]
            moved = any(earlier.first_seen < at <= stay.first_seen + window for at in changes)
            if stay.first_seen - earlier.last_seen <= window and not moved:
                conflicts.append((stay, earlier))
                continue
            if earlier.last_seen > stay.last_seen + window:  # It has since moved back.
                held.append(replace(stay, valid_to=stay.last_seen + window))
                continue
            held[position] = replace(earlier, valid_to=stay.first_seen)
        latest[stay.retired_at] = len(held)
        held.append(stay)
    return [_until_cut_over(stay, held) for stay in held], conflicts


def _by_path(sightings: Iterable[Stay]) -> list[Stay]:
    stays: dict[tuple[UUID, datetime | None], Stay] = {}
    for seen in sorted(sightings, key=lambda stay: (stay.first_seen, stay.last_seen, stay.spelling)):
        first = stays.setdefault((seen.path, seen.retired_at), seen)
        stays[seen.path, seen.retired_at] = replace(first, last_seen=max(first.last_seen, seen.last_seen))
    return list(stays.values())


def _until_cut_over(stay: Stay, held: Collection[Stay]) -> Stay:
    succeeded = stay.retired_at and not stay.valid_to and any(other.retired_at is None for other in held)
    return replace(stay, valid_to=stay.retired_at) if succeeded else stay
