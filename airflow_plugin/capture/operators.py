"""What a task's operator tells by itself."""

from collections.abc import Callable, Iterator
from typing import Any

from airflow_plugin import compat
from catalog_core.model.notices import Notice, notice
from catalog_core.model.records import SQL_FIELDS


def class_name(task: Any) -> str:
    """A mapped task whose templates failed to render has never been expanded."""
    kind = task.operator_class if hasattr(task, "partial_kwargs") else type(task)
    return f"{kind.__module__}.{kind.__qualname__}"


def is_users_own(value: object) -> bool:
    """Whether it is code, and not Airflow's or a provider's."""
    return callable(value) and not str(getattr(value, "__module__", None)).startswith("airflow.")


def unwatched_parts(task_instance: Any, is_watched: Callable[[object], bool]) -> Iterator[Notice]:
    """Say why a task that is meant to run nothing but its SQL may have done more than was seen."""
    task = task_instance.task
    if not (hasattr(task, "get_db_hook") or set(SQL_FIELDS) & set(task.template_fields)):
        return
    if names := sorted(_own_code(task)):
        yield notice("own_code", names=tuple(names))
    if (hook := vars(task).get("_hook")) and not is_watched(hook):
        yield notice("unwatched_hook", hook=type(hook).__name__)
    if compat.is_resumed(task_instance):
        yield notice("resumed")


def _own_code(task: Any) -> set[str]:
    settings = {name: getattr(task, name, None) for name in ("execute", "pre_execute", "post_execute")}
    settings |= {name: getattr(task.dag, name) for name in ("user_defined_macros", "user_defined_filters")}
    # The arguments as given, too: a template field may have been a function until it was rendered.
    found = [*settings.items(), *compat.given_arguments(task).items(), *_attributes(task)]
    return {name.strip("_").removesuffix("_hook") for name, value in found if any(map(is_users_own, _members(value)))}


def _attributes(task: Any) -> Iterator[tuple[str, Any]]:
    return ((name, value) for name, value in vars(task).items() if "__" not in name)


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else [value]
