"""The engine runs behind a run, with links to their logs."""

import re
from collections.abc import Collection
from datetime import timedelta
from urllib.parse import quote

from catalog_core.addresses import web_link
from catalog_core.answers.access import View
from catalog_core.answers.models.runs import Engine, RunDetail
from catalog_core.answers.runs import Family
from catalog_core.model.declarations import Instance
from catalog_core.model.records import EngineRun
from catalog_core.store import declarations
from catalog_core.times import now

# Logs begin before a run is reported, and end after.
_MARGIN = timedelta(minutes=1)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def list_engines(view: View, family: Family, run: RunDetail) -> list[Engine]:
    found = {engine for facts in family.facts_by_id.values() for engine in facts.engines}
    instances = declarations.load_registry(view.connection).instances.values() if found else ()
    nearby = [instance for instance in instances if instance.environment == family.facts.environment]
    used = {dataset.instance for dataset in run.reads} | {dataset.instance for dataset in run.writes}
    start, end = family.row.began - _MARGIN, (family.row.ended_at or now()) + _MARGIN
    times = {"start": start, "end": end}
    values = {name: f"{at:%Y-%m-%dT%H:%M:%SZ}" for name, at in times.items()}
    values |= {f"{name}_ms": str(int(at.timestamp() * 1_000)) for name, at in times.items()}

    engines: dict[str, Engine] = {}
    # Several reporters may tell of one id, and only some of them with a link.
    for engine in sorted(
        found, key=lambda engine: (engine.application_id, bool(engine.url), engine.system, engine.url)
    ):
        template = _template(engine, [i for i in instances if i.id in used]) or _template(engine, nearby)
        url = _filled(template, values | {"id": engine.application_id}) if template else engine.url
        engines[engine.application_id] = Engine(
            system=engine.system, application_id=engine.application_id, url=web_link(url)
        )
    return sorted(engines.values(), key=lambda engine: (engine.system, engine.application_id))


def _template(engine: EngineRun, instances: Collection[Instance]) -> str | None:
    """None where several instances could be meant."""
    systems = [engine.system, "yarn"] if engine.application_id.startswith("application_") else [engine.system]
    for system in systems:
        if templates := {instance.log_links[system] for instance in instances if system in instance.log_links}:
            return templates.pop() if len(templates) == 1 else None
    return None


def _filled(template: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(
        lambda match: quote(values[match[1]], safe="") if match[1] in values else match[0], template
    )
