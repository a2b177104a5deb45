"""The person's settings."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import date, datetime
from functools import partial
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ..checks import Amount, Count, Word, matching
from ..errors import RetinueError
from ..zones import find_zone
from .database import Database, to_json
from .events import Events, EventType


def _lower_platform(typed: object) -> object:
    return re.sub(r"^[^:]*", lambda platform: platform[0].lower(), typed) if isinstance(typed, str) else typed


def _read_hours(typed: str) -> str:
    """A single digit, as in 10-7, could be morning or evening."""
    clock = r"([01]\d|2[0-3]|\d(?=:))(?::([0-5]\d))?"
    if not (found := re.fullmatch(rf"{clock} ?(?:-|\u2013|to) ?{clock}", typed)):
        raise RetinueError("Give the quiet hours on the 24-hour clock, such as 22:00-07:00.")
    return "{:02}:{:02}-{:02}:{:02}".format(*(int(part or 0) for part in found.groups()))


def is_within(hours: str | None, now: datetime) -> bool:
    """Whether a time of day lies in a span such as `22:00-07:00`."""
    if not hours:
        return False
    (start, end), clock = hours.split("-"), f"{now:%H:%M}"
    return start <= clock < end if start <= end else not end <= clock < start


_Target = Annotated[
    str,
    BeforeValidator(_lower_platform),
    matching(r"[a-z_]+(:\S+)?", "Name a channel as `hermes send --list` does, such as telegram."),
]
_Site = Annotated[
    Word,
    matching(r"https?://[^/\s@?#]+/?", "Give an address with no path, such as https://bots.example.org."),
]
_Hours = Annotated[str, Field(max_length=100), AfterValidator(_read_hours)]
_Zone = Annotated[str, Field(max_length=100), AfterValidator(lambda name: find_zone(name).key)]


class Values(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    awake_bots: Count | None = Field(
        None, le=1000, description="How many bots may be awake at once; by default it depends on free memory"
    )
    idle_minutes: Amount = Field(10, gt=0, description="How long an idle bot stays awake")
    release_seconds: Amount = Field(
        10, ge=0, description="How long after a turn other Hermes programs must wait to open the chat"
    )
    max_hops: Count = Field(12, description="Longest chain of bot messages that one message may cause")
    max_turns: Count = Field(40, description="Turns that one message may cause")
    request_tokens: Count | None = Field(None, description="Budget of tokens for all that one message causes")
    request_usd: Amount | None = Field(None, gt=0, description="The same in dollars, where prices are known")
    daily_tokens: Count | None = Field(None, description="Budget of tokens for each bot and day")
    daily_usd: Amount | None = Field(None, gt=0, description="The same in dollars, where prices are known")
    unwatched_request_tokens: Count = Field(
        5_000_000, description="The budget for a request's work between bots, if request_tokens is not set"
    )
    unwatched_daily_tokens: Count = Field(
        25_000_000,
        description="A bot's daily budget for routines, rooms and teammates, if daily_tokens is not set",
    )
    notices: _Target | None = Field(None, description="The messenger that gets notices, such as telegram")
    quiet_hours: _Hours | None = Field(
        None, description="The hours in which notices are held back, such as 22:00-07:00"
    )
    public_url: _Site | None = Field(
        None, description="The address behind a proxy, such as https://bots.example.org"
    )
    timezone: _Zone | None = Field(
        None, description="Your time zone, such as Europe/Berlin; by default, that of your browser or shell"
    )


# A bot can read the CLI's token, so what bounds or exposes the bots is the owner's to change.
OPEN_TO_TOKEN = frozenset({"awake_bots", "idle_minutes", "release_seconds"})
SETTINGS_CHANGED = EventType[Values]("settings")


class Settings:
    """The settings in force, as `now`."""

    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self.now = Values(**{name: json.loads(value) for name, value in db.rows("SELECT * FROM settings")})

    def zone(self) -> ZoneInfo | None:
        """The owner's time zone. None is the machine's, as it is for `datetime`."""
        return ZoneInfo(self.now.timezone) if self.now.timezone else None

    def today(self) -> date:
        return datetime.now(self.zone()).date()

    def checked(self, changes: Mapping[str, object]) -> Values:
        """The settings with these changes made. A change to None goes back to the default."""
        values = self.now.model_dump() | dict(changes)
        known = Values.model_fields
        return Values(
            **{name: value for name, value in values.items() if value is not None or name not in known}
        )

    def change(self, changes: Mapping[str, object]) -> None:
        with self._db.transaction():
            self._db.on_rollback(partial(setattr, self, "now", self.now))
            self.now = self.checked(changes)
            for name in changes:
                row = {"name": name, "value": to_json(getattr(self.now, name))}
                self._db.insert("settings", row, replace=True)
            self._events.emit(SETTINGS_CHANGED, self.now)
