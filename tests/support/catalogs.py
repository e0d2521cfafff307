"""A catalog, driven through its HTTP API."""

import copy
import json
from dataclasses import replace
from functools import cache

from fastapi.datastructures import State
from fastapi.testclient import TestClient

from catalog_core.api.app import create_app
from catalog_core.api.auth import by_token
from catalog_core.catalog import Catalog
from catalog_core.content import canonical
from catalog_core.ingest.applier import apply_all
from catalog_core.model.records import FORMAT_VERSION, Delivery, RunReport
from catalog_core.settings import load_settings
from tests.support.reports import NAMESPACE, at, table


@cache
def _app():
    """Building the routes takes longer than most tests do, so clients share them."""
    return create_app(Catalog(load_settings()), None)


class Client:
    """Nothing is applied in the background, so that tests decide what makes a batch."""

    def __init__(self, database_url, authenticate=None, **settings):
        tokens = {"admin_token": "admin", "read_token": "read", "ingest_token": "ingest"}
        self.settings = replace(load_settings(), database_url=database_url, **tokens | settings)
        self.catalog = Catalog(self.settings)
        self.app = copy.copy(_app())
        self.app.state = State({"catalog": self.catalog, "authenticate": authenticate or by_token(self.settings)})
        self.http = TestClient(self.app, "http://testserver/api/v1", headers={"Authorization": "Bearer admin"})

    def accept(self, *reports):
        events = [report for report in reports if isinstance(report, dict)]
        runs = [report for report in reports if isinstance(report, RunReport)]
        others = [report for report in reports if not isinstance(report, dict | RunReport)]
        assert not self.catalog.intake.accept_records(others, "test").problems
        reply = self.http.post("/deliveries", content=canonical(Delivery(FORMAT_VERSION, runs, events)))
        assert reply.status_code == 200, reply.text
        assert reply.json()["rejected"] == 0

    def send(self, *reports):
        """Accept and apply events and records, as one batch."""
        self.accept(*reports)
        self.apply()
        assert self.get("/status")["rejected"] == 0

    def apply(self):
        apply_all(self.catalog.database)

    def get(self, path, **query):
        reply = self.http.get(path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def change(self, method, path, body=None, **query):
        reply = self.http.request(method, path, params=query, content=json.dumps(body))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def declare(self, dry_run=False, prune=False, **sections):
        """Apply a catalog file."""
        return self.change("POST", "/catalog", sections, dry_run=dry_run, prune=prune)

    def edit(self, dataset, **patch):
        return self.change("PATCH", f"/datasets/{dataset['guid']}", patch)

    def reviews(self, kind):
        return self.get("/reviews", kind=kind)["reviews"]

    def decide(self, decision, *reviews, **more):
        return self.change("POST", f"/reviews/{decision}", {"ids": [review["id"] for review in reviews], **more})

    def again(self, dataset):
        """What its GUID means now."""
        return self.get(f"/datasets/{dataset['guid']}")

    def listed(self, text=""):
        """The qualified names that a search finds."""
        return sorted(dataset["qualified_name"] for dataset in self.get("/datasets", q=text)["datasets"])

    def send_twice(self, *reports):
        """One at a time, and then all again as if through a relay, which must add nothing."""
        for report in reports:
            self.send(report)
        before = [self.get(path) for path in ("/datasets", "/runs", "/reviews")]
        self.send(*(report | {"producer": "relay"} if isinstance(report, dict) else report for report in reports))
        assert [self.get(path) for path in ("/datasets", "/runs", "/reviews")] == before

    def dataset(self, name, namespace=NAMESPACE, **query):
        spelling = table(name, namespace) if isinstance(name, str) else name
        return self.get("/datasets/lookup", namespace=spelling["namespace"], name=spelling["name"], **query)

    def edges(self, name, **query):
        """As (source, target, evidence)."""
        lineage = self.get(f"/datasets/{self.dataset(name)['guid']}/lineage", **query)
        return edges_of(lineage)

    def impact(self, name, **query):
        return self.get(f"/datasets/{self.dataset(name)['guid']}/impact", **query)

    def chain(self, run_id):
        return self.get(f"/runs/{run_id}/chain")

    def close(self):
        self.catalog.database.close()


def edges_of(lineage):
    names = {node["guid"]: node["name"] for node in lineage["nodes"]}
    return {(names[edge["source"]], names[edge["target"]], edge["evidence"]) for edge in lineage["edges"]}


def names(items):
    return [item["name"] for item in items]


def outcomes(run):
    return {write["name"]: write["outcome"] for write in run["writes"]}


def everything(client):
    """Every answer."""
    datasets, jobs, runs = (client.get(f"/{what}", limit=1_000)[what] for what in ("datasets", "jobs", "runs"))
    answers = [datasets, runs, client.get("/coverage"), *(client.get(f"/jobs/{job['guid']}") for job in jobs)]
    answers += [client.get(f"/runs/{run['run_id']}/{what}") for run in runs for what in ("chain", "repair", "files")]
    for path in (f"/datasets/{dataset['guid']}" for dataset in datasets):
        answers += [client.get(path), client.get(f"{path}/impact"), client.get(f"{path}/column-lineage")]
        answers += [client.get(f"{path}/lineage", depth=1, at=at(minute).isoformat()) for minute in (1, 3, 9)]
    return answers
