"""Chain, impact and search in a large catalog, beside the same answers in one of a hundredth of its size."""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks import workload
from benchmarks.contenders import Runchain, get
from benchmarks.databases import each_database
from benchmarks.multiplying import multiply
from benchmarks.results import Figure, expect, latencies_ms, percentile
from benchmarks.truth import check_catalog
from benchmarks.warehouse import Table, build_tables, sample

TABLES = 1_024
DAYS = 13
TIMES = 100
_COMMON_WORD = "Search for a word in an eighth of all datasets"
_COMMON_WORDS = ["user_id", "order_amt", "city_name", "pay_at"]

Questions = dict[str, list[str]]


def measure(size: float) -> Iterator[Figure]:
    tables = build_tables(int(TABLES * size))
    with tempfile.TemporaryDirectory() as folder:
        events = workload.write(Path(folder, "events"), workload.steps(tables, range(DAYS)))
        for database in each_database():
            runchain = Runchain(database)
            runchain.ingest(events.path)
            database.settle()
            with runchain.serving() as server:
                check_catalog(server.client, tables, events)
                questions = _questions(server.client, tables)
                answers, small = _answers(server.client, questions), _p95(server.client, questions)
            multiply(database, TIMES, timedelta(days=DAYS))
            database.settle()
            with runchain.serving() as server:
                status = get(server.client, "/status")
                expect("The size", (status["runs"], status["datasets"]), (events.runs * TIMES, len(tables) * TIMES))
                for path, answer in _answers(server.client, questions).items():
                    expect(path, answer, answers[path])
                large = _p95(server.client, questions)
            for kind in questions:
                measure = f"{kind}, p95 at {status['runs']:,} runs and {status['datasets']:,} datasets"
                goal = None if kind == _COMMON_WORD else 2
                yield Figure(measure, large[kind], "ms", database.name, "A hundredth of that", small[kind], goal)


def _questions(client: httpx.Client, tables: list[Table]) -> Questions:
    """Chains are of the latest failures, which is what on-call opens."""
    failures = get(client, "/runs", state="failed", limit=20)["runs"]
    asked = sample(tables)
    return {
        "Chain": [f"/runs/{run['run_id']}/chain" for run in failures],
        "Impact": [f"/datasets/{Runchain.find(client, table)}/impact" for table in asked],
        # A whole name, and the start of ten.
        "Search": [f"/datasets?q={text}" for t in asked for text in (t.name, t.name.rpartition(".")[2][:-1])],
        _COMMON_WORD: [f"/datasets?q={word}" for word in _COMMON_WORDS],
    }


def _answers(client: httpx.Client, questions: Questions) -> dict[str, Any]:
    """Those that must not change with the size."""
    paths = (path for kind, own in questions.items() if kind != _COMMON_WORD for path in own)
    return {path: _ask(client, path).json() for path in paths}


def _p95(client: httpx.Client, questions: Questions) -> dict[str, float]:
    def of(paths: Sequence[str]) -> float:
        return percentile(latencies_ms([partial(_ask, client, path) for path in paths]), 95)

    return {kind: of(paths) for kind, paths in questions.items()}


def _ask(client: httpx.Client, path: str) -> httpx.Response:
    return client.get(path).raise_for_status()
