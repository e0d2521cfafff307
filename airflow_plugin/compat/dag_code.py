"""The text of DAG files, as Airflow stores it."""

from datetime import datetime

from airflow.models.dagcode import DagCode
from airflow.utils.session import create_session
from sqlalchemy import func, select

from catalog_core.store.dag_files import DagFile


def list_stored_since(since: datetime) -> list[DagFile]:
    query = select(DagCode.dag_id, DagCode.last_updated, DagCode.source_code_hash).where(DagCode.last_updated > since)
    with create_session() as session:
        return [DagFile(*row) for row in session.execute(query)]


def list_texts_with(word: str) -> dict[str, str]:
    """The current DAG files that hold the word, by path."""
    latest = select(DagCode.dag_id, func.max(DagCode.last_updated).label("at")).group_by(DagCode.dag_id).subquery()
    query = select(DagCode.fileloc, DagCode.source_code).where(
        DagCode.dag_id == latest.c.dag_id, DagCode.last_updated == latest.c.at, DagCode.source_code.contains(word)
    )
    with create_session() as session:
        return {path: text for path, text in session.execute(query)}  # noqa: C416 - dict() takes a result for a mapping.
