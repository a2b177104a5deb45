"""Routes for the machines that this one reaches, and for the keys that others hold for it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict, Field

from ..access.owner import OWNER
from ..hermes.peers import checked_name
from ..store.events import Empty, Events
from . import pairing
from .inbound import InboundMessages
from .keys import GrantedKeys, Keys, Scope
from .machine import MachineView
from .registry import Registry

GrantedScope = Literal["message", "manage"]


class NewKey(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=100, description="Of the machine that will hold it")
    scope: GrantedScope = "message"


@dataclass(frozen=True)
class MachineList:
    machines: list[MachineView]
    seq: int


@dataclass(frozen=True)
class KeyList(GrantedKeys):
    seq: int


@dataclass(frozen=True)
class SecretKey:
    name: str
    scope: GrantedScope
    key: str


def add_routes(
    api: APIRouter, events: Events, registry: Registry, keys: Keys, inbound: InboundMessages
) -> None:
    @api.get("/machines")
    async def list_machines() -> MachineList:
        return MachineList(registry.views(), events.seq)

    @api.post("/machines", status_code=201)
    async def add_machine(form: pairing.NewMachine) -> MachineView:
        """Add a machine, or change the one of that name."""
        return (await pairing.add(registry, form)).view

    @api.delete("/machines/{name}")
    async def remove_machine(name: str) -> Empty:
        await pairing.remove(registry, name)
        return Empty()

    @api.post("/machines/{name}/unlock")
    async def unlock_machine(
        name: str, password: Annotated[str, Body(embed=True, max_length=2000)]
    ) -> MachineView:
        """With the password of that machine's owner, let the owner here approve commands there."""
        await (machine := registry.get(name)).unlock_with(password)
        return machine.view

    @api.get("/keys")
    async def list_keys() -> KeyList:
        return KeyList(keys.all(), events.seq)

    @api.post("/keys", status_code=201, dependencies=OWNER)
    async def grant_key(form: NewKey) -> SecretKey:
        """The key is shown this once."""
        name = checked_name(form.name)
        return SecretKey(name, form.scope, keys.grant(name, Scope(form.scope)))

    @api.delete("/keys/{name}/{scope}")
    async def revoke_key(name: str, scope: GrantedScope) -> Empty:
        """What a revoked message key has asked for stops too."""
        keys.revoke(name := name.lower(), Scope(scope))
        if Scope(scope) is Scope.MESSAGE:
            await inbound.stop_all(name)
        return Empty()
