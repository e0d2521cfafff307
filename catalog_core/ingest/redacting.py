"""Mask a secret in what a task reported before it knew of it.

A worker that fetches such a secret sends its earlier report again, masked, with `redacts` set. Each stored text that
differs between the two is overwritten under its old digest. So the secret is also gone from other runs that share the
text, and does not come back with their next start.
"""

from collections.abc import Iterable

import msgspec
import sqlalchemy as sa

from catalog_core.evidence.deriving import Derived
from catalog_core.evidence.packing import unpack
from catalog_core.masking import is_masked_form
from catalog_core.model.records import RunReport
from catalog_core.store import contents, evidence
from catalog_core.store.evidence import Evidence


def redact(connection: sa.Connection, reported_ids: Iterable[str]) -> None:
    """It does nothing until both reports are stored, so they may come in either order."""
    records = [one for one in evidence.load(connection, reported_ids) if one.format == "record/2"]
    for later in (one for one in records if b'"redacts":' in one.body):
        report, masked = _read(connection, later)
        for earlier in (one for one in records if one.reported_id == later.reported_id and one != later):
            if (read := _read(connection, earlier))[0].observed_at == report.redacts:
                clear = read[1]
                forms = [masked[digest] for digest in sorted(masked.keys() - clear.keys())]
                for digest in clear.keys() - masked.keys():
                    fitting = (form for form in forms if is_masked_form(form.decode(), clear[digest].decode()))
                    if form := max(fitting, key=len, default=None):
                        contents.overwrite(connection, digest, form)


def _read(connection: sa.Connection, one: Evidence) -> tuple[RunReport, dict[str, bytes]]:
    """The report, and all content that it names or that is derived from it."""
    named = contents.load_named(connection, [one.body])
    report = msgspec.json.decode(unpack(one.body, one.format, named.__getitem__), type=RunReport)
    derived = Derived()
    derived.add(report, one.environment)
    return report, named | derived.contents
