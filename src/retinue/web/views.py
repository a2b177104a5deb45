"""Routes for what the app as a whole needs, beyond the API."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import qrcode
from fastapi import APIRouter, Body, Query, Request, Response

from ..access.routes import SignInLink, new_link
from ..bots.appearances import Appearance, AppearanceEdit
from ..bots.roster import Bot, RemoteBot
from ..inbox.service import ItemView
from ..machines.machine import MachineView
from ..responses import FILE
from ..rooms.room import RoomView
from ..store.events import Empty
from ..team import Team
from .assets import assets, compressed_json

Id = Annotated[str, Query(min_length=1, max_length=300, description="A bot's name or a room's id")]


@dataclass(frozen=True)
class HomeSnapshot:
    """All that is on screen whichever chat is open."""

    machines: list[MachineView]
    bots: list[Bot | RemoteBot]
    rooms: list[RoomView]
    inbox: list[ItemView]
    looks: list[Appearance]
    seq: int

    @classmethod
    def of(cls, team: Team) -> HomeSnapshot:
        machines, bots, rooms = team.registry.views(), team.directory.all(), team.rooms.views()
        return cls(machines, bots, rooms, team.inbox.items(), team.appearances.all(), team.core.events.seq)


@dataclass(frozen=True)
class AppVersion:
    version: str


@dataclass(frozen=True)
class PhoneLink(SignInLink):
    squares: list[list[bool]]  # The dark and light squares of its QR code.


def add_routes(api: APIRouter, team: Team) -> None:
    @api.get("/home", response_model=HomeSnapshot)
    async def show_home(request: Request) -> Response:
        return compressed_json(request, HomeSnapshot.of(team))

    @api.get("/version")
    async def show_version() -> AppVersion:
        """The version of the app's own files. A page that has others reloads."""
        return AppVersion(assets().version)

    @api.post("/dismiss")
    async def dismiss_items(ids: Annotated[list[str], Body()]) -> Empty:
        """Dismiss many inbox items at once. One whose dismissal would stop or answer something stays."""
        team.inbox.dismiss(ids)
        return Empty()

    @api.post("/phone-link")
    async def create_phone_link(request: Request) -> PhoneLink:
        """A one-use sign-in link, with its QR code."""
        code, link = qrcode.QRCode(), await new_link(request, team.access, team.core.settings)
        code.add_data(link)
        return PhoneLink(link, code.get_matrix())

    @api.patch("/look")
    async def edit_appearance(id: Id, form: AppearanceEdit) -> Appearance:
        return team.appearances.edit(id, form)

    @api.put("/picture")
    async def set_picture(id: Id, request: Request) -> Appearance:
        return team.appearances.set_picture(id, await request.body())

    @api.delete("/picture")
    async def remove_picture(id: Id) -> Appearance:
        return team.appearances.set_picture(id, None)

    @api.get("/picture", response_class=Response, responses=FILE)
    async def show_picture(id: Id) -> Response:
        """Clients add the picture's digest to the address, so a new one is fetched anew."""
        headers = {"Cache-Control": "private, max-age=31536000"}
        return Response(team.appearances.picture(id), media_type="image/png", headers=headers)
