"""Take a crawl in: compare it with what earlier crawls found, and report only what is news."""

from catalog_core.answers.models.systems import Crawled
from catalog_core.curation.crawls.comparison import Comparison
from catalog_core.errors import InvalidInputError
from catalog_core.ingest.intake import MAX_CLOCK_LEAD, Intake
from catalog_core.model.systems import CRAWLERS
from catalog_core.sources.crawlers.findings import Crawl
from catalog_core.store import reviews
from catalog_core.store.database import Database
from catalog_core.times import now


def accept_crawl(database: Database, intake: Intake, environment: str, crawl: Crawl, credential: str) -> Crawled:
    """Accept what is new in a crawl. That is durable on return, and applied like any other record."""
    if crawl.system not in CRAWLERS:
        raise InvalidInputError(f"This server knows no crawls of {crawl.system!r}. Upgrade it.")
    if crawl.started_at > now() + MAX_CLOCK_LEAD:
        raise InvalidInputError("The crawl's time is over a day ahead. Check the sender's clock.")
    with database.reading() as connection:
        comparison = Comparison(connection, crawl, environment)
    # The questions go first: once the records are applied, the next crawl has no cause to ask them.
    if comparison.questions or comparison.withdrawn:
        with database.changing() as connection:
            reviews.retire(connection, comparison.withdrawn)
            reviews.ask(connection, comparison.questions)
    intake.accept_records(comparison.records, credential)
    return comparison.outcome
