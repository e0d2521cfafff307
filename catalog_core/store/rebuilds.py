"""Which rules the catalog was derived by, and how far a rebuild has got."""

from datetime import datetime
from typing import Literal, get_args
from uuid import UUID

import msgspec
import sqlalchemy as sa

from catalog_core.content import canonical
from catalog_core.errors import UnavailableError
from catalog_core.model.records import Value
from catalog_core.model.rules import RULES_VERSION
from catalog_core.store import memos

Stage = Literal["designs", "names", "runs", "finished"]
STAGES: tuple[Stage, ...] = get_args(Stage)

_RULES, _PROGRESS = "rules", "rebuild"


class Progress(Value, frozen=True):
    """A rebuild takes jobs' designs, then the names of datasets, then runs from the newest to the oldest."""

    stage: Stage = "designs"
    last_job: UUID | None = None
    last_run: tuple[datetime, str] | None = None
    done: int = 0
    """How many runs."""
    failed: int = 0
    """How many runs and designs could not be derived, and stay as they were."""


def adopt_rules(connection: sa.Connection) -> None:
    """Adopt this release's rules, under the write lock. A catalog that older rules derived is then due a rebuild.

    Raises UnavailableError if newer rules did, since what these would add to it would never be mended.
    """
    stored = memos.find(connection, _RULES)
    if stored == str(RULES_VERSION):
        return
    if stored and int(stored) > RULES_VERSION:
        raise UnavailableError(
            f"The catalog is derived by rules {stored}, from a newer Runchain than this one (rules {RULES_VERSION}). "
            "Upgrade the airflow-runchain package: pip install --upgrade airflow-runchain"
        )
    memos.save(connection, {_RULES: str(RULES_VERSION)})
    if stored:
        save_progress(connection, Progress())


def find_progress(connection: sa.Connection) -> Progress | None:
    """How far the rebuild has got, or None if none is due or under way."""
    if int(memos.find(connection, _RULES) or RULES_VERSION) < RULES_VERSION:
        return Progress()
    stored = memos.find(connection, _PROGRESS)
    return msgspec.json.decode(stored, type=Progress) if stored else None


def save_progress(connection: sa.Connection, progress: Progress | None) -> None:
    memos.save(connection, {_PROGRESS: canonical(progress).decode() if progress else ""})
