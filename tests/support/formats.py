"""What the frozen databases and spools hold, and what an API schema promises."""

from catalog_core.model.records import Code, RunError, Setting
from tests.support.programs import ROOT
from tests.support.reports import DAY, attempt, call, done, ran

FOLDER = ROOT / "tests" / "formats"
_LOAD = "INSERT INTO b SELECT x FROM a"


def applied_reports():
    return [ran(0, _LOAD, code=Code({"dag.py": "one"}), config={"conf": {"day": Setting(1)}}), done(5, ["b"], ["c"])]


def pending_reports():
    told = {"code": Code({"dag.py": "two"}), "config": {"conf": {"day": Setting(2)}}, "error": RunError("It broke.")}
    return [attempt("broken", "failed", DAY, calls=(call(DAY, rejected=_LOAD),), **told)]


def breaking_changes(old, new):
    """What a client that was written against the `old` OpenAPI schema could trip over in the `new`."""
    (gave, took, needed), (gives, takes, needs) = _terms(old), _terms(new)
    routes = {line.split(": ")[0] for line in gave}
    fields = {line.rpartition(" is ")[0] for line in gave if " is " in line}
    return sorted(
        [f"No longer: {line}" for line in (gave - gives) | (took - takes) if not line.endswith(" is null")]
        + [f"Now: {line}" for line in gives - gave if line.rpartition(" is ")[0] in fields]
        + [f"Now needed: {line}" for line in needs - needed if line.split(": ")[0] in routes]
    )


def _terms(api):
    """What each route gives, takes and needs, a line for each."""
    gives, takes, needs = set(), set(), set()
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}: "
            reply = operation["responses"].get("200", {}).get("content", {}).get("application/json", {})
            gives |= {f"{route}answers", *_shapes(api, reply.get("schema", {}), f"{route}reply", values=False)}
            for parameter in operation.get("parameters", ()):
                takes |= set(_shapes(api, parameter["schema"], route + parameter["name"], values=True))
                needs |= {route + parameter["name"]} if parameter.get("required") else set()
    return gives, takes, needs


def _shapes(api, schema, place, *, values, within=()):
    if reference := schema.get("$ref"):
        if reference not in within:
            named = api["components"]["schemas"][reference.rpartition("/")[2]]
            yield from _shapes(api, named, place, values=values, within=(*within, reference))
        return
    if "type" in schema:
        yield f"{place} is {schema['type']}"
    yield from (f"{place} may be {value}" for value in schema.get("enum", ()) if values)
    parts = [(place, choice) for choice in schema.get("anyOf", ())]
    parts += [(f"{place}.{name}", field) for name, field in schema.get("properties", {}).items()]
    parts += [(f"{place}[]", schema["items"])] if "items" in schema else []
    for inner, part in parts:
        yield from _shapes(api, part, inner, values=values, within=within)
