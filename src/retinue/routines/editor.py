"""Making and changing routines."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ..checks import Lines, Word, comparable
from ..errors import Conflict, RetinueError
from ..hermes import cron
from ..hermes.accounts import has_account, platform_of
from ..hermes.cron import Job, JobState
from ..hermes.documents import Document
from ..hermes.home import Home
from ..hermes.profiles import ENV, Profile
from ..store.settings import Settings
from ..text import one_line
from ..zones import agree, find_zone, zone_name
from . import times, triggers
from .catalog import Catalog, Routine
from .owner_zone import has_times_of_day
from .webhooks import Webhook

_MOST_ROUTINES = 200
Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(one_line)]
Task = Annotated[Lines, Field(min_length=1, max_length=100_000)]
Phrase = Annotated[str, Field(min_length=1, max_length=2000)]


class RoutineEdit(BaseModel):
    """Changes to a routine. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: Name | None = None
    prompt: Task | None = None
    schedule: Phrase | None = None
    timezone: Phrase | None = Field(None, description="Of the schedule, if not the owner's")
    paused: bool | None = None
    remember: bool | None = Field(None, description="Each run is shown the previous result")
    deliver: Word | None = Field(None, description="Also send the result to this messenger; empty for none")
    room: str | None = Field(None, max_length=200, description="Post the task in this room; empty for none")

    @property
    def needs_owner(self) -> bool:
        """A webhook lets the outside start work."""
        return triggers.is_webhook(self.schedule or "")


class NewRoutine(RoutineEdit):
    name: Name
    prompt: Task
    schedule: Phrase


@dataclass(frozen=True)
class SchedulePreview:
    schedule: str
    timezone: str
    next: list[float]
    note: str


@dataclass(frozen=True)
class SavedRoutine(Routine):
    note: str  # What to know about its schedule.
    webhook: Webhook | None = None  # For the owner, when the routine has just got it.


@dataclass(frozen=True)
class Plan:
    """A schedule as it would be saved."""

    schedule: times.Schedule
    zone: ZoneInfo | None
    first: float
    note: str = ""


def plan(
    profile: Profile, typed: str, timezone: str | None, owners: ZoneInfo | None, routine: str | None
) -> Plan:
    """Hermes has one zone for a profile. It becomes the person's, unless that would move other jobs."""
    zone, notes = cron.zone_of(profile), []
    theirs = find_zone(timezone) if timezone else owners or zone
    schedule = triggers.read_schedule(typed, datetime.now(theirs))
    if schedule["kind"] == "cron" and not agree(zone, theirs):
        if zone not in (None, owners) or has_times_of_day(profile, but=routine):
            notes.append(
                f"This bot uses the time zone {zone_name(zone)}, not {theirs}. Move it in a routine's "
                "menu, or with `retinue routine move`."
            )
        else:
            zone = theirs
    if times.skips_months(schedule):
        notes.append('A month without that day is skipped. For the end of each month, say "the last day".')
    if (first := next(times.after(schedule, zone, time.time()), None)) is None:
        raise RetinueError(f"The schedule {typed!r} would never run. Check its day and month.")
    return Plan(schedule, zone, first, " ".join(notes))


def _checked_target(profile: Profile, typed: str) -> str:
    if typed and not has_account(profile, typed):
        raise RetinueError(
            f"{profile.name} has no account on {platform_of(typed)!r}. Connect it there first."
        )
    return platform_of(typed) + "".join(typed.partition(":")[1:]) or "local"


def _timing(job: Job | None, new: Plan | None, paused: bool | None, zone: ZoneInfo | None) -> Document:
    """The fields of a job that say when it runs."""
    was = job.state if job else JobState.SCHEDULED
    if not new and (paused is None or (paused == (was is JobState.PAUSED) and was is not JobState.COMPLETED)):
        return {}
    schedule = new.schedule if new else job.schedule if job else {}
    changes: Document = {}
    if new:
        repeat = {"times": 1 if schedule["kind"] == "once" else None, "completed": 0}
        changes = {
            "schedule": schedule,
            "schedule_display": schedule["display"],
            "repeat": repeat,
            "run_claim": None,
        }
    # The times that pass during a pause are not owed.
    first = new.first if new else next(times.after(schedule, zone, time.time()), None)
    pausing = was is JobState.PAUSED if paused is None else paused
    if not new and (was is JobState.COMPLETED or (first is None and not pausing)):
        raise Conflict("That routine's time has passed. Give it a new schedule, or run it now.")
    return changes | {
        "enabled": not pausing,
        "state": "paused" if pausing else "scheduled",
        "paused_at": cron.iso(time.time(), zone) if pausing else None,
        "paused_reason": None,
        "next_run_at": cron.iso(first, zone),
    }


