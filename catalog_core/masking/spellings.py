"""Every way in which a known secret may be written: in a URL or HTML, or escaped by `repr`, JSON, SQL or a shell.

Escapes nest, as when an error prints the `repr` of a command that quotes the secret. So the spellings are a pattern,
with a choice for each character.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

_RUNS = re.compile(r"([A-Za-z0-9]+)|(\\+)|(.)", re.DOTALL)
_ESCAPES = r"\\{0,15}"
_QUOTE = rf"{_ESCAPES}'"
_OWN_FORMS = {
    # A shell ends its string for a quote, and SQL doubles it.
    "'": [
        rf'{_QUOTE}{_ESCAPES}"{_QUOTE}{_ESCAPES}"{_QUOTE}',
        rf"{_QUOTE}\\{_QUOTE}{_QUOTE}",
        "''",
        rf"(?:\\{_QUOTE}){{2}}",
    ],
    " ": [r"\+"],
    **{control: [rf"\\{_ESCAPES}{letter}"] for control, letter in zip("\n\r\t\b\f", "nrtbf", strict=True)},
}
_DOUBLED = {
    '"': [f'(?:{_ESCAPES}"){{2}}'],
    "'": ["''''", "&#39;", "&apos;"],
    **{sign: [re.escape(sign * 2)] for sign in "%{}$`"},
}


def places_of(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Most texts cost a substring search, for the part of the secret that no spelling changes."""
    if _anchor(secret) in text:
        yield from (match.span() for match in _compiled(secret).finditer(text))


def spellings_of(secret: str) -> str:
    """A regular expression."""
    return "".join(
        plain or (_backslashes(len(backslashes)) if backslashes else _character(other))
        for plain, backslashes, other in _RUNS.findall(secret)
    )


@lru_cache(maxsize=4_096)
def _anchor(secret: str) -> str:
    return max(re.findall("[A-Za-z0-9]+", secret), key=len, default="")


@lru_cache(maxsize=1_024)
def _compiled(secret: str) -> re.Pattern[str]:
    return re.compile(spellings_of(secret))


def _backslashes(count: int) -> str:
    return rf"(?:\\|%(?:25)?5[Cc]){{{count},{16 * count}}}"


def _character(character: str) -> str:
    utf8, utf16 = (character.encode(encoding, "replace") for encoding in ("utf-8", "utf-16-be"))
    coded = [
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8),
        "".join(rf"\\{_ESCAPES}u{unit}" for unit in utf16.hex(" ", 2).split()),
        "".join(rf"\\{_ESCAPES}x{byte:02x}" for byte in utf8),
    ]
    if not character.isascii():
        coded.append(rf"\\{_ESCAPES}[xu]0{{0,3}}{ord(character):x}")
    forms = [*_OWN_FORMS.get(character, ()), *([html.escape(character)] if character in "&<>\"'" else ())]
    forms += [f"(?i:{'|'.join(coded)})", _ESCAPES + re.escape(character), *_DOUBLED.get(character, ())]
    return f"(?:{'|'.join(forms)})"
