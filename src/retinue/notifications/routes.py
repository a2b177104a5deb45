"""Routes for notices: a browser's subscription to Web Push, mutes, and what the person has seen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, Field

from ..bots.directory import Directory
from ..errors import Forbidden
from ..routines.catalog import Catalog
from ..store.events import Empty
from .push import PushSender, Subscription
from .service import Mute, Notifications


class SubscriptionKeys(BaseModel):
    p256dh: str = Field(max_length=200)
    auth: str = Field(max_length=200)


class SubscriptionForm(BaseModel):
    """What the browser's `PushSubscription.toJSON()` gives."""

    endpoint: str = Field(max_length=4096)
    keys: SubscriptionKeys


class MuteForm(BaseModel):
    bot: str
    routine: str = Field("", description="Its name or id; empty for the whole bot")
    muted: bool = True


@dataclass(frozen=True)
class PushState:
    public_key: str
    subscribed: bool


@dataclass(frozen=True)
class MuteList:
    mutes: list[Mute]


def _device(request: Request) -> str:
    """A bot can read the CLI's token, and must neither get the notices nor keep them from the person."""
    if not request.state.device:
        raise Forbidden("Only a signed-in browser can do that. `retinue login` prints a link.")
    return str(request.state.device)


def add_routes(
    api: APIRouter, notifications: Notifications, push: PushSender, directory: Directory, catalog: Catalog
) -> None:
    @api.post("/notices/test")
    async def try_notices() -> Empty:
        await notifications.send_test()
        return Empty()

    @api.post("/notices/seen")
    async def note_seen(items: Annotated[list[str], Body(embed=True)], request: Request) -> Empty:
        """The person is looking at these inbox items, so they need no notice."""
        _device(request)
        notifications.note_seen(items)
        return Empty()

    @api.get("/notices/mutes")
    async def list_mutes() -> MuteList:
        return MuteList(notifications.mutes())

    @api.put("/notices/mutes")
    async def set_muted(form: MuteForm) -> MuteList:
        bot = directory.resolve(form.bot)
        routine = form.routine and catalog.find(bot, form.routine)[1].id
        notifications.set_muted(Mute(bot, routine), muted=form.muted)
        return MuteList(notifications.mutes())

    @api.get("/notices/push")
    async def show_push(request: Request) -> PushState:
        return PushState(subscribed=_device(request) in push.targets(), public_key=push.public_key())

    @api.put("/notices/push")
    async def subscribe(form: SubscriptionForm, request: Request) -> Empty:
        push.subscribe(Subscription(_device(request), form.endpoint, form.keys.p256dh, form.keys.auth))
        return Empty()

    @api.delete("/notices/push")
    async def unsubscribe(request: Request) -> Empty:
        push.unsubscribe(_device(request))
        return Empty()
