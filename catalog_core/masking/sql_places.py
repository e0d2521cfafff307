"""SQL's own places for secrets: clauses, and the arguments of functions and procedures.

Errors, commands and Python's strings quote SQL, so all but the rules in `OF_STATEMENTS` are tried on any text.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from catalog_core.masking.command_lines import BEELINE_CONNECT, ORACLE_CONNECT, TERADATA_LOGON
from catalog_core.masking.expressions import Item, items_at, keyword_of, strings_in
from catalog_core.masking.names import NOT_A_REFERENCE, Grade, grade_of, is_plain, is_secret, looks_generated
from catalog_core.masking.suspects import Name, Rule, Span, Suspect, compiled, follows, rule

_Choice = Callable[[Sequence[Item], str], Sequence[Item]]
"""Picks the secrets from a call's arguments. It is also given the text before the call."""

_PREFIX = r"(?:[nex]|u&|_utf8\w{0,8})?"
_STRING = rf"{_PREFIX}\\?'{NOT_A_REFERENCE}((?:[^'\n\\]|\\[^'\n]|''){{1,4096}})"
_IDENTIFIED = r"\bidentified\s{1,32}(?:(?:with|via)\s{1,32}'?\w{1,64}'?\s{1,32})?(?:by|as|using)"
_IDENTIFIED_BY = rf"{_IDENTIFIED}(?:\s{{1,32}}(?:password|values))?"
_BARE_PASSWORD = (
    r"""\s{1,32}(?:\\?")?(?![$<{%:?&]|(?:password|values|random)\s|[nex]')"""
    r"""((?<=")[^"\n]{1,1024}(?<!\\)|[^\s;,'"\\]{1,1024})"""
)
_DECLARED = r"\s{1,32}(?:constant\s)?(?:n?(?:var)?char2?|text|string|sysname)(?:\(\w{1,8}\))?(?:\s{1,8}default)?"
_GIVEN = rf"""["'`\]]?(?:{_DECLARED})?(?:\s{{0,32}}(?:=>?|:=|\sto\s)\s{{0,32}}|\s{{1,32}}|(?<=password))"""
_STATEMENT = r"\b(?:(?:create|alter)\s+\w+\s|(?:declare|exec|execute|copy|unload|set)\s)[^;]*"
_OF_A_USER = r"\b(?:create|alter|modify)\s+(?:user|login)\b[^;]*"
_MODE = re.compile(r"(?:aes|bf|des|3des|sm4|gcm|ecb|cbc|ctr|sha\d*|md5|pkcs\d?|none|default|utf-?8|hex|base64|escape)\b"
                   r"[\w/:-]{0,24}|(?:cipher|compress)-algo=.*|al32utf8", re.IGNORECASE)  # fmt: skip


def _at(*places: int) -> _Choice:
    return lambda items, _: [items[place] for place in places if place < len(items)]


def _after_data(items: Sequence[Item], before: str) -> Sequence[Item]:
    return items[:1] if re.search(r"aead\.\w*\Z", before) else items[1:]


def _after_user(items: Sequence[Item], before: str) -> Sequence[Item]:
    """An address, a database, perhaps a table, a user and a password."""
    if len(items) < 4:
        return ()
    names_no_table = (
        len(items) == 4 or items[4][0].kind != "string" or re.search(r"\bcreate\s+database\b[^;]*\Z", before)
    )
    return [items[3 if names_no_table else 4]]


def _after_key_id(items: Sequence[Item], _before: str) -> Sequence[Item]:
    """An address, and then either a format and columns, or a key's id, the key and perhaps a session's token."""
    texts = [item[0].text for item in items]
    at = next((place + 1 for place, text in enumerate(texts) if "://" in text), 1)
    if len(texts) < at + 2 or re.match(
        r"nosign\Z|csv|tsv|tab|json|parquet|orc|avro|arrow|native|auto", texts[at].lower()
    ):
        return ()
    return [items[at + 1], *(item for item in items[at + 2 : at + 3] if looks_generated(item[0].text, 20))]


def _after_semicolons(items: Sequence[Item], _before: str) -> Sequence[Item]:
    """`'server';'user';'password'`"""
    return [item[4:] for item in items if len(item) > 4 and item[3].is_sign(";")]


