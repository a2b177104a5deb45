"""When each routine was last known to be due. A Hermes that fires a job has already moved it on."""

from __future__ import annotations

import json
from dataclasses import dataclass

from ..hermes.cron import Job, JobState
from ..store.tables import Table
from ..turns.core import BOT_REMOVED, BOT_RENAMED, Core


@dataclass(frozen=True)
class DueTime:
    bot: str
    id: str
    schedule: str
    due: float | None
    claimed: float | None  # When Retinue last claimed the job.


def _schedule(job: Job) -> str:
    return json.dumps(job.schedule, sort_keys=True)


class DueTimes:
    def __init__(self, core: Core) -> None:
        self._db, self._table = core.db, Table(core.db, "routines", DueTime)
        core.events.on(BOT_REMOVED, lambda bot: self._table.delete("bot = ?", bot.name))
        core.events.on(
            BOT_RENAMED,
            lambda bot: core.db.run("UPDATE OR REPLACE routines SET bot = ? WHERE bot = ?", bot.new, bot.old),
        )

    def last_known(self, bot: str, job: Job) -> DueTime | None:
        return self._table.first("bot = ? AND id = ?", bot, job.id)

    def expected(self, bot: str, job: Job) -> float | None:
        """When it was last known to be due, unless it has been paused or given another schedule since."""
        known = self.last_known(bot, job)
        return (
            known.due
            if known and known.schedule == _schedule(job) and job.state is JobState.SCHEDULED
            else None
        )

    def save(self, bot: str, job: Job, due: float | None, claimed: float | None) -> None:
        self._table.insert(DueTime(bot, job.id, _schedule(job), due, claimed), replace=True)

    def move(self, bot: str, job: Job, due: float | None) -> None:
        self._db.run("UPDATE routines SET due = ? WHERE bot = ? AND id = ?", due, bot, job.id)

    def delete(self, bot: str, id: str) -> None:
        self._table.delete("bot = ? AND id = ?", bot, id)
