"""The pre-merge check, for a terminal and for a review comment."""

from collections.abc import Iterator

from rich.padding import Padding
from rich.text import Text

from catalog_core.answers.markdown import as_text
from catalog_core.answers.models.check import Check, Loss, Reader
from catalog_core.cli.rendering.layout import Parts, cell, lines, render, table
from catalog_core.cli.terminal import plain

_HEADINGS = ["Would break", "Use", "Owners", "Last ran", "Evidence"]


@render.register
def _(check: Check) -> Parts:
    yield plain(_headline(check), {"breaks": "bold red", "unknown": "bold yellow", "safe": "bold green"}[check.verdict])
    for loss in check.breaks:
        yield Text.assemble("\n", plain(_what(loss), "bold"), plain(f" by {loss.cause}"))
        yield Padding.indent(table(_readers(loss), _HEADINGS), 2)
    for title, notes in _notes(check):
        yield from lines(title, notes)


def markdown_of(check: Check) -> str:
    parts = [f"**Runchain: {as_text(_headline(check))}**"]
    for loss in check.breaks:
        rows = [_HEADINGS, ["---"] * len(_HEADINGS), *([as_text(cell(v).plain) for v in row] for row in _readers(loss))]
        parts += [
            f"**{as_text(_what(loss))}** by {as_text(loss.cause)}",
            "\n".join(f"| {' | '.join(r)} |" for r in rows),
        ]
    for title, notes in _notes(check):
        if notes:
            parts += [f"**{title}**", "\n".join(f"- {as_text(note)}" for note in notes)]
    return "\n\n".join(parts)


def _headline(check: Check) -> str:
    if check.breaks:
        named = {reader.name for loss in check.breaks for reader in loss.readers}
        hidden = max(loss.hidden_readers for loss in check.breaks)
        return f"This change would break {len(named) + hidden:,} task(s) or report(s)."
    return (
        "No break was found, but part of the change could not be analysed."
        if check.not_analysed
        else "Nothing that is known would break."
    )


def _what(loss: Loss) -> str:
    name = ".".join(filter(None, [loss.dataset.path, loss.column]))
    return f"{name} is {loss.kind.replace('_', ' ')}" + (f" to {loss.to}" if loss.to else "")


def _readers(loss: Loss) -> list[tuple[object, ...]]:
    def row(reader: Reader) -> tuple[object, ...]:
        evidence = reader.evidence if reader.certain else [*reader.evidence, "columns not known"]
        return reader.name, reader.use, reader.owners, reader.last_ran_at or "never", evidence

    hidden = (
        [(f"{loss.hidden_readers:,} in DAGs that you may not see", None, None, None, None)]
        if loss.hidden_readers
        else []
    )
    return [*map(row, loss.readers), *hidden]


def _notes(check: Check) -> Iterator[tuple[str, list[str]]]:
    def harmless(loss: Loss) -> str:
        spared = (
            f"the change also updates {', '.join(loss.updated_readers)}" if loss.updated_readers else "nothing uses it"
        )
        return f"{_what(loss)}, and {spared}."

    yield "Not analysed", check.not_analysed
    yield "Harmless", [harmless(loss) for loss in check.harmless]
    yield "Assumed", check.assumptions
    yield "Blind spots", check.blind_spots