_STORES = ("s3", "s3cluster", "s3queue", "gcs", "oss", "cosn", "iceberg", "icebergs3", "deltalake", "hudi")
_SERVERS = ("mysql", "postgresql", "mongodb", "remote", "remotesecure", "materializedmysql", "materializedpostgresql")
_CALLS: dict[str, _Choice] = {
    **dict.fromkeys(_STORES, _after_key_id),
    **dict.fromkeys(_SERVERS, _after_user),
    **dict.fromkeys(
        ["encryptbypassphrase", "decryptbypassphrase", "crypt", "pwdencrypt", "password", "old_password"], _at(0)
    ),
    **dict.fromkeys(["hmac", "sp_addlogin"], _at(1)),
    **dict.fromkeys(["azureblobstorage", "sp_addlinkedsrvlogin"], _at(4)),
    "redis": lambda items, _: items[2:3] if len(items) < 5 and items[1:] and items[1][0].kind == "word" else items[4:5],
    "create_credential": _at(2),
    "create_aws_credentials": _at(1, 2),
    "set_config": lambda items, _: items[1:2] if items and grade_of(items[0][0].text) == Grade.CERTAIN else (),
    "sp_password": _at(0, 1),
    "openrowset": _after_semicolons,
}
_CALL_CLUES = [f"{name}(" for name in _CALLS if not re.search("crypt|sp_|openrowset|materialized", name)]
_CIPHER = re.compile(r"(?:\w*_)?(?:try)?(?:en|de)crypt(?:_(?:bytea|iv|raw|mysql|string|bytes|binary))?")


def _in_call(text: str, at: int) -> Iterator[Span]:
    """A procedure's arguments need no brackets."""
    rest = compiled(r"\w{1,64}\]?(?:\s{0,8}(\()|\s)").match(text, at)
    start = follows(r"\w*", text, at, 32)
    if not (rest and start):
        return
    function = start[0].lower() + rest[0].lower().rstrip("]( \t\r\n")
    choose = _after_data if _CIPHER.fullmatch(function) else _CALLS.get(function)
    if choose is None or not (rest[1] or function.startswith("sp_")):
        return
    items = [item for item in items_at(text, rest.end(), in_brackets=True) if item]
    if not rest[1]:  # The next statement may follow.
        items = [item[:1] for item in items if not keyword_of(item)]
    by_name = [item for item in items if choose is _after_data and keyword_of(item) in ("key", "iv")]
    by_place = [item for item in items if not keyword_of(item)]
    for item in (*by_name, *choose(by_place, text[max(0, at - 200) : at].lower())):
        secrets = (s for s in strings_in(item) if is_secret(s.text, Grade.CERTAIN) and not _MODE.fullmatch(s.text))
        yield from ((string.start, string.end) for string in secrets)


def _in_secret_column(text: str, at: int) -> Iterator[Span]:
    """In `INSERT INTO users (name, password) VALUES (…)`."""
    row = compiled(r"values\s{0,32}\(").match(text, at)
    if row and (columns := follows(r"\(([^()]*)\)\s*", text, at, 1_000)):
        grades = [grade_of(column.strip(' \n"`[]')) for column in columns[1].split(",")]
        is_setting = "value" in columns[1].lower()
        items = items_at(text, row.end(), in_brackets=True) if is_setting or Grade.CERTAIN in grades else ()
        if is_setting:  # As in `('api_token', …)`.
            grades = list(map(max, grades, [Grade.NONE, *(grade_of(item[0].text if item else "") for item in items)]))
        strings = (item[0] for item, grade in zip(items, grades, strict=False) if item and grade == Grade.CERTAIN)
        yield from ((s.start, s.end) for s in strings if s.kind == "string" and is_secret(s.text, Grade.CERTAIN))


