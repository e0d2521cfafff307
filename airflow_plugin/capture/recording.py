"""One attempt, from its start to its end."""

import traceback
from contextlib import suppress
from functools import cached_property
from typing import Any

from airflow.sdk import Connection
from msgspec.structs import replace

from airflow_plugin import compat, config
from airflow_plugin.capture import engine_runs, operators, probes
from airflow_plugin.capture.code import CodeCollector
from airflow_plugin.capture.delivery import ingest_token, make_courier
from airflow_plugin.capture.intent import Intent
from airflow_plugin.capture.safety import harmless, noted
from airflow_plugin.capture.snapshot import Snapshot, installed_packages, read_config
from airflow_plugin.targets import is_database, sql_target
from catalog_core.addresses import without_credentials
from catalog_core.masking import MAX_TEXT_LENGTH, Masker
from catalog_core.model.notices import Notice, notice
from catalog_core.model.records import (
    FORMAT_VERSION,
    Attempt,
    BulkLoad,
    Delivery,
    JobRef,
    RunError,
    RunReport,
    RunState,
    Statement,
    Trigger,
)
from catalog_core.sources.event_masking import STAMP_FACET, mask_event
from catalog_core.times import now

MAX_TRIGGERS = 200


class Recording:
    """Each part is captured on its own, so one that fails is a blind spot, and not the loss of the record."""

    def __init__(self, task_instance: Any) -> None:
        self.run_id = str(task_instance.id)
        self._ti = task_instance
        self._notices: list[Notice] = []
        self._started = self._ended = False
        self._intent = Intent()
        self._own_secrets: set[str] = set()
        self._openlineage_id = self._token = None
        with harmless("read the ingest token"):
            self._token = ingest_token()
        with harmless("work out its OpenLineage run id"):
            self._openlineage_id = compat.openlineage_run_id(task_instance)
        self._courier = make_courier(self._token)
        probes.seen.on_event = self._forward

    def start(self) -> None:
        # The operator will fetch this anyway. Fetched now, its password is known in time to be masked.
        if isinstance(conn_id := getattr(self._ti.task, "conn_id", None), str):
            with suppress(Exception):
                Connection.get(conn_id)
        self._send(self._report("running"))

    def end(self, state: RunState, error: BaseException | str | None) -> None:
        self._ended = True
        report = replace(self._last_report(state), ended_at=self._ti.end_date or now())
        with noted("missed_error", self._notices):
            report = replace(report, error=_describe(error, self._masker()) if error else None)
        self._send(report)

    def close(self) -> None:
        """Send what is left to send, and then the spool. A task that defers or reschedules has no ending yet."""
        if not self._ended:
            self._send(self._last_report("running"))
        self._courier.drain()

    def _last_report(self, state: RunState) -> RunReport:
        """All the SQL goes in this one, so that the ledger is whole even if an earlier report is lost."""
        report, parts = self._report(state), dict[str, Any]()
        with noted("missed_statements", self._notices):
            parts["operations"] = self._operations()
            self._notices += operators.unwatched_parts(self._ti, probes.hooks.watches)
        with harmless("read its engines' ids"):
            found = dict.fromkeys([*probes.seen.engine_runs, *engine_runs.held_by(self._ti.task)])
            parts["engines"] = tuple(found)[-engine_runs.MAX_ENGINE_RUNS :]
        return replace(report, **parts)

    def _report(self, state: RunState) -> RunReport:
        """Say all that has been learnt since the last report."""
        ti, parts = self._ti, dict[str, Any](config={})
        if not self._started:
            # Only once: by the end, the operator may have changed its own fields.
            self._started = True
            with noted("missed_config", self._notices):
                values = read_config(ti)
                self._own_secrets = set(self._masker().secrets_in(values))
                parts["config"] = self._snapshot().of(values) | {"packages": installed_packages()}
        with noted("missed_neighbours", self._notices):
            parts["operator"] = operators.class_name(ti.task)
            parts["upstream_tasks"] = tuple(sorted(ti.task.upstream_task_ids))
            parts["triggers"] = _triggers(ti.get_template_context()["dag_run"])
        with noted("missed_variables", self._notices):
            if probes.seen.variables:
                parts["config"] |= self._snapshot().of({"variables": dict(probes.seen.variables)})
        with noted("missed_command", self._notices):
            parts["actions"] = self._intent.report(ti.task, state, self._masker, self._notices)
        with noted("missed_connections", self._notices):
            snapshot = self._snapshot()
            used = {conn_id: snapshot.of_connection(found) for conn_id, found in probes.seen.connections.items()}
            if used:
                parts["config"]["connections"] = used
            parts["targets"] = tuple(
                sql_target(found) for found in probes.seen.connections.values() if is_database(found)
            )
        with noted("missed_code", self._notices):
            templates = probes.seen.templates
            own = templates.get((ti.dag_id, ti.task_id), {}) | templates.get((None, None), {})
            parts["code"] = self._code.collect(own | self._intent.files, self._masker())
        with harmless("read the logical date and log link"):
            dag_run = ti.get_template_context()["dag_run"]
            parts |= {"logical_date": dag_run.logical_date or dag_run.run_after, "log_url": ti.log_url}
        return RunReport(
            collector="listener",
            observed_at=now(),
            run_id=self.run_id,
            keyed=True,
            aliases=(self._openlineage_id,) if self._openlineage_id else (),
            job=JobRef.of_task(config.job_namespace(), ti.dag_id, ti.task_id),
            attempt=Attempt(ti.run_id, ti.try_number, -1 if ti.map_index is None else ti.map_index),
            reporter="worker",
            state=state,
            started_at=ti.start_date,
            **parts,
        )

    def _operations(self) -> tuple[Statement | BulkLoad, ...]:
        operations, notices = probes.take_operations()
        self._notices += notices
        mask = self._masker().sql
        return tuple(
            replace(one, sql=mask(one.sql))
            if isinstance(one, Statement)
            else replace(one, table=mask(one.table)[:4096])
            for one in operations
        )

    def _send(self, report: RunReport) -> None:
        if not config.settings().capture_code:
            report = replace(report, code=None)
            self._notices.append(notice("code_off"))
        if not config.settings().capture_config:
            report = replace(report, config={})
            self._notices.append(notice("config_off"))
        notices = tuple(dict.fromkeys([*probes.seen.notices, *self._notices]))
        self._courier.send(Delivery(FORMAT_VERSION, records=[replace(report, notices=notices)]))

    def _forward(self, event: Any) -> None:
        """Pass on an event of the OpenLineage provider. This runs in a process that the provider forks."""
        from openlineage.client.serde import Serde

        body = Serde.to_dict(event)
        if self._openlineage_id and "run" in body:
            stamp = {"attemptId": self.run_id, "runId": self._openlineage_id}
            body["run"]["facets"] = (body["run"].get("facets") or {}) | {STAMP_FACET: stamp}
        self._courier.send(Delivery(FORMAT_VERSION, events=[mask_event(body, self._masker(), keep_other_facets=False)]))

    def _masker(self) -> Masker:
        """Made anew each time, since the task keeps fetching secrets. If this fails, no text is sent."""
        secrets, sensitive_keys = compat.known_secrets()
        return Masker(secrets, sensitive_keys, inferred=self._own_secrets, notices=self._notices)

    def _snapshot(self) -> Snapshot:
        return Snapshot(self._masker(), self._token)

    @cached_property
    def _code(self) -> CodeCollector:
        return CodeCollector(self._ti, self._notices)


def _triggers(dag_run: Any) -> tuple[Trigger, ...]:
    """The latest of the asset events that set off the DAG run."""
    events = sorted(dag_run.consumed_asset_events or (), key=lambda event: event.timestamp)
    triggers = (
        Trigger(
            without_credentials(event.asset.name),
            event.source_dag_id,
            event.source_run_id,
            event.source_task_id,
            -1 if event.source_map_index is None else event.source_map_index,
        )
        for event in events[-MAX_TRIGGERS:]
    )
    return tuple(dict.fromkeys(triggers))


def _describe(error: BaseException | str, masker: Masker) -> RunError:
    if isinstance(error, str):
        return RunError(masker.text(error, MAX_TEXT_LENGTH))
    message, stack_trace = f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))
    return RunError(*(masker.text(text, MAX_TEXT_LENGTH) for text in (message.removesuffix(": "), stack_trace)))
