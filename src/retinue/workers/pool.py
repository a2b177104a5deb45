"""Which bots are awake."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import psutil

from ..hermes.admin import refuse_newer
from ..hermes.backend import Exchange
from ..hermes.profiles import Profile
from ..hermes.rpc import Gone
from ..paths import hermes_root
from ..store.database import Database
from ..store.events import Events
from ..store.settings import Settings
from .orphans import sweep
from .starter import Starter
from .worker import Worker

_BYTES_PER_WORKER = 250 << 20


def places_for(available_bytes: int) -> int:
    """Half of the free memory, and no more bots than a team has a use for at once."""
    return max(1, min(16, available_bytes // 2 // _BYTES_PER_WORKER))


class Pool:
    """The dispatcher sets `adopt`, and `on_change`, which hears of each bot that wakes or sleeps."""

    adopt: Callable[[Worker, str], Exchange]
    on_change: Callable[[str], None]

    def __init__(self, db: Database, events: Events, settings: Settings, hermes: dict[str, Any]) -> None:
        self._db, self._settings, self._hermes = db, settings, hermes
        self._default_places = places_for(psutil.virtual_memory().available)
        self.workers: dict[str, Worker] = {}
        self._lives: dict[str, asyncio.Task[None]] = {}
        self._rests: dict[str, asyncio.Task[None]] = {}
        events.on("settings", lambda _: db.after_commit(self._apply_settings))
        if marks := {row["mark"] for row in db.rows("SELECT mark FROM workers")}:
            sweep(marks)
            db.run("DELETE FROM workers")
        self.starter = Starter(hermes_root())

    @property
    def places(self) -> int:
        return self._settings.now.awake_bots or self._default_places

    def status(self) -> dict[str, object]:
        workers = [
            {
                "bot": worker.bot,
                "pid": worker.pid,
                "kind": worker.kind,
                "busy": bool(worker.chats),
                "background": worker.background,
            }
            for worker in self.workers.values()
        ]
        return {"places": self.places, "workers": workers, "worker_kind": self.starter.describe()}

    def wake(self, profile: Profile, spare: Collection[str] = ()) -> Worker | None:
        """The bot's worker, or None if it must wait. Bots in `spare` are the last to be put to sleep."""
        worker = self.workers.get(profile.name)
        if worker and (worker.leaving or worker.stamp != profile.stamp):
            if worker.chats and not worker.leaving:
                return None
            self.retire(worker)
        elif worker:
            self._rest(worker)
            return worker
        if not self.trim(self.places - 1, spare):
            return None
        refuse_newer(profile, self._hermes)
        self.workers[profile.name] = worker = Worker(profile, self.adopt)
        self._lives[worker.bot] = asyncio.create_task(self._live(worker, self._lives.get(worker.bot)))
        self._rest(worker)
        self.on_change(worker.bot)
        return worker

    def trim(self, places: int, spare: Collection[str] = ()) -> bool:
        """Put idle bots to sleep until no more than `places` are taken. False if too many are busy."""
        holders = [worker for worker in self.workers.values() if worker.holds_a_place]
        idle = sorted((w for w in holders if not w.chats), key=lambda w: (w.bot in spare, w.idle_since))
        excess = max(0, len(holders) - places)
        if excess > len(idle):
            return False
        for worker in idle[:excess]:
            self.retire(worker)
        return True

    def give_back(self, worker: Worker, chat: str) -> None:
        worker.chats.discard(chat)
        worker.waiting.discard(chat)
        if self.workers.get(worker.bot) is worker:
            self._rest(worker)

    def retire(self, worker: Worker, *, kill: bool = False) -> None:
        worker.leave(kill=kill)
        if self.workers.get(worker.bot) is worker:
            del self.workers[worker.bot]
            self._rests.pop(worker.bot).cancel()
            self.on_change(worker.bot)

    async def put_to_sleep(self, bots: Collection[str]) -> None:
        """Returns when their processes are gone."""
        for worker in [worker for worker in self.workers.values() if worker.bot in bots]:
            self.retire(worker)
        await asyncio.gather(*(life for bot, life in self._lives.items() if bot in bots))

    async def close(self) -> None:
        await self.put_to_sleep(list(self._lives))
        await self.starter.close()

    async def _live(self, worker: Worker, previous: asyncio.Task[None] | None) -> None:
        self._db.insert("workers", {"mark": worker.mark})
        # The bot's last process may still hold its chats.
        await worker.run(self.starter, after=previous or asyncio.sleep(0))
        self.retire(worker)
        self._db.run("DELETE FROM workers WHERE mark = ?", worker.mark)

    def _rest(self, worker: Worker) -> None:
        """Start the bot's idle time anew."""
        worker.idle_since = time.monotonic()
        if earlier := self._rests.get(worker.bot):
            earlier.cancel()
        self._rests[worker.bot] = asyncio.create_task(self._doze(worker))

    async def _doze(self, worker: Worker) -> None:
        idle = self._settings.now.idle_minutes * 60
        grace = min(self._settings.now.release_seconds, idle)
        with suppress(Gone):
            backend = await worker.backend()
            await asyncio.sleep(grace)
            await backend.release()
            await asyncio.sleep(idle - grace)
            while await backend.has_background_work():
                await asyncio.sleep(min(idle, 60))
            if not worker.chats:
                self.retire(worker)

    def _apply_settings(self) -> None:
        for worker in self.workers.values():
            self._rest(worker)
