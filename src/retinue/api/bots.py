"""The roster, bots and the main model."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Body

from ..bots import connect, switches
from ..bots.forms import Edit, NewBot
from ..hermes.profiles import MAIN
from ..store.database import Row
from .callers import TheTeam

router = APIRouter()


@router.get("/bots")
async def roster(team: TheTeam) -> Row:
    return {"bots": list(team.roster.rows.values()), "seq": team.core.events.seq}


@router.post("/bots", status_code=201)
async def create(form: NewBot, team: TheTeam) -> Row:
    return await team.workshop.create(form)


@router.get("/bots/{name}")
async def show(name: str, team: TheTeam) -> Row:
    profile = team.core.profile(team.roster.find(name))
    return team.roster.rows[profile.name] | {"soul": profile.soul, "workspace": str(profile.workspace)}


@router.patch("/bots/{name}")
async def edit(name: str, form: Edit, team: TheTeam) -> Row:
    return await team.workshop.edit(name, form)


@router.delete("/bots/{name}")
async def delete(name: str, team: TheTeam) -> Row:
    await team.workshop.delete(name)
    return {}


@router.post("/bots/{source}/duplicate", status_code=201)
async def duplicate(source: str, team: TheTeam, name: Annotated[str | None, Body(embed=True)] = None) -> Row:
    return await team.workshop.duplicate(source, name)


@router.post("/bots/{name}/wake")
async def wake(name: str, team: TheTeam) -> Row:
    """For a client whose person has begun to type."""
    name = team.roster.find(name)
    return {"awake": team.dispatcher.wake(name, name)}


@router.get("/abilities")
async def abilities(team: TheTeam, bot: str | None = None) -> switches.Abilities:
    """The skills, toolsets and MCP servers of a bot, or of a fresh one."""
    profile = team.core.profile(team.roster.find(bot)) if bot else None
    return await switches.abilities(profile, team.core.profile(MAIN))


@router.get("/model")
async def model(team: TheTeam) -> Row:
    return connect.model_state(team.core)


@router.put("/model")
async def connect_model(form: connect.Connection, team: TheTeam) -> Row:
    return await connect.connect(team.core, team.roster, form)


@router.post("/model/test")
async def try_model(team: TheTeam) -> Row:
    return {"reply": await connect.try_model(team.core.profile(MAIN))}
