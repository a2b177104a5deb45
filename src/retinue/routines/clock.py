"""Claims routines as they come due, ahead of any gateway, and adopts the ones that were made elsewhere."""

from __future__ import annotations

import asyncio
import logging
import re
import time
from collections.abc import Callable

from ..errors import RetinueError
from ..hermes import admin, cron
from ..hermes.cron import Job
from ..hermes.profiles import Profile
from ..store.database import Row
from ..turns.core import Core
from ..turns.turn import Turn
from . import times
from .catalog import Catalog

log = logging.getLogger(__name__)
_LONGEST_PAUSE = 60


def _claim(profile: Profile, job: Job, due: float, now: float) -> Row:
    zone = cron.zone_of(profile)
    following = next(times.after(job.schedule, zone, now, anchor=due), None)
    return {"expected": job.record["next_run_at"], "due": due, "at": now, "next": cron.iso(following, zone)}


def _tending(profile: Profile, job: Job, now: float) -> Row:
    changes, zone = {"name": cron.tagged(profile.name, job.name)}, cron.zone_of(profile)
    if not job.is_off_zone(zone):
        return changes
    owed = job.due if job.due and job.due <= now else None
    return changes | {"next_run_at": cron.iso(owed or next(times.after(job.schedule, zone, now), None), zone)}


class Clock:
    def __init__(self, core: Core, catalog: Catalog, poke: Callable[[], None]) -> None:
        self._core, self._catalog, self._poke = core, catalog, poke
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self._made_in_chat: dict[str, set[str]] = {}
        self._places = asyncio.Semaphore(4)  # A hundred bots may all be due at nine.
        core.hooks.finished.append(self._notice_new_jobs)

    def _notice_new_jobs(self, turn: Turn) -> None:
        """A job that a bot makes when asked in a chat is a routine too, or nothing might ever fire it."""
        calls = "SELECT text FROM entries WHERE turn = ? AND role = 'tool' AND data LIKE '%cronjob%create%'"
        for call in self._core.db.rows(calls, turn.id):
            self._made_in_chat.setdefault(turn.bot, set()).update(
                re.findall(r'"job_id": "(\w+)"', call["text"])
            )
            self._poke()

    def look(self) -> float:
        """Returns when the next routine is due."""
        now, soonest = time.time(), float("inf")
        for bot, jobs in self._catalog.jobs.items():
            dues = [due for job in jobs.values() if (due := job.due) is not None]
            soonest = min([soonest, *(due for due in dues if due > now)])
            if bot not in self.tasks and self._has_work(bot):
                self.tasks[bot] = asyncio.create_task(self._work(bot))
        return soonest

    def _due(self, bot: str, now: float) -> list[tuple[Job, float]]:
        jobs = self._catalog.jobs.get(bot, {}).values()
        return [(job, due) for job in jobs if (due := job.due) is not None and due <= now]

    def _has_work(self, bot: str) -> bool:
        waiting = (
            self._catalog.untended.get(bot) or self._made_in_chat.get(bot) or self._due(bot, time.time())
        )
        return bool(waiting) and bot not in self._catalog.problems

    async def _work(self, bot: str) -> None:
        pause = 1
        try:
            while bot in self._catalog.jobs and self._has_work(bot):
                try:
                    async with self._places:
                        await self._adopt_and_claim(self._core.profile(bot))
                except (RetinueError, OSError) as error:
                    log.warning("The routines of %s cannot start: %s", bot, error)
                self._catalog.refresh(bot)
                self._poke()
                if self._has_work(bot):  # Another ticker has the lock, or Hermes is paused.
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE)
        finally:
            del self.tasks[bot]

    async def _adopt_and_claim(self, profile: Profile) -> None:
        bot, now = profile.name, time.time()
        admin.refuse_newer(profile, self._core.hermes)
        if new := self._made_in_chat.pop(bot, set()) | self._catalog.untended.get(bot, set()):
            jobs = [job for job in cron.read_jobs(profile.home) if job.id in new]
            await cron.change(profile, "adopt", changes={job.id: _tending(profile, job, now) for job in jobs})
            self._catalog.refresh(bot)
        if claims := {job.id: _claim(profile, job, due, now) for job, due in self._due(bot, now)}:
            await cron.change(profile, "claim", claims=claims)
