"""The roster, bots and the main model."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Body, Request

from ..bots import connect, switches, trial
from ..bots.forms import Edit, NewBot
from ..errors import Forbidden, RetinueError
from ..hermes.profiles import MAIN
from ..machines.machine import Machine
from ..store.database import Row
from ..team import Team
from .callers import TheTeam

router = APIRouter()


class NewBotOn(NewBot):
    machine: str | None = None  # Where to make it, if not here.


def _machine(team: Team, request: Request, name: str) -> Machine:
    if request.state.guest:
        raise Forbidden("A machine's key opens this machine, and none behind it. Add that one too.")
    return team.machines.registry.get(name)


@router.get("/bots")
async def roster(team: TheTeam) -> Row:
    return {"bots": team.bots(), "seq": team.core.events.seq}


@router.post("/bots", status_code=201)
async def create(form: NewBotOn, request: Request, team: TheTeam) -> Row:
    if not form.machine:
        return await team.workshop.create(form)
    machine, body = (
        _machine(team, request, form.machine),
        form.model_dump(exclude={"machine"}, exclude_unset=True),
    )
    if form.clone_from and (source := team.find(form.clone_from)).endswith(f"@{machine.name}"):
        body["clone_from"] = source.partition("@")[0]
    elif form.clone_from:
        raise RetinueError(
            f"A clone stays on its source's machine. Name a bot there, as NAME@{machine.name}."
        )
    return await team.machines.management.call(machine, "POST", "/bots", json=body)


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
    name = team.find(name)
    return {"awake": team.dispatcher.wake(name, name)}


@router.get("/abilities")
async def abilities(
    request: Request, team: TheTeam, bot: str | None = None, machine: str | None = None
) -> switches.Abilities:
    """The skills, toolsets and MCP servers of a bot, or of a fresh one here or on that machine."""
    if machine:
        return await team.machines.management.call(_machine(team, request, machine), "GET", "/abilities")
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
    return {"reply": await trial.try_model(team.core.profile(MAIN))}
