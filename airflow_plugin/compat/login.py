"""Airflow's users as callers. Runchain never shows them more than Airflow would."""

from typing import Any

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from airflow_plugin.compat.database import AirflowDatabase
from catalog_core.answers.access import Caller
from catalog_core.errors import UnauthenticatedError

# No DAG can have this id, so only a right on all DAGs covers it.
_ANY_DAG = "(any DAG)"


async def rests_on_cookie(request: Request) -> bool:
    return await bearer_scheme(request) is None


async def get_caller(request: Request) -> Caller:
    """Raises UnauthenticatedError unless Airflow knows the request's bearer token or cookie."""
    try:
        user = await get_user(request, None, await bearer_scheme(request))
    except HTTPException as error:
        raise UnauthenticatedError(f"{error.detail}. Log in to Airflow, or send a bearer token.") from error
    return await run_in_threadpool(_caller, user)


def _caller(user: Any) -> Caller:
    manager = get_auth_manager()

    def may_read(entity: DagAccessEntity, dag_id: str) -> bool:
        details = DagDetails(id=dag_id)
        return manager.is_authorized_dag(method="GET", access_entity=entity, details=details, user=user)

    # This list knows of teams, but not of the finer rights within a DAG.
    listed = manager.get_authorized_dag_ids(user=user)
    lists_all = listed.issuperset(AirflowDatabase().list_dag_ids())
    runs_of_all = may_read(DagAccessEntity.TASK_INSTANCE, _ANY_DAG)
    dag_ids = {dag_id for dag_id in listed if runs_of_all or may_read(DagAccessEntity.TASK_INSTANCE, dag_id)}
    may_edit = manager.is_authorized_asset(method="PUT", user=user)
    return Caller(
        name=f"user {user.get_name()}",
        # What is sent can speak of any DAG's runs.
        may_ingest=may_edit and lists_all and runs_of_all,
        may_edit=may_edit,
        may_read_datasets=manager.is_authorized_asset(method="GET", user=user),
        # One file can serve several DAGs.
        may_read_code=lists_all and may_read(DagAccessEntity.CODE, _ANY_DAG),
        may_read_connections=manager.is_authorized_connection(method="GET", user=user),
        may_read_variables=manager.is_authorized_variable(method="GET", user=user),
        may_read_logs=may_read(DagAccessEntity.TASK_LOGS, _ANY_DAG)
        or all(may_read(DagAccessEntity.TASK_LOGS, dag_id) for dag_id in dag_ids),
        dag_ids=None if lists_all and runs_of_all else dag_ids,
    )
