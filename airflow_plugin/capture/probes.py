"""What the task's process is watched for: template files, connections, Variables, SQL and OpenLineage events."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from airflow_plugin import compat, config
from airflow_plugin.capture.engine_targets import EngineTargets
from airflow_plugin.capture.safety import Finish, harmless, observe
from airflow_plugin.capture.snapshot import as_json
from airflow_plugin.capture.sql_engines import EngineWatch
from airflow_plugin.capture.sql_hooks import HookWatch
from airflow_plugin.capture.statements import StatementLog
from catalog_core.model.records import SqlCall

MAX_VARIABLES = 500


@dataclass
class Seen:
    templates: dict[tuple[str | None, str | None], dict[str, str]] = field(default_factory=dict)
    """The text of template files by path, under the DAG and task that named them, or under no task."""
    connections: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    """Each as it was first read, and None if it was missing."""
    gaps: list[str] = field(default_factory=list)
    on_event: Callable[[Any], None] | None = None
    resolving: tuple[str | None, str | None] = (None, None)


seen = Seen()
statements = StatementLog()
_targets = EngineTargets(seen.connections)
hooks = HookWatch(statements, seen.connections, _targets)
engines = EngineWatch(statements, _targets, hooks.current)


def install() -> None:
    """Safe to repeat. Only a task's own process is ever touched."""
    with harmless("watch for template files", seen.gaps):
        from jinja2 import FileSystemLoader

        observe(*compat.template_resolution(), _resolving)
        observe(FileSystemLoader, "get_source", _loading_template)
    with harmless("watch for connections", seen.gaps):
        observe(*compat.connection_lookup(), _fetching_connection)
    with harmless("watch for Variables", seen.gaps):
        observe(*compat.variable_lookup(), _fetching_variable)
    with harmless("watch SQL", seen.gaps):
        if config.settings().watch_sql:
            hooks.install()
            engines.install()
    with harmless("listen to the OpenLineage provider", seen.gaps):
        if emit := compat.openlineage_emit():
            observe(*emit, _emitting)


def take_sql() -> tuple[list[SqlCall], list[str]]:
    """Hand over the calls so far, unmasked, and every known reason why there may have been more."""
    if not config.settings().watch_sql:
        statements.miss("Its SQL was not watched, because the setting watch_sql is off.")
    hooks.settle()
    engines.settle()
    return statements.take()


def reset() -> None:
    """`airflow dags test` runs one task after another in a single process."""
    seen.templates.pop((None, None), None)
    seen.connections.clear()
    seen.variables.clear()
    seen.on_event = None
    hooks.engine_runs.clear()
    engines.on = False


def _resolving(operator: Any) -> Finish:
    outer, seen.resolving = seen.resolving, (getattr(operator, "dag_id", None), getattr(operator, "task_id", None))

    def finish(_result: Any, _error: BaseException | None) -> None:
        seen.resolving = outer

    return finish


def _loading_template(*_args: Any, **_kwargs: Any) -> Finish:
    def finish(result: tuple[str, str, Any], error: BaseException | None) -> None:
        if not error:
            seen.templates.setdefault(seen.resolving, {})[result[1]] = result[0]

    return finish


def _fetching_connection(*_args: Any, **_kwargs: Any) -> Finish:
    def finish(connection: Any, error: BaseException | None) -> None:
        if not error:
            seen.connections[connection.conn_id] = connection

    return finish


def _fetching_variable(key: str, *_args: Any, **_kwargs: Any) -> Finish:
    def finish(value: Any, _error: BaseException | None) -> None:
        if key != config.TOKEN_VARIABLE and key not in seen.variables and len(seen.variables) < MAX_VARIABLES:
            seen.variables[key] = as_json(value)  # A copy, since the task may change what it was given.

    return finish


def _emitting(_adapter: Any, event: Any) -> None:
    if seen.on_event:
        seen.on_event(event)
