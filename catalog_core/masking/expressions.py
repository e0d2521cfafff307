"""Read a short way into an expression of Python or SQL, from a place that is known to be code.

Reading from a clue costs far less than parsing a file, and works as well on a line of a stack trace, on a printed list,
and on SQL within a string.
"""

import re
from typing import NamedTuple

MAX_TOKENS = 120
MAX_NESTING = 6

_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\n){0,200}(?:\#[^\n]{0,500})?(?:
        (?P<prefix>[rRbBuUfFnNeExX]{0,2})
        (?: '{3}(?P<long>.{0,16384}?)'{3} | "{3}(?P<long2>.{0,16384}?)"{3}
          | '(?P<short>(?:[^'\\\n]|\\.|''){0,8192})' | "(?P<short2>(?:[^"\\\n]|\\.){0,8192})"
          | \\'(?P<escaped>[^'\n]{0,8192})\\' | \\"(?P<escaped2>[^"\n]{0,8192})\\" )
      | (?P<word>@?\w[\w.]{0,200}) | (?P<sign>[=!:]=|=>|\S|\n) )""",
    re.VERBOSE | re.DOTALL,
)
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    """A word, a sign or a string, whose `text` is what its quotes hold. A bracket has all that it holds as `items`."""

    kind: str
    text: str
    start: int
    end: int
    prefix: str = ""
    items: tuple[tuple["Token", ...], ...] = ()

    def is_sign(self, *signs: str) -> bool:
        return self.kind == "sign" and self.text in signs


Item = tuple[Token, ...]


def items_at(text: str, at: int, *, in_brackets: bool, most: int = MAX_TOKENS) -> tuple[Item, ...]:
    """The first `most` items between commas, up to the bracket that closes or, outside brackets, the line's end."""
    stack: list[tuple[str, int, list[list[Token]]]] = [("", at, [[]])]

    def close() -> None:
        bracket, start, items = stack.pop()
        stack[-1][2][-1].append(Token("bracket", bracket, start, at, items=tuple(map(tuple, filter(None, items)))))

    for _ in range(MAX_TOKENS):
        if not (match := _TOKEN.match(text, at)):
            break
        group, at, items = match.lastgroup or "", match.end(), stack[-1][2]
        sign = match["sign"]
        if len(stack) == 1 and (sign in _CLOSING or (sign in ("\n", ";") and not in_brackets)):
            break
        if len(stack) > MAX_NESTING or (sign == "," and len(stack) == 1 and len(items) == most):
            break
        if sign in _OPENING:
            stack.append((sign, at - 1, [[]]))
        elif sign in _CLOSING:
            close()
        elif sign == ",":
            items.append([])
        elif sign != "\n":
            kind = group if group in ("word", "sign") else "string"
            items[-1].append(Token(kind, match[group], *match.span(group), (match["prefix"] or "").lower()))
    while len(stack) > 1:
        close()
    return tuple(map(tuple, stack[0][2]))


def strings_in(item: Item) -> list[Token]:
    """At any depth."""
    found = [token for token in item if token.kind == "string"]
    return found + [string for token in item for inner in token.items for string in strings_in(inner)]


def keyword_of(item: Item) -> str | None:
    """The name of an argument such as `key=1` or `key => 1`."""
    return item[0].text.lower() if len(item) > 1 and item[1].is_sign("=", "=>") else None
