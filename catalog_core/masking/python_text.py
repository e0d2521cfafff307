"""Which suspects in Python source are secrets. Code is kept, since masking it would hide a change to it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from catalog_core.masking.search import Suspect

# The standard tokenizer is far slower, and refuses a file that does not compile.
_TEXT = re.compile(
    r"""\#[^\r\n]*
      | '{3}(?:[^'\\]+|\\.|'(?!''))*(?:'{3})? | "{3}(?:[^"\\]+|\\.|"(?!""))*(?:"{3})?
      | '(?:[^'\\\n]+|\\.)*'? | "(?:[^"\\\n]+|\\.)*"?""",
    re.VERBOSE | re.DOTALL,
)


def secrets_in_python(source: str, suspects: Sequence[Suspect]) -> Iterator[tuple[int, int]]:
    texts = [(-1, -1), *(match.span() for match in _TEXT.finditer(source))]
    for start, end, kind, _ in suspects:
        _, text_end = texts[bisect_right(texts, (start, len(source))) - 1]
        if start < text_end:
            yield start, min(end, text_end) if kind == "pattern" else end
        elif kind != "pattern" and _is_literal(source, start, end):
            yield start, end


def _is_literal(source: str, start: int, end: int) -> bool:
    """A number, or a string inside an f-string that uses the same quotes."""
    return source[start:end].isdigit() or source[start - 1 : start] == source[end : end + 1] in ("'", '"')
