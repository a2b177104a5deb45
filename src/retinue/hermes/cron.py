"""A profile's cron jobs, read from its files and changed through Hermes."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import Conflict
from . import admin, launch
from .documents import Document, edit_yaml, mapping, read_text
from .profiles import CONFIG, FileStamp, Profile, file_stamp

_TAG = re.compile(r"\[bot:([^\]]+)\]\s*")
_JOBS = "cron/jobs.json"
_PACKAGE = Path(__file__).parent.parent


def jobs_file(home: Path) -> Path:
    return home / _JOBS


def jobs_stamp(home: Path) -> FileStamp:
    """A value that changes with the jobs and, if there are any, with the settings that give their zone."""
    stamp = file_stamp(f"{home}/{_JOBS}")
    return stamp + file_stamp(f"{home}/{CONFIG}") if stamp[0] else stamp


def tagged(bot: str, name: str) -> str:
    return f"[bot:{bot}] {name}"


def zone_of(profile: Profile) -> ZoneInfo | None:
    """The zone in which Hermes reads the profile's schedules. None is the machine's."""
    name = profile.env.get("HERMES_TIMEZONE") or profile.config.get("timezone")
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(str(name).strip()) if name else None
    return None


def set_zone(profile: Profile, zone: ZoneInfo) -> None:
    with edit_yaml(profile.home / CONFIG) as config:
        config["timezone"] = zone.key


def iso(at: float | None, zone: ZoneInfo | None) -> str | None:
    """Hermes takes an offset other than its own for a change of zone."""
    return None if at is None else datetime.fromtimestamp(at).astimezone(zone).isoformat()


class JobState(StrEnum):
    SCHEDULED = "scheduled"
    PAUSED = "paused"
    COMPLETED = "completed"


@dataclass(frozen=True)
class Job:
    """A cron job. Retinue keeps its own fields under the key `retinue`, which Hermes carries along."""

    record: Document

    @property
    def id(self) -> str:
        return str(self.record["id"])

    @property
    def name(self) -> str:
        return _TAG.sub("", str(self.record.get("name") or self.id), count=1)

    @property
    def prompt(self) -> str:
        return str(self.record.get("prompt") or "")

    @property
    def schedule(self) -> Document:
        return mapping(self.record, "schedule")

    @property
    def notes(self) -> Document:
        return mapping(self.record, "retinue")

    @property
    def remembers(self) -> bool:
        return bool(self.notes.get("remember", True))

    @property
    def room(self) -> str | None:
        """The id of the room in which its task is posted, if its bot does not run it."""
        return str(self.notes.get("room") or "") or None

    @property
    def messenger(self) -> str:
        target = str(self.record.get("deliver") or "")
        return "" if target in ("local", "origin", "bot-chat") else target

    @property
    def reports_to_messenger(self) -> bool:
        """A job that a bot has made in a messenger reports to the chat there, its origin."""
        return bool(self.messenger or (self.record.get("deliver") == "origin" and self.record.get("origin")))

    @property
    def is_webhook(self) -> bool:
        return bool(self.schedule.get("webhook"))

    @property
    def watched(self) -> str:
        """The page or the script on whose change it runs. Hermes calls that a monitor."""
        sources = (
            self.schedule.get("watch"),
            self.record.get("monitor_script"),
            self.record.get("monitor_url"),
        )
        return str(next(filter(None, sources), "")).strip()

    @property
    def own_script(self) -> str | None:
        """The one that the job had before it got ours."""
        return self.notes.get("script") if self.notes else self.record.get("script")

    @property
    def state(self) -> JobState:
        if self.record.get("state") in (JobState.COMPLETED, JobState.PAUSED):
            return JobState(self.record["state"])
        return JobState.SCHEDULED if self.record.get("enabled", True) else JobState.PAUSED

    @property
    def due(self) -> float | None:
        with suppress(TypeError, ValueError):
            if self.state is JobState.SCHEDULED:
                return datetime.fromisoformat(self.record.get("next_run_at", "")).timestamp()
        return None

    def is_off_zone(self, zone: ZoneInfo | None) -> bool:
        """Whether its next time of day was worked out in another zone than the profile has now."""
        if self.schedule.get("kind") != "cron" or self.due is None:
            return False
        stored = datetime.fromisoformat(self.record["next_run_at"])
        return stored.utcoffset() != stored.astimezone(zone).utcoffset()

    def is_tagged_for(self, bot: str) -> bool:
        return str(self.record.get("name")).startswith(tagged(bot, "").strip())

    def is_routine_of(self, bot: str) -> bool:
        return bool(self.notes) or self.is_tagged_for(bot)

    @property
    def hook_name(self) -> str:
        return f"retinue-{self.id}.py"

    def is_hooked(self, profile: Profile) -> bool:
        script = self.hook_name
        return self.record.get("script") == script and read_text(profile.home / "scripts" / script) == hook(
            profile.root
        )


def read_jobs(home: Path) -> list[Job]:
    try:
        stored = json.loads(read_text(jobs_file(home)) or "[]", strict=False)
        records = stored["jobs"] if isinstance(stored, dict) else stored
        return [Job(record) for record in records if record.get("id")]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Conflict(f"{jobs_file(home)} is not a list of jobs in JSON. Correct or remove it.") from None


@cache
def hook(root: Path) -> str:
    """The script through which any Hermes that fires a routine hands it to Retinue."""
    # A plugin that is installed as a folder is on no import path.
    command = launch.python_command(
        "import importlib.util as util, sys;"
        "spec = util.spec_from_file_location('retinue', sys.argv[-3]);"
        "sys.modules['retinue'] = util.module_from_spec(spec);"
        "from retinue.routines.handover import main; main()"
    )
    # What lies inside the home is named from there, so that a copy of the home uses its own.
    package = _PACKAGE / "__init__.py"
    package = package.relative_to(root) if package.is_relative_to(root) else package
    return f"{read_text(launch.BOOT.with_name('routine_hook.py'))}\n\nmain({command!r}, {str(package)!r})\n"


async def change(profile: Profile, function: str, **arguments: Any) -> Any:
    """Call a function of `child/cron_jobs.py`."""
    if function in ("save", "adopt"):
        arguments["hook"] = hook(profile.root)
    return await admin.call(profile.home, f"cron_jobs.{function}", **arguments)
