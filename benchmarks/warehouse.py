"""A synthetic warehouse, and the truth about its graph.

Tables lie in four layers. Each table outside the first is built daily by one Airflow task from one to five earlier
tables, a few of which are hubs. A DAG holds 20 tasks.
"""

import random
from dataclasses import dataclass, field

COLUMN_TYPES = {"id": "int8", "cnt": "int4", "amt": "numeric", "name": "text", "at": "timestamp", "flag": "bool"}
_NOUNS = "user order item shop city coupon refund visit click pay stock route device brand plan"
_LAYERS = (("ods", 0.25), ("dwd", 0.55), ("dws", 0.8), ("ads", 1.0))  # With the cumulative share of tables.
_HUBS = 3


@dataclass(eq=False)
class Table:
    name: str
    columns: list[str]
    dag: str = ""
    inputs: list["Table"] = field(default_factory=list, repr=False)
    readers: list["Table"] = field(default_factory=list, repr=False)

    @property
    def task(self) -> str:
        return "build_" + self.name.rpartition(".")[2]

    def downstream(self, depth: int) -> set[str]:
        seen: set[Table] = set()
        level = {self}
        while level and depth:
            level = {reader for source in level for reader in source.readers} - seen
            seen, depth = seen | level, depth - 1
        return {found.name for found in seen}


def build_tables(count: int) -> list[Table]:
    """Each table comes after its inputs. Source tables that nothing reads are left out."""
    rng = random.Random(1)
    vocabulary = [f"{noun}_{kind}" for noun in _NOUNS.split() for kind in COLUMN_TYPES]
    tables: list[Table] = []
    hubs: list[Table] = []
    previous = sources = 0
    for layer, share in _LAYERS:
        first = len(tables)
        for index in range(first, int(count * share)):
            table = Table(f"dw.{layer}.t{index:05}", rng.sample(vocabulary, 12))
            if layer != "ods":
                table.dag = f"dw_daily_{(index - sources) // 20:04}"
                for _ in range(rng.randint(1, 5)):
                    low, high = (first, index) if index > first and rng.random() < 0.2 else (previous, first)
                    source = rng.choice(hubs) if rng.random() < 0.15 else tables[rng.randrange(low, high)]
                    if source not in table.inputs:
                        table.inputs.append(source)
                        source.readers.append(table)
            tables.append(table)
        hubs += tables[first : first + 2]
        previous, sources = first, sources or len(tables)
    return [table for table in tables if table.inputs or table.readers]


def sample(tables: list[Table], count: int = 20) -> list[Table]:
    """Tables to ask about: the three that are read most, and others that are read at all."""
    read = sorted((table for table in tables if table.readers), key=lambda table: -len(table.readers))
    return read[:_HUBS] + random.Random(1).sample(read[_HUBS:], min(count, len(read)) - _HUBS)
