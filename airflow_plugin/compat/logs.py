"""Airflow's reader of task logs, and the session that its rows need."""

from airflow.utils.log.log_reader import TaskLogReader
from airflow.utils.session import create_session

__all__ = ["TaskLogReader", "create_session"]
