"""As the DAG processor parses a DAG, pass on what Airflow will not publish of it. The DAG is never changed.

That is long SQL, the template files of mapped tasks, arguments that are no template fields, the files that commands
name, and SQL with a secret that only this process knows of masked.
"""

import ast
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from airflow.sdk import Variable

from airflow_plugin import config
from airflow_plugin.arguments import (
    COMMAND,
    SQL_ARGUMENTS,
    Arguments,
    arguments_of,
    is_file_name,
    runs_command,
    texts_in,
)
from airflow_plugin.capture.commands import capture_command
from airflow_plugin.capture.delivery import ingest_token, make_courier
from airflow_plugin.capture.known_secrets import KnownSecrets
from catalog_core.content import canonical, digest_of
from catalog_core.masking import Masker
from catalog_core.masking.names import grade_of
from catalog_core.model.records import FORMAT_VERSION, Delivery, ParsedDag

# In case the catalog has been restored from a backup meanwhile.
_REPEAT_SECONDS = 3_600


def pass_on(dag: Any) -> None:
    """Send the catalog the task arguments that Airflow does not publish in full, if they are new."""
    limit = int(config.option("core", "max_templated_field_length") or 4_096)
    readable = [task for task in dag.tasks if runs_command(task) or arguments_of(task).keys() & SQL_ARGUMENTS]
    if not readable:
        return
    masker = _secrets_of(str(dag.fileloc)).masker()
    unpublished = [
        task
        for task in readable
        if runs_command(task) or _is_partly_lost(task, arguments_of(task), limit) or _holds_a_secret(task, masker)
    ]
    if not unpublished:
        return
    tasks = {task.task_id: whole_arguments(task, masker) for task in unpublished}
    parsed = ParsedDag(dag.dag_id, tasks, _deployment())
    marker = config.settings().spool_dir.with_name("parsed") / digest_of(canonical([parsed.deployment, dag.dag_id]))
    digest = digest_of(canonical(tasks))
    if not _was_sent(marker, digest):
        make_courier(ingest_token()).post(Delivery(FORMAT_VERSION, parsed=[parsed]))
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_text(digest)


@cache
def _secrets_of(file: str) -> KnownSecrets:
    """Those that a DAG file holds or reads from Variables, and may have put into SQL or commands."""
    secrets, in_code = KnownSecrets(), list[str]()
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        source = Path(file).read_text(errors="replace")
        Masker().recording(in_code, rows=False).python(source)
        secrets.suspect(in_code)
        names = {name for name in _variables_read(ast.parse(source)) if grade_of(name)} if "Variable" in source else ()
        for name in names:
            secrets.read_variable(name, Variable.get(name, default=None))
    return secrets


def _variables_read(node: ast.AST) -> Iterator[str]:
    """Outside functions, so these have been fetched already."""
    match node:
        case ast.FunctionDef(decorator_list=decorators) if not any("dag" in ast.unparse(d) for d in decorators):
            return
        case ast.Call(ast.Attribute(ast.Name("Variable"), "get"), [ast.Constant(str(name)), *_]):
            yield name
    for child in ast.iter_child_nodes(node):
        yield from _variables_read(child)


def _holds_a_secret(task: Any, masker: Masker) -> bool:
    """One that the server could not know of."""
    texts = [text for name in SQL_ARGUMENTS for text in texts_in(arguments_of(task).get(name))]
    return masker.knows_more_of(lambda: "\n".join(texts), Masker())


@cache
def _deployment() -> str | None:
    """Each file is parsed in a process of its own, so this is asked once for each parse."""
    return Variable.get(config.DEPLOYMENT_VARIABLE, default=None) or None


def _is_partly_lost(task: Any, arguments: Arguments, limit: int) -> bool:
    sql = [arguments[name] for name in SQL_ARGUMENTS if name in arguments]
    is_cut = any(len(str(value)) > limit or any(map(is_file_name, texts_in(value))) for value in sql)
    return is_cut or bool(sql and not hasattr(task, "partial_kwargs") and arguments.keys() - set(task.template_fields))


def _completed(dag: Any, arguments: Arguments, masker: Masker) -> Arguments:
    def text_of(text: str) -> str:
        if not is_file_name(text):
            return text
        templates = dag.get_template_env()
        try:
            return str(templates.loader.get_source(templates, text)[0])
        except OSError:
            return text

    masked = {name: masker.value(value) for name, value in arguments.items() if isinstance(value, dict)}
    sql = {name: list(map(masker.sql, map(text_of, texts_in(arguments.get(name))))) for name in SQL_ARGUMENTS}
    return arguments | masked | {name: texts for name, texts in sql.items() if texts}


def _was_sent(marker: Path, digest: str) -> bool:
    try:
        return marker.read_text() == digest and time.time() - marker.stat().st_mtime < _REPEAT_SECONDS
    except OSError:
        return False


def whole_arguments(task: Any, masker: Masker) -> Arguments:
    if captured := capture_command(task, masker):
        return {COMMAND: msgspec.to_builtins(captured[0])}
    return _completed(task.dag, arguments_of(task), masker)
