"""Routes for a bot in Telegram, and for its switches for stickers and web research."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from ..access.owner import OWNER
from ..store.events import Events
from .service import BotChannels, Channels

Pasted = Annotated[str, Field(max_length=10_000)]


class TelegramForm(BaseModel):
    """A bot's token and allowed users. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    token: Pasted | None = None
    users: Pasted | Annotated[list[Pasted], Field(max_length=1000)] | None = None


class Switches(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stickers: bool | None = None
    research: bool | None = None


@dataclass(frozen=True)
class ChannelList:
    channels: list[BotChannels]
    seq: int


def add_routes(api: APIRouter, events: Events, channels: Channels) -> None:
    @api.get("/channels")
    async def list_channels() -> ChannelList:
        return ChannelList(channels.show_all(), events.seq)

    @api.get("/bots/{name}/channels")
    async def show_channels(name: str) -> BotChannels:
        return channels.show(name)

    @api.patch("/bots/{name}/channels")
    async def switch_plugins(name: str, form: Switches) -> BotChannels:
        return await channels.switch(name, form.model_dump(exclude_none=True))

    @api.put("/bots/{name}/telegram", dependencies=OWNER)
    async def turn_on_telegram(name: str, form: TelegramForm) -> BotChannels:
        """It needs the owner, because whoever may write to a bot can have it run commands."""
        users = [form.users] if isinstance(form.users, str) else form.users
        return await channels.turn_on_telegram(name, form.token, users)

    @api.delete("/bots/{name}/telegram")
    async def turn_off_telegram(name: str, forget: bool = False) -> BotChannels:
        """With `forget`, the token is removed too."""
        return channels.turn_off_telegram(name, forget=forget)
