"""Keep evidence, and stamp what is derived from it.

Version 0.1 erased a run's records once they were applied. What it concluded from them becomes evidence here, as it
stands. Nothing is parsed: the rebuild that follows derives the rest, and until then the new columns say what 0.1 did.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _keep_conclusions()
    _stamp_derived_rows()
    _describe_writes()
    _wrap_questions()
    op.execute("INSERT INTO memos (name, value) SELECT 'rules', '0' WHERE EXISTS (SELECT 1 FROM job_names)")


def _keep_conclusions() -> None:
    op.create_table(
        "evidence",
        sa.Column("reported_id", TEXT, primary_key=True),
        sa.Column("key", sa.Uuid(), primary_key=True),
        sa.Column("format", TEXT, nullable=False),
        sa.Column("environment", TEXT, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    # SQL cannot work out a body's digest, and any key that is unique under its id will do.
    key = "lower(hex(randomblob(16)))" if op.get_bind().dialect.name == "sqlite" else "CAST(md5(run_id) AS uuid)"
    op.execute(
        "INSERT INTO evidence (reported_id, key, format, environment, body)"
        f" SELECT coalesce(nullif(alias, ''), run_id), {key}, 'facts/1', '', facts FROM accounts"
    )


def _stamp_derived_rows() -> None:
    _add("accounts", "rules", sa.Integer(), "0")
    _add("job_versions", "rules", sa.Integer(), "0")
    _add("job_versions", "format", TEXT, "design/1")
    _add("job_versions", "lineage", TEXT, "")
    op.execute("UPDATE job_versions SET lineage = digest")


def _describe_writes() -> None:
    _add("runs", "broke_off", sa.Boolean(), sa.false())
    op.execute("UPDATE runs SET broke_off = true WHERE state IN ('failed', 'aborted')")
    _add("run_writes", "leaves", TEXT, "whole")
    op.add_column("run_writes", sa.Column("mode", TEXT))
    op.execute(
        "UPDATE run_writes SET"
        " leaves = CASE outcome WHEN 'not_written' THEN 'unchanged' WHEN 'unknown' THEN 'partial' ELSE 'whole' END,"
        " mode = CASE WHEN replaces THEN 'overwrite' WHEN NOT replaces THEN 'append' END"
        " WHERE replaces IS NOT NULL OR outcome IN ('not_written', 'unknown')"
    )
    op.drop_column("run_writes", "replaces")


def _wrap_questions() -> None:
    """A review's summary becomes a notice. The rebuild asks the open ones again, and so gives them their codes."""
    quoted = "json_quote(summary)" if op.get_bind().dialect.name == "sqlite" else "CAST(to_json(summary) AS text)"
    op.execute(f"""UPDATE reviews SET summary = '{{"code": "sentence", "args": {{"text": ' || {quoted} || '}}}}'""")


def _add(table: str, name: str, type_: Any, value: Any) -> None:
    """With a default, neither database rewrites the table."""
    op.add_column(table, sa.Column(name, type_, nullable=False, server_default=value))
