"""The row that CONTRIBUTING.md shows is all that a new system needs."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]

# In a process of its own, since the table is read on import.
PROGRAM = """
import json, sys
from types import ModuleType, SimpleNamespace

table = sys.modules["catalog_core.model.systems"] = ModuleType("catalog_core.model.systems")
exec(sys.stdin.read(), vars(table))

from sqlalchemy import make_url

from airflow_plugin.targets import is_database, sql_target, url_target
from tests.support.catalogs import Client, outcomes
from tests.support.reports import attempt, call, done, published, ran, table

connection = SimpleNamespace(conn_id="dw", conn_type="acme_sql", host="DB1", port=None, schema="shop", extra=None)
assert is_database(connection)
by_hook, by_engine = sql_target(connection), url_target(make_url("acmedb+native://etl:pw@db1:7100/shop"))
client = Client(sys.argv[1])
client.send(
    published(0, "INSERT INTO Orders SELECT * FROM ONLY designed", task="design", target=by_hook),
    ran(1, "INSERT INTO orders SELECT * FROM ONLY by_hook", task="hook", target=by_hook),
    ran(2, "INSERT INTO main.ORDERS SELECT * FROM by_engine", task="engine", target=by_engine),
    done(3, [table("shop.main.by_event", "acme://db1:7100")], [table("shop.main.orders", "acme://db1:7100")]),
    done(4, [table("main.by_jdbc", "jdbc:acmedb://db1/shop")], [table("Shop.Main.Orders", "acmedb://db1")], "spark"),
    attempt("bad", "failed", 5, calls=(call(5, "DELETE FROM orders", rejected="SELECT 1 / 0", target=by_hook),)),
)
print(json.dumps({
    "datasets": sorted(dataset["qualified_name"] for dataset in client.get("/datasets")["datasets"]),
    "edges": sorted(client.edges(table("shop.main.orders", "acme://db1"))),
    "rejected": outcomes(client.get("/runs/bad")),
}))
"""


def test_its_connections_engines_events_and_sql_meet_at_one_dataset(tmp_path):
    row = re.search(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)[1]
    table = (ROOT / "catalog_core/model/systems.py").read_text().replace("\nSYSTEMS = (\n", f"\nSYSTEMS = (\n{row},")
    command = [sys.executable, "-c", PROGRAM, f"sqlite:///{tmp_path}/catalog.db"]
    found = json.loads(subprocess.check_output(command, input=table, text=True, cwd=ROOT))

    sources = ["by_engine", "by_event", "by_hook", "by_jdbc", "designed"]
    assert found["datasets"] == [f"acme://default/db1:7100/shop/main/{name}" for name in [*sources, "orders"]]
    assert found["edges"] == [[name, "orders", "design" if name == "designed" else "runtime"] for name in sources]
    # It has PostgreSQL's grammar, which promises nothing of its transactions.
    assert found["rejected"] == {"orders": "unknown"}
