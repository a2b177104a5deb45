"""Routes for team files."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Request

from ..access.owner import require_owner
from .exporting import ExportedTeam
from .planning import Plan
from .service import ImportedTeam, Starter, TeamFiles, TeamImport, starters


@dataclass(frozen=True)
class StarterList:
    starters: list[Starter]


def add_routes(api: APIRouter, teams: TeamFiles) -> None:
    importing = asyncio.Lock()  # The second of two imports must see what the first has added.

    @api.get("/teams/starters")
    async def list_starters() -> StarterList:
        return StarterList(starters())

    @api.post("/teams/export")
    async def export_team(bots: Annotated[list[str] | None, Body(embed=True)] = None) -> ExportedTeam:
        """These bots, or all on this machine, with their rooms and routines."""
        return teams.export(bots or [])

    @api.post("/teams/preview")
    async def preview_import(form: TeamImport) -> Plan:
        """What an import would add."""
        return await teams.plan(form)

    @api.post("/teams/import")
    async def import_team(form: TeamImport, request: Request) -> ImportedTeam:
        """Skills, MCP servers and webhooks need the owner."""
        async with importing:
            if (plan := await teams.plan(form)).needs_owner:
                await require_owner(request)
            return await teams.add(plan, form.folder)
