"""Puts results in the Bot Chat, between its turns. They go into Hermes' session, so the bot has read them."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import datetime
from functools import partial

from ..errors import RetinueError, StorageUnavailable
from ..hermes.cron import zone_of
from ..hermes.home import Home
from ..hermes.profiles import Profile
from ..hermes.rpc import ConnectionClosed, Params, RpcError
from ..hermes.sessions import BOT_CHAT, NO_ANSWER
from ..turns.core import Core
from ..turns.queue import TURN_FINISHED
from ..turns.turn import Turn
from ..waiting import Backoff, TaskPoller
from ..workers.mirror import Mirror
from ..workers.orphans import mark_for, new_token
from ..workers.pool import Pool
from ..workers.starter import Starter, call_for
from .runs import RUN_CHANGED, Delivery, Run, Runs

_SECONDS_BETWEEN_CHECKS = 2
_SECONDS_TO_DELIVER = 120


class ResultDelivery:
    def __init__(
        self, core: Core, home: Home, runs: Runs, pool: Pool, starter: Starter, mirror: Mirror
    ) -> None:
        self._core, self._home, self._runs = core, home, runs
        self._pool, self._starter, self._mirror = pool, starter, mirror
        self._poller = TaskPoller(self._check, self._deliver)
        core.events.after([TURN_FINISHED, RUN_CHANGED], self._poller.poke)

    async def run(self) -> None:
        await self._poller.run()

    def _check(self) -> float:
        self._runs.announce_others_changes()
        for bot in {run.bot for run in self._runs.to_deliver()} - self._poller.busy:
            if not self._core.turns.is_busy(bot):
                self._poller.start(bot)
        return _SECONDS_BETWEEN_CHECKS

    async def _deliver(self, bot: str) -> None:
        db, backoff = self._core.db, Backoff(2, 30)
        try:
            while runs := [run for run in self._runs.to_deliver() if run.bot == bot]:
                try:
                    db.check_writable()
                    results = {run.id: self._runs.result_turn(run) for run in runs}
                    if not await self._append(self._home.profile(bot), results.values()):
                        return
                    await db.retry(partial(self._note_delivered, results))
                except (RetinueError, ConnectionClosed, OSError, StorageUnavailable) as error:
                    detail = f"It could not be put in the chat, and will be tried again. {error}"
                    await db.retry(partial(self._note, runs, Delivery.PENDING, detail))
                    await asyncio.sleep(backoff.next())
        finally:
            self._poller.poke()

    def _note_delivered(self, results: Mapping[str, Turn]) -> None:
        """A run that has reported more meanwhile stays pending."""
        runs = filter(None, map(self._runs.find, results))
        whole = [run for run in runs if self._runs.result_turn(run).id == results[run.id].id]
        self._note(whole, Delivery.DELIVERED, "")
        for run in whole:
            if self._runs.was_sent(run.id):
                self._core.chats.mark_read(run.bot, 1)

    def _note(self, runs: Sequence[Run], delivery: Delivery, detail: str) -> None:
        for run in filter(None, (self._runs.find(run.id) for run in runs)):
            if (run.delivery, run.delivery_detail) != (delivery, detail):
                self._runs.save(replace(run, delivery=delivery, delivery_detail=detail))

    def _exchange(self, profile: Profile, turn: Turn) -> tuple[str, str]:
        """A note and the result. The chat hides a message that starts as the note does."""
        at = datetime.fromtimestamp(turn.started or turn.created, zone_of(profile))
        note = f"[System: Report on your routine's run {turn.id} of {at:%Y-%m-%d %H:%M}.]"
        return note, f"Routine: {turn.payload.subject}\n\n{turn.reply}"

    async def _append(self, profile: Profile, results: Collection[Turn]) -> bool:
        """Add the results to the session, and return False if a turn has begun in the chat meanwhile."""
        bot = profile.name
        async with AsyncExitStack() as held, asyncio.timeout(_SECONDS_TO_DELIVER):

            async def ready(method: str, params: Params) -> Params:
                await held.enter_async_context(self._mirror.between_turns(bot))
                if worker := self._pool.workers.get(bot):
                    await held.enter_async_context(worker.opening)
                if self._core.turns.is_busy(bot):
                    raise RpcError(4009, "The chat is busy.")
                await self._mirror.catch_up(profile, bot)
                held.callback(self._mirror.changed_elsewhere.add, bot)
                return {}

            exchanges = [self._exchange(profile, turn) for turn in results]
            arguments = {"title": BOT_CHAT, "exchanges": exchanges, "closing": NO_ANSWER}
            mark = mark_for(profile.root, new_token())
            delivered = await call_for(
                self._starter, profile, mark, "routine_delivery.deliver", arguments, ready
            )
        await self._mirror.catch_up(profile, bot)
        return bool(delivered)
