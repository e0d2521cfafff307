"""Sixteen senders and two servers that keep being killed end with the same catalog as a clean load."""

import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import httpx
import sqlalchemy as sa

from catalog_core.store import tables
from catalog_core.store.bulk import chunks
from demo.local_airflow import free_port, wait_for
from tests.support.catalogs import Client
from tests.support.programs import BIN
from tests.support.reports import event

EVENTS = int(os.environ.get("SOAK_EVENTS", "200000"))
SENDERS = 16


def story(chance):
    for number in range(EVENTS // 2):
        job = number % 500
        reads, writes = [f"t{job // 2}", f"t{chance.randrange(3)}"], [f"t{job + 3}"]
        yield event("START", f"r{number}", number, f"job{job}", reads)
        yield event(chance.choice(["COMPLETE"] * 9 + ["FAIL"]), f"r{number}", number + 1, f"job{job}", [], writes)


def contents(client):
    """Runs, writes and edges, with names in the place of GUIDs."""
    with client.catalog.database.reading() as connection:
        named = (sa.select(*table.c["guid", "qualified_name"]) for table in (tables.datasets, tables.jobs))
        names = {guid: name for query in named for guid, name in connection.execute(query)}
        kept = (tables.runs, tables.run_reads, tables.run_writes, tables.edges)
        queries = (
            sa.select(*(column for column in table.c if column.name not in ("key", "run_lineage"))) for table in kept
        )
        return [sorted(repr([names.get(v, v) for v in row]) for row in connection.execute(query)) for query in queries]


def test_random_kills_change_nothing(postgres):
    chance, ports, over = random.Random(9), [free_port(), free_port()], threading.Event()
    events, url = list(story(chance)), postgres.url(postgres.create_database())
    variables = os.environ | {"RUNCHAIN_DATABASE_URL": url, "RUNCHAIN_INGEST_TOKEN": "ingest"}

    def serve(port):
        return subprocess.Popen([BIN / "runchain", "serve", "--port", str(port)], env=variables)

    def send(share):
        with httpx.Client(headers={"Authorization": "Bearer ingest"}, timeout=120) as http:
            for batch in chunks(share, 25):
                while not over.is_set():
                    with suppress(httpx.TransportError):
                        reply = http.post(f"http://127.0.0.1:{chance.choice(ports)}/api/v1/lineage/batch", json=batch)
                        if reply.status_code != 503:
                            assert reply.raise_for_status().json()["status"] == "success"
                            break
                    over.wait(0.2)

    shuffled, servers, kills = chance.sample(events, len(events)), {port: serve(port) for port in ports}, 0
    with closing(Client(url)) as soaked, ThreadPoolExecutor(SENDERS) as pool:
        try:
            senders = [pool.submit(send, shuffled[start::SENDERS]) for start in range(SENDERS)]
            while wait(senders, 0).not_done or soaked.get("/status")["pending"]:
                wait_for("both servers", lambda: all(httpx.get(f"http://127.0.0.1:{port}/") for port in ports))
                over.wait(chance.uniform(1, 10))
                port = chance.choice(ports)
                servers[port].kill()
                servers[port].wait()
                servers[port], kills = serve(port), kills + 1
            for sender in senders:
                sender.result()
        finally:
            over.set()
            for server in servers.values():
                server.kill()
                server.wait()
        print(f"{len(events):,} events, {kills} kills")
        with closing(Client(postgres.url(postgres.create_database()))) as clean:
            for batch in chunks(events, 500):
                clean.send(*batch)
            assert soaked.get("/status")["runs"] == EVENTS // 2
            assert contents(soaked) == contents(clean)
