"""The machines that this one reaches, and the keys that others hold for it."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict, Field

from ..hermes.peers import checked_name
from ..machines import pairing
from ..store.database import Row
from .callers import OWNER, TheTeam

router = APIRouter()
Scope = Literal["message", "manage"]


class NewKey(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=100, description="Of the machine that will hold it")
    scope: Scope = "message"


@router.get("/machines")
async def machines(team: TheTeam) -> Row:
    registry = team.machines.registry
    registry.sync()
    rows = [machine.row for _, machine in sorted(registry.machines.items())]
    return {"machines": rows, "seq": team.core.events.seq}


@router.post("/machines", status_code=201)
async def add_machine(form: pairing.NewMachine, team: TheTeam) -> Row:
    """Add a machine, or change the one of that name."""
    return (await pairing.add(team.machines.registry, form)).row


@router.delete("/machines/{name}")
async def remove_machine(name: str, team: TheTeam) -> Row:
    team.machines.registry.remove(name)
    return {}


@router.post("/machines/{name}/unlock")
async def unlock_machine(
    name: str, password: Annotated[str, Body(embed=True, max_length=2000)], team: TheTeam
) -> Row:
    """With the password of that machine's owner, let the owner here approve commands there."""
    await pairing.unlock(machine := team.machines.registry.get(name), password)
    return machine.row


@router.get("/keys")
async def keys(team: TheTeam) -> Row:
    return {"keys": team.machines.keys.all(), "seq": team.core.events.seq}


@router.post("/keys", status_code=201, dependencies=OWNER)
async def grant_key(form: NewKey, team: TheTeam) -> Row:
    """The key is shown this once."""
    name = checked_name(form.name)
    return {"name": name, "scope": form.scope, "key": team.machines.keys.grant(name, form.scope)}


@router.delete("/keys/{name}/{scope}")
async def revoke_key(name: str, scope: Scope, team: TheTeam) -> Row:
    """What a revoked message key has asked for stops too."""
    team.machines.keys.revoke(name := name.lower(), scope)
    if scope == "message":
        await team.dispatcher.stop(team.machines.guests.requests_of(name))
    return {}
