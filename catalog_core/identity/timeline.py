"""Which entity each name meant over time, from the creations, drops and renames that concern it.

An entity follows a rename, unless a name is promptly filled again; then it stays with the name.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol
from uuid import UUID

from catalog_core.model.declarations import Relation
from catalog_core.model.records import LifecycleKind
from catalog_core.times import ALWAYS, NEVER

TEMPORARY_LIFE = timedelta(days=1)
"""What lasts longer is no temporary."""


@dataclass(frozen=True, eq=False)
class Fact:
    kind: LifecycleKind
    name: UUID
    at: datetime
    began: datetime
    """When its run began."""
    root: str
    """The run above all others that it was part of."""
    new_name: UUID | None = None
    declared: bool = False

    @property
    def filled(self) -> UUID | None:
        return self.new_name if self.kind in ("drop", "rename") else self.name


class Uses(Protocol):
    """What runs did with a name. Most tables come into being with no sign but their first write."""

    def first_write(self, name: UUID, after: datetime, before: datetime) -> Fact | None:
        """The first write in a span of time, as a creation.

        A run that dropped or renamed the name does not count: it is often said to write it.
        """

    def first_use(self, name: UUID, before: datetime) -> Fact | None:
        """A write, or a read by a run that succeeded."""


@dataclass(eq=False)
class Entity:
    names: list[UUID]
    """In the order in which it had them."""
    deleted_at: datetime | None = None
    temporary: bool = False
    predecessor: "tuple[Entity, Relation] | None" = None
    born: Fact | None = None
    """What began its present life, if that was seen."""
    is_backup: bool = False


@dataclass
class History:
    """Of one name. After a drop or a rename it still means the same entity, until it is filled again."""

    spans: list[tuple[datetime, Entity]]
    used: bool = False
    vacated: Fact | None = None
    restored: bool = False
    """Whatever fills it next continues its entity, however late."""
    settled_at: datetime = ALWAYS
    """A run that begins after this cannot change the history, except by a fact."""
    facts: list[Fact] = field(default_factory=list)
    """Those still to come, the next one last."""

    @property
    def entity(self) -> Entity:
        return self.spans[-1][1]

    def at(self, time: datetime) -> Entity:
        return next(entity for since, entity in reversed(self.spans) if since <= time)


def histories_of(names: Iterable[UUID], facts: Sequence[Fact], uses: Uses, window: timedelta) -> dict[UUID, History]:
    """`facts` are in order, and are all that concern `names`. What happens within `window` happens promptly."""
    return _Replay(names, uses, window).run(facts)


class _Replay:
    def __init__(self, names: Iterable[UUID], uses: Uses, window: timedelta) -> None:
        self._histories = {name: History([(ALWAYS, Entity([name]))]) for name in names}
        self._uses = uses
        self._window = window

    def run(self, reported: Sequence[Fact]) -> dict[UUID, History]:
        facts = sorted([*reported, *self._unreported_fills(reported)], key=lambda fact: fact.at)
        for name, own in _by_name(facts).items():
            history = self._histories[name]
            history.facts, history.settled_at = own[::-1], own[-1].at
            use = self._uses.first_use(name, own[0].at)
            history.used = use is not None and not (own[0].kind == "create" and use.root == own[0].root)
        for fact in facts:
            for name in {fact.name, fact.new_name or fact.name}:
                self._histories[name].facts.pop()
            {"drop": self._drop, "rename": self._rename}.get(fact.kind, self._create)(fact)
        for name, history in self._histories.items():
            self._expire(name, history)
        return self._histories

    def _unreported_fills(self, facts: Sequence[Fact]) -> Iterator[Fact]:
        for name, own in _by_name(facts).items():
            for fact, following in zip(own, [*own[1:], None], strict=True):
                if fact.filled == name or (following and following.filled == name and self._prompt(fact, following)):
                    continue
                if write := self._uses.first_write(name, fact.at, following.at if following else NEVER):
                    yield write

    def _prompt(self, earlier: Fact, later: Fact) -> bool:
        return earlier.root == later.root or later.began - earlier.at <= self._window

    def _create(self, fact: Fact) -> None:
        history = self._histories[fact.name]
        if fact.kind == "replace" and not history.vacated:
            self._end(history, fact, temporary=False)
        self._fill(fact.name, fact)

    def _fill(self, name: UUID, fact: Fact) -> Entity | None:
        """Return the entity, if this begins a life. Creating what exists is an ordinary write."""
        history = self._histories[name]
        entity, vacated, fresh = history.entity, history.vacated, not history.used
        if vacated:
            holds_name = entity.names[-1] == name
            restored = history.restored or fact.kind == "restore"
            goes_on = fact.kind != "replace" and (restored or entity.temporary or self._prompt(vacated, fact))
            if not (holds_name and goes_on):
                entity = Entity([name], predecessor=(entity, "replaces") if holds_name else None)
                self._bind(history, entity, fact)
                fresh = True
            fresh |= entity.temporary
        history.used, history.vacated, history.restored, entity.deleted_at = True, None, False, None
        if fresh:
            entity.born, entity.is_backup = fact, False
        return entity if fresh else None

    def _drop(self, fact: Fact) -> None:
        history = self._histories[fact.name]
        if not history.vacated:
            born, is_backup = history.entity.born, history.entity.is_backup
            self._end(history, fact, bool(born and (self._prompt(born, fact) if is_backup else born.root == fact.root)))

    def _end(self, history: History, fact: Fact, temporary: bool) -> None:
        history.vacated, history.entity.deleted_at, history.entity.temporary = fact, fact.at, temporary

    def _rename(self, fact: Fact) -> None:
        assert fact.new_name
        old, new = self._histories[fact.name], self._histories[fact.new_name]
        if old is new:
            old.restored |= fact.declared
            return
        if fact.declared and old.entity.names[-1] == fact.name:
            self._move(fact, old, new)
            return
        if old.vacated:  # Told twice, or what was renamed came unseen.
            self._fill(fact.new_name, fact)
            return
        # Its backup's name tells of a swap, even one that breaks off before its second half.
        old.restored = is_swap = new.entity.is_backup and new.entity.predecessor == (old.entity, "derived_from")
        refilled = is_swap or self._is_refilled(fact, old, new)
        is_held = not new.vacated or new.restored or self._prompt(new.vacated, fact)
        if not (refilled or (new.used and is_held and new.entity is not old.entity)):
            self._move(fact, old, new)
            return
        self._end(old, fact, temporary=not refilled)
        if (copy := self._fill(fact.new_name, fact)) and refilled:
            copy.predecessor, copy.is_backup = (old.entity, "derived_from"), True

    def _is_refilled(self, rename: Fact, old: History, new: History) -> bool:
        """Promptly, and not by renaming the same table back."""
        if not old.facts or (new.facts and new.facts[-1] is old.facts[-1]):
            return False
        refill, born = old.facts[-1], old.entity.born
        # What each run makes and then renames is being put in place, and not set aside.
        is_staged = bool(born and born.root == rename.root != refill.root)
        return refill.filled == rename.name and self._prompt(rename, refill) and not is_staged

    def _move(self, fact: Fact, old: History, new: History) -> None:
        assert fact.new_name
        entity = old.entity
        entity.names.append(fact.new_name)
        entity.deleted_at, entity.temporary = None, False
        if new.vacated and new.used:
            self._bind(new, entity, fact)
        else:
            # The name was only mentioned so far, or a person says that what it held is this very entity.
            self._absorb(new.entity, entity)
        old.vacated, old.used = fact, True
        new.used, new.vacated = True, None

    def _bind(self, history: History, entity: Entity, fact: Fact) -> None:
        """From the start of the run, which names the new entity before it has made it."""
        assert history.vacated
        if entity is not history.entity:
            history.spans.append((max(history.vacated.at, fact.began, history.spans[-1][0]), entity))

    def _absorb(self, absorbed: Entity, into: Entity) -> None:
        into.names[:0] = [name for name in absorbed.names if name not in into.names]
        for history in self._histories.values():
            history.spans = [(since, into if entity is absorbed else entity) for since, entity in history.spans]

    def _expire(self, name: UUID, history: History) -> None:
        entity = history.entity
        reborn = entity.born if entity.temporary and not history.vacated else None
        if reborn and (write := self._uses.first_write(name, reborn.at + TEMPORARY_LIFE, NEVER)):
            entity.temporary, history.settled_at = False, max(history.settled_at, write.at)
        if history.vacated or entity.temporary:
            history.settled_at = NEVER


def _by_name(facts: Sequence[Fact]) -> dict[UUID, list[Fact]]:
    found = defaultdict(list)
    for fact in facts:
        for name in {fact.name, fact.new_name or fact.name}:
            found[name].append(fact)
    return found
