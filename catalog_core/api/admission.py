"""Bound what request bodies can take of a server, which in Airflow also carries the tasks' heartbeats."""

from asyncio import Semaphore
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext

from anyio.lowlevel import RunVar

from catalog_core.errors import UnavailableError

MAX_REQUESTS = 512
MAX_HELD_BYTES = 128 * 2**20
MAX_THREADS = 16
"""Of the 40 that all of the server's routes share."""

_BUSY = "The server has as many requests in hand as it will take. Send it again shortly."


class _Load:
    def __init__(self) -> None:
        self.requests = self.held = 0
        self.threads = Semaphore(MAX_THREADS)
        self.heavy = Semaphore(1)


_load = RunVar[_Load]("runchain load")


class Slot:
    """One request's share of the load."""

    def __init__(self, load: _Load) -> None:
        self.held = 0
        self._load = load

    def hold(self, size: int) -> int:
        """Take `size` more bytes, and return how many it has. Raises UnavailableError if there is no room."""
        if self._load.held + size > MAX_HELD_BYTES:
            raise UnavailableError(_BUSY)
        self._load.held += size
        self.held += size
        return self.held

    @asynccontextmanager
    async def turn(self, *, heavy: bool) -> AsyncIterator[None]:
        """Heavy bodies go one at a time, since decoding one takes many times its size."""
        async with self._load.heavy if heavy else nullcontext(), self._load.threads:
            yield


@contextmanager
def admitted() -> Iterator[Slot]:
    """Give a request a slot. Raises UnavailableError if too many requests are in hand. Call it on the event loop."""
    if (load := _load.get(None)) is None:
        _load.set(load := _Load())
    if load.requests >= MAX_REQUESTS:
        raise UnavailableError(_BUSY)
    slot = Slot(load)
    load.requests += 1
    try:
        yield slot
    finally:
        load.requests -= 1
        load.held -= slot.held
