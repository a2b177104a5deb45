"""Signing in and out."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from ..store.database import Row
from .callers import OWNER, TheAccess, TheTeam, require_owner

router = APIRouter()
_LONGEST_COOKIE = 400 * 86_400  # What browsers allow. The server forgets an unused device sooner.


class Credentials(BaseModel):
    code: str = Field("", max_length=200)
    password: str = Field("", max_length=1000)


@router.get("/signin")
async def sign_in_state(access: TheAccess) -> Row:
    return {"has_password": access.has_password}


@router.post("/signin")
async def sign_in(form: Credentials, request: Request, response: Response, access: TheAccess) -> Row:
    cookie = await access.sign_in(form.code, form.password, request.headers.get("user-agent", ""))
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(request.app.state.cookie, cookie, _LONGEST_COOKIE, httponly=True, secure=secure)
    return {}


@router.post("/signin-links")
async def new_link(request: Request, access: TheAccess, team: TheTeam) -> Row:
    if access.has_password:
        await require_owner(request)
    return {"link": access.link(team.core.settings.now.public_url or str(request.base_url))}


@router.put("/password")
async def set_password(form: Credentials, request: Request, access: TheAccess) -> Row:
    if access.has_password:
        await require_owner(request)
    await access.set_password(form.password)
    return {}


@router.get("/devices")
async def devices(request: Request, access: TheAccess) -> Row:
    return {"devices": [row | {"current": row["id"] == request.state.device} for row in access.devices()]}


@router.delete("/devices/{id}", dependencies=OWNER)
async def sign_out(id: str, access: TheAccess, team: TheTeam) -> Row:
    access.sign_out(id)
    team.core.events.end_streams()  # The others reconnect.
    return {}
