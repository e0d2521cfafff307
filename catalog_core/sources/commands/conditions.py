"""The tests whose result the command itself settles."""

import operator
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from catalog_core.partial_names import is_known

_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_NUMBER = re.compile(r"-?\d{1,18}")


def holds(test: Sequence[str]) -> bool | None:
    """The result of `test` with these arguments, or None where only the run can tell."""
    if not all(map(is_known, test)):
        return None
    match test:
        case ["!", *rest] if rest:
            return negated(holds(rest))
        case [] | ["-z", ""] | ["-z"]:
            return bool(test)
        case ["-z", _]:
            return False
        case ["-n", text] | [text]:
            return None if test == ["-n"] else bool(text)
        case [a, "=" | "==" | "!=" as sign, b] if not re.search(r"[*?\[]", b):
            return (a == b) != (sign == "!=")
        case [a, sign, b] if sign in _COMPARISONS and _NUMBER.fullmatch(a) and _NUMBER.fullmatch(b):
            return bool(_COMPARISONS[sign](int(a), int(b)))
    return None


def matches(text: str, patterns: Sequence[str]) -> bool | None:
    if "*" in patterns:
        return True
    return any(fnmatchcase(text, pattern) for pattern in patterns) if all(map(is_known, [text, *patterns])) else None


def negated(result: bool | None) -> bool | None:
    return None if result is None else not result
