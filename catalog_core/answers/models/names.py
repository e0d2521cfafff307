"""What other answers are made of: datasets, jobs and runs, in brief."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, computed_field

from catalog_core.model.notices import Conclusion
from catalog_core.model.records import RunState
from catalog_core.model.systems import DatasetType


class Model(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Job(Model):
    guid: UUID
    namespace: str
    name: str
    qualified_name: str
    dag_id: str | None
    task_id: str | None
    owners: list[str]


class DatasetName(Model):
    guid: UUID
    type: DatasetType
    name: str
    path: str
    """The name within its instance, such as `shop.public.orders`."""
    qualified_name: str
    system: str
    environment: str
    instance: str


class Airflow(Model):
    dag_id: str
    dag_run_id: str
    task_id: str
    map_index: int
    try_number: int


class Run(Model):
    run_id: str
    job: Job
    parent_run_id: str | None
    state: RunState
    started_at: datetime | None
    ended_at: datetime | None
    airflow: Airflow | None
    silent: bool
    """It is known only from events, never ended, and has sent none for a long time."""


class Column(Model):
    name: str
    type: str | None


class Notice(Model):
    """A sentence, with the code and arguments that it was made from. Wording may change, and codes do not."""

    code: str
    args: dict[str, Any]
    doubts: list[Conclusion]
    """The conclusions that it puts in doubt."""
    text: str


class WithBlindSpots(Model):
    notices: list[Notice] = []
    """Its blind spots, with their codes."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blind_spots(self) -> list[str]:
        """What Runchain could not see, and so could not rule out."""
        return [notice.text for notice in self.notices]
