"""Literals of Python that become secrets where they are put: into a template, or into a function's parameter."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile

from catalog_core.masking.expressions import Item, Token, items_at, keyword_of
from catalog_core.masking.names import Grade, grade_of, is_secret
from catalog_core.masking.python_text import STRINGS_AND_COMMENTS
from catalog_core.masking.search import MAX_CLUES, search_sql, search_text
from catalog_core.masking.sql_text import secrets_in_sql
from catalog_core.masking.suspects import Span

_MAX_TEMPLATE = 2_000
_CLUE = re.compile("://|pass|pwd|secret|token|key|identified", re.IGNORECASE)
_JOINT = re.compile(
    r"\s{0,64}(?:(?P<plus>\+|(?=[rbf]{0,2}['\"]))|(?P<bound>,\s{0,64}(?:\w{1,16}=)?[(\[])|%\s?\(|\.format\(|(?P<one>%))"
)
_PLACEHOLDER = re.compile(r"%s|\{\d?\}|(?<=[\s(,=])\?")
_DEFINITION = re.compile(r"\bdef (\w{1,64})\((?:\s{0,64}(?:self|cls),)?")
_CALL = re.compile(r"(?:\b(?=\w+\()|(?<=python_callable=))(\w+)(?:\(|(?=,)[^()\[\]]{1,200}?\bop_args\s?=\s?[(\[])")

_Piece = Token | str
"""A literal that is filled in, or the text around it."""


def secret_arguments(source: str) -> Iterator[Span]:
    """Each is the text of a literal."""
    yield from _filled_in(source)
    yield from _passed_by_place(source)


def _filled_in(source: str) -> Iterator[Span]:
    """By `+`, `%` or `format`, by standing side by side, or as the parameters of a statement."""
    strings = (string for string in STRINGS_AND_COMMENTS.finditer(source) if _JOINT.match(source, string.end()))
    joined_up_to = 0
    for string in islice(strings, MAX_CLUES):
        if len(string[0]) > _MAX_TEMPLATE or string[0].startswith("#"):
            continue
        joint = next(_JOINT.finditer(source, string.end()))
        if joint["plus"] is not None and string.start() >= joined_up_to:
            tokens = items_at(source, string.start(), in_brackets=True, most=1)[0]
            added = [t for t in takewhile(lambda t: t.kind != "sign" or t.text in "+.", tokens) if t.text != "+"]
            joined_up_to = added[-1].end if added else 0
            yield from _secrets_among([token if token.kind == "string" else "x" for token in added])
        elif joint["plus"] is None and _CLUE.search(string[0]):
            arguments = items_at(source, joint.end(), in_brackets=not joint["one"], most=1 if joint["one"] else 20)
            template, is_sql = string[0].strip(string[0][0]), bool(joint["bound"])
            yield from _secrets_among(list(_formatted(template, arguments, is_sql)), is_sql)


def _formatted(template: str, arguments: Sequence[Item], is_sql: bool) -> Iterator[_Piece]:
    first, *texts = _PLACEHOLDER.split(template)
    quote = "'" if is_sql else ""
    yield first
    for place, (placeholder, text) in enumerate(zip(_PLACEHOLDER.findall(template), texts, strict=True)):
        chosen = int(placeholder[1]) if placeholder[1:2].isdigit() else place
        yield from (quote, _piece(arguments[chosen] if chosen < len(arguments) else ()), quote, text)


def _piece(item: Item) -> _Piece:
    return item[0] if len(item) == 1 and item[0].kind == "string" and "f" not in item[0].prefix else "x"


def _secrets_among(pieces: Sequence[_Piece], is_sql: bool = False) -> Iterator[Span]:
    """The parts of literals that would be masked in the text that the pieces make."""
    if all(isinstance(piece, str) for piece in pieces):
        return
    texts = [piece if isinstance(piece, str) else piece.text for piece in pieces]
    text = "".join(texts)
    if is_sql:
        secrets = list(secrets_in_sql(text, search_sql(text, {}, len(text))[0]))
    else:
        secrets = [
            (suspect.start, suspect.end) for suspect in search_text(text, {}, len(text))[0] if suspect.kind != "prose"
        ]
    for piece, at in zip(pieces, accumulate(map(len, texts), initial=0), strict=False):
        if isinstance(piece, Token):
            own = ((start - at, end - at) for start, end in secrets if at <= start < at + len(piece.text))
            yield from ((piece.start + start, min(piece.start + end, piece.end)) for start, end in own)


def _passed_by_place(source: str) -> Iterator[Span]:
    """To a function that the same file defines."""
    places: dict[str, list[int]] = {}
    for definition in islice(_DEFINITION.finditer(source), MAX_CLUES):
        if _CLUE.search(source, definition.end(), source.find(")", definition.end(), definition.end() + 500)):
            parameters = enumerate(items_at(source, definition.end(), in_brackets=True))
            places[definition[1]] = [at for at, item in parameters if item and grade_of(item[0].text) == Grade.CERTAIN]
    calls = _CALL.finditer(source) if any(places.values()) else ()
    for call in islice((call for call in calls if places.get(call[1])), MAX_CLUES):
        arguments = [item for item in items_at(source, call.end(), in_brackets=True) if not keyword_of(item)]
        for literal in (_piece(arguments[place]) for place in places[call[1]] if place < len(arguments)):
            if isinstance(literal, Token) and is_secret(literal.text, Grade.CERTAIN):
                yield literal.start, literal.end
