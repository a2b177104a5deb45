"""Every bot's routines, kept current from Hermes' files."""

from __future__ import annotations

import time
from typing import Any

from ..bots.roster import Roster
from ..checks import comparable
from ..errors import NotFound, RetinueError
from ..hermes.cron import Job, jobs_stamp, read_jobs, zone_of
from ..hermes.profiles import profile_home
from ..store.database import Row
from ..turns.core import Core
from . import sightings, times
from .runs import Runs


def zone_name(zone: object) -> str:
    return str(zone or time.strftime("%Z"))


class Catalog:
    """Events: `routine` with the whole row, and `routine.removed`."""

    def __init__(self, core: Core, roster: Roster, runs: Runs) -> None:
        self._core, self._roster, self._runs = core, roster, runs
        self.jobs: dict[str, dict[str, Job]] = {}  # By bot, then by id.
        self.problems: dict[str, str] = {}  # Why a bot's jobs cannot be read.
        self.untended: dict[str, set[str]] = {}  # Those that lack our script, or have changed zone.
        self._stamps: dict[str, Any] = {}
        self._rows: dict[tuple[str, str], Row] = {}

    def rows(self, bot: str) -> list[Row]:
        return [self._rows[bot, id] for id in self.jobs.get(bot, {})]

    def row(self, bot: str, id: str) -> Row:
        return self._rows[bot, id]

    def find(self, typed_bot: str, typed: str) -> tuple[str, Job]:
        """A bot's routine with this id, or the only one with this name."""
        bot = self._roster.find(typed_bot)
        jobs, wanted = self.current(bot), comparable(typed)
        found = (
            [jobs[wanted]]
            if wanted in jobs
            else [job for job in jobs.values() if comparable(job.name) == wanted]
        )
        if len(found) > 1:
            raise NotFound(
                f"Several routines are named {typed!r}. Use one of: {', '.join(job.id for job in found)}."
            )
        if not found:
            raise NotFound(f"{bot} has no routine {typed!r}. `retinue routines` lists them.")
        return bot, found[0]

    def current(self, bot: str) -> dict[str, Job]:
        self.refresh(bot)
        if bot in self.problems:
            raise RetinueError(self.problems[bot])
        return self.jobs[bot]

    def refresh_all(self) -> None:
        bots = self._roster.rows
        for bot in self.jobs.keys() - bots.keys():
            self._replace(bot, {})
            for kept in (self.jobs, self.problems, self.untended, self._stamps):
                kept.pop(bot, None)
        for bot in list(bots):
            self.refresh(bot)

    def refresh(self, bot: str) -> None:
        home = profile_home(self._core.root, bot)
        stamp = jobs_stamp(home)
        if stamp == self._stamps.get(bot) and bot not in self.problems:
            return
        try:
            jobs = {job.id: job for job in read_jobs(home) if job.is_routine_of(bot)}
            with self._core.db.transaction():
                for job in jobs.values():
                    self._sight(bot, job)
                self._replace(bot, jobs)
            self.untended[bot] = {id for id, job in jobs.items() if not self._is_tended(bot, job)}
        except (RetinueError, OSError) as error:
            self.problems[bot] = str(error)
        else:
            self._stamps[bot] = stamp
            self.problems.pop(bot, None)

    def _is_tended(self, bot: str, job: Job) -> bool:
        profile = self._core.profile(bot)
        return job.is_hooked(profile.home) and not job.is_off_zone(zone_of(profile))

    def _sight(self, bot: str, job: Job) -> None:
        """Queue the run for a claim of ours. The claim is in the job, so a crash cannot lose it."""
        db, claim = self._core.db, job.notes.get("claim") or {}
        seen, due = sightings.last_seen(db, bot, job), sightings.expected(db, bot, job)
        if seen and claim and claim["at"] != seen["claimed"]:
            since = min(due or claim["due"], claim["due"])  # Earlier, if a gateway died as it fired the job.
            self._runs.come_due(self._core.profile(bot), job, since, claim["at"])
            due = None
        # A time that has passed stays until it is accounted for: another Hermes may just have fired it.
        passed = due is not None and due <= time.time()
        sightings.remember(db, bot, job, due if passed else job.due, claim.get("at"))

    def _replace(self, bot: str, jobs: dict[str, Job]) -> None:
        rows = {id: self._describe(bot, job) for id, job in jobs.items()}
        for id in self.jobs.get(bot, {}).keys() - jobs.keys():
            del self._rows[bot, id]
            self._core.db.run("DELETE FROM routines WHERE bot = ? AND id = ?", bot, id)
            self._core.events.emit("routine.removed", {"bot": bot, "id": id})
        self.jobs[bot] = jobs
        for row in rows.values():
            self._publish(row)

    def note_run(self, bot: str, id: str) -> None:
        if row := self._rows.get((bot, id)):
            self._publish(row | {"last": self._last(bot, id)})

    def _publish(self, row: Row) -> None:
        if row != self._rows.get(key := (row["bot"], row["id"])):
            self._rows[key] = row
            self._core.events.emit("routine", row)

    def _last(self, bot: str, id: str) -> Row | None:
        newest = self._runs.unfinished(bot, id) or self._runs.newest(bot, id, 1)
        return self._runs.shown(newest[0]) | {"result": newest[0]["result"][:200]} if newest else None

    def _describe(self, bot: str, job: Job) -> Row:
        zone = zone_of(self._core.profile(bot))
        return {
            "id": job.id,
            "bot": bot,
            "name": job.name,
            "prompt": job.prompt,
            "schedule": str(job.schedule.get("display") or ""),
            "timezone": zone_name(zone),
            "state": job.state,
            "remember": job.remembers,
            "next": times.upcoming(job.schedule, zone, job.due),
            "last": self._last(bot, job.id),
        }
