"""Which bots are awake."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress

import psutil

from ..hermes.home import Home
from ..hermes.profiles import SOUL
from ..hermes.rpc import ConnectionClosed
from ..identifiers import BotName
from ..paths import write_private
from ..store.events import Events
from ..store.settings import SETTINGS_CHANGED, Settings
from .orphans import Marks
from .safeguards import SAFEGUARDS
from .starter import Starter
from .worker import Adopt, Worker

_BYTES_PER_WORKER = 250 << 20


def slots_for(available_bytes: int) -> int:
    """Half of the free memory, and no more bots than a team has a use for at once."""
    return max(1, min(16, available_bytes // 2 // _BYTES_PER_WORKER))


class Pool:
    """Keeps at most `worker_slots` bots awake, and puts idle ones to sleep."""

    def __init__(
        self, home: Home, events: Events, settings: Settings, marks: Marks, starter: Starter
    ) -> None:
        self._home, self._settings, self._marks, self._starter = home, settings, marks, starter
        self.safeguards = starter.safeguards
        self.safeguards.on_change(lambda problem: events.show_problem(SAFEGUARDS, problem))
        self._default_slots = slots_for(psutil.virtual_memory().available)
        self.workers: dict[str, Worker] = {}
        self._lives: dict[str, asyncio.Task[None]] = {}
        self._idle_timers: dict[str, asyncio.Task[None]] = {}
        self._listeners: list[Callable[[BotName], object]] = []
        events.after([SETTINGS_CHANGED], self._apply_settings)

    @property
    def worker_slots(self) -> int:
        return self._settings.now.awake_bots or self._default_slots

    def on_change(self, listener: Callable[[BotName], object]) -> None:
        """Call `listener` with each bot that wakes or falls asleep."""
        self._listeners.append(listener)

    def _changed(self, bot: BotName) -> None:
        for listener in self._listeners:
            listener(bot)

    def wake(self, bot: str, adopt: Adopt, spare: Collection[str] = ()) -> Worker | None:
        """The bot's worker, or None if it must wait. Bots in `spare` are the last to be put to sleep."""
        soul = self._home.profile(bot).home / SOUL
        if soul.parent.is_dir() and not soul.exists():
            # Hermes would write this as it starts, which would look like an edit and restart it.
            write_private(soul, self._home.hermes.default_soul)
        profile = self._home.profile(bot)
        if worker := self.workers.get(bot):
            # One with a background job outlives an edit, and its chats are reloaded in place.
            if not worker.leaving and (worker.start_stamp == profile.stamp or worker.background):
                self._restart_idle_timer(worker)
                return worker
            if worker.chats and not worker.leaving:
                return None
            self.retire(worker)
        if not self.trim(self.worker_slots - 1, spare):
            return None
        self._home.refuse_newer(profile)
        self.workers[bot] = worker = Worker(profile, adopt)
        self._lives[bot] = asyncio.create_task(self._live(worker, self._lives.get(bot)))
        self._restart_idle_timer(worker)
        self._changed(worker.bot)
        return worker

    def trim(self, slots: int, spare: Collection[str] = ()) -> bool:
        """Put idle bots to sleep until no more than `slots` are taken. Returns False if too many are busy."""
        holders = [worker for worker in self.workers.values() if worker.holds_a_slot]
        idle = sorted((w for w in holders if not w.chats), key=lambda w: (w.bot in spare, w.idle_since))
        excess = max(0, len(holders) - slots)
        if excess > len(idle):
            return False
        for worker in idle[:excess]:
            self.retire(worker)
        return True

    def give_back(self, worker: Worker, chat: str) -> None:
        worker.chats.discard(chat)
        worker.waiting.discard(chat)
        if self.workers.get(worker.bot) is worker:
            self._restart_idle_timer(worker)

    def retire(self, worker: Worker, *, kill: bool = False) -> None:
        worker.leave(kill=kill)
        if self.workers.get(worker.bot) is worker:
            del self.workers[worker.bot]
            self._idle_timers.pop(worker.bot).cancel()
            self._changed(worker.bot)

    def kill(self, bot: str) -> None:
        if worker := self.workers.get(bot):
            self.retire(worker, kill=True)

    async def put_to_sleep(self, bots: Collection[str]) -> None:
        """End the bots' workers, and return when their processes are gone."""
        for worker in [worker for worker in self.workers.values() if worker.bot in bots]:
            self.retire(worker)
        await asyncio.gather(*(asyncio.shield(life) for bot, life in self._lives.items() if bot in bots))

    async def close(self) -> None:
        await self.put_to_sleep(list(self._lives))

    async def _live(self, worker: Worker, previous: asyncio.Task[None] | None) -> None:
        async with self._marks.recorded() as mark:
            # The bot's last process may still hold its chats.
            await worker.run(self._starter, mark, after=previous or asyncio.sleep(0))
            self.retire(worker)
        if self._lives.get(worker.bot) is asyncio.current_task():
            del self._lives[worker.bot]

    def _restart_idle_timer(self, worker: Worker) -> None:
        worker.idle_since = time.monotonic()
        if earlier := self._idle_timers.get(worker.bot):
            earlier.cancel()
        self._idle_timers[worker.bot] = asyncio.create_task(self._sleep_when_idle(worker))

    async def _sleep_when_idle(self, worker: Worker) -> None:
        idle = self._settings.now.idle_minutes * 60
        grace = min(self._settings.now.release_seconds, idle)
        with suppress(ConnectionClosed):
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
            self._restart_idle_timer(worker)
