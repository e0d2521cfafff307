"""Quick questions about a text, for callers that have more SQL than they can afford to analyse."""

import re


def may_name(sql: str, *words: str) -> bool:
    """Whether it has one of these words anywhere, in any case. Only "no" is an answer: a comment gives "yes" too."""
    folded = sql.casefold()
    present = [re.escape(word) for word in map(str.casefold, words) if word in folded]
    return any(re.search(rf"{word}(?<!\w{word})(?!\w)", folded) for word in present)
