"""Operators for DAGs."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Connection
from msgspec.structs import replace

from airflow_plugin import config
from airflow_plugin.capture.courier_setup import ingest_token
from airflow_plugin.capture.crawl_delivery import send_crawl
from airflow_plugin.targets import server_of
from catalog_core.errors import OutsideSystemError
from catalog_core.sources.crawlers import crawl
from catalog_core.sources.crawlers.findings import Patterns

_STEPS_LOGGED = 10


class CrawlOperator(BaseOperator):
    """Read the tables of the system behind a connection into Runchain, and return the counts.

    `include` and `exclude` are patterns such as `sales.*`. If some tables cannot be read, the rest are kept and the
    task fails.
    """

    template_fields = ("conn_id", "include", "exclude")

    def __init__(
        self, *, conn_id: str, include: str | Sequence[str] = (), exclude: str | Sequence[str] = (), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id
        self.include = include
        self.exclude = exclude

    def execute(self, context: Any) -> dict[str, Any]:
        patterns = Patterns(
            *((given,) if isinstance(given, str) else tuple(given) for given in (self.include, self.exclude))
        )
        found = crawl(server_of(Connection.get(self.conn_id)), patterns, self._log_progress)
        found = replace(found, connection=self.conn_id, job_namespace=config.job_namespace())
        outcome = send_crawl(found, config.ingest_url(), ingest_token(), config.ca_file())
        for line in (*outcome["gaps"], *outcome["notes"]):
            self.log.warning("%s", line)
        if found.gaps:
            raise OutsideSystemError(f"The crawl is partial. {found.gaps[0]} Mend or exclude what cannot be read.")
        return outcome

    def _log_progress(self, done: int, total: int) -> None:
        if done * _STEPS_LOGGED // total > (done - 1) * _STEPS_LOGGED // total:
            self.log.info("Read %d of %d tables", done, total)
