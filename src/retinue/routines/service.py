"""Running, stopping and deleting routines."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress

from ..errors import RetinueError, StorageUnavailable
from ..hermes import cron
from ..hermes.cron import Job
from ..hermes.documents import dig
from ..hermes.home import Home
from ..identifiers import ChatId
from ..inbox.service import Inbox
from ..turns.core import CHATS_DELETED, Core
from ..turns.dispatcher import Dispatcher
from ..waiting import Tasks
from .catalog import ROUTINE_REMOVED, Catalog, RoutineRemoved
from .inbox_items import RoutineItems
from .runs import Cause, Runs, RunView
from .webhooks import Webhooks


class RoutineService:
    def __init__(
        self,
        core: Core,
        home: Home,
        runs: Runs,
        catalog: Catalog,
        dispatcher: Dispatcher,
        inbox: Inbox,
        webhooks: Webhooks,
    ) -> None:
        self._core, self._home, self._runs, self._catalog = core, home, runs, catalog
        self._dispatcher, self._inbox, self._webhooks = dispatcher, inbox, webhooks
        RoutineItems(core, inbox, runs, self.run_now)
        core.events.on(ROUTINE_REMOVED, self._skip_waiting)
        core.events.on(CHATS_DELETED, self._on_chats_deleted)
        self._tasks = Tasks()

    def run_now(self, bot: str, job: Job, event: str = "") -> RunView:
        """Queue a run. It leaves the schedule as it is, and a paused routine paused."""
        self._home.refuse_newer(self._home.profile(bot))
        return self._runs.view(self._runs.queue(bot, job, Cause.MANUAL, time.time(), event))

    async def stop(self, bot: str, job: Job) -> int:
        """Stop the routine's unfinished runs, and return how many those were."""
        await self._dispatcher.stop(runs := self._runs.unfinished(bot, job.id))
        return len(runs)

    async def delete(self, bot: str, job: Job) -> None:
        """Delete a routine with its history. Its results stay in the chat."""
        self._home.refuse_newer(profile := self._home.profile(bot))
        await cron.change(profile, "remove", id=job.id)
        self._catalog.refresh(bot)
        await self.stop(bot, job)
        with self._core.db.transaction():
            self._inbox.delete_for_routine(bot, job.id)
            self._runs.delete_history(bot, job.id)
            self._webhooks.delete(bot, job.id)

    def _on_chats_deleted(self, chats: Collection[ChatId]) -> None:
        of_rooms = [
            (bot, job)
            for bot, jobs in self._catalog.jobs.items()
            for job in jobs.values()
            if job.room in chats
        ]
        if of_rooms:
            self._core.db.after_commit(lambda: self._tasks.start(self._delete_all(of_rooms)))

    async def _delete_all(self, routines: list[tuple[str, Job]]) -> None:
        for bot, job in routines:
            # The next run of one that stays fails, and says that its room is gone.
            with suppress(RetinueError, StorageUnavailable, OSError):
                await self.delete(bot, job)

    def _skip_waiting(self, routine: RoutineRemoved) -> None:
        """A job with a last run is left alone, since 0.19.0 removes such a job as it fires it."""
        turns = self._runs.open_turns(routine.bot, routine.id)
        self._core.queue.skip(
            turn for turn in turns if not dig(self._runs.get(turn.id).job, "repeat", "times")
        )

    def prune(self) -> None:
        catalog = self._catalog
        catalog.refresh_all()
        self._webhooks.prune()
        readable = catalog.outdated.keys() - catalog.problems.keys()
        self._runs.prune(readable, [id for jobs in catalog.jobs.values() for id in jobs])
