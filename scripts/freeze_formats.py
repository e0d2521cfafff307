"""Keep this release's public surface, API schema, database and spool in tests/formats, to test later ones against."""

import gzip
import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from catalog_core.content import canonical
from catalog_core.model.records import FORMAT_VERSION, Delivery
from catalog_core.store import schema
from tests.support.catalogs import Client
from tests.support.formats import FOLDER, applied_reports, pending_reports
from tests.support.surface import surface


def freeze(scratch: Path) -> None:
    with closing(Client(f"sqlite:///{scratch / 'catalog.db'}")) as client:
        client.send(*applied_reports())
        client.accept(*pending_reports())
        (FOLDER / "openapi.json").write_text(json.dumps(client.app.openapi(), separators=(",", ":")) + "\n")
    with closing(sqlite3.connect(scratch / "catalog.db")) as connection:
        connection.execute("VACUUM INTO ?", [str(scratch / "kept.db")])
    (FOLDER / f"database-{schema.HEAD}.db.gz").write_bytes(gzip.compress((scratch / "kept.db").read_bytes(), mtime=0))
    reports = [*applied_reports(), *pending_reports()]
    events, records = ([r for r in reports if isinstance(r, dict) == is_event] for is_event in (True, False))
    delivery = canonical(Delivery(FORMAT_VERSION, records, events))
    (FOLDER / f"spool-{FORMAT_VERSION}.json.gz").write_bytes(gzip.compress(delivery, mtime=0))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        freeze(Path(folder))
        os.environ["AIRFLOW_HOME"] = folder  # This imports Airflow, which writes to its home.
        (FOLDER / "surface.txt").write_text("".join(f"{line}\n" for line in surface()))
