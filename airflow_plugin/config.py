"""What the plugin reads from Airflow's configuration."""

import logging
import os
from functools import cache
from urllib.parse import urlsplit

from airflow.configuration import conf

from catalog_core.errors import RunchainError
from catalog_core.masking import use_patterns
from catalog_core.settings import Settings, load_settings

URL_PREFIX = "/runchain"
TOKEN_VARIABLE = "runchain_ingest_token"
"""With `token` in its name, Airflow hides its value."""
DEPLOYMENT_VARIABLE = "runchain_deployment"


def option(section: str, key: str) -> str:
    return str(conf.get(section, key, fallback="") or "").strip()


@cache
def settings() -> Settings:
    loaded = load_settings(option)
    use_patterns(loaded.mask_patterns)
    return loaded


def is_on() -> bool:
    """Whether Runchain is enabled. An unreadable setting switches it off, since that may limit what is recorded."""
    try:
        return settings().enabled
    except RunchainError as error:
        logging.getLogger(__name__).warning("Runchain is off. %s", error)
        return False


def records(dag_id: str) -> bool:
    return is_on() and dag_id in settings().dags


def job_namespace() -> str:
    """The OpenLineage provider's, so that its events and our records name the same jobs."""
    return option("openlineage", "namespace") or os.environ.get("OPENLINEAGE_NAMESPACE", "default")


def base_url() -> str:
    url = option("api", "base_url").rstrip("/")
    return url if url.startswith("http") else f"http://localhost:8080{url}"


def base_path() -> str:
    return urlsplit(option("api", "base_url")).path.rstrip("/")


def ca_file() -> str | None:
    """The certificate that Airflow's own workers trust for its API server."""
    return option("api", "ssl_ca_file") or option("api", "ssl_cert") or None


def ingest_url() -> str:
    """Where workers send records: by default, beside the execution API that they already talk to."""
    server = option("core", "execution_api_server_url").rstrip("/").removesuffix("/execution") or base_url()
    return settings().ingest_url or f"{server}{URL_PREFIX}/api/v1"
