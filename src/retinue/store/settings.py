"""The person's settings."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ..checks import matching
from .database import Database
from .events import Events

_Target = Annotated[
    str, matching(r"[a-z_]+(:\S+)?", "Name a channel as `hermes send --list` does, such as telegram.")
]
_Site = Annotated[
    str, matching(r"https?://[^/\s@?#]+/?", "Give an address with no path, such as https://bots.example.org.")
]


class Values(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    awake_bots: int | None = Field(
        None, ge=1, le=1000, description="Bots awake at once; unset, it follows free memory"
    )
    idle_minutes: float = Field(10, gt=0, description="How long an idle bot stays awake")
    release_seconds: float = Field(
        10, ge=0, description="How long an idle bot keeps other Hermes programs out of its chat"
    )
    max_hops: int = Field(12, ge=1, description="Longest chain of bot messages that one message may cause")
    max_turns: int = Field(40, ge=1, description="Turns that one message may cause")
    request_tokens: int | None = Field(
        None, ge=1, description="Budget of tokens for all that one message causes"
    )
    request_usd: float | None = Field(None, gt=0, description="The same in dollars, where prices are known")
    daily_tokens: int | None = Field(None, ge=1, description="Budget of tokens for each bot and day")
    daily_usd: float | None = Field(None, gt=0, description="The same in dollars, where prices are known")
    unwatched_request_tokens: int = Field(
        5_000_000, ge=1, description="Without request_tokens: the budget for a request's bot-to-bot work"
    )
    unwatched_daily_tokens: int = Field(
        25_000_000,
        ge=1,
        description="Without daily_tokens: a bot's daily budget for work you did not ask it for",
    )
    notices: _Target | None = Field(
        None, description="Where `hermes send` tells you of new inbox items, such as telegram"
    )
    public_url: _Site | None = Field(
        None, description="The address behind a proxy, such as https://bots.example.org"
    )


# A bot can read the CLI's token, so what bounds or exposes the bots is the owner's to change.
OPEN_TO_TOKEN = frozenset({"awake_bots", "idle_minutes", "release_seconds"})


class Settings:
    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self.now = Values(**{row["name"]: row["value"] for row in db.rows("SELECT * FROM settings")})

    def checked(self, changes: dict[str, Any]) -> Values:
        return Values(**(self.now.model_dump() | changes))

    def change(self, changes: dict[str, Any]) -> None:
        self.now = self.checked(changes)
        with self._db.transaction():
            for name in changes:
                self._db.insert("settings", {"name": name, "value": getattr(self.now, name)}, replace=True)
            self._events.emit("settings", self.now.model_dump())
