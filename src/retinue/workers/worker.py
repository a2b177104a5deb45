"""One bot's process, from its start to its end."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..hermes.admin import Process
from ..hermes.backend import Backend, Exchange
from ..hermes.profiles import Profile
from ..hermes.rpc import ConnectionClosed
from ..identifiers import BotName, ChatId
from ..waiting import until_done_or_set
from .orphans import sweep_in_thread
from .starter import Starter, WorkerKind

log = logging.getLogger(__name__)
_SECONDS_TO_EXIT = 3
# Gives the exchange for a turn that Hermes has started by itself in one of the worker's chats.
Adopt = Callable[["Worker", ChatId], Exchange]


class Worker:
    def __init__(self, profile: Profile, adopt: Adopt) -> None:
        self.bot = BotName(profile.name)
        self.profile = profile  # As the process last read it.
        self.start_stamp = profile.stamp
        self.chats: set[str] = set()  # Those with a turn in hand.
        self.waiting: set[str] = set()  # Of those, the ones that wait for the owner.
        self.open_stamps: dict[str, str] = {}  # By chat: the profile's stamp when its agent was built.
        self.background = False  # It has a background job.
        self.idle_since = time.monotonic()
        self.last_error = ""
        self.pid: int | None = None
        self.kind: WorkerKind | None = None
        self.opening = asyncio.Lock()
        self.dismissed = False  # We ended it, as against a crash.
        self._adopt = adopt
        self._backend: Backend | None = None
        self._started = asyncio.Event()
        self._leaving = asyncio.Event()
        self._killed = False

    @property
    def holds_a_slot(self) -> bool:
        """Waiting for the owner or for a background job has no end in sight, so it takes no slot."""
        return self.chats != self.waiting if self.chats else not self.background

    @property
    def leaving(self) -> bool:
        return self._leaving.is_set()

    async def backend(self) -> Backend:
        await self._started.wait()
        if self._backend is None:
            raise ConnectionClosed
        return self._backend

    def leave(self, *, kill: bool = False) -> None:
        if not self._leaving.is_set():
            self.dismissed, self._killed = True, kill
            self._leaving.set()

    def _crashed(self, _: object = None) -> None:
        if not self._leaving.is_set():
            self._killed = True
            self._leaving.set()
            if self._backend and self._backend.connection.is_frozen:
                self.last_error = "it stopped answering"

    async def run(self, starter: Starter, mark: str, after: Awaitable[object]) -> None:
        """Start once `after` is done, and return when the process and its leftovers are gone."""
        try:
            await after
            await self._unless_leaving(starter.ready(self.profile))
            if not self._leaving.is_set():
                await self._live(starter, mark)
        except OSError as error:
            self.last_error = str(error)
            self._crashed()
        finally:
            self._started.set()

    async def _unless_leaving(self, work: Awaitable[object]) -> None:
        await until_done_or_set(task := asyncio.ensure_future(work), self._leaving)
        task.cancel()

    async def _live(self, starter: Starter, mark: str) -> None:
        self.profile.workspace.mkdir(exist_ok=True)
        process = await starter.start(self.profile, mark, "worker")
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self._backend = Backend(
            process.stdout, process.stdin, lambda chat: self._adopt(self, ChatId(chat)), lambda: self.profile
        )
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
            await sweep_in_thread(mark)
        await asyncio.wait([closed, logging_errors], timeout=1)
        self._backend.connection.close()  # A process that hangs in the kernel keeps its pipes open.

    async def _note_kind(self, starter: Starter, process: Process) -> None:
        self.kind = await starter.kind(self.profile, process)

    async def _log(self, errors: asyncio.StreamReader) -> None:
        async for line in errors:
            if text := self.profile.secrets.hide(line.decode(errors="replace").strip()):
                self.last_error = text
                log.info("%s: %s", self.bot, text)
