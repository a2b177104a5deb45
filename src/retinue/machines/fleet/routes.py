"""Routes for this machine's fleet. Every one that changes something needs the owner."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict, Field

from ...access.owner import OWNER
from ...store.events import Events
from .service import Fleet, FleetView, NewInvitation

Shared = Annotated[
    list[str] | None, Field(max_length=10_000, description="The bots that members see; null is all")
]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewFleet(_Form):
    name: str = Field("", max_length=100, description="This machine's; by default its host name")
    address: str = Field("", max_length=300, description="HOST:PORT, at which members reach this machine")
    url: str = Field("", max_length=4000, description="Of an existing NATS server, or several with commas")
    authority: str = Field("", max_length=20_000, description="With `url`: the PEM certificate to trust")
    shared: Shared = None


class Joining(_Form):
    token: str = Field(max_length=100_000)
    shared: Shared = None


class Inviting(_Form):
    name: str = Field(max_length=100)
    hours: float = Field(24, gt=0, le=720, description="How long the token stays valid")


class Sharing(_Form):
    shared: Shared


@dataclass(frozen=True)
class FleetStatus:
    fleet: FleetView | None
    seq: int


@dataclass(frozen=True)
class Left:
    hub_knows: bool


def add_routes(api: APIRouter, events: Events, fleet: Fleet) -> None:
    @api.get("/fleet")
    async def show_fleet() -> FleetStatus:
        return FleetStatus(fleet.view(), events.seq)

    @api.post("/fleet", status_code=201, dependencies=OWNER)
    async def host_fleet(form: NewFleet) -> FleetStatus:
        """Make this machine the hub of a new fleet."""
        await fleet.host(form.name, form.address, form.url, form.authority, form.shared)
        return await show_fleet()

    @api.post("/fleet/join", dependencies=OWNER)
    async def join_fleet(form: Joining) -> FleetStatus:
        await fleet.join(form.token, form.shared)
        return await show_fleet()

    @api.post("/fleet/resume", dependencies=OWNER)
    async def resume_fleet(address: Annotated[str, Body(embed=True, max_length=4000)] = "") -> FleetStatus:
        """Have a copied, moved or restored home replace the original, or use a new address of the hub."""
        await fleet.resume(address)
        return await show_fleet()

    @api.delete("/fleet", dependencies=OWNER)
    async def leave_fleet() -> Left:
        """On the hub, this ends the fleet."""
        return Left(await fleet.leave())

    @api.post("/fleet/invitations", status_code=201, dependencies=OWNER)
    async def invite_member(form: Inviting) -> NewInvitation:
        """The token is shown this once."""
        return await fleet.invite(form.name, form.hours)

    @api.delete("/fleet/members/{name}", dependencies=OWNER)
    async def remove_member(name: str) -> FleetStatus:
        """Remove a member, or withdraw its invitation."""
        await fleet.remove(name)
        return await show_fleet()

    @api.put("/fleet/shared", dependencies=OWNER)
    async def share_bots(form: Sharing) -> FleetStatus:
        fleet.share(form.shared)
        return await show_fleet()

    @api.put("/fleet/managers/{name}", dependencies=OWNER)
    async def allow_manager(name: str) -> FleetStatus:
        """Let that member manage this machine."""
        fleet.set_manager(name, manages=True)
        return await show_fleet()

    @api.delete("/fleet/managers/{name}", dependencies=OWNER)
    async def disallow_manager(name: str) -> FleetStatus:
        fleet.set_manager(name, manages=False)
        return await show_fleet()
