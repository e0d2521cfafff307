"""The `airflow.plugins` entry point. Every Airflow process loads it, so it opens nothing and imports little."""

import logging
from functools import cached_property
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from airflow_plugin import screens
from airflow_plugin.capture import listener
from airflow_plugin.config import URL_PREFIX, is_on
from airflow_plugin.screens import chain_url

log = logging.getLogger(__name__)

_ON = is_on()


class RunchainPlugin(AirflowPlugin):
    name = "runchain"
    listeners = [listener] if _ON else []
    macros = [chain_url]
    react_apps = screens.react_apps() if _ON else []

    @cached_property
    def fastapi_apps(self) -> list[dict[str, Any]]:  # type: ignore[override]
        """Built on first use, which only the API server makes."""
        if not _ON:
            return []
        try:
            from airflow_plugin.server.app import create_mounted_app

            return [{"name": "Runchain", "url_prefix": URL_PREFIX, "app": create_mounted_app()}]
        except Exception:  # Airflow's API server would not start.
            log.exception("Runchain's API is off")
            return []
