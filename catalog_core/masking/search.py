"""Find what may be a secret, without regard to the language around it.

Patterns are tried only where a substring search has found a clue. So most text costs that search alone, and a limit
on the clues is a limit on the time.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

MAX_CLUES = 20_000

Kind = Literal["known", "inferred", "pattern", "sql_string", "sql_setting", "sql_password"]
"""Why text is suspected. The `sql_` kinds mean something only at certain places in SQL."""


class Suspect(NamedTuple):
    start: int
    end: int
    kind: Kind
    clue: int
    """Where the text that casts the suspicion begins."""


_KEY_WORDS = ("password", "passwd", "passphrase", "pwd", "secret", "token", "credential")
_KINDS_OF_KEY = "|".join(f"(?<={kind})|(?<={kind}[_.-])" for kind in ("api", "access", "private", "secret", "account"))
KEY = rf"(?:{'|'.join(_KEY_WORDS)}|credentials|(?:{_KINDS_OF_KEY})key)"
_KEY_CLUES = (*_KEY_WORDS, "key")
# A password may begin with any of these signs, so only a whole reference counts: `${pw}`, `$DB_PW`, `%s`, `<password>`.
_NOT_A_REFERENCE = (
    r"""(?!\$[{(]|\{[{%]|\{[^}\n"]{0,200}[}\[(]|%\("""
    r"""|(?:\$\d|(?-i:\$[A-Z_]{1,64})|%s|%\w{1,64}%|<[\w -]{1,64}>)(?![^\s"'\\&;,)]))"""
)
_BARE_VALUE = rf"""(?![${{]){_NOT_A_REFERENCE}([^\s"'&;,()\[\]]{{1,1024}})(?![^\s"'&;,)\]])"""
# A quote that a space or the like follows is the end of the string around the command.
_SHELL_VALUE = (
    rf"""(?:\\?["'](?![\s;,)]))?{_NOT_A_REFERENCE}((?<=')[^'\n]{{0,1023}}[^'\n\\]|(?<=")[^"\n]{{0,1023}}[^"\n\\]"""
    r"""|(?![${])(?:[^\s;&|<>()'"`\\]|\\[^\s'"]){1,1024}(?![^\s;&|<>)'"`\\]))"""
)
_QUOTED = r"""'[^']{0,65536}'|"[^"\\]{0,65536}(?:\\[\s\S][^"\\]{0,65536}){0,1024}"|\\"[^"]{0,65536}\\\""""
_CONNECT = rf"!connect[ \t]{{1,8}}\S{{1,1024}}[ \t]{{1,8}}\S{{1,256}}[ \t]{{1,8}}{_SHELL_VALUE}"
_ORACLE_TOOLS = ("sqlplus", "sqlldr", "expdp", "impdp", "rman")
# `user/password`, where the password is in double quotes if it holds a sign such as `@`.
_ORACLE_LOGON = (
    rf"""\\?["']?[\w$#{{}}]{{1,128}}/(?:\\?")?{_NOT_A_REFERENCE}(?!\$\w{{1,64}}@)"""
    r"""((?<=")[^"\n\\]{1,512}|(?![${])[^\s@;&|<>()'"`\\]{1,512})"""
)
_ORACLE_CONNECT = rf"""\bconn(?:ect)?\ {{1,8}}{_ORACLE_LOGON}(?:\\?")?@"""
_SPACE = r"(?:[ \t]|\\\n){1,32}"
_READS_A_PASSWORD = r"(?:[\w/.-]{0,64}/)?(?:kinit\b|sudo\ (?-i:-S)\b|[^\n|;&]{1,256}\ --password-stdin)"
# More than any secret's length, so that a secret which straddles a cut is still found.
_OVERLAP = 8_192


@dataclass(frozen=True)
class _Rule:
    clues: tuple[str, ...]
    pattern: str
    """It begins at a clue, and its one group is the secret. Repeats are bounded, so that no text makes it slow."""
    kind: Kind = "pattern"
    before: str = ""
    """What must come just before the clue."""


def _option(programs: tuple[str, ...], flag: str) -> _Rule:
    """The value of a program's option, wherever in the command it stands. The program may be a variable's name."""
    # `-p"-Dday=7"` is DataX's, and a job may well be named after MySQL.
    name = rf"(?:{'|'.join(programs)})[\w-]{{0,8}}\}}?\"?[ \t]"
    skipped = rf"""(?:{_QUOTED}|\\[^"]|(?!\b{name}-)[^\n|;"'\\]){{0,512}}?"""
    return _Rule(programs, rf"(?<![a-z]){name}{skipped}(?<=\s)(?-i:{flag}(?!.?-D)){_SHELL_VALUE}")


_RULES = (
    _Rule(("-----begin",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]+)"),
    _Rule(("://",), r"""://[^\s/:@"']{0,256}:(?![{$])([^\s/"']{1,512})@"""),
    # A password that holds a slash, unlike a port and a path.
    _Rule(("://",), r"""://[\w.%+-]{1,256}:(?![{$<%]|\d+[/?;,])([^\s"'@]{1,512})@"""),
    _Rule(("oracle:",), r"""oracle:\w{1,8}:[^\s/@"']{1,256}/(?![{$])([^\s'@]{1,512})@"""),
    _Rule(_KEY_CLUES, rf"""{KEY}\\?["']?\s{{0,8}}[=:]\s{{0,8}}\\"{_NOT_A_REFERENCE}([^"\n]{{0,1023}}[^"\n\\])"""),
    _Rule(_KEY_CLUES, rf"""{KEY}\\?["']?\s{{0,8}}[=:]\s{{0,8}}"{_NOT_A_REFERENCE}((?:[^"\n\\]|\\.){{1,1024}})"""),
    _Rule(_KEY_CLUES, rf"""{KEY}["']?\s{{0,8}}[=:]\s{{0,8}}'{_NOT_A_REFERENCE}([^'\n]{{1,1024}})"""),
    _Rule((*_KEY_CLUES, "sig=", "signature="), rf"(?:{KEY}|(?<=[?&])sig|signature)=(?!=){_BARE_VALUE}"),
    _Rule(_KEY_CLUES, rf"{KEY}\ {{1,8}}(?!-){_SHELL_VALUE}", before=r"--[\w-]{0,40}"),
    _Rule(("identified", "password"), rf"\b(?:identified by|password)\s{{1,8}}'{_NOT_A_REFERENCE}([^'\s]{{1,1024}})'"),
    _option(("mysql", "mariadb"), "-p"),  # After a space comes the database.
    _option(("beeline", "sshpass", "mongo"), r"-p\ {0,8}"),
    _option(("sqlcmd", "bcp"), r"-P\ {0,8}"),
    _option(("redis-cli",), r"(?:-a|--pass)\ {1,8}"),
    _option(("kinit",), r"<<<\ {0,8}"),
    _Rule(
        ("echo ", "printf "),
        rf"""\b(?:echo|printf){_SPACE}(?:(?:-[ne]{{1,2}}|\\?["']?%s(?:\\n)?\\?["']|%s){_SPACE})?{_SHELL_VALUE}"""
        rf"""(?:\\?["'])?(?:{_SPACE})?\|\s{{0,32}}{_READS_A_PASSWORD}""",
    ),
    _Rule(
        _ORACLE_TOOLS,
        rf"""(?<![a-z])(?:{"|".join(_ORACLE_TOOLS)})\}}?"?{_SPACE}"""
        rf"(?:(?:-\w{{1,16}}|target){_SPACE}){{0,8}}(?:userid=)?{_ORACLE_LOGON}",
    ),
    _Rule(("conn ", "connect "), _ORACLE_CONNECT),
    _option(("curl",), r"""(?:-u|--user)[ =]{0,8}["']?[^\s:"']{1,256}:"""),
    # Options that are kept in a variable name no program, but a password follows the user.
    _Rule((" -p",), rf"""\ (?-i:-p)(?!["']?-){_SHELL_VALUE}""", before=r"""[\s"']-u\ ?[^\s/]{1,40}(?<!\.py)"""),
    _Rule((" -p",), rf"\ (?-i:-p)\ {{1,8}}(?!-){_SHELL_VALUE}", before=r"""[\s"']-n\ \S{1,40}"""),
    _Rule(("!connect",), _CONNECT),
    _Rule(("pass=", "pw="), rf"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=P)))(?:pass|pw)=(?!=){_SHELL_VALUE}"),
    _Rule(("bearer ", "authorization: "), r"\b(?:bearer|authorization: basic) ([\w.~+/=-]{12,4096})"),
)
_IDENTIFIED_BY = r"\bidentified\s{1,32}(?:with\s{1,32}\w{1,64}\s{1,32})?by"
_SQL_RULES = (
    _Rule(("!connect",), _CONNECT, "sql_password"),
    _Rule(("conn ", "connect "), _ORACLE_CONNECT, "sql_password"),
    _Rule(
        (*_KEY_CLUES, "identified"),
        rf"""(?:{KEY}["']?|{_IDENTIFIED_BY})\s{{0,32}}(?:=>?\s{{0,32}})?(')""",
        "sql_string",
    ),
    _Rule(_KEY_CLUES, rf"""{KEY}\s{{0,8}}=\ {{0,8}}(?![$<{{%@:?'"(])([^\s;]{{1,1024}})""", "sql_setting"),
    _Rule(
        ("identified",),
        rf"""{_IDENTIFIED_BY}\s{{1,32}}"?(?![$<{{%:?&]|(?:password|values|random)\s)([^\s;,'"]{{1,1024}})""",
        "sql_password",
    ),
)


_own_patterns: list[re.Pattern[str]] = []


def use_patterns(patterns: Iterable[re.Pattern[str]]) -> None:
    """Set the user's own patterns, for the whole process so that no masker can be made without them."""
    _own_patterns[:] = patterns


class Search:
    def __init__(self, rules: Iterable[_Rule]) -> None:
        self._rules: dict[str, list[tuple[re.Pattern[str], re.Pattern[str] | None, Kind]]] = {}
        for rule in rules:
            before = re.compile(rf"{rule.before}\Z") if rule.before else None
            for clue in rule.clues:
                self._rules.setdefault(clue, []).append((re.compile(rule.pattern, re.IGNORECASE), before, rule.kind))

    def __call__(self, text: str, secrets: Mapping[str, Kind], limit: int) -> tuple[list[Suspect], int]:
        """Return the suspects, and how much of the text was searched. The rest must not be kept."""
        text = text[: limit + _OVERLAP]
        folded = text.replace("İ", "i").lower()  # That letter alone grows when lowered, which would shift places.
        clues = [(at, clue, False) for clue in self._rules if clue in folded for at in _places(clue, folded)]
        clues += [(at, secret, True) for secret in secrets if secret in text for at in _places(secret, text)]
        clues.sort()
        searched = min(len(text), limit, clues[MAX_CLUES][0] if len(clues) > MAX_CLUES else limit)
        suspects: list[Suspect] = []
        for at, clue, is_secret in clues[:MAX_CLUES]:
            if is_secret:
                suspects.append(Suspect(at, at + len(clue), secrets[clue], at))
            else:
                suspects += self._at(at, clue, text)
        for pattern in _own_patterns:
            found = list(islice(_own_suspects(pattern, text), MAX_CLUES + 1))
            searched = min(searched, found.pop().start) if len(found) > MAX_CLUES else searched
            suspects += found
        return suspects, searched

    def _at(self, at: int, clue: str, text: str) -> Iterator[Suspect]:
        for pattern, before, kind in self._rules[clue]:
            if (match := pattern.match(text, at)) and (not before or before.search(text, max(0, at - 64), at)):
                yield Suspect(*match.span(1), kind, at)


def _own_suspects(pattern: re.Pattern[str], text: str) -> Iterator[Suspect]:
    """The secret is the group `secret`, or else the whole match."""
    spans = (match.span(pattern.groupindex.get("secret", 0)) for match in pattern.finditer(text))
    return (Suspect(start, end, "known", start) for start, end in spans if start < end)


def _places(word: str, text: str) -> Iterator[int]:
    return (match.start() for match in islice(re.finditer(re.escape(word), text), MAX_CLUES + 1))


search_text = Search(_RULES)
search_sql = Search((*_RULES, *_SQL_RULES))
