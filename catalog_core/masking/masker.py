"""The masker: it searches, lets the language say which suspects are secrets, and hides those."""

import copy
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from catalog_core.masking.limits import MAX_DEPTH, MAX_SQL_LENGTH, MAX_TEXT_LENGTH, cut_mark, storable
from catalog_core.masking.python_text import secrets_in_python
from catalog_core.masking.search import Kind, search_sql, search_text
from catalog_core.masking.sql_text import secrets_in_sql
from catalog_core.model.notices import Notice, notice

MASK = "***"
MIN_SECRET_LENGTH = 5
SENSITIVE_KEYS = (
    "access_key",
    "accesskey",
    "api_key",
    "apikey",
    "authorization",
    "credential",
    "passphrase",
    "passwd",
    "password",
    "private_key",
    "secret",
    "token",
)


class Masker:
    """Masks the given secrets, values under sensitive keys, and text that looks like a credential.

    `inferred` are secrets only by the name of a key, so in SQL they may well be tables. What is too long to search is
    cut, and if it is SQL or code then `notices` is told.
    """

    def __init__(
        self,
        secrets: Iterable[str] = (),
        sensitive_keys: Iterable[str] = (),
        *,
        inferred: Iterable[str] = (),
        notices: list[Notice] | None = None,
    ) -> None:
        self._secrets = _spellings(inferred, "inferred") | _spellings(secrets, "known")
        self._sensitive_keys = {*SENSITIVE_KEYS, *sensitive_keys}
        self._notices = notices
        self._hidden: list[str] | None = None

    def recording(self, hidden: list[str]) -> "Masker":
        """Return a masker that also appends whatever it hides to `hidden`."""
        twin = copy.copy(self)
        twin._hidden = hidden
        return twin

    def text(self, text: str, limit: int = MAX_SQL_LENGTH) -> str:
        suspects, searched = search_text(text, self._secrets, limit)
        return self._masked(text, ((suspect.start, suspect.end) for suspect in suspects), searched)

    def sql(self, sql: str) -> str:
        """Mask values and comments, and never a name."""
        suspects, searched = search_sql(sql, self._secrets, MAX_SQL_LENGTH)
        reach = max([searched, *(suspect.end + 1 for suspect in suspects)])
        return self._masked(sql, secrets_in_sql(sql[:reach], suspects) if suspects else (), searched, "SQL")

    def python(self, source: str) -> str:
        """Mask literals and comments."""
        suspects, searched = search_text(source, self._secrets, MAX_SQL_LENGTH)
        return self._masked(source, secrets_in_python(source, suspects) if suspects else (), searched, "code")

    def value(self, value: Any, key: str = "", depth: int = 0) -> Any:
        """Mask a JSON value, which stands under `key`."""
        if value is None or isinstance(value, bool):
            return value
        if depth > MAX_DEPTH:
            return "[cut: nested too deeply]"
        if self.is_sensitive(key):
            return self._hide(str(value))
        if isinstance(value, Mapping):
            # In {"name": "DB_PASSWORD", "value": ...} the name says what the value is.
            name = str(value.get("name", value.get("key", "")))
            return {storable(k): self.value(v, name if k == "value" else k, depth + 1) for k, v in value.items()}
        if isinstance(value, list):
            # In ["--password", ...] the flag does.
            flags = [item if isinstance(item, str) and re.fullmatch(r"-[\w-]+", item) else "" for item in value]
            return [self.value(item, flag, depth + 1) for item, flag in zip(value, ["", *flags], strict=False)]
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if isinstance(value, str):
            return self.text(value, MAX_SQL_LENGTH if depth < 2 else MAX_TEXT_LENGTH)
        return value

    def is_sensitive(self, key: str) -> bool:
        folded = re.sub(r"\W+", "_", key.lower())
        return any(word in folded for word in self._sensitive_keys)

    def secrets_in(self, value: Any, sensitive: bool = False) -> Iterator[str]:
        """Yield the strings under sensitive keys of a JSON value, which templates may have copied elsewhere."""
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield from self.secrets_in(item, sensitive or self.is_sensitive(key))
        elif isinstance(value, list):
            for item in value:
                yield from self.secrets_in(item, sensitive)
        elif sensitive and isinstance(value, str):
            yield value

    def _masked(self, text: str, secrets: Iterable[tuple[int, int]], searched: int, language: str = "") -> str:
        pieces: list[str] = []
        kept = 0
        for start, end in _merged(span for span in secrets if span[0] < searched):
            pieces += text[kept:start], self._hide(text[start:end])
            kept = end
        pieces.append(text[kept:searched])
        if searched < len(text):
            pieces.append(cut_mark(text))
            if language and self._notices is not None:
                self._notices.append(notice("sql_cut") if language == "SQL" else notice("code_cut"))
        return storable("".join(pieces))

    def _hide(self, secret: str) -> str:
        if self._hidden is not None:
            self._hidden.append(secret)
        return MASK


def _spellings(secrets: Iterable[str], kind: Kind) -> dict[str, Kind]:
    """Each secret as it is, and as it is escaped inside a string."""
    return {
        secret.replace("'", quote): kind
        for secret in secrets
        if len(secret) >= MIN_SECRET_LENGTH
        for quote in ("'", "''", "\\'")
    }


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join those that overlap, so that no secret is left half hidden."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
