"""What a session knows of its tables' columns: from the script itself, and else from the catalog."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from catalog_core.sql.columns.rows import Field, Origin, Rows, stack_by_name
from catalog_core.sql.model import STAR, Name, Schemas, Table
from catalog_core.sql.names import UNREAD_TABLES, Temporary, is_unknown

UNKNOWN_ROWS = Rows((Field(STAR, frozenset([Origin(UNREAD_TABLES, STAR)])),))

_Key = tuple[bool, str]


@dataclass
class ColumnMemory:
    """Takes complete names, and a `Temporary` for each temporary object."""

    schemas: Schemas
    made: dict[_Key, Rows] = field(default_factory=dict)
    """The tables that the script made or changed. Of a permanent one, only the names of its columns count."""
    _looked_up: dict[Name, Rows] = field(default_factory=dict)

    def copy(self) -> "ColumnMemory":
        return replace(self, made=dict(self.made))

    def describe(self, name: Name) -> Rows:
        """A permanent table's columns are their own origins. A temporary one's are those of what it was given."""
        made = self.made.get(_key(name))
        if isinstance(name, Temporary):
            return made or UNKNOWN_ROWS
        if made:
            fields = (_own(name, each.name)._replace(excluded=each.excluded) for each in made.shown)
            return Rows((*fields, _own(name, STAR)._replace(hidden=True, unlikely=True)))
        if name not in self._looked_up:
            columns = self.schemas(name) if isinstance(name, Table) and not is_unknown(name) else None
            fields = (_own(name, column) for column in columns or ())
            self._looked_up[name] = Rows((*fields, _own(name, STAR)._replace(hidden=bool(columns))))
        return self._looked_up[name]

    def create(self, name: Name, rows: Rows | None) -> None:
        self.made[_key(name)] = rows or UNKNOWN_ROWS

    def add(self, name: Temporary, rows: Rows | None) -> None:
        self.made[_key(name)] = stack_by_name(self.describe(name), rows or Rows())

    def alter(self, name: Name, change: Callable[[Rows], Rows]) -> None:
        self.made[_key(name)] = change(self.describe(name))

    def rename(self, renames: list[tuple[Name, Name]]) -> None:
        """Apply renames in order, except that a swap is simultaneous."""
        is_swap = len(renames) == 2 and renames[0] == renames[1][::-1]
        before = [self.describe(old) for old, _ in renames]
        for (old, new), rows in zip(renames, before, strict=True):
            self.made[_key(new)] = rows if is_swap else self.describe(old)
            if not is_swap and _key(old) != _key(new):
                self.drop(old)

    def drop(self, name: Name) -> None:
        self.made.pop(_key(name), None)


def emptied(rows: Rows) -> Rows:
    """The same columns, holding nothing."""
    return Rows(tuple(Field(each.name, excluded=each.excluded) for each in rows.shown))


def _key(name: Name) -> _Key:
    return isinstance(name, Temporary), str(name).lower()


def _own(table: Name, column: str) -> Field:
    return Field(column, frozenset([Origin(table, column)]))
