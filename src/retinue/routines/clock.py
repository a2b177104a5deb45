"""Claims routines as they come due, ahead of any gateway, and adopts the ones that were made elsewhere."""

from __future__ import annotations

import asyncio
import logging
import re
import time

from ..errors import RetinueError, StorageUnavailable
from ..hermes import cron
from ..hermes.cron import Job
from ..hermes.documents import Document
from ..hermes.home import Home
from ..hermes.profiles import Profile
from ..turns.core import Core
from ..turns.entries import Role
from ..turns.queue import TURN_FINISHED
from ..turns.turn import Turn
from ..waiting import Backoff, TaskPoller
from . import times
from .catalog import ROUTINE_CHANGED, Catalog

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_CHECKS = 2


def _claim(profile: Profile, job: Job, due: float, now: float) -> Document:
    zone = cron.zone_of(profile)
    following = next(times.after(job.schedule, zone, now, anchor=due), None)
    return {"expected": job.record["next_run_at"], "due": due, "at": now, "next": cron.iso(following, zone)}


def _corrections(profile: Profile, job: Job, now: float) -> Document:
    changes, zone = {"name": cron.tagged(profile.name, job.name)}, cron.zone_of(profile)
    if not job.is_off_zone(zone) and not times.is_too_late(job.schedule, zone, job.due):
        return changes
    owed = job.due if job.due and job.due <= now else None
    return changes | {"next_run_at": cron.iso(owed or next(times.after(job.schedule, zone, now), None), zone)}


class Clock:
    def __init__(self, core: Core, home: Home, catalog: Catalog) -> None:
        self._core, self._home, self._catalog = core, home, catalog
        self._poller = TaskPoller(self._check, self._work)
        self._made_in_chat: dict[str, set[str]] = {}
        self._slots = asyncio.Semaphore(4)  # A hundred bots may all be due at nine.
        self._last_check = time.time()
        core.events.on(TURN_FINISHED, self._notice_new_jobs)
        core.events.after([ROUTINE_CHANGED], self._poller.poke)

    async def run(self) -> None:
        await self._poller.run()

    def _notice_new_jobs(self, turn: Turn) -> None:
        """A job that a bot makes when asked in a chat is a routine too, or nothing might ever fire it."""
        for call in self._core.entries.of_turn(turn, Role.TOOL):
            if re.search(
                "cronjob.*create", f"{call.data.get('name')} {call.data.get('arguments')}", re.DOTALL
            ):
                self._made_in_chat.setdefault(turn.bot, set()).update(
                    re.findall(r'"job_id": "(\w+)"', call.text)
                )
                self._poller.poke()

    def _check(self) -> float:
        now, soonest = time.time(), float("inf")
        # After the clock has been set back, a job's next time may be much too far off.
        self._catalog.refresh_all(force=now < self._last_check)
        self._last_check = now
        for bot in self._catalog.jobs.keys() | self._made_in_chat.keys():
            dues = [due for job in self._catalog.jobs.get(bot, {}).values() if (due := job.due) is not None]
            soonest = min([soonest, *(due for due in dues if due > now)])
            if bot not in self._poller.busy and self._has_work(bot):
                self._poller.start(bot)
        return min(soonest - now, _SECONDS_BETWEEN_CHECKS)

    def _due(self, bot: str, now: float) -> list[tuple[Job, float]]:
        jobs = self._catalog.jobs.get(bot, {}).values()
        return [(job, due) for job in jobs if (due := job.due) is not None and due <= now]

    def _has_work(self, bot: str) -> bool:
        waiting = (
            self._catalog.outdated.get(bot) or self._made_in_chat.get(bot) or self._due(bot, time.time())
        )
        return bool(waiting) and bot not in self._catalog.problems

    async def _work(self, bot: str) -> None:
        backoff = Backoff(1, 60)
        while self._has_work(bot):
            try:
                self._catalog.refresh(bot)
                async with self._slots:
                    await self._adopt_and_claim(self._home.profile(bot))
                self._catalog.refresh(bot)
            except (RetinueError, OSError, StorageUnavailable) as error:
                log.warning("The routines of %s cannot start: %s", bot, error)
            if self._has_work(bot):  # Another ticker has the lock, or Hermes is paused.
                await asyncio.sleep(backoff.next())

    async def _adopt_and_claim(self, profile: Profile) -> None:
        bot, now = profile.name, time.time()
        new = self._made_in_chat.pop(bot, set()) | self._catalog.outdated.get(bot, set())
        self._home.refuse_newer(profile)
        if jobs := [job for job in cron.read_jobs(profile.home) if job.id in new]:
            await cron.change(
                profile, "adopt", changes={job.id: _corrections(profile, job, now) for job in jobs}
            )
            self._catalog.refresh(bot)
        if claims := {job.id: _claim(profile, job, due, now) for job, due in self._due(bot, now)}:
            self._core.db.check_writable()  # Hermes would fail halfway through on a full disk.
            await cron.change(profile, "claim", claims=claims)
