"""Keep what is read from Airflow apart for each deployment."""

import json
from collections import defaultdict
from datetime import datetime, timezone
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _keep_state_by_deployment()


def _keep_state_by_deployment() -> None:
    """Version 0.1 named no deployment, so its state goes under the empty one, for its own to claim as it starts.

    Nor did it note a DAG's environment and namespace. The names of the DAG's jobs tell those.
    """
    connection = op.get_bind()

    def rows(query: str, **types: Any) -> list[dict[str, Any]]:
        return [dict(row) for row in connection.execute(sa.text(query).columns(**types)).mappings()]

    def create(name: str, keys: dict[str, Any], others: dict[str, Any], content: list[dict[str, Any]]) -> None:
        columns = (sa.Column(column, type_, nullable=False) for column, type_ in (keys | others).items())
        op.bulk_insert(op.create_table(name, *columns, sa.PrimaryKeyConstraint(*keys)), content)

    # By DAG, and then by environment and namespace: the tasks that the DAG scan has ever published there.
    published: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(dict)
    is_published = "EXISTS (SELECT 1 FROM job_versions WHERE name_key = key AND collector = 'dag_scan' AND NOT removed)"
    for row in rows(f"SELECT job, environment, {is_published} AS is_published FROM job_names"):
        job = json.loads(row["job"])
        if "task_id" in job:
            tasks = published[job["dag_id"]].setdefault((row["environment"], job["namespace"]), set())
            tasks.update([job["task_id"]] if row["is_published"] else [])

    scanned = []
    for memo in rows("SELECT name, value FROM memos WHERE substr(name, 1, 9) = 'dag_scan/'"):
        dag_id, state = memo["name"].removeprefix("dag_scan/"), json.loads(memo["value"])
        publishers = {names: tasks for names, tasks in published[dag_id].items() if tasks}
        for (environment, namespace), tasks in publishers.items():
            # Deployments that shared a memo wrote over each other, so each has its DAG published afresh.
            own = state if len(publishers) == 1 else state | {"dag_hash": "", "tasks": dict.fromkeys(sorted(tasks), "")}
            names = {"deployment": "", "environment": environment, "namespace": namespace}
            scanned.append(names | {"dag_id": dag_id, "scanned": json.dumps(own)})
    files = [
        file | {"environment": environment, "namespace": namespace}
        for file in rows("SELECT dag_id, published_at, source_hash FROM dag_files", published_at=TIME)
        for environment, namespace in published[file["dag_id"]]
    ]
    parsed = rows("SELECT '' AS deployment, dag_id, digest, tasks FROM parsed_dags")
    # As if it had just been seen, so that no other deployment takes its attempts for lost before it starts.
    seen = [
        {"deployment": "", "environment": environment, "namespace": namespace, "last_seen": datetime.now(timezone.utc)}
        for environment, namespace in {names for by_names in published.values() for names in by_names}
    ]

    op.drop_table("dag_files")
    op.drop_table("parsed_dags")
    publisher = dict.fromkeys(["deployment", "environment", "namespace"], TEXT)
    file_key = {"dag_id": TEXT, "environment": TEXT, "namespace": TEXT, "published_at": TIME}
    create("deployments", publisher, {"last_seen": TIME}, seen)
    create("scanned_dags", publisher | {"dag_id": TEXT}, {"scanned": TEXT}, scanned)
    create("dag_files", file_key, {"source_hash": TEXT}, files)
    create("parsed_dags", {"deployment": TEXT, "dag_id": TEXT}, {"digest": TEXT, "tasks": TEXT}, parsed)

    op.execute("DELETE FROM memos WHERE substr(name, 1, 9) = 'dag_scan/'")
    if len({(row["environment"], row["namespace"]) for row in scanned}) > 1:
        # One deployment's import made the others skip theirs. Each now imports what the catalog lacks.
        op.execute("DELETE FROM memos WHERE substr(name, 1, 8) = 'history/'")
    moved = "substr(name, 1, 8) = 'history/' OR substr(name, 1, 11) = 'reconciler/'"
    op.execute(f"UPDATE memos SET name = 'deployment//' || name WHERE {moved}")
