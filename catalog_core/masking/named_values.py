"""The value that follows a secret's name in text: a query string, a header, a connection string, YAML, XML or JSON."""

import re
from collections.abc import Iterator

from catalog_core.masking.command_lines import SHELL_VALUE
from catalog_core.masking.names import NOT_A_REFERENCE, Grade, grade_of, is_plain, is_secret, looks_generated
from catalog_core.masking.suspects import Kind, Name, Suspect, compiled, follows

_QUOTED = (
    r"""[bnru]?(?:\\{1,7}"([^"\n]{0,4095}[^"\n\\])|\\'([^'\n]{0,4095}[^'\n\\])|"(?!")((?:[^"\n\\]|\\.){1,4096})"""
    r"""|'(?!')((?:[^'\n\\]|\\[^'\n]|\\'(?=[^\s,;)])|\\|''){1,4096})|&quot;((?:(?!&quot;).){1,4096}))"""
)
_END_OF_NAME = r"""(?:\\{0,7}["']|&quot;|`)?"""
# It ends where the next setting begins, so it may hold `&`, `,` and brackets.
_BARE = NOT_A_REFERENCE + (
    r"""(?![${=])((?:[^\s"'`&;,()\[\]\\]|\\(?!["']|r\\n)|\(\w{0,64}\)|\[\w{0,64}\]|[(\[]"""
    r"""|[&,)\]](?=[^\s"'&;,)\]}])(?![\w.-]{1,64}=|amp;)){1,4096})"""
)
_SCHEME = r"(?:(?:basic|bearer|token|digest|negotiate|ntlm|api-?key|key|oauth|ssws|bot|splunk|\w+key|aws4[\w-]+)\ +)"
_CODE = r"""[A-Za-z_][\w.]*[(\[][)"']|[a-z]+(?:[_.][a-z]+)+[(\[]|Optional\[|[a-z_]+\.(?:password|token)\b"""
_COLUMN = r"=[a-z_]\w{0,64}\.[a-z_]{1,64}\b"
_JOINS_ON = r"\b(?:on|and|or|where|set)\s+\(?"
_STARTS_LINE = r"(?:\A|\n|\\n)[ \t]*(?:-\ +|export\ +)?"
_NAME_OF_ENTRY = r"""\b(?:name|key)\\?["']?\s?[:=>]\s?\\?["']?"""


def values_after(text: str, name: Name) -> Iterator[Suspect]:
    def find(pattern: str, kind: Kind = "pattern", grade: Grade = name.grade) -> list[Suspect]:
        if not (match := compiled(pattern).match(text, name.end)):
            return []
        start, end = match.span(match.lastindex or 0)
        if name.text.lower().endswith(("authorization", "auth", "header")):
            start = scheme.end() if (scheme := compiled(_SCHEME).match(text, start)) else start
        # A stack trace quotes code, such as `password=read()` and `token=token`.
        is_call = text[start - 1] not in "'\"" and (
            compiled(_CODE).match(text, start, end + 1) or text[start:end] == name.text != "password"
        )
        return [Suspect(start, end, kind, name.start)] if is_secret(text[start:end], grade) and not is_call else []

    yield from find(rf"{_END_OF_NAME}\s{{0,32}}(?:=>?|:=?)\s{{0,32}}{_QUOTED}")
    sign = text[name.end : name.end + 1]
    if sign == "=" and text[name.start - 1 : name.start] == "/" and not name.text.lower().endswith("password"):
        yield from find(r"""=([^\s/"'&;]{1,4096})""", grade=min(name.grade, Grade.LIKELY))  # A partition's folder.
    elif sign == "=" and compiled(_COLUMN).match(text, name.end) and follows(_JOINS_ON, text, name.start):
        return
    elif sign == "=":
        yield from find(f"={_SCHEME}?{_BARE}" if "auth" in name.text.lower() else f"={_BARE}")
        yield from _in_braces(text, name)
    elif sign == "%":
        yield from find(r"%3D((?:(?!%26|%3B)[\w%.~+-]){1,4096})")
    elif sign == ":" and text[name.start - 2 : name.start] == "${":
        yield from find(r""":[-=]["']?([^}"'\n]{1,1024})""")
    elif sign == ":":
        yield from find(r":\ {1,8}[|>][+-]?\r?\n((\ {1,64})[^\n]{1,4096}(?:\n\2[^\n]{1,4096}){0,200})")
        yield from find(*_after_colon(text, name))
        if indent := follows(r"(?:\A|\n)(\ *)", text, name.start):  # YAML's value may stand on the next line.
            below = rf""":\ {{0,8}}\r?\n{indent[1]}\ {{1,8}}(?![-#])([^\s:"']{{1,4096}})(?=\r?\n|\Z)"""
            yield from find(below, grade=min(name.grade, Grade.LIKELY))
    elif sign == ">" and text[name.start - 1 : name.start] == "<":
        yield from find(r">\s{0,32}([^<]{1,4096})</")
    elif sign in (" ", "\t"):
        if name.text.startswith("-") and (name.text.startswith("--") or name.grade == Grade.CERTAIN):
            yield from find(rf"(?:[ \t]|\\\n){{1,32}}(?![-=]){SHELL_VALUE}")
        elif follows(_STARTS_LINE, text, name.start):
            yield from find(rf"[ \t]{{1,32}}[=:][ \t]{{0,32}}{_BARE}(?=[ \t]{{0,32}}(?:[\r\n#]|\Z))")
        elif follows(r"\b(?:configure|variables|config)\ set\ |\blogin\ \S+\ ", text, name.start):
            yield from find(rf"\ {{1,8}}(?![-=]){SHELL_VALUE}")
        if name.grade == Grade.CERTAIN:
            yield from find(rf"\ {{1,8}}(?:=\ {{1,8}}|is\ )?(?![-=]){_BARE}", grade=Grade.FAINT)
            # `PASSWORD 'x'` is SQL, and `unexpected token 'x'` is a clue.
            is_sql = name.text.isupper() or name.text.lower() == "password"
            yield from find(
                rf"""\s{{1,8}}(?=n?\\?'[^\s,:;)+']){_QUOTED}""", grade=name.grade if is_sql else Grade.FAINT
            )
    if follows(_NAME_OF_ENTRY, text, name.start, 12):
        between = r"""(?:\\?["']|</name>|</key>)?[\s,]{0,80}(?:\\?["'])?"""
        yield from find(rf"""{between}value(?:\\?["'])?\s?[:=]\s?{_QUOTED}""")
        yield from find(rf"""{between}(?:value:\ +(?!["'])([^\r\n]{{1,4096}})|<value>([^<]{{1,4096}}))""")


