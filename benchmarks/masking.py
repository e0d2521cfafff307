"""The time that masking takes, and how it grows with the length of the text."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.results import Figure
from catalog_core.masking import Masker

LINEAR = 6
"""Four times the text may take this many times as long."""
# Each is dense in the clues of one kind of rule, or opens something that never closes.
_REPEATED = (
    "password=",
    "token=[",
    "'password',",
    '"mysql","-',
    "s3(",
    "'pwd=%s'%(",
    "def f(pwd):f(",
    "://a:",
    "VALUES ('a'),(",
    "[parameters: ",
    "a\\'",
    "a\\\\\\'b ",
)


def measure(size: float) -> Iterator[Figure]:
    masker = Masker(["a\\'b c!"])
    files = [path.read_text() for path in sorted(Path(__file__).parents[1].glob("dags/**/*.py"))]
    seconds = sum(_seconds(masker.python, text) for text in files)
    yield Figure("Masking a DAG file", seconds * 1e3 / len(files), "ms")
    for mask in (masker.text, masker.sql, masker.python):
        texts = [unit * int(20_000 * size / len(unit)) for unit in _REPEATED]
        growth = max(_seconds(mask, text * 4) / _seconds(mask, text) for text in texts)
        yield Figure(f"Masking four times the {mask.__name__}, at worst", growth, "times as long", at_most=LINEAR)


def _seconds(mask: Callable[[str], str], text: str) -> float:
    def once() -> float:
        started = time.perf_counter()
        mask(text)
        return time.perf_counter() - started

    return min(once() for _ in range(3))
