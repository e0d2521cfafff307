"""Find what may be a secret, without regard to the language around it.

Rules are tried only where a substring search has found a clue, and read a bounded way from it. So most text costs that
search alone, and a limit on the clues is a limit on the time.
"""

import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice

from catalog_core.masking import command_lines, python_text, rows, shapes, sql_places
from catalog_core.masking.expressions import items_at
from catalog_core.masking.named_values import values_after
from catalog_core.masking.names import NAME_CLUES, grade_of
from catalog_core.masking.spellings import places_of
from catalog_core.masking.suspects import Kind, Name, Rule, Span, Suspect, compiled, follows

MAX_CLUES = 20_000

# More than any secret's length, so that a secret which straddles a cut is still found.
_OVERLAP = 8_192
_RAREST_FIRST = "_-.zqxjkvbywgpfmucdlhrsnioate "
_IN_NAMES = f"{string.ascii_letters}{string.digits}_.-"
_REST_OF_NAME = re.compile(r"[A-Za-z0-9_.-]{0,200}")

Reader = Callable[[str, Name], Iterable[Suspect]]
"""Finds the value that a name is given."""

_own_patterns: list[re.Pattern[str]] = []


def use_patterns(patterns: Iterable[re.Pattern[str]]) -> None:
    """Set the user's own patterns, for the whole process so that no masker can be made without them."""
    _own_patterns[:] = patterns


class Search:
    def __init__(self, rules: Iterable[Rule], readers: Sequence[Reader]) -> None:
        self._readers = readers
        self._rules: dict[str, list[Rule]] = {clue: [] for clue in NAME_CLUES}
        for rule in rules:
            for clue in rule.clues:
                self._rules.setdefault(clue, []).append(rule)
        # Most texts are short, and lack the rarest character of most clues.
        self._by_rarest: dict[str, list[str]] = {}
        for clue in self._rules:
            self._by_rarest.setdefault(min(clue, key=_RAREST_FIRST.find), []).append(clue)

    def __call__(self, text: str, secrets: Mapping[str, Kind], limit: int) -> tuple[list[Suspect], int]:
        """Return the suspects, and how much of the text was searched. The rest must not be kept."""
        text = text[: limit + _OVERLAP]
        folded = text.replace("İ", "i").lower()  # That letter alone grows when lowered, which would shift places.
        groups = [group for rarest, group in self._by_rarest.items() if rarest in folded]
        present = [clue for group in groups for clue in group if clue in folded]
        clues = sorted((at, clue) for clue in present for at in _places(clue, folded))
        searched = min(len(text), limit, clues[MAX_CLUES][0] if len(clues) > MAX_CLUES else limit)
        suspects = list(self._at(clues[:MAX_CLUES], text))
        sought = [_known(secret, kind, text) for secret, kind in secrets.items()]
        for finds in (*sought, *(_own_suspects(pattern, text) for pattern in _own_patterns)):
            found = list(islice(finds, MAX_CLUES + 1))
            searched = min(searched, found.pop().start) if len(found) > MAX_CLUES else searched
            suspects += found
        return suspects, searched

    def _at(self, clues: Iterable[tuple[int, str]], text: str) -> Iterator[Suspect]:
        """No rule is tried again within what it has found, so one that finds much is tried little."""
        found_up_to: dict[int, int] = {}
        name_end = 0
        for at, clue in clues:
            for rule in self._rules[clue]:
                if at >= found_up_to.get(id(rule), 0):
                    for start, end in rule.find(text, at):
                        found_up_to[id(rule)] = end if start - at < 64 else 0
                        yield Suspect(start, end, rule.kind, at)
            if clue in NAME_CLUES and at >= name_end:
                name = _name_at(text, at)
                name_end = name.end
                if name.grade:
                    yield from (suspect for read in self._readers for suspect in read(text, name))


def secrets_in_arguments(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """In a command that is given as a list: each word that an earlier one makes secret, and where in it that begins."""
    # Signs mean nothing within a word that no shell reads.
    line = " ".join(re.sub(r"""[\s;&|<>()'"`\\]""", "x", word) for word in words)
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    for start, _, _, clue in _search_line(line, {}, len(line))[0]:
        place = bisect_right(starts, start) - 1
        if clue < starts[place]:
            yield place, start - starts[place]


def _in_listed_command(text: str, at: int) -> Iterator[Span]:
    """As Python writes one, and as `CalledProcessError` prints it."""
    opening = follows(r"""[\[(,]\s*(["'])[\w/.-]*""", text, at)
    if opening and compiled(r"""[^\]]{0,1000}?["'](?:-|\w+/)""").match(text, at):
        items = [item for item in items_at(text, opening.start(1), in_brackets=True) if item]
        strings = [item[0] if item[0].kind == "string" else None for item in items]
        for place, start in secrets_in_arguments([word.text if word else "$X" for word in strings]):
            if word := strings[place]:
                yield word.start + start, word.end


def _in_python(text: str, name: Name) -> Iterator[Suspect]:
    return (Suspect(start, end, "literal", name.start) for start, end in python_text.literals_after(text, name))


def _name_at(text: str, at: int) -> Name:
    before = text[max(0, at - 200) : at]
    start = at - len(before) + len(before.rstrip(_IN_NAMES))
    if text[start - 1 : start] == "\\" and text[start] in "nrt" and start < at:
        start += 1
    name = text[start:at] + next(_REST_OF_NAME.finditer(text, at))[0]
    return Name(name, start, start + len(name), grade_of(name))


def _known(secret: str, kind: Kind, text: str) -> Iterator[Suspect]:
    return (Suspect(start, end, kind, start) for start, end in places_of(secret, text))


def _own_suspects(pattern: re.Pattern[str], text: str) -> Iterator[Suspect]:
    """The secret is the group `secret`, or else the whole match."""
    spans = (match.span(pattern.groupindex.get("secret", 0)) for match in pattern.finditer(text))
    return (Suspect(start, end, "known", start) for start, end in spans if start < end)


def _places(word: str, text: str) -> Iterator[int]:
    at = -1
    for _ in range(MAX_CLUES + 1):
        if (at := text.find(word, at + 1)) < 0:
            return
        yield at


_ANYWHERE = (*shapes.RULES, *command_lines.RULES, *sql_places.RULES, *rows.RULES)
_LISTED = Rule(tuple({program.split()[0] for program in command_lines.PROGRAMS}), _in_listed_command, "literal")

_search_line = Search(command_lines.RULES, [values_after])
search_text = Search(
    (*_ANYWHERE, *python_text.RULES, _LISTED), [values_after, _in_python, sql_places.values_in_quoted_sql]
)
search_sql = Search((*_ANYWHERE, *sql_places.OF_STATEMENTS), [values_after, sql_places.values_in_sql])
