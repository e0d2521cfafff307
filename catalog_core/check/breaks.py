"""The verdict on a change."""

from collections.abc import Iterator, Sequence

from catalog_core import sql
from catalog_core.answers.access import View
from catalog_core.answers.models.check import Check, Loss
from catalog_core.answers.status import lag_blind_spots
from catalog_core.check.comparisons import Comparison, compare
from catalog_core.check.effects import Lost
from catalog_core.check.losses import losses_of
from catalog_core.check.new_columns import doubts_of_new_columns
from catalog_core.check.proposals import Proposal, listed
from catalog_core.check.publications import Publications
from catalog_core.check.tables import Tables
from catalog_core.check.users import Users
from catalog_core.errors import InvalidInputError
from catalog_core.lineage.columns import ANY
from catalog_core.store import datasets, jobs


def check(view: View, proposal: Proposal) -> Check:
    _validate(view, proposal)
    tables = Tables(view, proposal.instance)
    publications = Publications(view, tables)
    changes = [compare(view, tables, part) for part in publications.parts_of(proposal)]
    users = Users(view, tables, publications, changes)
    breaks, harmless = [], []
    not_analysed = [*proposal.problems, *publications.problems, *(p for change in changes for p in change.problems)]
    assumptions = [*publications.assumptions, *_guesses(changes)]
    if not datasets.count(view.connection):
        not_analysed.append("The catalog has no datasets, so no reader is known. Check that it is the right one.")
    for change in changes:
        not_analysed += doubts_of_new_columns(change, tables, users)
        for lost in losses_of(change.new, change.old, tables, users.columns_read):
            if _is_made_again(lost, change, changes):
                continue
            if (
                lost.kind == "no_longer_written"
                and not lost.column
                and (left := users.other_writers(lost.dataset.guid))
            ):
                assumptions.append(
                    f"{change.part.label} stops writing {lost.dataset.path}, and leaves it to {listed(left)}."
                )
                continue
            loss, doubtful = users.of(lost, change)
            is_used = bool(loss.readers or loss.hidden_readers)
            if is_used and lost.sure:
                breaks.append(loss)
            elif lost.sure and not doubtful:
                harmless.append(loss)
            not_analysed += _doubts(loss, lost.sure, doubtful)
    return Check(
        verdict="breaks" if breaks else "unknown" if not_analysed else "safe",
        breaks=breaks,
        harmless=harmless,
        not_analysed=list(dict.fromkeys(not_analysed)),
        assumptions=assumptions,
        blind_spots=[
            *_unseen_branches(harmless, users),
            *_blind_spots(view, proposal, changes, has_losses=bool(breaks or harmless)),
        ],
    )


def _validate(view: View, proposal: Proposal) -> None:
    if proposal.dialect and not sql.is_dialect(proposal.dialect):
        raise InvalidInputError(
            f"{proposal.dialect!r} is not a sqlglot dialect. Use one such as postgres or hive, or none."
        )
    if proposal.instance and all(id != proposal.instance for *_, id in datasets.count_by_instance(view.connection)):
        raise InvalidInputError(f"No instance with datasets has the id {proposal.instance!r}. List the instances.")
    if not (proposal.files or proposal.tasks or proposal.problems):
        raise InvalidInputError("There is nothing to check. Give `files`.")


def _is_made_again(lost: Lost, cause: Comparison, changes: Sequence[Comparison]) -> bool:
    later = changes[changes.index(cause) + 1 :]
    return (
        lost.column is None
        and lost.kind != "no_longer_written"
        and any(lost.dataset.guid in c.new.rebuilt for c in later)
    )


def _guesses(changes: Sequence[Comparison]) -> Iterator[str]:
    for name in sorted({name for change in changes for name in change.new.ambiguous}):
        yield f"Several tables are named {name}, and each is taken to be meant. Give the instance."


def _doubts(loss: Loss, sure: bool, doubtful: Sequence[str]) -> Iterator[str]:
    path = loss.dataset.path
    what = (
        f"Columns of {path} that nothing names" if loss.column == ANY else ".".join(filter(None, [path, loss.column]))
    )
    kind = loss.kind.replace("_", " ")
    hidden = ["a task that you may not see"] if loss.hidden_readers else []
    if not sure and (names := [*(reader.name for reader in loss.readers), *hidden, *doubtful]):
        yield f"{loss.cause}: {what} may be {kind}, which would affect {listed(names)}."
    elif doubtful:
        yield f"{loss.cause}: {what} is {kind}, and it cannot be told whether that breaks {listed(doubtful)}."


def _unseen_branches(harmless: Sequence[Loss], users: Users) -> Iterator[str]:
    for guid, path in {loss.dataset.guid: loss.dataset.path for loss in harmless if loss.column}.items():
        if names := users.known_by_runs_alone(guid):
            yield f"Only the latest run of {listed(names)} shows which columns of {path} it reads."


def _blind_spots(view: View, proposal: Proposal, changes: Sequence[Comparison], *, has_losses: bool) -> Iterator[str]:
    for part in (change.part for change in changes):
        if any(sql.changes_rules(text, script.target.dialect) for script in part.scripts for text in script.texts):
            yield f"{part.label} changes constraints, routines or rights, and what that does to tasks is not checked."
    if has_losses and (opaque := jobs.count_tasks_without_lineage(view.connection)):
        yield f"Nothing is known of what {opaque:,} task(s) read, so they could break too."
    if coded := sum(not task.design.exhaustive for task in proposal.tasks):
        yield f"{coded:,} task(s) run Python or a program, and what a change makes that do is not seen."
    if view.caller.dag_ids is not None:
        yield "The SQL of DAGs that you may not see is not compared. The read token sees all of it."
    yield from lag_blind_spots(view)
