"""What the doctor asks of an installation: its plugins, providers, import errors and roles."""

from importlib import import_module

from airflow.models.errors import ParseImportError
from airflow.utils.session import create_session
from sqlalchemy import select


def is_openlineage_off() -> bool:
    from airflow.providers.openlineage.conf import is_disabled

    return bool(is_disabled())


def list_url_prefixes() -> list[tuple[str, str]]:
    """Each plugin's name, with each prefix that it serves."""
    from airflow.plugins_manager import get_plugin_info

    plugins = get_plugin_info(["fastapi_apps"])
    return [(str(plugin["name"]), app.get("url_prefix") or "") for plugin in plugins for app in plugin["fastapi_apps"]]


def list_files_broken_by(word: str) -> set[str]:
    """The DAG files whose import errors hold the word."""
    query = select(ParseImportError.filename).where(ParseImportError.stacktrace.contains(word))
    with create_session() as session:
        return set(map(str, session.scalars(query)))


def list_readable_by_role() -> dict[str, set[str]]:
    """The resources that each role of the FAB auth manager can read."""
    model = import_module("airflow.providers.fab.auth_manager.models").Role
    with create_session() as session:
        return {
            role.name: {right.resource.name for right in role.permissions if right.action.name == "can_read"}
            for role in session.scalars(select(model)).unique()
        }
