"""What a task's command set out to do, as ledger entries, and what its ending and its log make of them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from msgspec.structs import replace

from catalog_core import sql
from catalog_core.content import Contents
from catalog_core.identity.locate import locate, split_name
from catalog_core.lineage.partitions import overlap
from catalog_core.lineage.steps import Step, StepWrite, printed, step_of
from catalog_core.lineage.transfers import step_of_transfer
from catalog_core.model.records import DATAX, Action, Load, RunSql, SqlTarget, Transfer, Value
from catalog_core.runs.ledger import LedgerEntry


class Intention(Value, frozen=True):
    entry: LedgerEntry
    """With the outcome that it has if the task succeeds."""
    by_datax: bool = False


def intent_of(actions: Sequence[Action], began: datetime, contents: Contents) -> Iterator[Intention]:
    """Nothing tells when each action ran, so its start gives only its order."""
    for order, action in enumerate(actions):
        parts = list(_parts(action))
        # What a script itself rolls back is not there on success either.
        is_doubtful = action.conditional or any(rolls_back for *_, rolls_back in parts)
        for position, (text, target, steps, _) in enumerate(parts):
            entry = LedgerEntry(
                started_at=began + timedelta(microseconds=order),
                position=position,
                ended_at=began,
                sql=contents.put(text),
                target=target,
                status="intended",
                outcome="unknown" if is_doubtful else "presumed",
                steps=tuple(step for step in steps if step != Step()),
            )
            yield Intention(entry, isinstance(action, Transfer) and action.tool == DATAX)


def _parts(action: Action) -> Iterator[tuple[str, SqlTarget, list[Step], bool]]:
    if isinstance(action, RunSql):
        texts, target = action.script.texts, action.script.target
        for text, statements in zip(texts, sql.analyse_session(texts, target.dialect), strict=True):
            steps = [printed(step_of(statement, target)) for statement in statements if not statement.stored]
            yield text, target, steps, any(statement.control == "rollback" for statement in statements)
    elif isinstance(action, Transfer):
        query = action.queries[0] if action.queries else None
        text = "\n".join([_heading(action), *(query.texts[:1] if query else ())])
        yield text, query.target if query else SqlTarget(""), [step_of_transfer(action)], False


def _heading(transfer: Transfer) -> str:
    names = ", ".join(ref.name or ref.namespace for ref in transfer.outputs[:3]) or "a target that is not known"
    more = f" and {len(transfer.outputs) - 3:,} more" if len(transfer.outputs) > 3 else ""
    partition = f" ({transfer.partition})" if transfer.partition else ""
    return " ".join(f"-- {transfer.tool}: {transfer.mode} {names}{more}{partition}".split())


def doubted(intent: Sequence[Intention]) -> list[Intention]:
    """For a task whose success proves nothing."""
    return [replace(each, entry=replace(each.entry, outcome="unknown")) for each in intent]


def settled(
    intent: Sequence[Intention], loads: Iterable[Load], succeeded: bool, ended: datetime, is_whole: bool
) -> Iterator[LedgerEntry]:
    """`is_whole` says that the command did nothing but what `intent` holds."""
    pending = sorted(loads, key=lambda load: load.line)
    copies = [load for load in pending if load.table is None]
    # DataX does not say which job it has finished, so its summaries count only if there is one for each.
    all_copied = len(copies) == sum(each.by_datax for each in intent) and (succeeded or is_whole)
    for each in intent:
        entry = replace(each.entry, ended_at=ended, outcome=each.entry.outcome if succeeded else "unknown")
        if each.by_datax and all_copied:
            is_sole = len(copies) == 1 and sum(len(step.writes) for step in entry.steps) == 1
            yield replace(entry, outcome="committed", rows=copies[0].rows if is_sole else None)
        elif each.by_datax or not entry.steps:
            yield entry
        else:
            yield from _confirmed(entry, pending)


def _confirmed(entry: LedgerEntry, pending: list[Load]) -> Iterator[LedgerEntry]:
    """Cut the entry where the log confirms only some of its statements. Each load is used once."""
    judged = [(step, _take_loads(step, pending)) for step in entry.steps]
    if entry.outcome == "presumed" and all(loads or not _fills(step) for step, loads in judged):
        # The statements around them, such as a `CREATE`, cannot have failed either.
        groups = [(any(loads for _, loads in judged), judged)]
    else:
        groups = [(seen, list(own)) for seen, own in groupby(judged, key=lambda pair: bool(pair[1]))]
    for seen, own in groups:
        counts = [load.rows for _, loads in own for load in loads]
        yield replace(
            entry,
            steps=tuple(_with_partitions(step, loads) for step, loads in own),
            outcome="committed" if seen else entry.outcome,
            rows=counts[0] if len(counts) == 1 else None,
        )


def _fills(step: Step) -> list[StepWrite]:
    return [write for write in step.writes if write.brings_rows]


def _take_loads(step: Step, pending: list[Load]) -> list[Load]:
    """One for each write that brings rows, or none."""
    found: list[Load] = []
    for write in _fills(step):
        if not (load := next((load for load in pending if load not in found and _tells_of(load, write)), None)):
            return []
        found.append(load)
    pending[:] = [load for load in pending if load not in found]
    return found


def _tells_of(load: Load, write: StepWrite) -> bool:
    if not load.table or locate(write.target).system.type != "hive_table":
        return False
    parts = [write.target.database or "default", *(part for part, _ in split_name(write.target.name))]
    return ".".join(parts[-2:]).lower() == load.table.lower() and overlap(load.partition, write.partition)


def _with_partitions(step: Step, loads: Sequence[Load]) -> Step:
    """The log names the partition that a command worked out as it ran."""
    told = {write: load.partition for write, load in zip(_fills(step), loads, strict=False)}
    return replace(step, writes=tuple(replace(w, partition=w.partition or told.get(w)) for w in step.writes))
