"""Puts results in the Bot Chat, between its turns. They go into Hermes' session, so the bot has read them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from datetime import datetime

from ..errors import RetinueError
from ..hermes.cron import zone_of
from ..hermes.profiles import Profile
from ..hermes.rpc import Gone, Params
from ..hermes.sessions import BOT_CHAT, NO_ANSWER
from ..store.database import Row
from ..turns.core import Core
from ..turns.states import STARTED
from ..turns.turn import ROUTINE
from ..workers.errands import converse
from .runs import Runs

_SECONDS_BEFORE_RETRY = 30


class _Busy(Exception):
    """A turn has begun in the chat."""


def _exchange(profile: Profile, run: Row) -> tuple[str, str]:
    """The chat hides a message that starts as this note does. It holds no bot's words."""
    at = datetime.fromtimestamp(run["started"], zone_of(profile))
    note = f"[System: Report on your routine's run {run['id']} of {at:%Y-%m-%d %H:%M}.]"
    return note, f"Routine: {run['name']}\n\n{run['result']}"


class Delivery:
    def __init__(self, core: Core, runs: Runs, poke: Callable[[], None]) -> None:
        self._core, self._runs, self._poke = core, runs, poke
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self._waiting: set[str] = set()
        self._retry_at: dict[str, float] = {}
        core.hooks.finished.append(lambda turn: poke() if turn.chat in self._waiting else None)

    def _is_busy(self, bot: str) -> bool:
        return bool(self._core.queue.in_states(STARTED, "chat = ? AND kind != ?", bot, ROUTINE))

    def look(self) -> None:
        pending = self._core.db.rows("SELECT bot FROM routine_runs WHERE delivery = 'pending'")
        self._waiting = {run["bot"] for run in pending}
        for bot in self._waiting - self.tasks.keys():
            if not self._is_busy(bot) and time.monotonic() >= self._retry_at.get(bot, 0):
                self.tasks[bot] = asyncio.create_task(self._deliver(bot))

    async def _deliver(self, bot: str) -> None:
        core, profile = self._core, self._core.profile(bot)
        runs = self._runs.where("delivery = 'pending' AND +bot = ? ORDER BY +seq", bot)
        try:
            await self._append(profile, runs)
            await core.mirror.catch_up(profile, bot)
            outcome = {"delivery": "delivered", "delivery_detail": ""}
        except _Busy:
            return
        except (RetinueError, Gone, OSError) as error:
            self._retry_at[bot] = time.monotonic() + _SECONDS_BEFORE_RETRY
            outcome = {
                "delivery_detail": f"It could not be put in the chat, and will be tried again. {error}"
            }
        finally:
            del self.tasks[bot]
            self._poke()
        for run in runs:
            self._runs.update(run["id"], None, **outcome)

    async def _append(self, profile: Profile, runs: list[Row]) -> None:
        core, bot = self._core, profile.name
        async with AsyncExitStack() as held:

            async def ready(_: str, __: Params) -> None:
                # No turn gets past opening its chat meanwhile. A sleeping bot takes longer than this to wake.
                if worker := core.pool.workers.get(bot):
                    await held.enter_async_context(worker.opening)
                if self._is_busy(bot):
                    raise _Busy
                await core.mirror.catch_up(profile, bot)
                core.mirror.changed_elsewhere.add(bot)

            exchanges = [_exchange(profile, run) for run in runs]
            arguments = {"title": BOT_CHAT, "exchanges": exchanges, "closing": NO_ANSWER}
            mark = f"to-{runs[0]['id']}"
            await converse(core.pool.starter, profile, "routine_delivery.deliver", arguments, ready, mark)
