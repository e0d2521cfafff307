"""SQL client programs: which server a call reaches, and the SQL that it runs there."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from catalog_core import search_path
from catalog_core.addresses import without_credentials
from catalog_core.model.notices import UnreadableError, notice
from catalog_core.model.records import RunSql, SqlScript, SqlTarget
from catalog_core.model.systems import System
from catalog_core.partial_names import UNKNOWN, is_known, on_host, unnamed
from catalog_core.sources.commands.calls import OPERAND, Call, Finding, options_in
from catalog_core.sources.sql_variables import with_hive_variables, with_psql_variables

Given = dict[str, list[str]]
"""The values of a call's options, by role."""

_TEXT_ROLES = ("first_file", "first_sql", "file", "sql")
_ROLES = (*_TEXT_ROLES, "url", "host", "port", "database", "schema", "profile", "variable", "setting", "others")
_CONNINFO = {"host": "host", "hostaddr": "host", "port": "port", "dbname": "database", "service": "profile"}
_CONNINFO |= {"options": "options"}
_METASTORE = re.compile(r"(?:spark\.(?:hadoop\.)?)?hive\.metastore\.uris=(.+)")
_CATALOG = re.compile(r"spark\.sql\.defaultCatalog=(?!spark_catalog\Z)")
_RECONNECTS = re.compile(r"(?:^|;)[ \t]*(?:\\c|\\connect|\\r|!connect|connect(?!\s+by)|\.open)[ \t]", re.I | re.M)
_OWN_LINES = {
    system: re.compile(rf"^[ \t]*{sign}(?P<word>[A-Za-z]+)(?P<rest>.*)", re.MULTILINE)
    for system, sign in {"postgres": r"\\", "sqlite": r"\.", "hive": "!"}.items()
}
_COSMETIC = {"timing", "set", "pset", "echo", "encoding", "a", "t", "x", "q", "quit", "exit", "outputformat"}
_COSMETIC |= {"mode", "header", "headers", "separator", "nullvalue", "timeout", "bail"}
# In MySQL's client these need no semicolon. `USE INDEX` is a hint within a query.
_MYSQL_USE = re.compile(
    r"^[ \t]*(?:use|\\u)[ \t]+(?!index\b|key\b)(`[^`\n]+`|[\w$-]+)(?=[ \t]*(?:$|;|\r|#|-- ))", re.I | re.M
)
_INCLUDES = re.compile(
    r"(?:^|(?<=;))[ \t]*(?:source|\\\.|\\ir?|\\include(?:_relative)?|!run)"
    r"[ \t]+[^\s;./]{0,250}[./][^\s;]{1,1000}[ \t]*(?:;|\r?$)",
    re.I | re.M,
)
_LEAVES = re.compile(r"(?<=;)\s{0,80}(?:exit|quit)[\s;]*\Z", re.IGNORECASE)
_MAX_ADDRESS_LENGTH = 1_000


