"""Work that a server repeats in threads of its own, so that requests never wait for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from catalog_core.errors import RunchainError
from catalog_core.ingest.applier import apply_next
from catalog_core.store.database import Database

log = logging.getLogger(__name__)

# Lets others have the interpreter and the write lock in between batches.
PAUSE_SECONDS = 0.05
# Much of what a batch costs is fixed, and on SQLite senders wait meanwhile. So a trickle is left to gather.
_GATHER_SECONDS = 0.3
_SERVER_BATCH_SIZE = 500
_RETRY_SECONDS = 5
_STOP_SECONDS = 5


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    work: Callable[[], object]
    """Returns something true when there is more to do at once."""
    interval: float
    wake: threading.Event = field(default_factory=threading.Event)


def applying(database: Database, arrived: threading.Event) -> PeriodicTask:
    """Apply at once when `arrived` is set, and otherwise within a second."""

    def apply() -> int:
        applied = apply_next(database, _SERVER_BATCH_SIZE)
        if 0 < applied < _SERVER_BATCH_SIZE:
            time.sleep(_GATHER_SECONDS)
        return applied

    return PeriodicTask("applier", apply, 1, arrived)


def in_steps(start: Callable[[], Iterator[None]]) -> Callable[[], bool]:
    """Long work as a periodic task's. It can be stopped after each step, and after a failure it starts afresh."""
    steps: Iterator[None] | None = None

    def take_step() -> bool:
        nonlocal steps
        current, steps = steps or start(), None
        for _ in current:
            steps = current
            return True
        return False

    return take_step


@contextmanager
def running(periodic_tasks: Sequence[PeriodicTask]) -> Iterator[None]:
    stop = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(c, stop), name=f"runchain-{c.name}", daemon=True) for c in periodic_tasks
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for periodic, thread in zip(periodic_tasks, threads, strict=True):
            periodic.wake.set()
            thread.join(_STOP_SECONDS)


def _repeat(periodic: PeriodicTask, stop: threading.Event) -> None:
    while not stop.wait(PAUSE_SECONDS):
        periodic.wake.clear()
        try:
            if not periodic.work() and not stop.is_set():
                periodic.wake.wait(periodic.interval)
        except Exception as error:
            expected = isinstance(error, RunchainError)
            log.warning("Runchain's %s failed and will try again: %s", periodic.name, error, exc_info=not expected)
            stop.wait(_RETRY_SECONDS)
