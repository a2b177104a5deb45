"""A bot in Telegram, and its switches for stickers and web research.

Each route answers with the bot's channels, which is also what the event `channels` carries:

    {bot, stickers, research, telegram: {on, state, detail, has_token, username, users, open_to_all, gateway}}

`state` is off, starting, connected, stopping, restart_needed or failed; `detail` says what to do about it.
`gateway` is null or {profile, pid, ours}. No answer holds the token.
"""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from ..store.database import Row
from .callers import OWNER, TheTeam

router = APIRouter()
Pasted = Annotated[str, Field(max_length=10_000)]


class TelegramForm(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    token: Pasted | None = None
    users: Pasted | Annotated[list[Pasted], Field(max_length=1000)] | None = None


class Switches(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stickers: bool | None = None
    research: bool | None = None


@router.get("/channels")
async def show_all(team: TheTeam) -> Row:
    return {"channels": team.channels.show_all(), "seq": team.core.events.seq}


@router.get("/bots/{name}/channels")
async def show(name: str, team: TheTeam) -> Row:
    return team.channels.show(name)


@router.patch("/bots/{name}/channels")
async def switch(name: str, form: Switches, team: TheTeam) -> Row:
    return await team.channels.switch(name, form.model_dump(exclude_none=True))


@router.put("/bots/{name}/telegram", dependencies=OWNER)
async def turn_on(name: str, form: TelegramForm, team: TheTeam) -> Row:
    """Whoever may write to a bot can have it run commands."""
    users = [form.users] if isinstance(form.users, str) else form.users
    return await team.channels.turn_on_telegram(name, form.token, users)


@router.delete("/bots/{name}/telegram")
async def turn_off(name: str, team: TheTeam, forget: bool = False) -> Row:
    """With `forget`, the token is removed too."""
    return team.channels.turn_off_telegram(name, forget=forget)
