"""One bot's process, from its start to its end."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..hermes.backend import Backend, Exchange
from ..hermes.profiles import Profile
from ..hermes.rpc import Gone
from .orphans import new_mark, sweep
from .starter import Process, Starter

log = logging.getLogger(__name__)
_SECONDS_TO_EXIT = 3


class Worker:
    def __init__(self, profile: Profile, adopt: Callable[[Worker, str], Exchange]) -> None:
        self.profile = profile
        self.bot = profile.name
        self.stamp = profile.stamp
        self.mark = new_mark()
        self.chats: set[str] = set()  # Those with a turn in hand.
        self.waiting: set[str] = set()  # Of those, the ones that wait for the person.
        self.background = False
        self.idle_since = time.monotonic()
        self.last_words = ""
        self.pid: int | None = None
        self.kind: str | None = None  # Forked or stock, once that is known.
        self._adopt = adopt
        self._backend: Backend | None = None
        self.opening = asyncio.Lock()
        self._started = asyncio.Event()
        self._leaving = asyncio.Event()
        self._killed = False
        self.dismissed = False  # We ended it, as against a crash.

    @property
    def holds_a_place(self) -> bool:
        """Waiting for the person or for a background job has no end in sight, so it takes no place."""
        return self.chats != self.waiting if self.chats else not self.background

    @property
    def leaving(self) -> bool:
        return self._leaving.is_set()

    async def backend(self) -> Backend:
        await self._started.wait()
        if self._backend is None:
            raise Gone
        return self._backend

    def leave(self, *, kill: bool = False) -> None:
        if not self._leaving.is_set():
            self.dismissed, self._killed = True, kill
            self._leaving.set()

    def _crashed(self, _: object = None) -> None:
        if not self._leaving.is_set():
            self._killed = True
            self._leaving.set()

    async def run(self, starter: Starter, after: Awaitable[object]) -> None:
        """Start once `after` is done, and return when the process and its leftovers are gone."""
        try:
            await after
            await self._unless_leaving(starter.ready(self.profile))
            if not self._leaving.is_set():
                await self._live(starter)
        except OSError as error:
            self.last_words = str(error)
            self._crashed()
        finally:
            self._started.set()

    async def _unless_leaving(self, work: Awaitable[object]) -> None:
        waits = [asyncio.ensure_future(work), asyncio.ensure_future(self._leaving.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()

    async def _live(self, starter: Starter) -> None:
        self.profile.workspace.mkdir(exist_ok=True)
        process = await starter.start(self.profile, self.mark, "worker")
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self._backend = Backend(process.stdout, process.stdin, lambda chat: self._adopt(self, chat))
        self._started.set()
        closed = self._backend.connection.closed
        closed.add_done_callback(self._crashed)
        logging_errors = asyncio.create_task(self._log(process.stderr))

        await self._unless_leaving(self._note_kind(starter, process))
        await self._leaving.wait()
        with suppress(ProcessLookupError):
            if not self._killed:
                process.terminate()
                await asyncio.wait([closed], timeout=_SECONDS_TO_EXIT)
            process.kill()
        # After a clean end, what is left was detached on purpose.
        if self._killed or not closed.done():
            await asyncio.to_thread(sweep, [self.mark])
        await asyncio.wait([closed, logging_errors], timeout=1)

    async def _note_kind(self, starter: Starter, process: Process) -> None:
        self.kind = await starter.kind(self.profile, process)

    async def _log(self, errors: asyncio.StreamReader) -> None:
        async for line in errors:
            if text := self.profile.secrets.hide(line.decode(errors="replace").strip()):
                self.last_words = text
                log.info("%s: %s", self.bot, text)
