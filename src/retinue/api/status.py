"""The server's state and settings."""

from __future__ import annotations

from typing import Any

from fastapi import APIRouter, Request

from ..store.database import Row
from ..store.settings import OPEN_TO_TOKEN, Values
from ..turns.states import OPEN
from .callers import TheTeam, require_owner

router = APIRouter()


@router.get("/status")
async def status(team: TheTeam) -> Row:
    core = team.core
    return {
        "home": str(core.root),
        "hermes": core.hermes["version"],
        "scripted": team.scripted,
        "bots": len(team.roster.rows),
        "turns": [vars(turn) for turn in core.queue.in_states(OPEN)],
        "asks": core.asks.open(),
        "seq": core.events.seq,
    } | core.pool.status()


@router.get("/settings")
async def settings(team: TheTeam) -> Row:
    meanings = {name: field.description for name, field in Values.model_fields.items()}
    return {"values": team.core.settings.now.model_dump(), "meanings": meanings}


@router.patch("/settings")
async def change_settings(changes: dict[str, Any], request: Request, team: TheTeam) -> Row:
    team.core.settings.checked(changes)
    if changes.keys() - OPEN_TO_TOKEN:
        await require_owner(request)
    team.core.settings.change(changes)
    return await settings(team)