def _after_colon(text: str, name: Name) -> tuple[str, Kind, Grade]:
    """A header or a line of YAML, unlike `Unexpected token: FROM`."""
    folded = name.text.lower()
    if folded.endswith(("authorization", "cookie")):
        return (
            r""":[ \t]{0,8}((?:[^\r\n"'\\,}]|(?<==)"[^"\n]{0,512}"|,(?=\ ?\w{1,32}=)){1,4096})""",
            "pattern",
            name.grade,
        )
    word = r"""(?!["'|>{\[$])((?:[^\s"'\\,}]|[,}\\](?=[^\s"'nr])){1,4096})"""
    if follows(_STARTS_LINE, text, name.start):
        if compiled(rf":[ \t]{{1,32}}{word}(?:[ \t]{{0,32}}(?:[\r\n]|\\[rn]|\Z)|\ +#)").match(text, name.end):
            return rf":[ \t]{{1,32}}{word}", "pattern", name.grade
        if not name.text[0].isupper() or not name.text.isalpha():
            return r""":[ \t]{1,32}(?!["'|>{\[$])([^\r\n]{0,4095}[^\s])""", "prose", name.grade
    is_setting = re.search(r"\w[_.-]\w", folded) or folded.endswith(("password", "pwd", "passwd"))
    if is_setting and compiled(rf""":\ ?{word}(?:[\r\n"',}}\\]|\Z)""").match(text, name.end):
        return rf":\ ?{word}(?<![.)])", "pattern", name.grade
    return rf":\ ?{word}(?<![.)])", "pattern", Grade.LIKELY if is_setting else min(name.grade, Grade.FAINT)


def _in_braces(text: str, name: Name) -> Iterator[Suspect]:
    """ODBC's `PWD={a;b}`, unlike a field to fill in, such as `PWD={password}`."""
    if match := compiled(r"=\{\{?(?![{%\s])((?:[^}\n]|\}\}(?![;\"'])){1,1024})\}").match(text, name.end):
        value = match[1]
        field = re.fullmatch(r"""([A-Za-z_][\w.]*)(?:[(\[].*[)\]])?(?:![rs]|\|.*)?|\d{1,2}|["'].*""", value)
        if field and field[1] and field[1] == value:
            is_doubtful = not grade_of(value) and "." not in value and follows(r";\s?", text, name.start)
            field = None if is_doubtful or not is_plain(value) or re.search(r"\d\d", value) else field
        if not field and value != "***" and (name.grade == Grade.CERTAIN or looks_generated(value)):
            yield Suspect(*match.span(1), "pattern", name.start)
