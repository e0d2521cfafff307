"""Fuzz one reader with atheris, as in `python -m tests.full.fuzz sql -runs=10000`. It may only refuse with a reason."""

import io
import json
import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["catalog_core"]):
    from catalog_core import sql
    from catalog_core.errors import InvalidInputError
    from catalog_core.evidence.deriving import Derived, records_in
    from catalog_core.identity.names import Spelling
    from catalog_core.identity.registry import Registry
    from catalog_core.masking import Masker
    from catalog_core.model.records import DatasetRef
    from catalog_core.sources.event_files import read_events
    from catalog_core.sources.event_texts import EventMasker
    from catalog_core.sources.openlineage import check_event

from tests.support.reports import columns, event, linked_to, path, renamed_from, table, task_event

MASKER = EventMasker()
DIALECTS = [None, "postgres", "mysql", "hive", "spark", "trino", "snowflake", "bigquery", "tsql", "oracle"]


def read_file(data):
    for item in read_events(io.BufferedReader(io.BytesIO(data))):
        if not item.problem:
            masked = MASKER.mask(item.value)
            try:
                check_event(masked)
            except InvalidInputError:
                continue
            for record in records_in(masked, "openlineage"):
                Derived().add(record, "default")


def read_name(data):
    namespace, _, name = data.decode(errors="replace").partition("\n")
    assert Registry().resolve(Spelling(DatasetRef(namespace, name), "default")).identity.qualified_name


def read_sql(data):
    text = data.decode(errors="replace")
    with suppress(InvalidInputError):
        sql.analyse(text, DIALECTS[len(data) % len(DIALECTS)])
    sql.shape_of(Masker(["secret"]).sql(text))


_EVENTS = [
    task_event("START", "r", 1, reads=[table("a", **columns("x"))], writes=[path("b/dt=1", **linked_to(table("b")))]),
    event("COMPLETE", "r", 1, writes=[table("b", **renamed_from("a"))], job_facets={"sql": {"query": "DROP TABLE a"}}),
]
_NAMES = [
    'postgres://u:p@[::1]:5432\ndw."A b".c',
    "s3a://lake\n/a/dt=1/%2F",
    "kafka://a:1,b:2\nt",
    "jdbc:hive2://h/d\nt",
]
_SQL = [
    "WITH c AS (SELECT a.x FROM a JOIN b USING (k)) INSERT INTO t SELECT * FROM c; -- secret",
    "MERGE INTO t USING s ON t.k = s.k WHEN MATCHED THEN UPDATE SET x = '{{ ds }}'; ALTER TABLE t RENAME TO u",
    "DO $$ BEGIN CREATE TEMP TABLE t AS SELECT 1; END $$; COPY t FROM 's3://b/k' CREDENTIALS 'x'",
]
READERS = {"events": (read_file, map(json.dumps, _EVENTS)), "names": (read_name, _NAMES), "sql": (read_sql, _SQL)}

if __name__ == "__main__":
    logging.disable()
    reader, seeds = READERS[sys.argv[1]]
    corpus = Path(tempfile.mkdtemp())
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_text(seed)
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], reader)
    atheris.Fuzz()
