"""Routes for signing in and out."""

from __future__ import annotations

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from ..store.events import Empty, Events
from ..store.settings import Settings
from .owner import OWNER, require_owner, require_password
from .service import Access, Device

_LONGEST_COOKIE = 400 * 86_400  # What browsers allow. The server forgets an unused device sooner.


class Credentials(BaseModel):
    code: str = Field("", max_length=200)
    password: str = Field("", max_length=1000)


class NewPassword(BaseModel):
    password: str = Field(max_length=1000)
    current: str | None = Field(None, max_length=1000, description="In place of X-Retinue-Password")
    code: str = Field("", max_length=200, description="For the first password: the end of a sign-in link")


@dataclass(frozen=True)
class SignInState:
    has_password: bool


@dataclass(frozen=True)
class SignInLink:
    link: str


@dataclass(frozen=True)
class ListedDevice(Device):
    current: bool


@dataclass(frozen=True)
class DeviceList:
    devices: list[ListedDevice]


async def new_link(request: Request, access: Access, settings: Settings) -> str:
    if access.has_password:
        await require_owner(request)
    else:
        access.check_first_visitor()
    return access.link(settings.now.public_url or str(request.base_url), request.state.device)


def add_routes(api: APIRouter, access: Access, settings: Settings, events: Events, cookie_name: str) -> None:
    @api.get("/signin")
    async def sign_in_state() -> SignInState:
        return SignInState(access.has_password)

    @api.post("/signin")
    async def sign_in(form: Credentials, request: Request, response: Response) -> Empty:
        cookie = await access.sign_in(form.code, form.password, request.headers.get("user-agent", ""))
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(cookie_name, cookie, _LONGEST_COOKIE, httponly=True, secure=secure)
        return Empty()

    @api.post("/signin-links")
    async def create_sign_in_link(request: Request) -> SignInLink:
        return SignInLink(await new_link(request, access, settings))

    @api.put("/password")
    async def set_password(form: NewPassword, request: Request) -> Empty:
        """A signed-in browser needs the present password too. All other browsers are signed out."""
        if not access.has_password:
            access.check_first_visitor(form.code)
        elif form.current is None:
            await require_password(request)
        else:
            await access.check_password(form.current)
        await access.set_password(form.password, request.state.device)
        events.end_streams()  # Those who may, reconnect.
        return Empty()

    @api.get("/devices")
    async def list_devices(request: Request) -> DeviceList:
        current = request.state.device
        return DeviceList([ListedDevice(**vars(one), current=one.id == current) for one in access.devices()])

    @api.delete("/devices/{id}", dependencies=OWNER)
    async def sign_out(id: str) -> Empty:
        access.sign_out(id)
        events.end_streams()  # The others reconnect.
        return Empty()
