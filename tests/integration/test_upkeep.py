"""Retracting a run, purging a value, and the records that were set aside."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from catalog_core.errors import InvalidInputError
from catalog_core.evidence import deriving
from catalog_core.model.records import Code, RunError, Setting
from catalog_core.upkeep.purging import purge
from tests.support.catalogs import Client
from tests.support.programs import BIN
from tests.support.reports import DAY, done, event, path, published, ran, renamed_from, table
from tests.support.storage import stored_text

SECRET = "Zq9'w/\"é-leak"
FUTURE = done(1, job="early") | {"eventTime": "2999-01-01T00:00:00Z"}


def test_a_retracted_run_takes_its_edges_writes_and_children_and_stays_gone(client):
    wrong = [done(9, ["x"], ["b"]), done(8, ["y"], ["b"], "query", parent="load-9")]
    client.send(done(1, ["a"], ["b"]))
    before = client.edges("b"), client.dataset("b")["last_written_at"]
    client.send(*wrong)

    assert client.change("POST", "/runs/load-9/retraction")["run_ids"] == ["load-9", "query-8"]
    client.send(*(report | {"producer": "relay"} for report in wrong))
    assert (client.edges("b"), client.dataset("b")["last_written_at"]) == before
    assert client.get("/runs")["total"] == 1
    assert client.get("/audit")["events"][0]["action"] == "retracted"


def test_a_retracted_rename_is_undone(client):
    client.send(done(1, [], ["a"]))
    first = client.dataset("a")
    client.send(done(DAY, [], [table("b", **renamed_from("a"))], "move"))
    assert client.again(first)["name"] == "b"
    client.change("POST", f"/runs/move-{DAY}/retraction")
    assert client.again(first)["name"] == "a"


@pytest.mark.parametrize("token", ["read", "ingest"])
def test_only_an_administrator_looks_after_the_catalog(client, token):
    client.send(done(1))
    calls = [("POST", "/runs/load-1/retraction"), ("PUT", "/runs/load-1/pin"), ("POST", "/rejections/discard")]
    for method, route in [*calls, ("GET", "/rejections")]:
        assert client.http.request(method, route, headers={"Authorization": f"Bearer {token}"}).status_code == 403


def _leak(minute, secret):
    return ran(
        minute,
        f"INSERT INTO b SELECT x FROM a WHERE k = '{secret.replace(chr(39), chr(39) * 2)}'",
        code=Code({"dag.py": f"KEY = {secret!r}"}),
        config={"conf": {"note": Setting({"url": f"https://example.test/?k={quote(secret, safe='')}"})}},
        error=RunError(f"refused {secret}", json.dumps(secret)),
    )


def test_purging_leaves_the_catalog_as_if_the_value_had_been_masked(client, new_database):
    client.send(_leak(1, SECRET), published(0, f"INSERT INTO b SELECT x FROM a -- {SECRET}"))
    client.send(event("FAIL", "r", 2, writes=[table("b", documentation={"description": SECRET})], odd={SECRET: 1}))
    client.http.post("/lineage", json=FUTURE | {"note": SECRET})
    url, edges, digest = client.settings.database_url, client.edges("b"), client.get("/runs/load-1")["code_version"]

    found = purge(client.catalog.database, SECRET, "tester", dry_run=True).rows
    assert "leak" in stored_text(url)
    assert purge(client.catalog.database, SECRET, "tester").rows == found
    assert re.findall(".{0,80}leak", stored_text(url)) == []
    assert digest["digest"] not in stored_text(url)
    assert client.edges("b") == edges
    assert client.get(f"/datasets/{client.dataset('b')['guid']}/column-lineage")["edges"]

    clean = Client(new_database())
    clean.send(_leak(1, "***"), published(0))
    assert client.chain("load-1")["run"]["code_version"] == clean.get("/runs/load-1")["code_version"]
    clean.close()


def test_a_value_in_a_name_is_purged_and_the_dataset_keeps_its_guid(client):
    client.send(
        *(done(minute, [path("in/Zq9leak/x")], ["b"], f"job-{key}") for minute, key in enumerate(["Zq9leak", "a"]))
    )
    dataset = client.dataset(path("in/Zq9leak/x"))
    purge(client.catalog.database, "Zq9leak", "tester")
    assert "zq9leak" not in stored_text(client.settings.database_url).lower()
    assert client.dataset(path("in/***/x"))["guid"] == dataset["guid"]
    assert len(client.get(f"/datasets/{dataset['guid']}/lineage")["edges"]) == 2


@pytest.mark.parametrize("value", ["abc", "committed", "environment", "2026-01-05"])
def test_a_value_that_cannot_be_purged_without_damage_is_refused(client, value):
    client.send(ran(1, "INSERT INTO b SELECT x FROM a"))
    before = stored_text(client.settings.database_url)
    with pytest.raises(InvalidInputError):
        purge(client.catalog.database, value, "tester")
    assert stored_text(client.settings.database_url) == before


def test_the_purge_command_leaves_nothing_in_the_files(tmp_path):
    client = Client(f"sqlite:///{tmp_path}/catalog.db")
    client.send(done(1, [], [table("b", documentation={"description": "see Zq9leak"})]))
    assert any(b"Zq9leak" in file.read_bytes() for file in tmp_path.iterdir())
    client.close()
    variables = os.environ | {"RUNCHAIN_DATABASE_URL": client.settings.database_url}
    said = subprocess.check_output([BIN / "runchain", "purge"], input="Zq9leak\r\n", env=variables, text=True)
    assert "Masked" in said
    assert not any(b"Zq9leak" in Path(file).read_bytes() for file in tmp_path.iterdir())


def test_what_was_set_aside_is_listed_and_applied_once_mended(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(deriving, "translate", lambda event: 1 / 0)
        client.accept(done(1), done(2))
        client.apply()
    client.http.post("/lineage", json=FUTURE)
    early, *failed = client.get("/rejections")["rejections"]
    assert ("clock" in early["reason"], "ZeroDivisionError" in failed[0]["reason"]) == (True, True)

    assert client.change("POST", "/rejections/retry", {"ids": [failed[0]["id"]]}) == {"handled": 1, "remaining": 2}
    assert client.change("POST", "/rejections/retry", {"all": True}) == {"handled": 1, "remaining": 1}
    client.apply()
    assert client.get("/runs")["total"] == 2
    assert client.http.post("/rejections/discard", json={"ids": [failed[0]["id"]]}).status_code == 404
    assert client.http.post("/rejections/discard", json={}).status_code == 400
    assert client.change("POST", "/rejections/discard", {"ids": [early["id"]]}) == {"handled": 1, "remaining": 0}
