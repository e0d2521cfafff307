"""Give each name of a job a GUID, and keep it with the job through declared renames."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

import msgspec
import sqlalchemy as sa

from catalog_core.evidence.deriving import JobName
from catalog_core.identity.job_names import JobRenames
from catalog_core.identity.names import job_key
from catalog_core.model.records import JobRef
from catalog_core.store import jobs


class JobBinder:
    """Lives for one transaction. Learn names in bulk, then ask."""

    def __init__(self, connection: sa.Connection, renames: JobRenames, known: dict[JobName, UUID]) -> None:
        self.changed: set[UUID] = set()
        """The jobs that have gained or lost a name."""
        self._connection = connection
        self._renames = renames
        self._guids = known

    def guid(self, job: JobRef, environment: str) -> UUID:
        return self._guids[job, environment]

    def learn(self, first_seen: Mapping[JobName, datetime]) -> None:
        keys = {name: job_key(*name) for name in first_seen if name not in self._guids}
        guids = {row.key: row.guid for row in jobs.list_names(self._connection, "key", keys.values())}
        new: dict[UUID, dict[str, Any]] = {
            key: {"key": key, "job": job, "environment": environment, "issued": uuid4()}
            | {"issued_at": first_seen[job, environment], "current_key": self._current_key(job, environment)}
            for (job, environment), key in keys.items()
            if key not in guids
        }
        sharing = jobs.list_names(self._connection, "current_key", {row["current_key"] for row in new.values()})
        by_current_key = {row.current_key: row.guid for row in sharing}
        for key, row in new.items():
            guids[key] = row["guid"] = by_current_key.setdefault(row["current_key"], row["issued"])
        jobs.save_names(self._connection, list(new.values()))
        self.changed |= {guids[key] for key in new}
        self._guids |= {name: guids[key] for name, key in keys.items()}

    def rename_all(self) -> set[UUID]:
        """Follow the renames as they now stand. Return the GUIDs that some name no longer has."""
        groups: dict[UUID, list[dict[str, Any]]] = defaultdict(list)
        for row in jobs.list_all_names(self._connection):
            groups[self._current_key(msgspec.convert(row.job, JobRef), row.environment)].append(dict(row._mapping))
        lost = set()
        for current_key, names in groups.items():
            guid = _earliest(names)
            if moved := [name for name in names if (name["guid"], name["current_key"]) != (guid, current_key)]:
                lost |= {name["guid"] for name in moved} - {guid}
                self.changed |= {guid, *(name["guid"] for name in moved)}
                jobs.save_names(self._connection, [name | {"guid": guid, "current_key": current_key} for name in moved])
        self._guids.clear()
        return lost

    def _current_key(self, job: JobRef, environment: str) -> UUID:
        return job_key(self._renames.current(job), environment)


def _earliest(names: Iterable[Mapping[str, Any]]) -> UUID:
    """A GUID that is in use outranks one that has only ever redirected."""
    first = min(names, key=lambda name: (name["issued"] != name["guid"], name["issued_at"], name["key"]))
    issued: UUID = first["issued"]
    return issued
