"""SQL client programs: which server a call reaches, and the SQL that it runs there."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from catalog_core import sql
from catalog_core.addresses import without_credentials
from catalog_core.model.records import RunSql, SqlScript, SqlTarget
from catalog_core.places import UNKNOWN, is_known, on_host, search_path_in, unnamed
from catalog_core.sources.commands.calls import OPERAND, Call, Finding, UnreadableError, options_in

Given = dict[str, list[str]]
"""The values of a call's options, by role."""

_TEXT_ROLES = ("first_file", "first_sql", "file", "sql")
_ROLES = (*_TEXT_ROLES, "url", "host", "port", "database", "schema", "profile", "variable", "setting", "others")
_CONNINFO = {"host": "host", "hostaddr": "host", "port": "port", "dbname": "database", "service": "profile"}
_CONNINFO |= {"options": "options"}
_METASTORE = re.compile(r"(?:spark\.(?:hadoop\.)?)?hive\.metastore\.uris=(.+)")
_CATALOG = re.compile(r"spark\.sql\.defaultCatalog=(?!spark_catalog\Z)")
_MAX_ADDRESS_LENGTH = 1_000


@dataclass(frozen=True)
class Client:
    """Each role lists the options that play it. `others` take a value that says nothing of data."""

    scheme: str
    dialect: str | None = None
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

    def __call__(self, call: Call) -> Iterator[Finding]:
        given, texts = self._read_options(call)
        target = self._target(call, given)
        selected: list[str] = []
        if not is_known(f"{target.database} {target.schema}"):
            if self.scheme == "postgres":
                raise UnreadableError(f"Which database {call.program} opens cannot be told from the command.")
            selected.append(self._lost)
            target = SqlTarget(target.namespace, target.dialect)
        if given["options"]:
            selected += [f"SET search_path TO {path};" for path in [search_path_in(given["options"][-1])] if path]
        variables, settings = (dict(pair.partition("=")[::2] for pair in given[r]) for r in ("variable", "setting"))
        for position, text in enumerate(texts, start=1):
            if text.strip(" \n;") == UNKNOWN:
                yield f"The SQL that {call.program} runs is made or fetched as the command runs, so it was not read."
                selected += [self._lost] * (position < len(texts))
                continue
            script = sql.read_client_script(text, target.dialect, variables, settings, after_include=self._lost)
            selected.append(script.sql)
            if script.connects_elsewhere:
                yield f"The SQL that {call.program} runs connects elsewhere, and what follows that was not read."
                break
        if selected:
            yield RunSql(SqlScript(target, tuple(selected)))

    @property
    def _lost(self) -> str:
        """After this statement, only names that are written in full are trusted."""
        own = {"trino": f"USE {UNKNOWN}.{UNKNOWN};", "postgres": f"SET search_path TO {UNKNOWN};", "sqlite": ""}
        return own.get(self.scheme, f"USE {UNKNOWN};")

    def _read_options(self, call: Call) -> tuple[Given, list[str]]:
        roles = {option: role for role in _ROLES for option in getattr(self, role).split()}
        operands = self.operands.split()
        given: Given = defaultdict(list)
        texts: list[str] = []
        for option, value in options_in(call.words[1:], list(roles), self.attached.split()):
            if option != OPERAND:
                role = roles.get(option, "others")
            elif value == UNKNOWN and self.scheme != "sqlite":
                role = "unknown"
            elif operands == ["sql"]:  # Any number of statements may follow.
                role = "sql"
            else:
                role = operands.pop(0) if operands else "stray"
            if role in ("sql", "file"):
                texts.append(value if role == "sql" else call.read(value))
            given[role].append(value)
        texts = [*map(call.read, given["first_file"]), *given["first_sql"], *(texts or [call.stdin or UNKNOWN])]
        if self.scheme == "postgres":
            _spread_connection_string(given)
        for role, name in self.environment.items():
            given[role] = given[role] or list(filter(None, [call.variable(name)]))
        return given, texts

    def _target(self, call: Call, given: Given) -> SqlTarget:
        last = defaultdict(str, {role: values[-1] for role, values in given.items() if values})
        dialect, scheme, host, port, path = self.dialect or self.scheme, self.scheme, last["host"], last["port"], ""
        if scheme == "sqlite":
            if last["path"] in ("", ":memory:") or call.host or not is_known(file := call.path(last["path"])):
                raise UnreadableError("Which database file sqlite3 opens cannot be told from the command.")
            return SqlTarget(f"sqlite://{file}", dialect)
        if last["url"]:
            prefix, _, rest = without_credentials(last["url"]).rpartition("://")
            host, _, path = rest.partition("/")
            scheme = scheme if scheme != "hive" else prefix.removeprefix("jdbc:") or "hive2"
            port = port or ("443" if prefix == "https" else "")
        for setting in given["setting"]:
            if _CATALOG.match(setting):
                raise UnreadableError(f"{call.program} is given another default catalog, so its SQL was not read.")
            if (uris := _METASTORE.fullmatch(setting)) and not last["url"]:
                host = uris[1].replace("thrift://", "")
        if host and not host.startswith("/"):
            namespace = on_host(f"{scheme}://{host}{f':{port}' if port and ':' not in host else ''}", call.host)
        else:
            # A word that is not known may hold any options at all.
            labels = [call.host, posixpath.basename(last["profile"]), port, last["unknown"]]
            namespace = unnamed(self.scheme, ".".join(filter(None, labels)))
        if not is_known(f"{namespace} {last['profile']}") or len(namespace + path) > _MAX_ADDRESS_LENGTH:
            raise UnreadableError(f"Which server {call.program} reaches cannot be told from the command.")
        catalog, _, schema = path.partition("/")
        database = UNKNOWN if last["stray"] else last["database"] or catalog or last["unknown"]
        return SqlTarget(namespace, dialect, database[:250] or None, (last["schema"] or schema)[:250] or None)


def _spread_connection_string(given: Given) -> None:
    """psql takes a URI, or `host=... dbname=...`, in the place of a database."""
    if given["database"] and re.search("://|=", given["database"][-1]):
        text = given["database"].pop()
        given["url"] += [text] if "://" in text else []
        for key, quoted, bare in re.findall(r"(\w+)\s*=\s*(?:'([^']*)'|((?:\\.|[^\s'&])+))", text):
            given[_CONNINFO.get(key, "others")].append(unquote(bare) if "://" in text else quoted or bare)
