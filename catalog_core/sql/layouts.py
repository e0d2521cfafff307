"""The columns of a table that a statement makes, with what only its tokens keep: quotes, and types as spelled."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from catalog_core.sql.cursor import Cursor
from catalog_core.sql.lexer import to_text
from catalog_core.sql.model import STAR, ColumnDefinition, Creation, Statement
from catalog_core.sql.problems import TOO_DEEP, UnreadableError

_TYPE_WORDS = ("PRECISION", "VARYING", "WITH", "WITHOUT", "TIME", "ZONE")
_STAR_OPTIONS = ("EXCEPT", "EXCLUDE", "RENAME", "REPLACE", "ILIKE")


@dataclass
class Layouts:
    """Follows a session's definitions, since a table takes its columns from those that it is made from."""

    _casts: dict[str, str] = field(default_factory=dict)
    """By folded name, the type of each output that ends in a cast: `a::text, CAST(b AS int) AS c` has `a` and `c`."""
    _quoted: set[str] = field(default_factory=set)
    _star_options: list[str] = field(default_factory=list)

    def of(self, cursor: Cursor, statement: Statement) -> tuple[Creation, ...]:
        """The statement's `creates`, each with its `layout`."""
        if not (statement.creates or statement.temporaries):
            return ()
        for index, token in enumerate(() if TOO_DEEP in statement.unresolved else cursor.tokens):
            with suppress(UnreadableError):
                if token.kind == "quoted" and token.text[0] == '"':
                    self._quoted.add(token.name)
                elif token.key in ("::", "CAST", "TRY_CAST", "SAFE_CAST"):
                    self._casts.update(_read_cast(cursor.fork(index)))
                elif token.key in _STAR_OPTIONS and cursor.token(index - 1).text == STAR:
                    self._star_options.append(_read_star_option(cursor.fork(index)))
        return tuple(replace(each, layout=tuple(self._layout(each, statement))) for each in statement.creates)

    def _layout(self, creation: Creation, statement: Statement) -> Iterator[ColumnDefinition]:
        write = next((write for write in statement.writes if write.target == creation.table), None)
        derived = [(name, self._casts.get(name.casefold())) for name in (write and write.names) or [STAR]]
        for name, type in creation.columns or derived:
            if name == STAR:
                tables = {str(edge.source.table) for edge in (write.columns if write else ()) if edge.target == STAR}
                type = " ".join([*sorted(tables or map(str, statement.reads)), *self._star_options])
            yield ColumnDefinition(name, type, name in self._quoted)


def _read_star_option(cursor: Cursor) -> str:
    option = [cursor.take(), *(cursor.group().tokens if cursor.at("(") else [cursor.take()])]
    return " ".join(token.text.casefold() for token in option)


def _read_cast(cursor: Cursor) -> Iterator[tuple[str, str]]:
    name = cursor.token(-1).name
    if cursor.take().key == "::":
        start = cursor.index
        cursor.take()
        while cursor.accept(*_TYPE_WORDS) or (cursor.at("(") and cursor.group()):
            pass
        type = to_text(cursor.tokens[start : cursor.index])
    elif cursor.at("("):
        inner = cursor.group()
        name = (inner.until("AS") or [cursor.token()])[-1].name
        inner.take()
        type = to_text(inner.rest().tokens)
    else:
        return
    if not cursor.at(",", "FROM", ";"):
        cursor.accept("AS")
        name = cursor.take().name
    if cursor.at(",", "FROM", ";"):
        yield name.casefold(), type
