"""Where Python's syntax puts a secret. Only literals and comments are masked, so that no edit to code is hidden."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile

from catalog_core.masking.expressions import Item, Token, items_at, keyword_of
from catalog_core.masking.names import Grade, is_secret
from catalog_core.masking.suspects import Name, Rule, Span, Suspect, compiled, follows, rule

# The standard tokenizer is far slower, and refuses a file that does not compile.
STRINGS_AND_COMMENTS = re.compile(
    r"""\#[^\r\n]*
      | '{3}(?:[^'\\]+|\\.|'(?!''))*(?:'{3})? | "{3}(?:[^"\\]+|\\.|"(?!""))*(?:"{3})?
      | '(?:[^'\\\n]+|\\.)*'? | "(?:[^"\\\n]+|\\.)*"?""",
    re.VERBOSE | re.DOTALL,
)
_FIELD = re.compile(r"\{\{.{0,200}?\}\}|\{[^{}]{0,200}\}|%s|%\(\w+\)s")
_SCHEME = re.compile(r"(?:basic|bearer|token|api-?key|key|oauth|ssws|bot)\b ?", re.IGNORECASE)
_ANNOTATION = r"(?:[ \t]{0,8}:[ \t]{0,8}[\w.]{1,64}(?:\[[^\n=]{1,128}\])?(?:[ \t]?\|[ \t]?[\w.]{1,64}){0,4})?"
_JOINS = ("or", "and", "else", "+", "if", "not", "lambda", ":")
# These give what they are given, in another form.
_WRAPPERS = re.compile(
    r"param|secret(?:str|bytes)|str|bytes|\w*b\d\d(?:de|en)code|quote\w*|dedent|fernet|fromhex|field"
)
_GETTERS = re.compile(r"get\w*|pop|setdefault|env|config|add_argument|option")
_SETTERS = re.compile(r"\w*(?:option|config|conf|header|property|env|param|argument)|(?:set|get|put)\w*|pop")
_DEFAULTS = ("default", "default_var", "fallback", "value", "val")
# Which argument is the password.
_LOGINS = {"login": 1, "auth": 1, "authenticate": 1, "plaincredentials": 1, "ftp": 2, "ftp_tls": 2, "fernet": 0}
_LOGINS |= {"simple_bind_s": 1, "clientsecretcredential": 2, "azurekeycredential": 0, "s3connection": 1}
_LOGINS |= {"github": 0, "oauthhandler": 1, "cx_oracle.connect": 1, "oracledb.connect": 1}
_LOGINS |= {"mysqldb.connect": 2, "pymysql.connect": 2, "pymssql.connect": 2, "ssh.connect": 3}
_LOGINS |= {"url.create": 2, "plaintextauthprovider": 1, "minio": 2}


def literals_after(text: str, name: Name) -> Iterator[Span]:
    """The literals that are given to a name, whether that is an identifier or the text of a string."""
    quote = text[name.end : name.end + 1]
    if quote in ("'", '"'):
        if text[name.start - 1 : name.start] == quote:
            yield from _after_string(text, name)
    elif given := compiled(rf"{_ANNOTATION}[ \t]{{0,32}}(?:[:=!+]?=)(?![=>])").match(text, name.end):
        # Kubernetes' `Secret(secret=…)` names one.
        is_reference = name.text == "secret" and follows(r"\bSecret\([^()]*", text, name.start, 300)
        if not (is_reference or _unpacks(text, name)):
            yield from _value(items_at(text, given.end(), in_brackets=False, most=1)[0], name)
    elif quote == "(" and re.search(r"(?:\A|\.)set_?\w+\Z|\.password\Z", name.text, re.IGNORECASE):
        items = items_at(text, name.end + 1, in_brackets=True)  # As in `set_password("…")`.
        if len(items) == 1 and name.grade == Grade.CERTAIN:
            yield from _value(items[0], name)
    if unpacked := _unpacks(text, name):
        values = items_at(text, unpacked[1], in_brackets=False)
        values = values[0][0].items if len(values) == 1 and len(values[0]) == 1 else values
        yield from _value(values[unpacked[0]], name) if unpacked[0] < len(values) else ()


