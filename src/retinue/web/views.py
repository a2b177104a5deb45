"""What the app as a whole needs, beyond the API."""

from __future__ import annotations

import json
from typing import Annotated

import qrcode
from fastapi import APIRouter, Body, Request, Response

from ..api import bots, machines, rooms, signin
from ..api.callers import TheAccess, TheTeam
from ..store.database import Row
from ..team import Team
from ..turns.inbox import DISMISS
from . import looks
from .assets import assets, compressed_json

router = APIRouter()


async def snapshot(team: Team) -> Row:
    """All that is on screen whichever chat is open. None of these waits, so the last `seq` holds for all."""
    parts = await machines.machines(team) | await bots.roster(team) | await rooms.rooms(team)
    return parts | {"inbox": team.core.inbox.items(), "looks": looks.all_looks(team.core)}


@router.get("/home")
async def home(request: Request, team: TheTeam) -> Response:
    return compressed_json(request, await snapshot(team))


@router.get("/version")
async def version() -> Row:
    """Of the app's own files. A page that has others reloads."""
    return {"version": assets().version}


@router.post("/dismiss")
async def dismiss(ids: Annotated[list[str], Body()], team: TheTeam) -> Row:
    """Many inbox items at once. One whose dismissal would stop or answer something stays."""
    inbox = team.core.inbox
    kinds = [name for name, kind in inbox.kinds.items() if kind.actions.get("dismiss") is DISMISS]
    among = "IN (SELECT value FROM json_each(?))"
    inbox.close_where(f"id {among} AND kind {among}", json.dumps(ids), json.dumps(kinds))
    return {}


@router.post("/phone-link")
async def phone_link(request: Request, access: TheAccess, team: TheTeam) -> Row:
    """A one-use sign-in link, and the dark and light squares of its QR code."""
    link = (await signin.new_link(request, access, team))["link"]
    code = qrcode.QRCode()
    code.add_data(link)
    return {"link": link, "squares": code.get_matrix()}
