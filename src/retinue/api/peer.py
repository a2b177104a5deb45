"""The routes that another Retinue calls, with its keys."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from ..bots.names import free_name
from ..errors import Conflict, NotFound
from ..machines.errors import Locked
from ..machines.protocol import Count, Letter, Name
from ..machines.reports import Caller
from ..store.database import Row
from ..team import Team
from .callers import OWNER, TheGuest, TheTeam
from .chats import Answer
from .guard import offered_keys

router = APIRouter(prefix="/peer")


class Pairing(BaseModel):
    name: Name
    scopes: list[Literal["message", "manage", "approve"]]
    replace: bool = False  # The person chose the name, and means the machine that has it.


def _caller(team: Team, request: Request) -> Caller:
    return partial(team.machines.keys.identify, offered_keys(request))


def _stream(frames: AsyncIterator[Row]) -> StreamingResponse:
    lines = (f"data: {json.dumps(frame)}\n\n" async for frame in frames)
    return StreamingResponse(lines, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.post("/pair", dependencies=OWNER)
async def pair(form: Pairing, request: Request, team: TheTeam) -> Row:
    """Keys for the owner's password. Two machines with one host name must not take each other's."""
    keys, guest = team.machines.keys, request.state.guest
    taken = set() if form.replace else {key["name"] for key in keys.all()}
    name = guest.name if guest and not form.replace else free_name(form.name[:56], taken)
    return {scope: keys.grant(name, scope, replace=True) for scope in dict.fromkeys(form.scopes)}


@router.get("/presence")
async def presence(
    _: TheGuest, request: Request, team: TheTeam, after: Count | None = None
) -> StreamingResponse:
    return _stream(team.machines.reports.presence(_caller(team, request), after))


@router.post("/letters", status_code=202)
async def receive(letter: Letter, guest: TheGuest, team: TheTeam) -> Row:
    turn, _ = team.machines.guests.receive(guest, letter)
    return {"id": turn.id, "state": turn.state}


@router.post("/uploads", status_code=201)
async def receive_file(name: str, guest: TheGuest, request: Request, team: TheTeam) -> Row:
    guest.require("message")
    return team.uploads.save(name, await request.body())


@router.get("/requests/{id}")
async def follow_request(id: str, guest: TheGuest, request: Request, team: TheTeam) -> StreamingResponse:
    return _stream(
        team.machines.reports.request(_caller(team, request), team.machines.guests.root(guest, id).id)
    )


@router.post("/requests/{id}/stop")
async def stop_guest_request(id: str, guest: TheGuest, team: TheTeam) -> Row:
    await team.dispatcher.stop([team.machines.guests.root(guest, id).id])
    return {}


@router.post("/requests/{id}/continue")
async def continue_guest_request(id: str, guest: TheGuest, team: TheTeam) -> Row:
    with suppress(Conflict):  # What was held is on another machine.
        team.core.queue.carry_on(team.machines.guests.root(guest, id).id, past_share=False)
    return {}


@router.post("/requests/{id}/share/{turns}")
async def widen_share(id: str, turns: Count, guest: TheGuest, team: TheTeam) -> Row:
    """The guest lets its request have this many turns in all."""
    team.machines.guests.widen_share(guest, id, turns)
    return {}


@router.post("/requests/{id}/collected/{turn}")
async def collected(id: str, turn: str, guest: TheGuest, team: TheTeam) -> Row:
    """The guest has stored a message that a bot here left for it."""
    team.machines.guests.collected(guest, id, turn)
    return {}


@router.post("/asks/{id}")
async def answer_for_owner(id: str, form: Answer, guest: TheGuest, team: TheTeam) -> Row:
    """A bot can read a stored key, so a yes needs the one that only the owner's password gives."""
    guest.require("manage")
    ask = team.core.asks.get(id)
    if ask["kind"] == "budget" or "machine" in ask["data"]:
        raise NotFound("That can be answered only on the machine that asks.")
    if ask["kind"] == "approval" and form.choice != "deny" and "approve" not in guest.scopes:
        raise Locked("A stored key cannot approve a command. Unlock this machine with its owner's password.")
    team.core.asks.answer(id, form.choice, form.answers)
    return {}


@router.get("/bots/{name}/entries")
async def entries(name: str, guest: TheGuest, team: TheTeam, after: Count = 0) -> Row:
    return await team.machines.reports.entries(guest, team.machines.guests.bot(name), after)


@router.post("/bots/{name}/wake")
async def wake_for_guest(name: str, _: TheGuest, team: TheTeam) -> Row:
    return {"awake": team.dispatcher.wake(team.machines.guests.bot(name), name)}


@router.post("/bots/{name}/stop")
async def stop_for_owner(name: str, guest: TheGuest, team: TheTeam) -> Row:
    guest.require("manage")
    await team.dispatcher.stop(requests := team.dispatcher.requests_in(team.machines.guests.bot(name)))
    return {"stopped": sorted(requests)}
