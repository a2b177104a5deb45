"""Waiting, retrying, and background work on the event loop."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar

from .errors import StorageUnavailable

log = logging.getLogger(__name__)
T = TypeVar("T")
Key = TypeVar("Key")


async def set_within(event: asyncio.Event, seconds: float) -> bool:
    """Wait for the event for at most so many seconds, and return whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def until_done_or_set(work: asyncio.Future[T], event: asyncio.Event) -> bool:
    """Wait for whichever comes first, and return whether the work is done. It is not cancelled."""
    waiting = asyncio.ensure_future(event.wait())
    try:
        both: list[asyncio.Future[Any]] = [work, waiting]
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()
    return work.done()


class Backoff:
    """Pauses that grow after each failure, up to a limit."""

    def __init__(self, first: float, longest: float, factor: float = 2) -> None:
        self._first, self._longest, self._factor = first, longest, factor
        self._next = first

    def next(self) -> float:
        pause, self._next = self._next, min(self._next * self._factor, self._longest)
        return pause

    def reset(self) -> None:
        self._next = self._first


class Poller:
    """Runs a check again and again: after the seconds that it returns, or at once when it is poked.

    A check that meets a full disk or a locked database is repeated until it gets through.
    """

    def __init__(self, check: Callable[[], float | Awaitable[float]]) -> None:
        self._check = check
        self._poked = asyncio.Event()

    def poke(self) -> None:
        self._poked.set()

    async def run(self) -> None:
        backoff = Backoff(0.25, 2)
        while True:
            self._poked.clear()
            try:
                result = self._check()
                seconds = await result if isinstance(result, Awaitable) else result
            except (StorageUnavailable, OSError) as error:
                log.debug("%s is tried again: %s", self._check.__qualname__, error)
                await asyncio.sleep(backoff.next())
            else:
                backoff.reset()
                await set_within(self._poked, seconds)


class Tasks:
    """Background work that nobody awaits, and that ends with its owner."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[object]] = set()

    def __bool__(self) -> bool:
        return bool(self._running)

    def start(self, work: Coroutine[object, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def join(self) -> None:
        """Wait for all of them to end."""
        while self._running:
            await asyncio.wait(self._running)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


class TaskPoller(Poller, Generic[Key]):
    """A poller whose check starts `work` in the background, at most once at a time for each key."""

    def __init__(self, check: Callable[[], float], work: Callable[[Key], Awaitable[None]]) -> None:
        super().__init__(check)
        self._work, self._tasks = work, Tasks()
        self.busy: set[Key] = set()

    def start(self, key: Key) -> None:
        if key not in self.busy:
            self.busy.add(key)
            self._tasks.start(self._work_on(key))

    async def _work_on(self, key: Key) -> None:
        try:
            await self._work(key)
        finally:
            self.busy.remove(key)

    async def run(self) -> None:
        try:
            await super().run()
        finally:
            await self._tasks.cancel()
