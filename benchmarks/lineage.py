"""Downstream to depth 3 over HTTP, beside the peer."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import workload
from benchmarks.contenders import Peer, Runchain
from benchmarks.databases import Postgres, each_database, postgres
from benchmarks.ingest import TABLES, WARM_DAYS
from benchmarks.results import Figure, expect, latencies_ms, percentile
from benchmarks.warehouse import Table, build_tables, sample

_GOALS = {50: 1 / 3, 95: 1 / 5}


def measure(size: float) -> Iterator[Figure]:
    tables = build_tables(int(TABLES * size))
    with tempfile.TemporaryDirectory() as folder:
        path = workload.write(Path(folder, "events"), workload.steps(tables, [0, *WARM_DAYS])).path
        with postgres() as own:
            peer = _latencies(Peer(own), path, tables)
        for database in each_database():
            ours = _latencies(Runchain(database), path, tables)
            for percent, goal in _GOALS.items():
                yield Figure(
                    f"Downstream to depth 3, p{percent}",
                    percentile(ours, percent),
                    "ms",
                    database.name,
                    Peer.NAME,
                    percentile(peer, percent),
                    goal if database.name == Postgres.name else None,
                )


def _latencies(contender: Runchain | Peer, events: Path, tables: list[Table]) -> list[float]:
    contender.ingest(events)
    contender.database.settle()
    with contender.serving() as server:
        client = server.client
        asks = {table: partial(contender.downstream, client, contender.find(client, table)) for table in sample(tables)}
        for table, ask in asks.items():
            expect(f"Downstream of {table.name}", contender.names_in(ask().json()) - {table.name}, table.downstream(3))
        return latencies_ms(list(asks.values()))
