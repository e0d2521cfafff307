"""Where programs take a password on their command line or standard input."""

from catalog_core.masking.names import NOT_A_REFERENCE
from catalog_core.masking.suspects import Rule, rule

# A quote that a space or the like follows is the end of the string around the command. An error prints a command
# without its quotes, so there a bare word can hold a bracket or an ampersand.
SHELL_VALUE = (
    rf"""(?:\\?["'](?![\s;,)]))?{NOT_A_REFERENCE}((?<=')[^'\n]{{0,1023}}[^'\n\\]|(?<=")[^"\n]{{0,1023}}[^"\n\\]"""
    r"""|(?![${(&])(?:[^\s;&|<>()'"`\\]|\\[^\s'"]|\(\w{0,64}\)|[&()](?=[\w!#%*+@^~])){1,1024}(?![^\s;&|<>)'"`\\]))"""
)
_WORD_START = r"(?:(?<![a-z])|(?<=\\[nrt]))"
_QUOTED = r"""'[^']{0,65536}'|"[^"\\]{0,65536}(?:\\[\s\S][^"\\]{0,65536}){0,1024}"|\\"[^"]{0,65536}\\\""""
BEELINE_CONNECT = rf"!connect[ \t]{{1,8}}\S{{1,1024}}[ \t]{{1,8}}\S{{1,256}}[ \t]{{1,8}}{SHELL_VALUE}"
_ORACLE_TOOLS = ("sqlplus", "sqlldr", "expdp", "impdp", "rman")
# `user/password`, where the password is in double quotes if it holds a sign such as `@`.
_ORACLE_LOGON = (
    rf"""\\?["']?[\w$#{{}}]{{1,128}}/(?:\\?")?{NOT_A_REFERENCE}(?!\$\w{{1,64}}@)"""
    r"""((?<=")[^"\n\\]{1,512}|(?![${])[^\s@;&|<>()'"`\\]{1,512})"""
)
ORACLE_CONNECT = rf"""{_WORD_START}conn(?:ect)?(?:\ {{1,8}}|\(){_ORACLE_LOGON}(?:\\?")?@"""
TERADATA_LOGON = rf"""\.logon\ {{1,8}}[^\s,]{{1,256}}\ ?,\ ?{NOT_A_REFERENCE}(?![${{])([^\s;,]{{1,256}})"""
_SPACE = r"(?:[ \t]|\\\n){1,32}"
_READS_A_PASSWORD = r"(?:[\w/.-]{0,64}/)?(?:kinit\b|sudo\ (?-i:-S)\b|[^\n|;&]{1,256}\ --pass(?:word-stdin|phrase-fd))"

_PASSWORD_OPTIONS: dict[tuple[str, ...], str] = {
    ("mysql", "mariadb", "7z", "unrar"): "-p",  # After a space comes the database.
    ("beeline", "sshpass", "mongo", "docker login", "az login", "podman login", "twine", "cqlsh"): r"-p\ {0,8}",
    ("sqlcmd", "bcp", "mosquitto", "zip", "unzip"): r"-P\ {0,8}",
    ("redis-cli",): r"-a\ {1,8}",
    ("ldapsearch", "ldapmodify", "vsql"): r"-w\ {1,8}",
    ("kinit",): r"<<<\ {0,8}",
    ("openssl",): r"(?:-k\ {1,8}|-pass(?:in|out)?\ {1,8}pass:)",
    ("curl",): r"""(?:-[sSfkLvi]{0,8}[uU]|--user|--proxy-user)[ =]{0,8}(?:\\?["'])?[^\s:"']{1,256}:""",
    ("lftp",): r"""-u\ {0,8}(?:\\?["'])?[^\s,"']{1,256},""",
    ("smbclient",): r"""-U\ {0,8}(?:\\?["'])?[^\s%"']{1,256}%""",
}
PROGRAMS = (*(program for programs in _PASSWORD_OPTIONS for program in programs), *_ORACLE_TOOLS)


def _option(programs: tuple[str, ...], flag: str) -> Rule:
    """The value of a program's option, wherever in the command it stands. The program may be a variable's name."""
    # `-p"-Dday=7"` is DataX's, and a job may well be named after MySQL.
    name = rf"(?:{'|'.join(programs)})[\w-]{{0,8}}\}}?\"?[ \t]"
    skipped = rf"""(?:{_QUOTED}|\\[^"]|(?!\b{name}-)[^\n|;"'\\]){{0,512}}?"""
    return rule(programs, rf"{_WORD_START}{name}{skipped}(?<=\s)(?-i:{flag}(?!.?-D)){SHELL_VALUE}")


RULES = (
    *(_option(programs, flag) for programs, flag in _PASSWORD_OPTIONS.items()),
    rule(
        ("echo ", "printf "),
        rf"""{_WORD_START}(?:echo|printf){_SPACE}(?:(?:-[ne]{{1,2}}|\\?["']?%s(?:\\n)?\\?["']|%s){_SPACE})?{SHELL_VALUE}"""
        rf"""(?:\\?["'])?(?:{_SPACE})?\|\s{{0,32}}{_READS_A_PASSWORD}""",
    ),
    rule(
        _ORACLE_TOOLS,
        rf"""{_WORD_START}(?:{"|".join(_ORACLE_TOOLS)})\}}?"?{_SPACE}"""
        rf"(?:(?:-\w{{1,16}}|target){_SPACE}){{0,8}}(?:userid=)?{_ORACLE_LOGON}",
    ),
    rule(("conn ", "connect "), ORACLE_CONNECT),
    rule(("connect(",), ORACLE_CONNECT, "literal"),
    rule(
        ("alias set ", "host add "), rf"[a-z ]{{8,9}}\ \S{{1,64}}\ http\S{{1,256}}\ \S{{1,128}}\ {SHELL_VALUE}"
    ),  # MinIO
    rule(("!connect",), BEELINE_CONNECT),
    rule((".logon",), TERADATA_LOGON),
    # Options that are kept in a variable name no program, but a password follows the user.
    rule((" -p",), rf"""\ (?-i:-p)(?!["']?-){SHELL_VALUE}""", before=r"""[\s"']-u\ ?[^\s/]{1,40}(?<!\.py)"""),
    rule((" -p",), rf"\ (?-i:-p)\ {{1,8}}(?!-){SHELL_VALUE}", before=r"""[\s"']-n\ \S{1,40}"""),
)
