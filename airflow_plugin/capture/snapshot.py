"""An attempt's configuration, masked, with a fingerprint in the place of each secret."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import islice
from pathlib import PurePath
from typing import Any
from uuid import UUID

from catalog_core.addresses import without_credentials
from catalog_core.masking import MASK, MAX_DEPTH, Masker, storable
from catalog_core.masking.records import masked_value
from catalog_core.masking.variables import fingerprint
from catalog_core.model.records import Section, Setting
from catalog_core.model.systems import SYSTEMS

MAX_VALUES = 2_000
"""In one field, param or conf key."""

_TASK_SETTINGS = ("pool", "queue", "executor", "executor_config", "retries", "execution_timeout", "trigger_rule")
_FILE_TYPES = (
    "fs",
    *(kind.name for system in SYSTEMS if system.instance == "file" for kind in system.connection_types),
)
_WEB_PATH = re.compile(r"(?:https?://|wss?://|(?=\w))[\w.\[\]:-]+(?<!:)/(.+)", re.IGNORECASE | re.DOTALL)


def read_config(task_instance: Any) -> dict[Section, dict[str, Any]]:
    """The attempt's own values as JSON, not yet masked."""
    task, context = task_instance.task, task_instance.get_template_context()
    # A mapped task whose templates failed to render has never been expanded.
    partial = getattr(task, "partial_kwargs", {})
    names = (*task.template_fields, *(name for name in vars(task) if name.endswith("conn_id")))
    sections: dict[Section, Mapping[Any, Any]] = {
        "fields": {name: getattr(task, name, partial.get(name)) for name in names},
        "params": context["params"],
        "conf": context["dag_run"].conf or {},
        "settings": {
            "operator": task.task_type,
            "run_type": context["dag_run"].run_type,
            **{name: getattr(task, name, None) for name in _TASK_SETTINGS},
        },
    }
    return {
        section: {str(key): as_json(value) for key, value in values.items()} for section, values in sections.items()
    }


class Snapshot:
    def __init__(self, masker: Masker, key: str | None) -> None:
        """`key` is the workers' token. With none, secrets are masked and get no fingerprint."""
        self._masker = masker
        self._key = key

    def of(self, config: Mapping[Section, Mapping[str, Any]]) -> dict[Section, dict[str, Setting]]:
        return {
            section: {storable(key): self._setting(section, key, value) for key, value in values.items()}
            for section, values in config.items()
        }

    def of_connection(self, connection: Any) -> Setting:
        """Where it points. Its password, its extras and what its address hides are kept only as a fingerprint."""
        hidden = [connection.password or "", connection.extra or ""]
        schema = connection.schema
        if connection.conn_type in ("http", "https") and schema not in (None, "", "http", "https"):
            # A connection that is given as a URI has its path here.
            hidden, schema = [*hidden, schema], MASK
        target = {
            "type": connection.conn_type,
            "host": _host(connection, hidden),
            "port": connection.port,
            "schema": schema,
            "login": self._masker.text(connection.login or ""),
        }
        return Setting({key: value for key, value in target.items() if value}, self._fingerprint(hidden))

    def _setting(self, section: Section, key: str, value: Any) -> Setting:
        hidden: list[str] = []
        masked = masked_value(section, key, value, self._masker.recording(hidden))
        return Setting(masked, self._fingerprint(hidden) if hidden else None)

    def _fingerprint(self, hidden: list[str]) -> str | None:
        return fingerprint(self._key, hidden) if self._key else None


def _host(connection: Any, hidden: list[str]) -> str:
    """A web address loses its path, which is where webhooks and bots keep their tokens."""
    whole = connection.host or ""
    host = without_credentials(whole)
    if host != whole:
        hidden.append(whole.replace(host.rpartition("://")[2], "", 1))
    if connection.conn_type not in _FILE_TYPES and (path := _WEB_PATH.fullmatch(host)):
        hidden.append(path[1])
        host = host[: path.start(1)] + MASK
    # By patterns alone: a host is a name, and may be spelled like a password.
    return Masker().recording(hidden).text(host)


def installed_packages() -> dict[str, Setting]:
    """Read from the names of metadata folders, which is far quicker than opening each."""
    versions: dict[str, Setting] = {}
    for folder in sys.path:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".dist-info"):
                    name, _, version = entry.name.removesuffix(".dist-info").partition("-")
                    versions.setdefault(name.lower().replace("_", "-"), Setting(version))
    return versions


def as_json(value: Any) -> Any:
    return _as_json(value, iter(range(MAX_VALUES)))


def _as_json(value: Any, budget: Iterator[int], depth: int = 0) -> Any:
    """Other objects are named by their type: printing one can fetch XComs, or give an ever-changing address."""
    if isinstance(value, Enum):
        value = value.value
    if depth > MAX_DEPTH or next(budget, None) is None:
        return "[cut]"
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, str | date | time | timedelta | Decimal | PurePath | UUID):
        return str(value)
    if isinstance(value, dict):
        return {str(key): _as_json(item, budget, depth + 1) for key, item in islice(value.items(), MAX_VALUES)}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_as_json(item, budget, depth + 1) for item in islice(value, MAX_VALUES)]
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    return f"<{type(value).__name__}>"
