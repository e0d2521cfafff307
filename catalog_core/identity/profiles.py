"""The current owners, tags and columns of a dataset or job, chosen by rule from all that has been said of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from catalog_core.content import canonical
from catalog_core.model.declarations import LogicalDataset, Notes
from catalog_core.model.records import Aspect, Value

NOTED: tuple[Aspect, ...] = ("owners", "tags", "terms", "description")
"""What people and collectors may both speak of."""

# It lists only the columns that a query used.
_PARTIAL_SCHEMAS = ("openlineage:trino",)


@dataclass(frozen=True)
class AspectValue:
    """One value that one speaker gave, and the time over which they gave it."""

    aspect: Aspect
    value: Any
    speaker: str
    first_seen: datetime
    last_seen: datetime
    by_person: bool = False
    spelling: Any = None
    """The key of the spelling that it was said under."""
    retired_at: datetime | None = None


class Profile(Value, frozen=True):
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    description: str = ""
    contacts: dict[str, str] = {}


def aspect_values_of(notes: Notes | LogicalDataset, author: str, at: datetime) -> Iterator[AspectValue]:
    for aspect in (*NOTED, "columns"):
        if (value := getattr(notes, aspect, None)) is not None:
            yield AspectValue(aspect, msgspec.to_builtins(value), author, at, at, by_person=True)


def leading(aspect_values: Iterable[AspectValue], aspect: Aspect) -> AspectValue | None:
    """A person's word outranks a collector's, a whole schema a partial one, and otherwise the latest holds."""
    return max(
        (aspect_value for aspect_value in aspect_values if aspect_value.aspect == aspect), key=_rank, default=None
    )


def leading_at(aspect_values: Iterable[AspectValue], aspect: Aspect, at: datetime) -> AspectValue | None:
    """Of what had been said by then. Of two values that were both still being given, the newer holds."""
    known = (
        replace(r, last_seen=min(r.last_seen, at)) for r in aspect_values if r.aspect == aspect and r.first_seen <= at
    )
    return max(
        known,
        key=lambda aspect_value: (*_rank(aspect_value)[:4], aspect_value.first_seen, _rank(aspect_value)),
        default=None,
    )


def profile_of(aspect_values: Sequence[AspectValue]) -> Profile:
    values = {
        aspect: aspect_value.value
        for aspect in (*NOTED, "contacts")
        if (aspect_value := leading(aspect_values, aspect))
    }
    if (tags := leading(aspect_values, "tags")) and not tags.by_person:
        # Collectors classify by different things, so each adds to the others.
        values["tags"] = sorted(
            {tag for aspect_value in _latest_of_each(aspect_values, "tags") for tag in aspect_value.value}
        )
    return msgspec.convert(values, Profile)


def column_profiles(aspect_values: Sequence[AspectValue]) -> dict[str, Profile]:
    """By column name, folded."""
    said: dict[str, dict[str, Any]] = {}
    people = [
        aspect_value for aspect_value in aspect_values if aspect_value.by_person and aspect_value.aspect == "columns"
    ]
    collectors = _latest_of_each(
        [aspect_value for aspect_value in aspect_values if not aspect_value.by_person], "columns"
    )
    for aspect_value in sorted([*collectors, *people], key=_rank):
        for column, values in aspect_value.value.items():
            said.setdefault(column.casefold(), {}).update(values)
    return {column: msgspec.convert(values, Profile) for column, values in said.items()}


def _latest_of_each(aspect_values: Iterable[AspectValue], aspect: Aspect) -> list[AspectValue]:
    ranked = sorted((aspect_value for aspect_value in aspect_values if aspect_value.aspect == aspect), key=_rank)
    return list({aspect_value.speaker: aspect_value for aspect_value in ranked}.values())


def is_partial(aspect_value: AspectValue) -> bool:
    """It is a schema that may leave columns out. dbt lists only those that are documented, and gives no types."""
    return aspect_value.aspect == "schema" and (
        aspect_value.speaker in _PARTIAL_SCHEMAS or not any(column["type"] for column in aspect_value.value)
    )


def _rank(aspect_value: AspectValue) -> tuple[object, ...]:
    # A rerun of old code repeats old owners, so a published DAG outranks events.
    published = aspect_value.speaker == "dag_scan"
    at = min(aspect_value.last_seen, aspect_value.retired_at or aspect_value.last_seen)
    return (
        aspect_value.by_person,
        published,
        not is_partial(aspect_value),
        at,
        canonical(aspect_value.value),
        aspect_value.speaker,
    )
