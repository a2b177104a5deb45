"""Starts queued turns, oldest first, one at a time in each chat; and stops them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Protocol

from ..errors import RetinueError
from ..hermes.backend import Exchange
from ..store.database import Row
from ..workers.worker import Worker
from .core import Core
from .limits import release_affordable, spender
from .opening import open_early
from .run import INTERRUPTED, Run
from .states import OPEN, STARTED
from .turn import HERMES, ROUTINE, Turn, is_remote

_NUMBERED_IN_LINE = 20
_RESTARTING = "The bot was edited, and restarts when its other chat is done."


class Courier(Protocol):
    """Does for the turns of bots on other machines what a worker does for those here."""

    @property
    def busy(self) -> set[str]: ...
    def live(self) -> list[Row]: ...
    def send(self, turn: Turn) -> None: ...
    def wake(self, bot: str) -> bool: ...


class Dispatcher:
    courier: Courier

    def __init__(self, core: Core, on_wake_or_sleep: Callable[[str], None]) -> None:
        self._core = core
        self.runs: dict[Run, asyncio.Task[None]] = {}
        self._openings: set[asyncio.Task[None]] = set()
        self._due = False
        self._open = False

        def on_change(bot: str) -> None:
            on_wake_or_sleep(bot)
            self.poke()

        core.pool.adopt, core.pool.on_change = self._adopt, on_change
        core.budgets.on_change(partial(release_affordable, core))
        for type in ("turn", "settings"):
            core.events.on(type, lambda _: core.db.after_commit(self.poke))

    def start(self) -> None:
        """A turn that had started may have sent an email, so only the person may run it again."""
        for turn in self._core.queue.in_states(STARTED):
            if is_remote(turn.bot) or turn.kind == ROUTINE:
                continue
            with self._core.db.transaction():
                self._core.record(turn, self._core.drafts.saved(turn))
                self._core.queue.finish(turn.id, "interrupted", "interrupted", INTERRUPTED)
        self._open = True
        self.poke()

    async def close(self) -> None:
        self._open = False
        await self._core.pool.close()
        await asyncio.gather(*self.runs.values(), *self._openings)

    def live(self) -> list[Row]:
        """What each running turn has said and done so far."""
        return [run.live.snapshot for run in self.runs if run.started] + self.courier.live()

    def poke(self) -> None:
        if not self._due:
            self._due = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._due = False
        if not self._open:
            return
        core = self._core
        busy = {run.turn.chat for run in self.runs} | self.courier.busy
        heads = [turn for turn in core.queue.heads() if turn.chat not in busy]
        wanted = {turn.bot for turn in heads}
        line: list[str] = []
        with core.db.transaction():
            for turn in heads:
                # A long line moves up with every turn, and most of it need not be looked at or told.
                at_the_back = turn.reason == "place" and turn.data["position"] > _NUMBERED_IN_LINE
                if at_the_back and len(line) > _NUMBERED_IN_LINE and turn.bot not in core.pool.workers:
                    continue
                if over := core.budgets.exceeded(spender(turn)):
                    core.queue.update(turn.id, state="held", reason="budget", detail=over)
                    continue
                if is_remote(turn.bot):
                    self.courier.send(turn)
                    continue
                try:
                    worker = core.wake(turn.bot, spare=wanted)
                except RetinueError as error:
                    core.queue.finish(turn.id, "failed", "profile", str(error))
                    continue
                if worker:
                    self._begin(turn, worker)
                elif turn.bot in core.pool.workers:
                    core.queue.update(turn.id, reason="restarting", detail=_RESTARTING)
                else:
                    line += [turn.bot] if turn.bot not in line else []
                    position = min(line.index(turn.bot), _NUMBERED_IN_LINE) + 1
                    place = (
                        f"Number {position}" if position <= _NUMBERED_IN_LINE else f"Over {_NUMBERED_IN_LINE}"
                    )
                    detail = f"All places are busy. {place} in line."
                    core.queue.update(turn.id, reason="place", detail=detail, note={"position": position})
            core.pool.trim(core.pool.places)

    def _begin(self, turn: Turn, worker: Worker) -> Run:
        worker.chats.add(turn.chat)
        run = Run(self._core, turn, worker)
        self.runs[run] = asyncio.create_task(self._execute(run))
        return run

    async def _execute(self, run: Run) -> None:
        try:
            await run.execute()
        finally:
            del self.runs[run]
            if not any(other.turn.chat == run.turn.chat for other in self.runs):
                self._core.pool.give_back(run.worker, run.turn.chat)
            self.poke()

    def _adopt(self, worker: Worker, chat: str) -> Exchange:
        """Hermes began a turn, say for a background job. It counts against the chat's last request."""
        queue = self._core.queue
        with self._core.db.transaction():
            turn = queue.add(worker.bot, chat, "background", HERMES, "", cause=queue.last_started(chat))
            admitted = turn.state == "queued"
            turn = queue.update(turn.id, state="running", reason="", detail="", started=time.time())
        run = self._begin(turn, worker)
        if not admitted:
            run.stop()
        return run.exchange

    async def stop(self, requests: Collection[str]) -> None:
        """End everything that these requests have caused. Returns when none of it runs."""
        with self._core.db.transaction():
            for request in requests:
                self._core.queue.cancel(request)
        await self._end(lambda turn: turn.request in requests)

    async def stop_turns(self, turns: Collection[Turn]) -> None:
        """End these turns, and leave the rest of their requests alone."""
        self._core.queue.skip(turns)
        await self._end(lambda turn: any(turn.id == other.id for other in turns))

    async def _end(self, wanted: Callable[[Turn], bool]) -> None:
        runs = [run for run in self.runs if wanted(run.turn)]
        for run in runs:
            run.stop()
        # One that has not reached Hermes never will.
        started = [asyncio.shield(self.runs[run]) for run in runs if run.started]
        await asyncio.gather(*started, *(stop(wanted) for stop in self._core.hooks.stoppers))

    def requests_in(self, chat: str) -> set[str]:
        """The unfinished requests that have had a turn in the chat."""
        here = "EXISTS (SELECT 1 FROM turns other WHERE other.request = turns.request AND +other.chat = ?)"
        return {turn.request for turn in self._core.queue.in_states(OPEN, here, chat)}

    def wake(self, bot: str, chat: str) -> bool:
        """Have a chat ready ahead of its turn, if that keeps no queued turn from a place."""
        if is_remote(bot):
            return self.courier.wake(bot)
        core = self._core
        wanted = {turn.bot for turn in core.queue.heads() if not is_remote(turn.bot)} - {bot}
        if not self._open or wanted - core.pool.workers.keys():
            return False
        worker = None
        with suppress(RetinueError):  # The turn will meet the same, and report it.
            worker = core.wake(bot)
        if worker:
            self._openings.add(task := asyncio.create_task(open_early(core, worker, chat)))
            task.add_done_callback(self._openings.remove)
        return worker is not None
