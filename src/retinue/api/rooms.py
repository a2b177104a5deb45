"""Rooms. Reading one, posting to it and stopping it are the chat routes, with the room's id."""

from __future__ import annotations

from fastapi import APIRouter

from ..rooms.keeper import NewRoom, RoomEdit
from ..store.database import Row
from .callers import TheTeam

router = APIRouter()


@router.get("/rooms")
async def rooms(team: TheTeam) -> Row:
    return {"rooms": [team.rooms.row(room) for room in team.rooms.all()], "seq": team.core.events.seq}


@router.post("/rooms", status_code=201)
async def create_room(form: NewRoom, team: TheTeam) -> Row:
    return team.rooms.row(team.keeper.create(form))


@router.get("/rooms/{name}")
async def show_room(name: str, team: TheTeam) -> Row:
    return team.rooms.row(team.rooms.find(name))


@router.patch("/rooms/{name}")
async def edit_room(name: str, form: RoomEdit, team: TheTeam) -> Row:
    return team.rooms.row(await team.keeper.edit(team.rooms.find(name), form))


@router.delete("/rooms/{name}")
async def disband(name: str, team: TheTeam) -> Row:
    await team.keeper.disband(team.rooms.find(name))
    return {}


@router.post("/rooms/{name}/continue")
async def continue_room(name: str, team: TheTeam) -> Row:
    seq = team.core.events.seq
    team.discussion.carry_on(team.rooms.find(name))
    return {"seq": seq}
