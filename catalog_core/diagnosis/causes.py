"""The likeliest cause of a failure.

Each finder proposes the causes of one kind that it sees in a `Failure`. The first of `FINDERS` to propose one decides.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from catalog_core.diagnosis.differences import Difference
from catalog_core.model.notices import Notice, notice
from catalog_core.model.records import RunState
from catalog_core.runs.writes import WriteEffect

CauseKind = Literal["change", "upstream_failure", "input", "ending"]

_LISTED_COLUMNS = 5
_UNITS = ((86_400, "days"), (3_600, "hours"), (60, "minutes"))


class Suspect(NamedTuple):
    """Another run, as a sentence may name it."""

    run_id: str | None
    """None for one that the caller may not see."""
    label: str | Notice


class Cause(NamedTuple):
    kind: CauseKind
    summary: Notice
    run: Suspect | None = None


@dataclass(frozen=True)
class ChangeFound:
    difference: Difference
    mentioned: bool
    """The error mentions it."""
    upstream: Suspect | None
    """The run that it changed in, if that is another."""
    age: timedelta | None
    """How long before the failure it was published."""


@dataclass(frozen=True)
class InputFound:
    path: str
    producer: Suspect | None
    write: WriteEffect | None
    """The producer's."""
    failed_writes: Sequence[tuple[Suspect, WriteEffect | None]]
    """The runs that should have written it and broke off, each with what it did to it."""
    is_empty: bool
    is_newly_empty: bool
    """It was not empty for the last success."""
    is_stale: bool
    is_dropped: bool


@dataclass(frozen=True)
class Failure:
    """What the finders are told."""

    state: RunState
    has_error: bool
    reason: Notice | None
    """How it came to end, if from outside."""
    changes: Sequence[ChangeFound]
    """The likeliest first."""
    inputs: Sequence[InputFound]
    root_causes: Sequence[Suspect]


Finder = Callable[[Failure], Iterator[Cause]]


def find_cause(failure: Failure) -> Cause | None:
    return next((cause for finder in FINDERS for cause in finder(failure)), None)


def _what_blocked_it(failure: Failure) -> Iterator[Cause]:
    if failure.state == "upstream_failed":
        yield from _failures_upstream(failure)


def _ending_without_error(failure: Failure) -> Iterator[Cause]:
    if failure.state == "upstream_failed" or not failure.has_error:
        yield from _ending(failure)


def _mentioned_changes(failure: Failure) -> Iterator[Cause]:
    for change in failure.changes:
        if change.mentioned and change.difference.kind != "volume":
            yield _blame(change, failure)


def _inputs_left_broken(failure: Failure) -> Iterator[Cause]:
    """A writer that failed for a reason further up is no root cause, but what it left is still the nearest one."""
    for item in failure.inputs:
        for writer, write in item.failed_writes:
            if write and write.leaves == "empty" and item.is_dropped:
                summary = notice("left_dropped", dataset=item.path, run=writer.label)
            elif write and write.leaves == "empty":
                code = "left_empty" if write.held or write.mode else "never_refilled"
                summary = notice(code, dataset=_part(item, write), run=writer.label)
            elif write and write.leaves == "partial" and write.outcome != "unknown":
                code = "left_empty_or_partial" if write.mode == "overwrite" else "left_partial"
                summary = notice(code, dataset=_part(item, write), run=writer.label)
            elif item.write and item.is_empty and item.write.leaves == "empty":
                summary = notice("never_refilled", dataset=_part(item, item.write), run=writer.label)
            else:
                continue
            yield Cause("upstream_failure", summary, writer)


def _part(item: InputFound, write: WriteEffect) -> str:
    return f"{item.path} ({write.partition})" if write.partition else item.path


def _failures_upstream(failure: Failure) -> Iterator[Cause]:
    for root in failure.root_causes:
        yield Cause("upstream_failure", notice("failed_upstream", run=root.label), root)


def _empty_inputs(failure: Failure) -> Iterator[Cause]:
    for item in (item for item in failure.inputs if item.is_newly_empty):
        if item.producer and item.write and item.write.leaves == "empty":
            yield Cause("input", notice("left_empty", dataset=item.path, run=item.producer.label), item.producer)
        else:
            yield Cause("input", notice("no_rows", dataset=item.path), item.producer)


def _changes_but_packages(failure: Failure) -> Iterator[Cause]:
    return (_blame(change, failure) for change in failure.changes if change.difference.kind != "package")


def _stale_inputs(failure: Failure) -> Iterator[Cause]:
    for item in (item for item in failure.inputs if item.is_stale):
        yield Cause("input", notice("stale_input", dataset=item.path), item.producer)


def _any_changes(failure: Failure) -> Iterator[Cause]:
    return (_blame(change, failure) for change in failure.changes)


def _ending(failure: Failure) -> Iterator[Cause]:
    if failure.reason:
        yield Cause("ending", failure.reason)


FINDERS: tuple[Finder, ...] = (
    _what_blocked_it,
    _ending_without_error,
    _mentioned_changes,
    _inputs_left_broken,
    _failures_upstream,
    _empty_inputs,
    _changes_but_packages,
    _stale_inputs,
    _any_changes,
    _ending,
)


def _blame(change: ChangeFound, failure: Failure) -> Cause:
    difference = change.difference
    what = describe_change(difference, change.upstream.label if change.upstream else None)
    if change.age is None:
        summary = notice("changed", change=what)
    else:
        summary = notice("changed_before", change=what, span=in_words(change.age))
    writers = {item.path: item.producer for item in failure.inputs if difference.kind in ("schema", "volume")}
    return Cause("change", summary, change.upstream or writers.get(difference.key))


def describe_change(change: Difference, upstream: str | Notice | None) -> Notice:
    """As part of a sentence. `upstream` is the run that it changed in, if that is another."""
    match change.kind:
        case "volume":
            return notice("volume_changed", dataset=change.key, rows=change.after, usual=change.before)
        case "schema":
            return _describe_columns(change)
        case "code":
            what = notice("file_changed", file=change.key)
        case "sql":
            what = notice("sql_changed") if upstream else notice("own_sql_changed")
        case "connection":
            what = notice("connection_changed", connection=change.key)
        case "package":
            before, after = (str(version) if version else notice("absent") for version in (change.before, change.after))
            what = notice("package_changed", name=change.key, before=before, after=after)
        case "config" if change.key.startswith("variables."):
            what = notice("variable_changed", name=change.key.removeprefix("variables."))
        case "config":
            what = notice("setting_changed", name=change.key)
    return notice("changed_upstream", change=what, run=upstream) if upstream else what


def _describe_columns(change: Difference) -> Notice:
    lost = tuple(column for column in change.before if column not in change.after)[:_LISTED_COLUMNS]
    gained = tuple(column for column in change.after if column not in change.before)[:_LISTED_COLUMNS]
    if lost and gained:
        return notice("columns_changed", dataset=change.key, lost=lost, gained=gained)
    if lost:
        return notice("columns_lost", dataset=change.key, lost=lost)
    return notice("columns_gained", dataset=change.key, gained=gained)


def in_words(span: timedelta) -> Notice:
    seconds = max(0, int(span.total_seconds()))
    size, unit = next(((size, unit) for size, unit in _UNITS if seconds >= 2 * size), (1, "seconds"))
    return notice(unit, count=seconds // size)
