"""Every bot's routines, kept current from Hermes' files."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..bots.directory import Directory
from ..bots.roster import Roster
from ..checks import comparable
from ..errors import NotFound, RetinueError
from ..hermes.cron import Job, JobState, jobs_stamp, read_jobs, zone_of
from ..hermes.home import Home
from ..hermes.profiles import FileStamp, profile_home
from ..store.events import EventType
from ..store.tables import Cache
from ..turns.core import BOT_REMOVED, BOT_RENAMED, Core
from ..zones import zone_name
from . import times
from .due_times import DueTimes
from .runs import RUN_CHANGED, Runs, RunView


@dataclass(frozen=True)
class Routine:
    id: str
    bot: str
    name: str
    prompt: str
    schedule: str
    timezone: str
    state: JobState
    remember: bool
    room: str | None
    deliver: str  # The messenger that gets its result too, if any.
    next: list[float]
    last: RunView | None


@dataclass(frozen=True)
class RoutineRemoved:
    bot: str
    id: str


ROUTINE_CHANGED = EventType[Routine]("routine")
ROUTINE_REMOVED = EventType[RoutineRemoved]("routine.removed")


class Catalog:
    def __init__(self, core: Core, home: Home, roster: Roster, directory: Directory, runs: Runs) -> None:
        self._core, self._home, self._roster, self._directory, self._runs = (
            core,
            home,
            roster,
            directory,
            runs,
        )
        self._due_times = DueTimes(core)
        self.jobs: Cache[str, Mapping[str, Job]] = Cache(core.db)  # By bot, then by id.
        self.problems: dict[str, str] = {}  # Why a bot's jobs cannot be read.
        self.outdated: dict[str, set[str]] = {}  # By bot: the jobs that the clock must bring up to date.
        self._stamps: dict[str, FileStamp] = {}
        self._routines: Cache[tuple[str, str], Routine] = Cache(core.db)
        core.events.on(RUN_CHANGED, self._on_run)
        core.events.on(BOT_REMOVED, lambda bot: self._forget(bot.name))
        core.events.on(BOT_RENAMED, lambda bot: self._forget(bot.old))

    def of_bot(self, bot: str) -> list[Routine]:
        return [self._routines[bot, id] for id in self.jobs.get(bot, {})]

    def get(self, bot: str, id: str) -> Routine:
        return self._routines[bot, id]

    def job(self, bot: str, id: str) -> Job | None:
        return self.jobs.get(bot, {}).get(id)

    def find(self, typed_bot: str, typed: str) -> tuple[str, Job]:
        """A bot's routine with this id, or the only one with this name."""
        bot = self._directory.resolve_local(typed_bot)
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

    def current(self, bot: str) -> Mapping[str, Job]:
        self.refresh(bot)
        if bot in self.problems:
            raise RetinueError(self.problems[bot])
        return self.jobs.get(bot, {})

    def refresh_all(self, *, force: bool = False) -> None:
        """Read the jobs that have changed, or with `force` all of them."""
        if force:
            self._stamps.clear()
        for bot in list(self._roster.bots):
            self.refresh(bot)

    def refresh(self, bot: str) -> None:
        home = profile_home(self._home.root, bot)
        stamp = jobs_stamp(home)
        if stamp == self._stamps.get(bot) and bot not in self.problems:
            return
        try:
            jobs = {job.id: job for job in read_jobs(home) if job.is_routine_of(bot)}
            if not home.is_dir():
                return  # The roster will tell whether the bot was deleted or renamed.
            if jobs or self.jobs.get(bot):
                self._replace(bot, jobs)
            self.outdated[bot] = {id for id, job in jobs.items() if self._is_outdated(bot, job)}
        except (RetinueError, OSError) as error:
            self.problems[bot] = str(error)
        else:
            self._stamps[bot] = stamp
            self.problems.pop(bot, None)

    def _is_outdated(self, bot: str, job: Job) -> bool:
        profile = self._home.profile(bot)
        is_mistimed = job.is_off_zone(zone := zone_of(profile)) or times.is_too_late(
            job.schedule, zone, job.due
        )
        return is_mistimed or not job.is_hooked(profile) or not job.is_tagged_for(bot)

    def _queue_claimed(self, bot: str, job: Job) -> None:
        """Queue the run for a claim of ours. The claim is in the job, so a crash cannot lose it."""
        claim = job.notes.get("claim") or {}
        known, due = self._due_times.last_known(bot, job), self._due_times.expected(bot, job)
        if known and claim and claim["at"] != known.claimed:
            since = min(due or claim["due"], claim["due"])  # Earlier, if a gateway died as it fired the job.
            self._runs.queue_due(self._home.profile(bot), job, since, claim["at"])
            due = None
        # A time that has passed stays until it is accounted for: another Hermes may just have fired it.
        passed = due is not None and due <= time.time()
        self._due_times.save(bot, job, due if passed else job.due, claim.get("at"))

    def _replace(self, bot: str, jobs: Mapping[str, Job]) -> None:
        with self._core.db.transaction():
            self._roster.mark(bot)
            for job in jobs.values():
                self._queue_claimed(bot, job)
            for id in self.jobs.get(bot, {}).keys() - jobs.keys():
                del self._routines[bot, id]
                self._due_times.delete(bot, id)
                self._core.events.emit(ROUTINE_REMOVED, RoutineRemoved(bot, id))
            self.jobs[bot] = jobs
            for job in jobs.values():
                self._publish(self._describe(bot, job))

    def _forget(self, bot: str) -> None:
        for id in self.jobs.pop(bot, {}):
            del self._routines[bot, id]
            self._core.events.emit(ROUTINE_REMOVED, RoutineRemoved(bot, id))
        for by_bot in (self.problems, self.outdated, self._stamps):
            by_bot.pop(bot, None)

    def _on_run(self, run: RunView) -> None:
        if routine := self._routines.get((run.bot, run.routine)):
            self._publish(replace(routine, last=self._last_run(run.bot, run.routine)))

    def _publish(self, routine: Routine) -> None:
        if routine != self._routines.get(key := (routine.bot, routine.id)):
            self._routines[key] = routine
            self._core.events.emit(ROUTINE_CHANGED, routine)

    def _last_run(self, bot: str, id: str) -> RunView | None:
        if not (run := self._runs.current(bot, id)):
            return None
        view = self._runs.view(run)
        return replace(view, result=view.result[:200])

    def _describe(self, bot: str, job: Job) -> Routine:
        zone = zone_of(self._home.profile(bot))
        return Routine(
            id=job.id,
            bot=bot,
            name=job.name,
            prompt=job.prompt,
            schedule=str(job.schedule.get("display") or ""),
            timezone=zone_name(zone),
            state=job.state,
            remember=job.remembers,
            room=job.room,
            deliver=job.messenger,
            next=times.upcoming(job.schedule, zone, job.due),
            last=self._last_run(bot, job.id),
        )
