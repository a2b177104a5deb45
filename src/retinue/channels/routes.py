"""Routes for a bot in messengers, and for its switches for stickers and web research."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from ..access.owner import OWNER
from ..store.events import Events
from .accounts import AccountChange
from .platforms import TELEGRAM, platform_named
from .service import BotChannels, Channels

Pasted = Annotated[str, Field(max_length=10_000)]


class AccountForm(BaseModel):
    """A bot's account on a messenger. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    token: Pasted | None = Field(None, description="For Slack, the bot token and the app token in one text")
    users: Pasted | Annotated[list[Pasted], Field(max_length=1000)] | None = None
    owner: Pasted | None = Field(
        None, description="Whose direct messages go to the Bot Chat; empty for nobody's"
    )
    approves: bool | None = Field(None, description="Let the owner approve where a sender can be forged")
    trusts_guests: bool | None = Field(None, description="Let guests use the bot's tools without approval")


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

    @api.put("/bots/{name}/messengers/{platform}", dependencies=OWNER)
    async def turn_on_messenger(name: str, platform: str, form: AccountForm) -> BotChannels:
        """It needs the owner, because whoever may write to a bot can have it run commands."""
        users = [form.users] if isinstance(form.users, str) else form.users
        change = AccountChange(form.token, users, form.owner, form.approves, form.trusts_guests)
        return await channels.turn_on(name, platform_named(platform), change)

    @api.delete("/bots/{name}/messengers/{platform}")
    async def turn_off_messenger(name: str, platform: str, forget: bool = False) -> BotChannels:
        """With `forget`, the token is removed too."""
        return channels.turn_off(name, platform_named(platform), forget=forget)

    @api.put("/bots/{name}/telegram", dependencies=OWNER)
    async def turn_on_telegram(name: str, form: AccountForm) -> BotChannels:
        """Short for `/messengers/telegram`."""
        return await turn_on_messenger(name, TELEGRAM.name, form)

    @api.delete("/bots/{name}/telegram")
    async def turn_off_telegram(name: str, forget: bool = False) -> BotChannels:
        """Short for `/messengers/telegram`."""
        return await turn_off_messenger(name, TELEGRAM.name, forget)