def values_in_sql(sql: str, name: Name) -> Iterator[Suspect]:
    """A column is often named like a key, so only a name that is certainly a secret's counts."""
    if name.grade != Grade.CERTAIN:
        return

    def match(pattern: str) -> re.Match[str] | None:
        return compiled(pattern).match(sql, name.end)

    if found := match(rf"{_GIVEN}''(?=\w)((?:[^'\n]|''''){{1,4096}})''"):  # Within a string that is executed.
        yield Suspect(*found.span(1), "literal", name.start)
    elif found := match(rf"{_GIVEN}{_PREFIX}(')"):
        yield Suspect(*found.span(1), "sql_string", name.start)
    elif found := match(rf"{_GIVEN}(?:(\$\w{{0,16}}\$)(.{{1,4096}}?)\1|(0x[0-9a-f]{{16,4096}}))"):
        yield Suspect(*found.span(found.lastindex or 0), "literal", name.start)
    elif found := match(rf'`?\s{{1,32}}\\?"{NOT_A_REFERENCE}([^"\n]{{0,4095}}[^"\n\\])\\?"'):
        # After a column, it is an alias.
        if not follows(r"\bselect\b(?:(?!\b(?:options|from)\b)[^;])*", sql, name.start, 400):
            yield Suspect(*found.span(1), "literal", name.start)
    elif found := match(r"""\s{0,8}=\ {0,8}(?![$<{%@:?'"(\\])([^\s;]{1,1024})"""):
        if name.text.lower() == "password" and follows(_OF_A_USER, sql, name.start, 200):
            yield Suspect(found.start(1), found.start(1) + len(found[1].rstrip("\"',]")), "literal", name.start)
        else:
            yield Suspect(*found.span(1), "sql_setting", name.start)


def values_in_quoted_sql(text: str, name: Name) -> Iterator[Suspect]:
    """In other text, where a statement has begun shortly before."""
    for suspect in values_in_sql(text, name):
        if follows(_STATEMENT, text, name.start, 400):
            if suspect.kind == "literal":
                yield suspect
            elif suspect.kind == "sql_string" and (string := compiled(_STRING).match(text, suspect.start)):
                yield Suspect(*string.span(1), "pattern", name.start)


RULES = (
    Rule(
        ("crypt", "sp_add", "sp_password", "openrowset", "mysql (", "postgresql (", *_CALL_CLUES),
        _in_call,
        "literal",
    ),
    rule(("identified",), rf"{_IDENTIFIED_BY}\s{{0,32}}{_STRING}"),
    rule(("identified",), rf"{_IDENTIFIED_BY}{_BARE_PASSWORD}", before=r"\b(?:user|role|to)\s+\S+\s+"),
    rule(("identified",), rf"{_IDENTIFIED_BY}{_BARE_PASSWORD}", only=lambda word: not is_plain(word.rstrip(".:)`"))),
    rule(("identified",), rf"{_IDENTIFIED_BY}\s{{1,32}}\S{{1,256}}\s{{1,32}}replace\s{{1,32}}{_STRING}", "literal"),
    rule(
        ("identified",),
        rf"{_IDENTIFIED_BY}\s{{1,32}}\S{{1,256}}\s{{1,32}}replace{_BARE_PASSWORD}",
        before=r"\buser\s+\S+\s+",
    ),
    Rule(("values",), _in_secret_column, "literal"),
    rule(("password for ",), rf"password\ for\ \S{{1,256}}\s{{0,8}}=\s{{0,8}}(?:password\()?{_STRING}", "literal"),
    rule(
        ("key",),
        rf"key\s{{0,8}}(?:=\s{{0,8}})?{_STRING}",
        "literal",
        before=r"\b(?:encryption|master|secret|private|symmetric|pragma)\s+",
    ),
    rule(("key_source", "identity_value"), rf"\w{{1,16}}\s{{0,8}}=\s{{0,8}}{_STRING}", "literal"),
)
OF_STATEMENTS = (
    rule(("!connect",), BEELINE_CONNECT, "sql_password"),
    rule((".logon",), TERADATA_LOGON, "sql_password"),
    rule(("conn ", "connect "), ORACLE_CONNECT, "sql_password"),
    rule(("identified",), rf"{_IDENTIFIED_BY}\s{{0,32}}{_PREFIX}(')", "sql_string"),
    rule(("identified",), rf"{_IDENTIFIED_BY}{_BARE_PASSWORD}", "sql_password"),
    rule(("identified",), rf"{_IDENTIFIED_BY}\s{{1,32}}\S{{1,256}}\s{{1,32}}replace{_BARE_PASSWORD}", "sql_password"),
)
