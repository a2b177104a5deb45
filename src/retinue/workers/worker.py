"""One bot's process, from its start to its end."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..hermes import launch
from ..hermes.backend import Backend, Exchange
from ..hermes.profiles import Profile
from ..hermes.rpc import LINE_LIMIT, Gone
from .orphans import MARK, sweep

log = logging.getLogger(__name__)
_SECONDS_TO_EXIT = 3


class Worker:
    def __init__(self, profile: Profile, adopt: Callable[[Worker, str], Exchange]) -> None:
        self.profile = profile
        self.bot = profile.name
        self.stamp = profile.stamp
        self.mark = secrets.token_hex(8)
        self.chats: set[str] = set()  # Those with a turn in hand.
        self.waiting: set[str] = set()  # Of those, the ones that wait for the person.
        self.background = False
        self.idle_since = time.monotonic()
        self.last_words = ""
        self.pid: int | None = None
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

    async def run(self, after: Awaitable[object]) -> None:
        """Start once `after` is done, and return when the process and its leftovers are gone."""
        try:
            await after
            if not self._leaving.is_set():
                await self._live()
        except OSError as error:
            self.last_words = str(error)
            self._crashed()
        finally:
            self._started.set()

    async def _live(self) -> None:
        self.profile.workspace.mkdir(exist_ok=True)
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *launch.command("worker"),
            env=launch.environment(self.profile.home) | {MARK: self.mark},
            cwd=self.profile.workspace,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=LINE_LIMIT,
            start_new_session=True,  # Ctrl+C is for the server, which ends its workers in order.
        )
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self._backend = Backend(process.stdout, process.stdin, lambda chat: self._adopt(self, chat))
        self._started.set()
        closed = self._backend.connection.closed
        closed.add_done_callback(self._crashed)
        logging_errors = asyncio.create_task(self._log(process.stderr))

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

    async def _log(self, errors: asyncio.StreamReader) -> None:
        async for line in errors:
            if text := self.profile.secrets.hide(line.decode(errors="replace").strip()):
                self.last_words = text
                log.info("%s: %s", self.bot, text)
