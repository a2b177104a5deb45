"""The parts of routines, wired together."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from ..bots.roster import Roster
from ..hermes import admin, cron
from ..hermes.cron import Job
from ..hermes.documents import dig
from ..store.database import Row
from ..turns.core import Core
from ..turns.states import OPEN
from ..turns.turn import ROUTINE, Turn
from ..waiting import set_within
from .catalog import Catalog
from .clock import Clock
from .delivery import Delivery
from .editor import Editor
from .handover import taking_runs
from .items import Items
from .runner import Runner
from .runs import Runs
from .tracing import show_as_turn

_SECONDS_BETWEEN_LOOKS = 2


class Routines:
    """Event: `routine.run`, when a run or its delivery changes."""

    def __init__(self, core: Core, roster: Roster) -> None:
        self._core = core
        self._poked = asyncio.Event()
        self.runs = Runs(core.db)
        self.catalog = Catalog(core, roster, self.runs)
        self.editor = Editor(core, self.catalog)
        self._clock = Clock(core, self.catalog, self._poked.set)
        self._runner = Runner(core, self.runs, self.catalog, self._poked.set)
        self._delivery = Delivery(core, self.runs, self._poked.set)
        self._items = Items(core, self._retry)
        core.hooks.stoppers.append(self._stop_turns)
        core.events.on("routine", lambda _: self._poked.set())
        core.events.on("routine.removed", self._drop_waiting)
        core.events.on("bot.removed", lambda bot: self._forget(bot["name"]))

    def run_now(self, bot: str, job: Job) -> Row:
        """Leaves the schedule as it is, and a paused routine paused."""
        admin.refuse_newer(self._core.profile(bot), self._core.hermes)
        run = self.runs.queue(bot, job, "manual", time.time())
        self._announce()
        self._poked.set()
        return self.runs.shown(run)

    def _retry(self, id: str) -> None:
        run = self.runs.get(id)
        self.run_now(run["bot"], Job(run["data"]["job"]))

    async def stop(self, bot: str, job: Job) -> int:
        runs = self.runs.unfinished(bot, job.id)
        await self._runner.stop(runs)
        self._announce()
        return len(runs)

    async def _stop_turns(self, wanted: Callable[[Turn], bool]) -> None:
        turns = filter(wanted, self._core.queue.in_states(OPEN, "kind = ?", ROUTINE))
        if runs := [self.runs.get(turn.id) for turn in turns]:
            await self._runner.stop(runs)
            self._announce()

    async def delete(self, bot: str, job: Job) -> None:
        """Its results stay in the chat."""
        admin.refuse_newer(profile := self._core.profile(bot), self._core.hermes)
        await cron.change(profile, "remove", id=job.id)
        self.catalog.refresh(bot)
        await self.stop(bot, job)
        self._items.close_all(bot, job.id)
        self.runs.forget("bot = ? AND routine = ? AND delivery != 'pending'", bot, job.id)

    def _drop_waiting(self, routine: Row) -> None:
        """Unless the job had a last run: 0.19.0 removes such a job as it fires it."""
        waiting = self.runs.unfinished(routine["bot"], routine["id"], ("queued", "held"))
        self._runner.cancel([run for run in waiting if not dig(run["data"], "job", "repeat", "times")])

    def _forget(self, bot: str) -> None:
        self._runner.cancel(self.runs.in_states(OPEN, "bot = ?", bot))
        self._announce()
        self.runs.forget("bot = ?", bot)
        self._core.db.run("DELETE FROM routines WHERE bot = ?", bot)

    def _announce(self) -> None:
        db = self._core.db
        if not self.runs.where("news LIMIT 1"):
            return
        with db.transaction():
            for run in self.runs.where("news ORDER BY +seq"):
                db.update("routine_runs", run["id"], {"news": 0})
                self._core.events.emit("routine.run", self.runs.shown(run))
                self.catalog.note_run(run["bot"], run["routine"])
                show_as_turn(self._core, run)
                self._items.review(run)

    async def run(self) -> None:
        parts = (self._clock, self._runner, self._delivery)
        try:
            with taking_runs(self._core.root):
                while True:
                    self.catalog.refresh_all()
                    soonest = self._clock.look()
                    self._runner.look()
                    self._delivery.look()
                    self._announce()
                    self._poked.clear()
                    await set_within(self._poked, min(soonest - time.time(), _SECONDS_BETWEEN_LOOKS))
        finally:
            tasks = [task for part in parts for task in part.tasks.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
