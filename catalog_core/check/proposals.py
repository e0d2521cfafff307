"""A proposed change, as it is sent."""

from collections.abc import Sequence
from typing import Literal

from catalog_core.model.declarations import Entry
from catalog_core.model.notices import Argument, Notice, listed
from catalog_core.model.records import Design, Id, Name

MissingDags = Literal["kept", "removed", "unknown"]


class ProposedFile(Entry, frozen=True, kw_only=True):
    path: Name
    sql: str


class ProposedTask(Entry, frozen=True, kw_only=True):
    """Its SQL names a connection by id alone, since whoever reads a DAG folder has no connections."""

    dag_id: Id
    task_id: Id
    design: Design


class Proposal(Entry, frozen=True, kw_only=True):
    files: tuple[ProposedFile, ...] = ()
    tasks: tuple[ProposedTask, ...] = ()
    """All those of each DAG that is among them."""
    sources: dict[str, str] = {}
    """The digest of each masked Python file, by its path in the DAG folder."""
    problems: tuple[str, ...] = ()
    """What the sender could not read."""
    missing_dags: MissingDags = "kept"
    """What becomes of the published DAGs that have no task among `tasks`."""
    dialect: str | None = None
    instance: str | None = None
    """Where files that belong to no task will run. Without it, their tables are found by name on any instance."""


def few(names: Sequence[str | Notice]) -> Argument:
    """List as many names as a sentence of the check has room for."""
    return listed(names, 5)
