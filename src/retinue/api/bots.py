"""Routes for bots that may be on any machine."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from ..bots import memory
from ..bots.service import CreatedBot, NewBot
from ..bots.switches import Abilities
from ..errors import Forbidden, RetinueError
from ..machines.machine import Machine
from ..machines.protocol import ManagementRequest
from ..responses import Awake, json_response
from ..store.database import to_json
from ..team import Team


def add_routes(api: APIRouter, team: Team) -> None:
    memory.add_routes(api, team.home, team.directory, team.mirror)

    def machine_for(request: Request, name: str) -> Machine:
        if request.state.peer:
            raise Forbidden(
                "A machine's key gives access only to this machine, not to others that it knows. Add the "
                "other machine too."
            )
        return team.registry.get(name)

    @api.post("/bots", status_code=201, response_model=CreatedBot)
    async def create_bot(form: NewBot, request: Request) -> CreatedBot | Response:
        if not form.machine:
            return await team.bots.create(form)
        machine, body = (
            machine_for(request, form.machine),
            form.model_dump(exclude={"machine"}, exclude_unset=True),
        )
        if form.clone_from:
            if (source := team.directory.resolve(form.clone_from)).machine != machine.name:
                raise RetinueError(
                    "A clone must be made on the same machine as the bot that it copies. Name a bot there, "
                    f"as NAME@{machine.name}."
                )
            body["clone_from"] = source.profile
        action = ManagementRequest(method="POST", collection="bots", body=to_json(body))
        return json_response(await team.management.call(machine, action), 201)

    @api.post("/bots/{source}/duplicate", status_code=201)
    async def duplicate_bot(source: str, name: Annotated[str | None, Body(embed=True)] = None) -> CreatedBot:
        made = await team.bots.duplicate(source := team.directory.resolve_local(source), name)
        team.appearances.copy_picture(source, made.bot.name)
        return made

    @api.get("/abilities", response_model=Abilities)
    async def list_abilities(
        request: Request, bot: str | None = None, machine: str | None = None
    ) -> Abilities | Response:
        """The skills, toolsets and MCP servers of a bot, or of a fresh one here or on that machine."""
        if machine:
            action = ManagementRequest(method="GET", collection="abilities")
            return json_response(await team.management.call(machine_for(request, machine), action))
        return await team.bots.abilities(bot)

    @api.post("/bots/{name}/wake")
    async def wake_bot(name: str) -> Awake:
        """Wake a bot ahead of its turn, for a client in which the owner has begun to type."""
        name = team.directory.resolve(name)
        return Awake(team.dispatcher.wake(name, name))
