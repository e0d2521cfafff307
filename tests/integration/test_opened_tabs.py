"""A tab's request has its task reconciled first, and waits for whoever applies."""

from contextlib import closing

import pytest

from airflow_plugin.server import opened_tabs
from catalog_core.answers.access import Caller
from catalog_core.upkeep.applier_process import applying_apart
from tests.support.catalogs import Client
from tests.support.fake_airflow import ApiServer, FakeAirflow
from tests.support.reports import done

TAB = {"dag_id": "sales", "dag_run_id": "night", "task_id": "load"}


@pytest.fixture
def airflow():
    """It knows of one try that the catalog does not."""
    airflow = FakeAirflow()
    airflow.run("failed")
    return airflow


@pytest.fixture
def client(tmp_path, airflow):
    with closing(Client(f"sqlite:///{tmp_path}/catalog.db")) as client:
        client.app.state.catch_up = opened_tabs.OpenedTabs(
            client.catalog, ApiServer(client, airflow).reconciler
        ).catch_up
        yield client


def answer(client, query):
    return [run["state"] for run in client.get("/runs", **query)["runs"]]


def test_a_tabs_first_answer_has_what_airflow_knows(client, monkeypatch):
    monkeypatch.setattr(opened_tabs, "PATIENCE_SECONDS", 120)
    monkeypatch.setattr(opened_tabs, "_HOPELESS_LAG", opened_tabs._HOPELESS_LAG * 4)
    with applying_apart(client.settings, client.catalog.intake.arrived):
        assert answer(client, TAB) == ["failed"]


def test_the_process_that_answers_applies_nothing(client, monkeypatch):
    monkeypatch.setattr(opened_tabs, "PATIENCE_SECONDS", 0.5)
    client.accept(done(1))
    assert answer(client, TAB) == []
    assert client.get("/status")["runs"] == 0


def test_nothing_is_reconciled_for_a_wider_question_or_a_caller_who_may_not_see_the_dag(client):
    async def as_outsider(_request):
        return Caller("user", may_read_datasets=True, dag_ids={"finance"})

    assert answer(client, {"dag_id": "sales"}) == []
    client.app.state.authenticate = as_outsider
    assert answer(client, TAB) == []
    assert client.catalog.intake.outcomes["accepted"] == 0


def test_the_catalog_still_answers_when_airflows_database_does_not(client, airflow):
    def refuse(*_task):
        raise ConnectionError

    client.send(done(1))
    airflow.list_tries_of_task = refuse
    assert answer(client, TAB) == []
