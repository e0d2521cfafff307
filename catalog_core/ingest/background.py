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
    """Turn long work into a function that takes one step of it for each call. After a failure it starts afresh."""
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
def running(tasks: Sequence[PeriodicTask]) -> Iterator[None]:
    stop = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(task, stop), name=f"runchain-{task.name}", daemon=True) for task in tasks
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for task, thread in zip(tasks, threads, strict=True):
            task.wake.set()
            thread.join(_STOP_SECONDS)


def _repeat(task: PeriodicTask, stop: threading.Event) -> None:
    while not stop.wait(PAUSE_SECONDS):
        task.wake.clear()
        try:
            if not task.work() and not stop.is_set():
                task.wake.wait(task.interval)
        except Exception as error:
            expected = isinstance(error, RunchainError)
            log.warning("Runchain's %s failed and will try again: %s", task.name, error, exc_info=not expected)
            stop.wait(_RETRY_SECONDS)