def _unpacks(text: str, name: Name) -> tuple[int, int] | None:
    """In `user, password = …`, the name's place among the targets, and where the values begin."""
    after = compiled(r"((?:\ ?,\ ?[\w.]{1,64}){0,8})\ =\ ").match(text, name.end)
    before = after and follows(r"(?:\A|\n)[ \t]*((?:[\w.]+,\ ?){0,8})", text, name.start, 200)
    return (before[1].count(","), after.end()) if after and before and (before[1] or after[1]) else None


def _after_string(text: str, name: Name) -> Iterator[Span]:
    at = name.end + 1
    if given := compiled(r"\s{0,32}:|\][ \t]{0,32}[=!]?=").match(text, at):
        is_entry = given[0].endswith(":")
        if not (is_entry and follows(r"(?:[=!]=|\bin|\bcase)\s+.", text, name.start)):
            yield from _value(items_at(text, given.end(), in_brackets=is_entry, most=1)[0], name)
    elif text.startswith(",", at):
        first, *others = items_at(text, at + 1, in_brackets=True, most=5)
        call = follows(r"(\w+)\(\s*(?:\w+\s?=\s?|(?<=attr\()[\w.]+,\s*)?.", text, name.start, 120)
        is_pair = not others and follows(r"[(\[]\s*b?.", text, name.start)
        for item in (first, *others):
            if keyword_of(item) in _DEFAULTS:
                yield from _value(item[2:], name)
        if first and not keyword_of(first) and not first[0].text.startswith("-"):
            if name.text.startswith("-") or (call and _SETTERS.fullmatch(call[1].lower())):
                yield from _value(first, name)
            elif is_pair or len(first) == 1:  # Or else it is a list of columns.
                is_header = is_pair and re.search("-|authorization", name.text, re.IGNORECASE)
                yield from _value(first, name if is_header else name._replace(grade=min(name.grade, Grade.LIKELY)))


def _value(item: Item, name: Name) -> Iterator[Span]:
    """The literals that an expression's value is made of. A key that is looked up is none, and nor is a condition."""
    previous: Token | None = None
    in_condition = False
    for token in item:
        is_operand = previous is None or (previous.kind != "string" and previous.text in _JOINS)
        if token.kind != "string" and token.text in _JOINS:
            in_condition = token.text == "if" or (in_condition and token.text != "else")
        elif in_condition:
            pass
        elif token.kind == "string" and (is_operand or (previous and previous.kind == "string")):
            yield from _literal(token, name)
        elif token.kind == "bracket":
            yield from _within(token, None if is_operand else previous, name)
        elif token.kind == "word" and (is_operand or (previous and previous.is_sign("."))):
            if token.text.isdigit() and len(token.text) > 3 and name.grade == Grade.CERTAIN:
                yield token.start, token.end
        elif not token.is_sign("."):
            return
        previous = token


def _within(bracket: Token, callee: Token | None, name: Name) -> Iterator[Span]:
    items, doubtful = bracket.items, name._replace(grade=min(name.grade, Grade.LIKELY))
    if callee is None and bracket.text == "{":
        for item in items:
            key = tuple(takewhile(lambda token: not token.is_sign(":"), item))
            is_plural = name.text.lower().endswith("passwords")
            yield from _value(item[len(key) + 1 :], name if is_plural else name._replace(grade=Grade.FAINT))
    elif callee is None and len(items) == 2 and re.search(r"(?:auth|creds|credentials?)\Z", name.text, re.IGNORECASE):
        yield from _value(items[1], name._replace(grade=Grade.CERTAIN))
    elif callee is None:
        yield from (span for item in items for span in _value(item, name))
    elif bracket.text == "(":
        function = callee.text.rpartition(".")[2].lower()
        for place, item in enumerate(items):
            if keyword := keyword_of(item):
                yield from _value(item[2:], name) if keyword in _DEFAULTS else ()
            elif place == 0 and _WRAPPERS.fullmatch(function):
                yield from _value(item, name)
            elif place == 1 and _GETTERS.fullmatch(function):
                # It may be a default, or a key within a section.
                is_default = function in ("getenv", "setdefault") or callee.text.endswith(
                    ("environ.get", "Variable.get")
                )
                yield from _value(item, name if is_default else doubtful)


