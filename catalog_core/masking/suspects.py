"""What a search finds, and the rules that it finds it by."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from catalog_core.masking.names import Grade

Span = tuple[int, int]

Kind = Literal["known", "inferred", "pattern", "literal", "prose", "sql_string", "sql_setting", "sql_password"]
"""Why text is suspected.

A `literal` has been read as one. `prose` may be a sentence, where it stands in code. The `sql_` kinds mean something
only at certain places in SQL.
"""


class Suspect(NamedTuple):
    start: int
    end: int
    kind: Kind
    clue: int
    """Where the text that casts the suspicion begins."""


class Name(NamedTuple):
    """A name that may be a secret's, and where it stands."""

    text: str
    start: int
    end: int
    grade: Grade


class Rule(NamedTuple):
    """`find` is tried wherever one of the clues stands, in any case. It reads a bounded way from there."""

    clues: tuple[str, ...]
    find: Callable[[str, int], Iterable[Span]]
    kind: Kind = "pattern"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A task meets few of the clues, and so compiles few of the patterns."""
    return re.compile(pattern, re.IGNORECASE)


def follows(pattern: str, text: str, at: int, reach: int = 64) -> re.Match[str] | None:
    return compiled(rf"(?:{pattern})\Z").search(text, max(0, at - reach), at)


def rule(
    clues: tuple[str, ...],
    pattern: str,
    kind: Kind = "pattern",
    *,
    before: str = "",
    only: Callable[[str], bool] = bool,
) -> Rule:
    """`pattern` begins at a clue, and its one group is the secret, if `only` agrees. `before` must come just before."""

    def find(text: str, at: int) -> Iterator[Span]:
        if (
            (match := compiled(pattern).match(text, at))
            and only(match[1])
            and (not before or follows(before, text, at))
        ):
            yield match.span(1)

    return Rule(clues, find, kind)
