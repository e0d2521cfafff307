"""Every way in which a known secret may be written: in a URL or HTML, or escaped by `repr`, JSON, SQL or a shell.

Escapes nest, as when an error prints the `repr` of a command that quotes the secret. So the spellings are a pattern.
Its letters and digits stand as they are, and the signs between them may be any run of those signs and their escapes.
Only the outermost signs are matched one by one, so that the quotes around a secret stay. To match all in that way
would take exponential time, since neighbours compete for the same backslashes.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

_EXACT_SIGNS = 2
_MAX_GROWTH = 96
"""How many characters a sign can become."""

_SIGN = "[^A-Za-z0-9]"
_EDGES = re.compile(f"({_SIGN}{{0,{_EXACT_SIGNS}}})(.*?)({_SIGN}{{0,{_EXACT_SIGNS}}})\\Z", re.DOTALL)
_RUNS = re.compile(f"([A-Za-z0-9]+)|({_SIGN}+)")
_ESCAPES = r"\\{0,15}"
_QUOTE = rf"{_ESCAPES}'"
# A shell ends its string for a quote, and SQL doubles it.
_QUOTED_QUOTES = (
    rf'{_QUOTE}{_ESCAPES}"{_QUOTE}{_ESCAPES}"{_QUOTE}',
    rf"{_QUOTE}\\{_QUOTE}{_QUOTE}",
    "''",
    rf"(?:\\{_QUOTE}){{2}}",
)
_DOUBLED = {'"': f'(?:{_ESCAPES}"){{2}}', "'": "'{4}", **{sign: re.escape(sign * 2) for sign in "%{}$`"}}
_LETTERS = dict(zip("\n\r\t\b\f", "nrtbf", strict=True))


def places_of(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Most texts cost a substring search, for the part of the secret that no spelling changes."""
    if _anchor(secret) in text:
        yield from (match.span() for match in _compiled(secret).finditer(text))


def spellings_of(secret: str) -> str:
    """A regular expression."""
    head, middle, tail = next(_EDGES.finditer(secret)).groups()
    runs = (plain or _run_of(signs) for plain, signs in _RUNS.findall(middle))
    return "".join([*map(_exactly, head), *runs, *map(_exactly, tail)])


@lru_cache(maxsize=4_096)
def _anchor(secret: str) -> str:
    return max(re.findall("[A-Za-z0-9]+", secret), key=len, default="")


@lru_cache(maxsize=1_024)
def _compiled(secret: str) -> re.Pattern[str]:
    return re.compile(spellings_of(secret))


def _run_of(signs: str) -> str:
    own = sorted({*signs, "\\", *('"' if "'" in signs else "")})
    codes = (code for sign in own for code in _codes(sign, r"(?<=\\)"))
    return f"(?:[{re.escape(''.join(own))}]|{'|'.join(codes)}){{{len(signs)},{_MAX_GROWTH * len(signs)}}}"


def _exactly(sign: str) -> str:
    if sign == "\\":
        return r"(?:\\|%(?:25)?5[Cc]){1,16}"
    forms = [*(_QUOTED_QUOTES if sign == "'" else ()), *_codes(sign, r"\\{1,16}"), _ESCAPES + re.escape(sign)]
    return f"(?:{'|'.join(filter(None, [*forms, _DOUBLED.get(sign)]))})"


def _codes(sign: str, backslash: str) -> Iterator[str]:
    """The ways to write a sign without itself. `backslash` is the pattern for what begins an escape."""
    utf8, utf16 = (sign.encode(encoding, "replace") for encoding in ("utf-8", "utf-16-be"))
    again = r"\\{1,16}"
    coded = {
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8),
        backslash + again.join(f"u{unit}" for unit in utf16.hex(" ", 2).split()),
        backslash + again.join(f"x{byte:02x}" for byte in utf8),
    }
    if 0x7F < ord(sign) <= 0xFF or ord(sign) > 0xFFFF:
        coded.add(f"{backslash}[xu]0{{0,3}}{ord(sign):x}")
    yield f"(?i:{'|'.join(sorted(coded))})"
    if sign in _LETTERS:
        yield backslash + _LETTERS[sign]
    elif sign in "&<>\"'":
        yield html.escape(sign) + ("|&#39;|&apos;" if sign == "'" else "")
    elif sign == " ":
        yield r"\+"