def _literal(string: Token, name: Name) -> Iterator[Span]:
    """Of a template, the parts between its fields."""
    start, text = string.start, string.text
    if "auth" in name.text.lower() and (scheme := _SCHEME.match(text)):
        start, text = start + scheme.end(), text[scheme.end() :]
    fields = list(_FIELD.finditer(text))
    if not fields or not ("f" in string.prefix or text.startswith(("{", "%")) or "{{" in text or "{}" in text):
        if is_secret(text, name.grade) and re.search(r"\w", text):
            yield start, string.end
        return
    edges = [0, *(edge for field in fields for edge in field.span()), len(text)]
    for left, right in zip(edges[::2], edges[1::2], strict=True):
        part = text[left:right]
        if is_secret(
            part, name.grade if re.fullmatch(r"[A-Za-z\d][\w-]{2,}[A-Za-z\d]", part) else min(name.grade, Grade.LIKELY)
        ):
            yield start + left, start + right


def _login(text: str, at: int) -> Iterator[Span]:
    """The password among the arguments of `HTTPBasicAuth(…)`, `ftp.login(…)` and their like."""
    opening = text.index("(", at)
    callee = follows(r"\b\w+", text, opening)
    function = callee[0].lower() if callee else ""
    driver = follows(r"\w+\.\w+", text, opening)
    function = driver[0].lower() if driver and driver[0].lower() in _LOGINS else function
    if function == "connect":  # Drivers differ in where it goes.
        for item in items_at(text, opening + 1, in_brackets=True, most=5)[1:]:
            yield from _value(item, Name("password", at, opening, Grade.FAINT))
    elif (place := 1 if function.endswith("auth") else _LOGINS.get(function)) is not None:
        items = items_at(text, opening + 1, in_brackets=True)
        if place < len(items) and not keyword_of(items[place]):
            yield from _value(items[place], Name("password", at, opening, Grade.CERTAIN))


def _signing_key(text: str, at: int) -> Iterator[Span]:
    opening = text.index("(", at)
    items, place = items_at(text, opening + 1, in_brackets=True), int(text[at : at + 3].lower() == "jwt")
    if place < len(items) and not keyword_of(items[place]):
        yield from _value(items[place], Name("secret", at, opening, Grade.CERTAIN))


RULES = (
    Rule(tuple(f"{function}(" for function in (*_LOGINS, "connect")), _login, "literal"),
    Rule(("jwt.encode(", "jwt.decode(", "hmac.new(", "hmac.digest("), _signing_key, "literal"),
    rule(("jaydebeapi.connect(",), r"""[^\[\]]{1,1000}\[[^,\]]{1,128},\s{0,64}["']([^"'\n]{1,256})["']""", "literal"),
    rule(
        ("assword",), r"""assword[^\n]{0,32}?\)[\s;]{1,64}[\w.]{1,64}\.sendline\(["']([^"'\n]{1,256})["']""", "literal"
    ),
    rule(("b64encode(",), r"""b64encode\(b?["'][\w.@-]{1,64}:([^\s"'{%]{1,256})["']""", "literal"),  # A login
)


def secrets_in_python(source: str, suspects: Sequence[Suspect]) -> Iterator[Span]:
    """Those of the suspects that stand in literals and comments."""
    texts = [(-1, -1), *(match.span() for match in STRINGS_AND_COMMENTS.finditer(source))]

    def text_at(at: int) -> Span | None:
        span = texts[bisect_right(texts, (at, len(source))) - 1]
        return span if at < span[1] else None

    for start, end, kind, clue in suspects:
        if not (text := text_at(start)):
            is_own = kind in ("known", "inferred") and _is_literal(source, start, end)
            if is_own or (kind == "literal" and source[start:end].isdigit()):
                yield start, end
        elif kind == "pattern":
            is_field = (
                source[start - 1] == "{" != source[start - 2] and "f" in source[max(0, text[0] - 2) : text[0]].lower()
            )
            # What follows a name in code has been read by its syntax.
            if start > text[0] and text_at(clue) and not is_field:
                # A private key may be written as one string to a line.
                yield start, end if source.startswith("-----", clue) else min(end, text[1])
        elif kind != "prose":
            yield start, end
        elif re.search(r"[A-Za-z]{2}\d+[A-Za-z]", source[start:end]):
            yield start, min(end, text[1])


def _is_literal(source: str, start: int, end: int) -> bool:
    """A number, or a string inside an f-string that uses the same quotes."""
    return source[start:end].isdigit() or source[start - 1 : start] == source[end : end + 1] in ("'", '"')
