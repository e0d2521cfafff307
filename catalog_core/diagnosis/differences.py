"""What differs between two runs of a job: in their code, their config, and the data that they met."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_low
from typing import Any, Literal

import msgspec

from catalog_core.content import canonical
from catalog_core.errors import InvalidInputError
from catalog_core.identity.profiles import AspectValue, is_partial
from catalog_core.masking import MASK, is_masked_form
from catalog_core.model.records import SQL_FIELDS, Place, Section, Setting
from catalog_core.runs.facts import CodeVersion, RunFacts
from catalog_core.times import parse_time

ChangeKind = Literal["code", "sql", "config", "connection", "package", "schema", "volume"]
Load = Callable[[str], Any]
"""Returns the stored content that has a digest."""

_KIND_OF_SECTION: dict[Section, ChangeKind] = {
    "fields": "config",
    "params": "config",
    "conf": "config",
    "settings": "config",
    "variables": "config",
    "connections": "connection",
    "packages": "package",
}
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-/]?)(\d\d)\2(\d\d)(?:[T ](\d\d):?(\d\d):?(\d\d)(?:\.\d+)?)?(?!\d)")


VOLUME_FACTOR = 3
# Small counts swing by large factors.
_VOLUME_MARGIN = 20


@dataclass(frozen=True)
class Difference:
    kind: ChangeKind
    key: str
    before: Any
    after: Any
    secret_changed: bool = False
    hidden: bool = False
    """It is a Variable whose value changed, and is not kept."""
    found_in: tuple[Place, ...] = ()
    """Where the later run met that value."""


def differences(before: RunFacts, after: RunFacts, load: Load) -> list[Difference]:
    """Compare what both runs recorded. Values that merely follow the logical date are left out."""
    found = [*_code(before, after, load), *_config(before, after, load)]
    if before.sql and after.sql and before.sql.value != after.sql.value and not (before.config and after.config):
        found.append(Difference("sql", "sql", load(before.sql.value), load(after.sql.value)))
    return [change for change in found if change.secret_changed or change.hidden or _is_news(change, before, after)]


def schema_difference(path: str, before: AspectValue, after: AspectValue) -> Difference | None:
    """A partial schema proves no change, and collectors spell types differently."""
    if is_partial(before) or is_partial(after):
        return None
    typed = before.speaker == after.speaker
    old, new = (
        [f"{column['name']} {column['type']}" if typed else column["name"].casefold() for column in schema.value]
        for schema in (before, after)
    )
    return Difference("schema", path, old, new) if sorted(old) != sorted(new) else None


def volume_difference(path: str, rows: int, earlier: Sequence[int]) -> Difference | None:
    if not earlier:
        return None
    usual = median_low(earlier)
    low, high = sorted([rows, usual])
    is_far = high > low * VOLUME_FACTOR and (high - low >= _VOLUME_MARGIN or rows == 0)
    # What has happened before is no surprise.
    is_unseen = not min(earlier) <= rows <= max(earlier)
    return Difference("volume", path, usual, rows) if is_far and is_unseen else None


def load_section(facts: RunFacts, section: Section, load: Load) -> dict[str, Setting]:
    return msgspec.convert(load(facts.config[section].value), dict[str, Setting])


def _code(before: RunFacts, after: RunFacts, load: Load) -> Iterator[Difference]:
    if not (before.code and after.code) or before.code.value.digest == after.code.value.digest:
        return
    old, new = load(before.code.value.digest), load(after.code.value.digest)
    # A file that was not written again differs only in what each run knew to mask.
    for path in _unwritten(before.code.value, after.code.value, old.keys() & new.keys(), load):
        if old[path] != new[path] and _differ_in_masks(load(old[path]), load(new[path])):
            old = old | {path: new[path]}
    # With no shared file edited, the lists differ only because one run got as far as a late import.
    # With none shared at all, the DAG file has another name.
    shared = old.keys() & new.keys()
    if any(old[path] != new[path] for path in shared) or not (shared or {*old.values()} == {*new.values()}):
        for path in sorted(old.keys() | new.keys(), key=lambda path: (path not in old or path not in new, path)):
            if old.get(path) != new.get(path):
                was, now = (load(files[path]) if path in files else None for files in (old, new))
                yield Difference("code", path, was, now)


def _unwritten(before: CodeVersion, after: CodeVersion, paths: set[str], load: Load) -> set[str]:
    if before.commit or after.commit or not (before.modified and after.modified):
        return paths if before.commit and before.commit == after.commit else set()
    old, new = load(before.modified), load(after.modified)
    return {path for path in paths if path in old and old[path] == new.get(path)}


def _differ_in_masks(one: str, other: str) -> bool:
    return is_masked_form(one, other) or is_masked_form(other, one)


def _config(before: RunFacts, after: RunFacts, load: Load) -> Iterator[Difference]:
    for section, kind in _KIND_OF_SECTION.items():
        digests = {facts.config[section].value for facts in (before, after) if section in facts.config}
        if len(digests) < 2:
            continue
        old, new = load_section(before, section, load), load_section(after, section, load)
        # A run records only the connections and Variables that it got as far as using.
        keys = old.keys() & new.keys() if section in ("connections", "variables") else old.keys() | new.keys()
        for key in sorted(keys):
            was, now = old.get(key, Setting(None)), new.get(key, Setting(None))
            if section == "variables" and (was.whole or now.whole):
                yield from _variable(key, was, now)
            elif was != now and not _is_masked_later(was, now):
                is_sql = section == "fields" and key in SQL_FIELDS
                name = f"{section}.{key}" if kind == "config" and not is_sql else key
                yield Difference("sql" if is_sql else kind, name, was.value, now.value, _secret_changed(was, now))


def _variable(name: str, was: Setting, now: Setting) -> Iterator[Difference]:
    """A value that is kept says nothing of one that is not, so fingerprints decide."""
    if was.whole and now.whole and _secret_changed(was, now):
        is_changed = True
    elif was.value is None or now.value is None:
        is_changed = was.value != now.value
    else:
        is_changed = was.value != now.value and MASK not in canonical([was.value, now.value]).decode()
    if is_changed:
        is_secret = (was.secret or now.secret) and was.value is not None and now.value is not None
        hidden = MASK in (was.value, now.value)
        yield Difference("config", f"variables.{name}", was.value, now.value, is_secret, hidden, now.found_in)


def _is_masked_later(was: Setting, now: Setting) -> bool:
    """One run went on to fetch a secret that the value holds, and the other did not. That leaves no fingerprint."""
    if was.fingerprint != now.fingerprint or was.value is None or now.value is None:
        return False
    return _differ_in_masks(canonical(was.value).decode(), canonical(now.value).decode())


def _secret_changed(was: Setting, now: Setting) -> bool:
    """Fingerprints made with different keys say nothing."""
    if not (was.fingerprint and now.fingerprint):
        return False
    return was.fingerprint != now.fingerprint and was.fingerprint.split(":")[0] == now.fingerprint.split(":")[0]


def _is_news(change: Difference, before: RunFacts, after: RunFacts) -> bool:
    if change.before == change.after:
        return False
    if change.kind not in ("sql", "config") or not (before.logical_date and after.logical_date):
        return True
    old, new = _without_run_id(change.before, before), _without_run_id(change.after, after)
    if _DATE.sub("", old) != _DATE.sub("", new):
        return True
    was, now = list(_DATE.finditer(old)), list(_DATE.finditer(new))
    return len(was) != len(now) or not all(
        a[0] == b[0] or _moved_with(a, b, before.logical_date, after.logical_date)
        for a, b in zip(was, now, strict=True)
    )


def _without_run_id(value: Any, facts: RunFacts) -> str:
    text = canonical(value).decode()
    # A short id, such as `1`, could stand in the text for other reasons.
    run_id = facts.attempt.dag_run_id if facts.attempt else ""
    return text.replace(run_id, "") if len(run_id) >= 8 else text


def _moved_with(was: re.Match[str], now: re.Match[str], old_date: datetime, new_date: datetime) -> bool:
    try:
        moved = _time(now) - _time(was)
    except InvalidInputError:
        return False
    if was[5]:
        return abs(moved - (new_date - old_date)) <= timedelta(seconds=1)
    return moved == new_date.date() - old_date.date()


def _time(date: re.Match[str]) -> datetime:
    return parse_time(f"{date[1]}-{date[3]}-{date[4]}T{date[5] or '00'}:{date[6] or '00'}:{date[7] or '00'}")
