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
class Remark:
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


def remarks_of(notes: Notes | LogicalDataset, author: str, at: datetime) -> Iterator[Remark]:
    for aspect in (*NOTED, "columns"):
        if (value := getattr(notes, aspect, None)) is not None:
            yield Remark(aspect, msgspec.to_builtins(value), author, at, at, by_person=True)


def leading(remarks: Iterable[Remark], aspect: Aspect) -> Remark | None:
    """A person's word outranks a collector's, a whole schema a partial one, and otherwise the latest holds."""
    return max((remark for remark in remarks if remark.aspect == aspect), key=_rank, default=None)


def leading_at(remarks: Iterable[Remark], aspect: Aspect, at: datetime) -> Remark | None:
    """Of what had been said by then. Of two values that were both still being given, the newer holds."""
    known = (replace(r, last_seen=min(r.last_seen, at)) for r in remarks if r.aspect == aspect and r.first_seen <= at)
    return max(known, key=lambda remark: (*_rank(remark)[:4], remark.first_seen, _rank(remark)), default=None)


def profile_of(remarks: Sequence[Remark]) -> Profile:
    values = {aspect: remark.value for aspect in (*NOTED, "contacts") if (remark := leading(remarks, aspect))}
    if (tags := leading(remarks, "tags")) and not tags.by_person:
        # Collectors classify by different things, so each adds to the others.
        values["tags"] = sorted({tag for remark in _latest_of_each(remarks, "tags") for tag in remark.value})
    return msgspec.convert(values, Profile)


def column_profiles(remarks: Sequence[Remark]) -> dict[str, Profile]:
    """By column name, folded."""
    said: dict[str, dict[str, Any]] = {}
    people = [remark for remark in remarks if remark.by_person and remark.aspect == "columns"]
    collectors = _latest_of_each([remark for remark in remarks if not remark.by_person], "columns")
    for remark in sorted([*collectors, *people], key=_rank):
        for column, values in remark.value.items():
            said.setdefault(column.casefold(), {}).update(values)
    return {column: msgspec.convert(values, Profile) for column, values in said.items()}


def _latest_of_each(remarks: Iterable[Remark], aspect: Aspect) -> list[Remark]:
    ranked = sorted((remark for remark in remarks if remark.aspect == aspect), key=_rank)
    return list({remark.speaker: remark for remark in ranked}.values())


def is_partial(remark: Remark) -> bool:
    """It is a schema that may leave columns out. dbt lists only those that are documented, and gives no types."""
    return remark.aspect == "schema" and (
        remark.speaker in _PARTIAL_SCHEMAS or not any(column["type"] for column in remark.value)
    )


def _rank(remark: Remark) -> tuple[object, ...]:
    # A rerun of old code repeats old owners, so a published DAG outranks events.
    published = remark.speaker == "dag_scan"
    at = min(remark.last_seen, remark.retired_at or remark.last_seen)
    return remark.by_person, published, not is_partial(remark), at, canonical(remark.value), remark.speaker
