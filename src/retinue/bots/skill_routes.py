"""Routes for a bot's skills and MCP servers. What adds, runs or removes one needs the owner."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Query

from ..access.owner import OWNER
from ..hermes.home import Home
from ..hermes.profiles import Profile
from ..store.events import Empty
from . import mcp_servers, switches
from .directory import Directory
from .mcp_servers import McpServer, McpTools, NewMcpServer
from .mcp_settings import Variables
from .skills import HubSkill, NewSkill, SkillDetails, SkillOutcome, Skills, SkillTest

_SKILLS, _SERVERS = "/bots/{name}/skills", "/bots/{name}/mcp-servers"


@dataclass(frozen=True)
class SkillList:
    skills: list[switches.Ability]


@dataclass(frozen=True)
class HubSkills:
    skills: list[HubSkill]


@dataclass(frozen=True)
class McpServerList:
    servers: list[McpServer]


def add_routes(api: APIRouter, home: Home, directory: Directory, skills: Skills) -> None:
    def profile(name: str) -> Profile:
        home.refuse_newer(found := home.profile(directory.resolve_local(name)))
        return found

    @api.get("/skill-hub")
    async def search_skill_hub(query: Annotated[str, Query(max_length=200)] = "") -> HubSkills:
        return HubSkills(await skills.search(query.strip()))

    @api.get(_SKILLS)
    async def list_skills(name: str) -> SkillList:
        return SkillList(await switches.skills(profile(name)))

    @api.post(_SKILLS, dependencies=OWNER)
    async def add_skill(name: str, form: NewSkill) -> SkillOutcome:
        return await skills.add(profile(name), form)

    @api.get(_SKILLS + "/{skill}")
    async def show_skill(name: str, skill: str) -> SkillDetails:
        return await skills.show(profile(name), skill)

    @api.post(_SKILLS + "/{skill}/test", dependencies=OWNER)
    async def test_skill(name: str, skill: str) -> SkillTest:
        return await skills.test(profile(name), skill)

    @api.delete(_SKILLS + "/{skill}", dependencies=OWNER)
    async def remove_skill(name: str, skill: str) -> Empty:
        await skills.remove(profile(name), skill)
        return Empty()

    @api.get(_SERVERS)
    async def list_mcp_servers(name: str) -> McpServerList:
        return McpServerList(mcp_servers.listing(profile(name)))

    @api.post(_SERVERS, status_code=201, dependencies=OWNER)
    async def add_mcp_server(name: str, form: NewMcpServer) -> McpTools:
        return await mcp_servers.add(profile(name), form)

    @api.post(_SERVERS + "/{server}/test", dependencies=OWNER)
    async def test_mcp_server(name: str, server: str) -> McpTools:
        """It starts the server, or connects to it, and lists its tools."""
        return await mcp_servers.test(profile(name), server)

    @api.patch(_SERVERS + "/{server}", dependencies=OWNER)
    async def set_mcp_keys(name: str, server: str, keys: Annotated[Variables, Body(embed=True)]) -> McpServer:
        return mcp_servers.set_keys(profile(name), server, keys)

    @api.delete(_SERVERS + "/{server}", dependencies=OWNER)
    async def remove_mcp_server(name: str, server: str) -> Empty:
        mcp_servers.remove(profile(name), server)
        return Empty()
