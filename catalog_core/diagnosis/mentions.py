"""How strongly an error points at a change."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from catalog_core.content import canonical
from catalog_core.diagnosis.differences import ChangeKind, Difference

_LIKELIEST_FIRST: tuple[ChangeKind, ...] = ("schema", "sql", "code", "connection", "config", "volume", "package")
_WORD = re.compile(r"\w{3,}")
_LOGIN_FAILURE = re.compile(r"password|authenticat|access denied|unauthori[sz]ed|credential|\b40[13]\b", re.IGNORECASE)
# Any error may hold these, and so may any edit.
_COMMON = frozenset(
    _WORD.findall(
        "and are column does error exist failed false for from has import line none not null raise return select such"
        " table the true value where with"
    )
)


class Mention(IntEnum):
    NONE = 0
    NAME = 1
    """The error names the file, the setting or the table."""
    CONTENT = 2
    """The error holds a word that the change brought in or took out."""


def mentions_of(
    changes: Sequence[tuple[Difference, str]], run_id: str, message: str, stack_trace: str
) -> list[Mention]:
    """For each change, which comes with the id of the run that it changed in. The error is that of `run_id`."""
    mentions = [_mention(change, message, stack_trace) for change, _ in changes]
    rendered = {
        id
        for (change, id), one in zip(changes, mentions, strict=True)
        if _is_rendered(change) and one == Mention.CONTENT
    }
    # Of a Variable that is not kept, the error may hold the value itself, or what the task rendered from it.
    return [
        Mention.CONTENT
        if change.hidden
        and (("error" in change.found_in and id == run_id) or ("task" in change.found_in and id in rendered))
        else mention
        for (change, id), mention in zip(changes, mentions, strict=True)
    ]


def _is_rendered(change: Difference) -> bool:
    return change.kind == "sql" or change.key.startswith("fields.")


def _mention(change: Difference, message: str, stack_trace: str) -> Mention:
    said = _words(message)
    if (_words(change.before) ^ _words(change.after)) & said or (
        change.secret_changed and _LOGIN_FAILURE.search(message)
    ):
        return Mention.CONTENT
    if change.kind == "code":
        return Mention.CONTENT if _raised_on_new_line(change, stack_trace) else Mention(change.key in stack_trace)
    if change.kind == "package":
        return Mention(f"/{change.key.replace('-', '_')}/" in stack_trace or change.key.casefold() in said)
    return Mention(change.kind != "sql" and change.key.rpartition(".")[2].casefold() in said)


def rank_of(change: Difference, mention: Mention, distance: int, *, code_changed: bool) -> tuple[object, ...]:
    """Lower is likelier. `distance` counts runs upstream, and `code_changed` is said of the run that it changed in."""
    # With the same code, what was rendered only follows from a Variable, a param or the conf.
    follows = not code_changed and _is_rendered(change)
    return -mention, change.kind == "package", distance, follows, _LIKELIEST_FIRST.index(change.kind)


def _words(value: Any) -> set[str]:
    text = value if isinstance(value, str) else canonical(value).decode().replace("\\n", " ")
    return set(_WORD.findall(text.casefold())) - _COMMON


def _raised_on_new_line(change: Difference, stack_trace: str) -> bool:
    numbers = {int(number) for number in re.findall(rf'{re.escape(change.key)}", line (\d{{1,9}})', stack_trace)}
    old, new = ((text or "").splitlines() for text in (change.before, change.after))
    return any(new[number - 1] not in old for number in numbers if 0 < number <= len(new))