@dataclass(frozen=True)
class Usage:
    """How a program is called. Each role lists the options that play it, and `others` say nothing of data."""

    dialect: str | None = None
    """Where it is not that of the program's system."""
    sql: str = ""
    file: str = ""
    first_sql: str = ""
    first_file: str = ""
    """These two are run before the rest, wherever they stand."""
    url: str = ""
    host: str = ""
    port: str = ""
    database: str = ""
    schema: str = ""
    profile: str = ""
    """Names settings that say where to connect."""
    variable: str = ""
    setting: str = ""
    others: str = ""
    attached: str = ""
    """Options whose value, if they have one, follows with no space."""
    operands: str = ""
    """The roles of the words that follow no option, in order."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """By role, the variable that stands in for a missing option."""


@dataclass(frozen=True)
class Client:
    system: System
    usage: Usage

    def __call__(self, call: Call) -> Iterator[Finding]:
        given, texts = self._read_options(call)
        target = self._target(call, given)
        selected: list[str] = []
        if not is_known(f"{target.database} {target.schema}"):
            if self.system.name == "postgres":
                raise UnreadableError(notice("client_database_unknown", program=call.program))
            selected.append(self._lost)
            target = SqlTarget(target.namespace, target.dialect)
        if given["options"] and (schemas := search_path.in_options(given["options"][-1])):
            path = search_path.as_sql(schemas) if search_path.are_known(schemas) else UNKNOWN
            selected.append(f"SET search_path TO {path};")
        for position, text in enumerate(texts, start=1):
            if text.strip(" \n;") == UNKNOWN:
                yield notice("client_sql_at_runtime", program=call.program)
                selected += [self._lost] * (position < len(texts))
            elif moves := _RECONNECTS.search(text):
                selected.append(self._filled(text[: moves.start()], given))
                yield notice("client_reconnects", program=call.program)
                break
            else:
                selected.append(self._filled(text, given))
        if selected:
            yield RunSql(SqlScript(target, tuple(selected)))

    @property
    def _lost(self) -> str:
        """After this statement, only names that are written in full are trusted."""
        own = {"trino": f"USE {UNKNOWN}.{UNKNOWN};", "postgres": f"SET search_path TO {UNKNOWN};", "sqlite": ""}
        return own.get(self.system.name, f"USE {UNKNOWN};")

    def _read_options(self, call: Call) -> tuple[Given, list[str]]:
        roles = {option: role for role in _ROLES for option in getattr(self.usage, role).split()}
        operands = self.usage.operands.split()
        given: Given = defaultdict(list)
        texts: list[str] = []
        for option, value in options_in(call.words[1:], list(roles), self.usage.attached.split()):
            if option != OPERAND:
                role = roles.get(option, "others")
            elif value == UNKNOWN and self.system.instance != "file":
                role = "unknown"
            elif operands == ["sql"]:  # Any number of statements may follow.
                role = "sql"
            else:
                role = operands.pop(0) if operands else "stray"
            if role in ("sql", "file"):
                texts.append(value if role == "sql" else call.read(value))
            given[role].append(value)
        texts = [*map(call.read, given["first_file"]), *given["first_sql"], *(texts or [call.stdin or UNKNOWN])]
        if self.system.name == "postgres":
            _spread_connection_string(given)
        for role, name in self.usage.environment.items():
            given[role] = given[role] or list(filter(None, [call.variable(name)]))
        return given, texts

    def _target(self, call: Call, given: Given) -> SqlTarget:
        last = defaultdict(str, {role: values[-1] for role, values in given.items() if values})
        dialect = self.usage.dialect or self.system.dialect
        scheme, host, port, path = self.system.name, last["host"], last["port"], ""
        if self.system.instance == "file":
            if last["path"] in ("", ":memory:") or call.host or not is_known(file := call.path(last["path"])):
                raise UnreadableError(notice("client_file_unknown", program=call.program))
            return SqlTarget(f"{scheme}://{file}", dialect)
        if last["url"]:
            prefix, _, rest = without_credentials(last["url"]).rpartition("://")
            host, _, path = rest.partition("/")
            scheme = scheme if scheme != "hive" else prefix.removeprefix("jdbc:") or "hive2"
            port = port or ("443" if prefix == "https" else "")
        for setting in given["setting"]:
            if _CATALOG.match(setting):
                raise UnreadableError(notice("client_other_catalog", program=call.program))
            if (uris := _METASTORE.fullmatch(setting)) and not last["url"]:
                host = uris[1].replace("thrift://", "")
        if host and not host.startswith("/"):
            namespace = on_host(f"{scheme}://{host}{f':{port}' if port and ':' not in host else ''}", call.host)
        else:
            # A word that is not known may hold any options at all.
            labels = [call.host, posixpath.basename(last["profile"]), port, last["unknown"]]
            namespace = unnamed(self.system.name, ".".join(filter(None, labels)))
        if not is_known(f"{namespace} {last['profile']}") or len(namespace + path) > _MAX_ADDRESS_LENGTH:
            raise UnreadableError(notice("client_server_unknown", program=call.program))
        catalog, _, schema = path.partition("/")
        database = UNKNOWN if last["stray"] else last["database"] or catalog or last["unknown"]
        return SqlTarget(namespace, dialect, database[:250] or None, (last["schema"] or schema)[:250] or None)

    def _filled(self, text: str, given: Given) -> str:
        variables, settings = (dict(pair.partition("=")[::2] for pair in given[r]) for r in ("variable", "setting"))
        if self.system.name == "hive":
            text = with_hive_variables(text, variables, settings)
        elif self.system.name == "postgres":
            text = with_psql_variables(text, variables)
        elif self.system.name == "mysql":
            text = _MYSQL_USE.sub(r"USE \1;", text)
        # A file that the SQL itself names is not read, and may choose another database.
        text = _INCLUDES.sub(lambda line: f"{line[0].rstrip().rstrip(';')};\n{self._lost}", text)
        own_line = _OWN_LINES.get(self.system.name)
        return _LEAVES.sub("", own_line.sub(_as_statement, text) if own_line else text)


def _as_statement(line: re.Match[str]) -> str:
    """A line that is meant for the client ends with no semicolon, and would swallow the next statement."""
    if line["word"] in _COSMETIC:
        return ""
    return f"COPY{line['rest']};" if line["word"].lower() == "copy" else f"{line[0]};"


def _spread_connection_string(given: Given) -> None:
    """psql takes a URI, or `host=... dbname=...`, in the place of a database."""
    if given["database"] and re.search("://|=", given["database"][-1]):
        text = given["database"].pop()
        given["url"] += [text] if "://" in text else []
        for key, quoted, bare in re.findall(r"(\w+)\s*=\s*(?:'([^']*)'|((?:\\.|[^\s'&])+))", text):
            given[_CONNINFO.get(key, "others")].append(unquote(bare) if "://" in text else quoted or bare)