class Editor:
    def __init__(
        self, home: Home, catalog: Catalog, settings: Settings, room_id: Callable[[str], str]
    ) -> None:
        self._home, self._catalog, self._settings, self._room_id = home, catalog, settings, room_id
        self._editing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def preview(self, bot: str, typed: str, timezone: str | None, routine: str | None) -> SchedulePreview:
        new = plan(self._home.profile(bot), typed, timezone, self._settings.zone(), routine)
        upcoming = times.upcoming(new.schedule, new.zone, new.first)
        return SchedulePreview(new.schedule["display"], zone_name(new.zone), upcoming, new.note)

    def _prepare(self, profile: Profile, job: Job | None, form: RoutineEdit) -> tuple[Document, Plan | None]:
        """The edit as Hermes takes it, and the new schedule if there is one."""
        bot, id = profile.name, job.id if job else None
        # A form sends back the schedule that it was shown, which must not restart an interval.
        unchanged = job and form.schedule == job.schedule.get("display")
        typed = None if unchanged else form.schedule
        new = plan(profile, typed, form.timezone, self._settings.zone(), id) if typed else None
        zone = new.zone if new else cron.zone_of(profile)
        changes = _timing(job, new, form.paused, zone)
        changes |= {"name": cron.tagged(bot, form.name)} if form.name else {}
        changes |= {"prompt": form.prompt} if form.prompt else {}
        changes |= {} if form.deliver is None else {"deliver": _checked_target(profile, form.deliver)}
        notes: Document = {} if form.remember is None else {"remember": form.remember}
        notes |= {} if form.room is None else {"room": form.room and self._room_id(form.room)}
        if notes.get("room", job and job.room) and (
            new.schedule.get("watch") if new else job and job.watched
        ):
            raise RetinueError("A routine that watches a page cannot post in a room. Give it to a bot.")
        return {"id": id, "changes": changes, "notes": notes}, new

    async def _save(self, bot: str, job: Job | None, forms: Sequence[RoutineEdit]) -> list[SavedRoutine]:
        async with self._editing[bot]:
            self._home.refuse_newer(profile := self._home.profile(bot))
            self._check_names_and_count(bot, job, [form.name for form in forms])
            edits, plans = zip(*(self._prepare(profile, job, form) for form in forms), strict=True)
            ids = await cron.change(profile, "save", edits=edits)
            for zone in {new.zone for new in plans if new and new.zone} - {cron.zone_of(profile)}:
                cron.set_zone(profile, zone)
        saved = (self._catalog.get(bot, self._catalog.find(bot, id)[1].id) for id in ids)
        return [
            SavedRoutine(**vars(one), note=new.note if new else "")
            for one, new in zip(saved, plans, strict=True)
        ]

    async def save(self, bot: str, job: Job | None, form: RoutineEdit) -> SavedRoutine:
        """Change a routine, or with None make one."""
        return (await self._save(bot, job, [form]))[0]

    async def add_all(self, bot: str, forms: Sequence[NewRoutine]) -> list[SavedRoutine]:
        """Make routines in one call into Hermes for each time zone, since the first may become the bot's."""
        zones = groupby(forms, lambda form: form.timezone)
        return [saved for _, some in zones for saved in await self._save(bot, None, list(some))]

    def move(self, bot: str, timezone: str | None) -> None:
        """Put a bot in this zone, or in the owner's. Its jobs keep their times of day."""
        profile = self._home.profile(bot)
        if not (zone := find_zone(timezone) if timezone else self._settings.zone()):
            raise RetinueError("You have no time zone yet. Name one, such as Europe/Berlin.")
        if profile.env.get("HERMES_TIMEZONE"):
            raise Conflict(f"HERMES_TIMEZONE in {profile.home / ENV} sets this bot's zone. Remove it there.")
        cron.set_zone(profile, zone)
        self._catalog.refresh(bot)

    def _check_names_and_count(self, bot: str, job: Job | None, names: Sequence[str | None]) -> None:
        others = [
            comparable(one.name) for one in self._catalog.current(bot).values() if not job or one.id != job.id
        ]
        if name := next((name for name in names if name and comparable(name) in others), None):
            raise Conflict(
                f"{bot} already has a routine named {name!r}. Edit that one, or choose another name."
            )
        if not job and len(others) + len(names) > _MOST_ROUTINES:
            raise Conflict(f"A bot can have {_MOST_ROUTINES} routines. Delete one, or use another bot.")
