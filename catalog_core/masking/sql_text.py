"""Which suspects in SQL are secrets. A password such as `postgres` is also a common name, and names are kept."""

import re
from collections.abc import Iterator, Sequence

from catalog_core.masking.suspects import Suspect

# An outline is as long as its SQL, and has these in place of what is not code. The last counts as white space.
_STRING, _QUOTED, _COMMENT = "\x01", "\x02", "\x1f"
_RUN = re.compile(f"{_STRING}+|{_QUOTED}+|{_COMMENT}+")
_MAX_NESTED_BODIES = 3

# The dialect is not known here, so this reads what they have in common, and each one's own where no other clashes.
_TOKEN = re.compile(
    r"""(?=['"`$\#/-])(?:
        '(?P<string>(?:[^'\\]+|\\[^']|\\'(?=[^\s,);])|\\|'')*)'?   # It may end in a backslash.
      | "(?P<quoted>(?:[^"\\]+|\\"(?=[^\s,);.])|\\)*)"?
      | (?P<name>`[^`\n]*`)
      | (?<![\w$])(?P<tag>\$(?:[^\W\d]\w{0,62})?\$)(?P<dollars>.*?)(?:(?P=tag)|\Z)
      | (?P<comment>--[^\r\n]* | /\*.*?(?:\*/|\Z) | (?<![\w\#])\#+(?![\w>\#-])[^\r\n]* | (?<![^\s;])//[^\r\n]*)
    )""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_BODY = re.compile(r"\b(?:as|do|execute|immediate|language\s+\w+|delimiter|end)\s*\Z", re.IGNORECASE)
_BEFORE_VALUE = re.compile(r"(?:[=<>(,|]|\b(?:like|select|by|password|when|then|else))\s*\Z", re.IGNORECASE)
_BEFORE_TABLE = re.compile(r"""(?:\.|\b(?:from|join|into|update|table|exists|use)\s+)["`\[]?\w*\Z""", re.IGNORECASE)
_AFTER_FROM = re.compile(r"\b(?:from|join)\s+\Z", re.IGNORECASE)
_BEFORE_PASSWORD = re.compile(
    r"""(?:(?:pass\w*|pwd|secret|token|credentials?|[_.-]key)\s*(?:[=:]>?\s*|\s)
          | \bidentified\s[^;]*\b(?:by|replace)\s+
          | \buser\s+\S+\s+using\s+
          | \b(?:conn|connect|logon)\s+\S+[/,]\s*)\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_QUALIFIES = re.compile(r"""\w*["`\]]?\.[\w"`\[]""")
_SETTING = re.compile(r"\s*set\s+(?:(?:session|local|global)\s+)?(?P<key>[\w.:@-]+)\s*(?:=|\sto\s)", re.IGNORECASE)
_SETS_A_NAME = re.compile(r"(?:search_path|schema|database|db|catalog|table|tbl|role)(?:_?name)?\Z", re.IGNORECASE)
_TEMPLATE = re.compile(r"\{\{[^{}'\"]*\}\}")
_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


def secrets_in_sql(sql: str, suspects: Sequence[Suspect]) -> Iterator[tuple[int, int]]:
    reading = _Reading(sql)
    return filter(None, map(reading.secret, suspects))


class _Reading:
    def __init__(self, sql: str) -> None:
        self._sql = sql
        self._outline = _outline(sql)
        # A quote that never closes shows that some other was misread, so what looks like code may be a string.
        self._in_doubt = self._outline.endswith((_STRING, _QUOTED)) or self._outline.count("'") % 2 == 1
        self._unclosed_from = len(self._outline.rstrip(_STRING))

    def secret(self, suspect: Suspect) -> tuple[int, int] | None:
        start, end, kind, clue = suspect
        if kind == "sql_string":
            string = _RUN.match(self._outline, end) if self._outline.startswith(f"'{_STRING}", start) else None
            if not string or self._outline[clue] == _COMMENT:
                return None
            return None if _TEMPLATE.fullmatch(self._sql, *string.span()) else string.span()
        if kind in ("pattern", "prose"):
            return self._within_text(suspect) if kind == "pattern" or self._outline[clue] == _STRING else None
        if kind == "literal":
            return start, end
        if kind == "sql_password":
            hidden = self._outline[clue] != _COMMENT and (self._outline[clue] != _STRING or self._in_doubt)
        elif kind == "sql_setting":
            hidden = self._setting(start) is not None
        else:
            hidden = (self._is_text(start) and not self._is_misread_table(start)) or self._is_value(suspect)
        return (start, end) if hidden else None

    def _within_text(self, suspect: Suspect) -> tuple[int, int] | None:
        """In code, `password=new_password` names two columns. A pattern counts inside one string or comment."""
        start, end, _, clue = suspect
        if run := _RUN.match(self._outline, clue, end):
            if run.end() > start:
                return (start, run.end()) if self._is_text(clue) else None
            if self._outline[clue] == _STRING and self._outline[start] != _QUOTED and not self._in_doubt:
                return None
        is_string = self._outline[start] == _QUOTED and self._is_text(start)
        return (start, end) if is_string or self._in_doubt else None

    def _is_text(self, at: int) -> bool:
        if self._outline[at] != _QUOTED:
            return self._outline[at] in (_STRING, _COMMENT)
        # Double quotes make a name in some dialects and a string in others.
        opening, closing = self._outline.rfind('"', 0, at), self._outline.find('"', at)
        return not self._outline.startswith('".', closing) and _follows(_BEFORE_VALUE, self._outline, opening)

    def _is_misread_table(self, at: int) -> bool:
        """A string that never closes is likely code, so there a name after FROM or JOIN is a table's."""
        return at >= self._unclosed_from and _follows(_AFTER_FROM, self._sql, at)

    def _is_value(self, suspect: Suspect) -> bool:
        """Whether a secret that stands in code is there as itself, and not as a name that is spelled the same."""
        start, end, kind, _ = suspect
        sql, secret = self._sql, self._sql[start:end]
        if "'" in secret or sql[start - 1 : start] == sql[end : end + 1] == "'":
            return True
        if secret.isdigit():
            return not re.search(r"\w", sql[start - 1 : start] + sql[end : end + 1])
        if kind == "known" and not _NAME.fullmatch(secret):
            return True
        if _QUALIFIES.match(sql, end) or _follows(_BEFORE_TABLE, sql, start):
            return False
        if self._in_doubt or _follows(_BEFORE_PASSWORD, self._outline, start):
            return True
        key = self._setting(start)
        return kind == "known" and key is not None and not _SETS_A_NAME.search(key)

    def _setting(self, at: int) -> str | None:
        """The key, if this place is in the value of a statement such as `SET key=value`, which needs no quotes."""
        setting = _SETTING.match(self._outline, self._outline.rfind(";", 0, at) + 1, at)
        # T-SQL needs no semicolon, so a later line may be another statement.
        return setting["key"] if setting and self._outline.find("\n", setting.end(), at) < 0 else None


def _follows(pattern: re.Pattern[str], text: str, at: int) -> bool:
    return bool(pattern.search(text, max(0, at - 80), at))


def _outline(sql: str, depth: int = 0) -> str:
    """As in `SELECT 'abc' -- note`, which gives `SELECT '···' ·······`."""

    def blank(token: re.Match[str]) -> str:
        kind, text = token.lastgroup, token[0]
        if kind == "string":
            return f"'{_STRING * len(token[kind])}'"[: len(text)]
        if kind == "quoted":
            return f'"{_QUOTED * len(token[kind])}"'[: len(text)]
        if kind == "dollars":
            # The body of a function is code, which holds names.
            is_body = depth < _MAX_NESTED_BODIES and _follows(_BEFORE_BODY, sql, token.start())
            inside = _outline(token[kind], depth + 1) if is_body else _STRING * len(token[kind])
            return f"{token['tag']}{inside}{token['tag']}"[: len(text)]
        return _COMMENT * len(text) if kind == "comment" else text.replace("'", "_")

    return _TOKEN.sub(blank, sql)
