"""What one run read and wrote, and how sure each write is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from catalog_core.identity.names import Spelling
from catalog_core.lineage.flows import Flow, Resolve, find_flows
from catalog_core.lineage.partitions import common, partition_in
from catalog_core.lineage.steps import Step, StepWrite
from catalog_core.model.records import DatasetRef
from catalog_core.runs.assumed_names import corrections_of
from catalog_core.runs.facts import RunFacts
from catalog_core.runs.joining import JobRun
from catalog_core.runs.ledger import STRONGEST_FIRST, LedgerEntry, Outcome
from catalog_core.runs.lifecycle import Happening, happenings_of


@dataclass(frozen=True)
class Write:
    outcome: Outcome
    at: datetime
    rows: int | None = None
    partition: str | None = None
    replaces: bool | None = None
    """Whether it took the place of the rows that were there. None where nothing tells."""


@dataclass(frozen=True)
class Effects:
    """Datasets go by the keys of their names."""

    reads: dict[UUID, str | None]
    """Each with its partition, if no more was read."""
    writes: dict[UUID, Write]
    flows: set[Flow]
    planned: set[UUID]
    happenings: list[Happening]
    spellings: dict[UUID, Spelling]
    """One for each name."""


def effects_of(run: JobRun, name_of: Callable[[Spelling], UUID]) -> Effects:
    facts, corrected = run.facts, corrections_of(run.facts)
    spellings: dict[UUID, Spelling] = {}

    def resolve(ref: DatasetRef) -> UUID:
        spelling = facts.spelling(corrected.get(ref, ref))
        spellings.setdefault(name := name_of(spelling), spelling)
        return name

    def resolver(other: RunFacts) -> Resolve:
        return lambda ref: name_of(other.spelling(ref))

    by_events, by_ledger = _writes_by_events(facts, resolve), _writes_by_ledger(facts, resolve)
    if run.parent and run.is_hook_statement:
        witnessed = _writes_by_ledger(run.parent.facts, resolver(run.parent.facts))
        by_ledger = {name: witnessed[name] for name in by_events.keys() & witnessed.keys()}
    elif not facts.sql:
        # Its events were not made from its statements, so they may tell of a write that no hook saw.
        by_ledger = {name: write for name, write in by_ledger.items() if write}
    weighed = {name: _weigh(by_ledger[name], by_events.get(name)) for name in by_ledger}
    writes = {name: write for name, write in {**by_events, **weighed}.items() if write}

    happenings = happenings_of(run, resolve)
    renames = {Flow(h.name, h.new_name) for h in happenings if h.new_name}
    steps = [step for entry in facts.ledger for step in entry.steps]
    explained = (by_events.keys() - writes.keys()) | _vacated(happenings) | _written_by_children(run, resolver)
    flows = find_flows(steps, facts.inputs, facts.outputs, resolve, explained) | renames
    reads = dict.fromkeys(flow.source for flow in renames) | _reads(facts, steps, resolve)
    writes = {h.new_name: Write("committed", h.at) for h in happenings if h.new_name} | writes
    return Effects(reads, writes, flows, set(map(resolve, facts.planned)), happenings, spellings)


def _reads(facts: RunFacts, steps: Sequence[Step], resolve: Resolve) -> dict[UUID, str | None]:
    """Statements say more exactly than events which rows were read."""
    by_events: dict[UUID, list[str | None]] = defaultdict(list)
    by_steps: dict[UUID, list[str | None]] = defaultdict(list)
    for ref in facts.inputs:
        by_events[resolve(ref)] += [s.partition for s in facts.slices if s.dataset == ref] or [partition_in(ref)]
    for step in steps:
        for ref in step.reads:
            by_steps[resolve(ref)] += [s.partition for s in step.slices if s.dataset == ref] or [partition_in(ref)]
    return {name: common(partitions) for name, partitions in {**by_events, **by_steps}.items()}


def _vacated(happenings: Iterable[Happening]) -> set[UUID]:
    """The names that the run left empty. Producers list them as outputs, but nothing flowed into them."""
    vacated: set[UUID] = set()
    for happening in happenings:
        vacated = (vacated | {happening.name}) - {happening.name if happening.kind == "create" else happening.new_name}
    return vacated


def _written_by_children(run: JobRun, resolver: Callable[[RunFacts], Resolve]) -> set[UUID]:
    children = (child.facts for child in run.descendants() if child.facts.inputs) if run.facts.outputs else ()
    return {resolver(facts)(output.dataset) for facts in children for output in facts.outputs}


def strongest(writes: Iterable[Write]) -> Write:
    """Sum up several writes to one dataset. Row counts are never added: reporters repeat each other."""
    return max(
        writes, key=lambda w: (-STRONGEST_FIRST.index(w.outcome), w.rows is not None, w.at, w.rows, w.partition or "")
    )


def _weigh(by_ledger: Write | None, by_events: Write | None) -> Write | None:
    """The ledger outranks events, but they can confirm what it only presumes."""
    if by_ledger and by_ledger.outcome == "presumed" and by_events and by_events.outcome == "committed":
        return by_events
    return by_ledger


def _writes_by_events(facts: RunFacts, resolve: Resolve) -> dict[UUID, Write]:
    outcome: Outcome = "committed" if facts.ran_to_success else "unknown"
    rows = {resolve(count.value.dataset): count.value.rows for count in facts.row_counts}
    partitions: dict[UUID, list[str]] = defaultdict(list)
    for output in facts.outputs:
        partitions[resolve(output.dataset)] += filter(None, [output.partition or partition_in(output.dataset)])
    return {name: Write(outcome, facts.ended, rows.get(name), common(own)) for name, own in partitions.items()}


def _writes_by_ledger(facts: RunFacts, resolve: Resolve) -> dict[UUID, Write | None]:
    """None stands for a table that was only defined: `CREATE TABLE IF NOT EXISTS` makes nothing fresh."""
    entries: dict[UUID, list[tuple[LedgerEntry, StepWrite]]] = defaultdict(list)
    defined: dict[UUID, Write | None] = {}
    for entry in facts.ledger:
        for write in (write for step in entry.steps for write in step.writes):
            if write.mode == "define":
                defined[resolve(write.target)] = None
            else:
                entries[resolve(write.target)].append((entry, write))
    return defined | {name: _sum_up(facts, found) for name, found in entries.items()}


def _sum_up(facts: RunFacts, entries: list[tuple[LedgerEntry, StepWrite]]) -> Write:
    outcome = min((entry.outcome for entry, _ in entries), key=STRONGEST_FIRST.index)
    deciding = [(entry, write) for entry, write in entries if entry.outcome == outcome]
    counts = [entry.rows for entry, write in deciding if write.brings_rows]
    rows = sum(filter(None, counts)) if outcome == "committed" and counts and None not in counts else None
    # Only success lets us presume, and only a complete ledger can show that nothing was written.
    if (outcome == "presumed" and not facts.ran_to_success) or (outcome == "not_written" and facts.gaps):
        outcome = "unknown"
    partition = common(write.partition or partition_in(write.target) for _, write in deciding)
    return Write(
        outcome, max(entry.ended_at for entry, _ in deciding), rows, partition, _replaces([w for _, w in deciding])
    )


def _replaces(writes: Sequence[StepWrite]) -> bool | None:
    if any(write.clears or write.mode in ("overwrite", "rename") for write in writes):
        return True
    return False if {write.mode for write in writes} in ({"append"}, {"delete"}) else None
