"""Tokens to a syntax tree: the one place that runs sqlglot's parser, and guards the process against it."""

import logging
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token as ParserToken
from sqlglot.tokenizer_core import TokenType

from catalog_core.sql.dialects import Dialect
from catalog_core.sql.lexer import Token, to_text
from catalog_core.sql.limits import MAX_NESTING, MAX_STATEMENT_TOKENS, MAX_TYPE_NESTING, MAX_VALUE_LENGTH
from catalog_core.sql.names import BIND, LINK, UNKNOWN
from catalog_core.sql.problems import SYNTAX, TOO_DEEP, TOO_LONG, UnreadableError

_T = TypeVar("_T")

_PARSE_AS = {"athena": "trino"}  # Athena's own parser drops its options in early releases.
_FALLBACKS = (
    *("", "postgres", "bigquery", "mysql", "snowflake", "databricks", "tsql", "duckdb", "oracle", "clickhouse"),
    *("trino", "redshift", "sqlite"),
)
_WITH_BACKTICKS = ("bigquery", "mysql", "databricks")
_START = Token("symbol", "", ";")
_STATEMENTS = (exp.Query, exp.Values, exp.Pivot, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.MultitableInserts)
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE}
_PARAMETER = re.compile(rf"{BIND}|^[?$:]\d+$")
_PUNCTUATION = {".", ",", "(", ")", "="}
_BEFORE_LITERAL = {"DATE", "TIME", "TIMESTAMP", "INTERVAL", "ESCAPE", "DIRECTORY"}

# The parser backtracks, on some inputs exponentially. Nodes that it builds and discards count against this budget.
_NODES_PER_TOKEN = 20
_SPARE_NODES = 20_000

_RETRIED_TOKENS = 60_000
"""How many tokens of one statement are parsed again in other dialects, all told."""

_MEBIBYTE = 2**20
_STACK_PER_TOKEN = 2_048
_stack_size_lock = threading.Lock()

# sqlglot's warnings quote the SQL. The filter drops only those that are logged while this module is parsing.
_parsing = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda _record: not _parsing.get())


def parse(tokens: list[Token], dialect: Dialect) -> exp.Expr:
    """Parse a query or a change to rows. Raises `UnreadableError`.

    Other dialects are tried in turn, since engines borrow each other's syntax faster than sqlglot follows.
    """
    tokens = [_plain(token, previous, dialect) for previous, token in pairwise([_START, *tokens])]
    own = _PARSE_AS.get(dialect.name, dialect.name)
    as_written = (own,) if own or not any(token.text.startswith("`") for token in tokens) else _WITH_BACKTICKS
    for name in list(dict.fromkeys(as_written + _FALLBACKS))[: 1 + _RETRIED_TOKENS // (len(tokens) + 1)]:
        other = sqlglot.Dialect.get_or_raise(name)
        try:
            tree = _parse_as(
                to_text(tokens if name in as_written else (_requoted(token, other) for token in tokens)), other
            )
        except RecursionError:
            raise UnreadableError(TOO_DEEP) from None
        except UnreadableError:
            raise
        except Exception as error:  # On odd input sqlglot raises more than its own errors.
            if str(error).startswith("Maximum number of AST nodes"):
                raise UnreadableError(TOO_DEEP) from None
            continue
        if isinstance(tree, _STATEMENTS):
            return tree
    raise UnreadableError(SYNTAX)


def _requoted(token: Token, dialect: sqlglot.Dialect) -> Token:
    """A name stays a name and a string a string, though the dialect has other quotes."""
    if token.kind == "string":
        return token._replace(text=exp.Literal.string(token.value).sql(dialect))
    if token.kind == "quoted" and token.text[0] != dialect.IDENTIFIER_START:
        end = dialect.IDENTIFIER_END
        parts = token.name.split(".") if token.text[0] == "`" and "/" not in token.text else [token.name]
        return token._replace(
            text=".".join(f"{dialect.IDENTIFIER_START}{part.replace(end, end * 2)}{end}" for part in parts)
        )
    return token


def _plain(token: Token, previous: Token, dialect: Dialect) -> Token:
    """The token in a form that every dialect parses."""
    text = token.text
    is_joined = token.kind == previous.kind == "word" and not token.spaced  # Only a respelling joins words so.
    if (text.isidentifier() and text != UNKNOWN and not is_joined) or text in _PUNCTUATION:
        return token
    if token.kind == "word" and not (dialect.family == "snowflake" and text[1:].isdigit() and text[0] == "$"):
        text = _PARAMETER.sub(UNKNOWN, text)
        if dialect.family == "oracle" and text[0] != "@":
            text = text.replace("@", LINK)
        if text == UNKNOWN and previous.key in _BEFORE_LITERAL:
            text = f"'{UNKNOWN}'"
    elif token.kind == "string" and (text.startswith(("$", "q", "Q")) or len(text) > MAX_VALUE_LENGTH):
        text = f"'{UNKNOWN}'"
    elif token.key == "%%":
        text = "%"
    return Token(token.kind, text, token.key, token.spaced or is_joined)


def _parse_as(sql: str, dialect: sqlglot.Dialect) -> exp.Expr | None:
    tokens = dialect.tokenize(sql)
    if len(tokens) > MAX_STATEMENT_TOKENS:
        raise UnreadableError(TOO_LONG)
    _check_nesting(tokens, dialect)

    def run() -> exp.Expr | None:
        mark = _parsing.set(True)
        try:
            (tree,) = dialect.parser(max_nodes=_SPARE_NODES + _NODES_PER_TOKEN * len(tokens)).parse(tokens, sql)
            return tree
        finally:
            _parsing.reset(mark)

    return _with_stack(len(tokens) * _STACK_PER_TOKEN, run)


def _check_nesting(tokens: list[ParserToken], dialect: sqlglot.Dialect) -> None:
    """`STRUCT(` may open a type or a call. The parser tries both, so each such level multiplies its work."""
    ambiguous: list[bool] = []
    for previous, token in pairwise(tokens):
        if token.token_type in _OPENING:
            ambiguous.append(previous.token_type in dialect.parser_class.TYPE_TOKENS)
            if len(ambiguous) > MAX_NESTING or sum(ambiguous) > MAX_TYPE_NESTING:
                raise UnreadableError(TOO_DEEP)
        elif token.token_type in _CLOSING and ambiguous:
            ambiguous.pop()


def _with_stack(size: int, function: Callable[[], _T]) -> _T:
    """Call the function with this many bytes of stack to spare.

    The compiled parser ignores the recursion limit and crashes when its stack runs out. Counting brackets is not
    enough, because the grammar also nests without them. But it cannot nest deeper than it has tokens.
    """
    if size < _MEBIBYTE:
        return function()
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="runchain-sql") as executor:
        with _stack_size_lock:
            usual = threading.stack_size((size // _MEBIBYTE + 8) * _MEBIBYTE)
            try:
                result = executor.submit(function)
            finally:
                threading.stack_size(usual)
        return result.result()
