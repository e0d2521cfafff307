"""Airflow's reader of task logs, and the session that its rows need."""

from pathlib import Path
from typing import Any

from airflow.utils.log.log_reader import TaskLogReader
from airflow.utils.session import create_session

__all__ = ["TaskLogReader", "create_session", "local_log_bytes"]


def local_log_bytes(reader: Any, attempt: Any) -> int:
    """The size of an attempt's log, if it is a file on this host. Airflow's reader parses a log whole."""
    handler = reader.log_handler
    if not (hasattr(handler, "local_base") and hasattr(handler, "_render_filename")):
        return 0
    path = Path(handler.local_base, handler._render_filename(attempt, attempt.try_number))
    return path.stat().st_size if path.is_file() else 0
