"""Starts queued runs, a few at a time, and stops them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

import psutil

from ..hermes.cron import Job
from ..store.database import Row
from ..turns.core import Core
from ..turns.states import STARTED
from ..waiting import set_within
from ..workers.orphans import sweep
from .catalog import Catalog
from .execution import Execution, cut_off, owner_of, start
from .runs import Runs

_MOST_AT_ONCE = 4
_SECONDS_TO_NOTICE_A_NEW_DAY = 60


class Runner:
    def __init__(self, core: Core, runs: Runs, catalog: Catalog, poke: Callable[[], None]) -> None:
        self._core, self._runs, self._catalog, self._poke = core, runs, catalog, poke
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self._lifted = asyncio.Event()
        core.budgets.on_change(self._on_budget)

    def _on_budget(self) -> None:
        self._lifted.set()
        self._lifted.clear()
        self._poke()

    async def _wait_for_budget(self) -> None:
        await set_within(self._lifted, _SECONDS_TO_NOTICE_A_NEW_DAY)

    def look(self) -> None:
        for run in self._runs.in_states(STARTED):
            if run["id"] not in self.tasks and not owner_of(run):
                sweep([run["id"]])
                cut_off(self._runs, run)
        free = min(self._core.pool.places, _MOST_AT_ONCE) - len(self._runs.in_states(["running"]))
        for id in [run["id"] for run in self._runs.in_states(("queued", "held"))]:
            with self._core.db.transaction():
                run = self._runs.get(id)  # A process that Hermes started may have taken it.
                if free <= 0 or run["state"] in STARTED or not start(self._runs, self._core.budgets, run):
                    continue
            free -= 1
            self._begin(run)

    def _begin(self, run: Row) -> None:
        core, bot = self._core, run["bot"]
        job = self._catalog.jobs.get(bot, {}).get(run["routine"]) or Job(run["data"]["job"])
        execution = Execution(
            self._runs, core.budgets, core.profile(bot), run, self._wait_for_budget, self._poke
        )
        self.tasks[run["id"]] = task = asyncio.create_task(execution.execute(job, core.pool.starter))
        task.add_done_callback(lambda _: self.tasks.pop(run["id"]))

    async def stop(self, runs: Collection[Row]) -> None:
        """Returns when none of them can make another model call."""
        ending = self.cancel(runs)
        await asyncio.gather(*ending, return_exceptions=True)

    def cancel(self, runs: Collection[Row]) -> list[asyncio.Task[None]]:
        ending = []
        for run in runs:
            self._runs.finish(run["id"], "stopped", "stopped", "Stopped.")
            if task := self.tasks.get(run["id"]):
                task.cancel()
                ending.append(task)
            elif run["state"] in STARTED and (owner := owner_of(run)):
                with suppress(psutil.Error):
                    owner.kill()
                sweep([run["id"]])
        self._poke()
        return ending
