"""The inbox, traces, usage and budgets."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from ..checks import Amount, Count, Word
from ..store.database import Row
from ..turns.traces import recent, trace, usage
from .callers import OWNER, TheTeam, require_owner

router = APIRouter()


class Act(BaseModel):
    action: Word
    answers: dict[str, str] | None = None


class DailyBudget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tokens: Count | None = None
    usd: Amount | None = Field(None, gt=0)


@router.get("/inbox")
async def inbox(team: TheTeam) -> Row:
    return {"items": team.core.inbox.items(), "seq": team.core.events.seq}


@router.post("/inbox/{id}")
async def act(id: str, form: Act, request: Request, team: TheTeam) -> Row:
    if team.core.inbox.find(id, form.action)[1].owner:
        await require_owner(request)
    await team.core.inbox.act(id, form.action, form.model_dump())
    return {}


@router.post("/notices/test")
async def try_notices(team: TheTeam) -> Row:
    await team.notices.send("Retinue: notices reach you here.")
    return {}


@router.get("/traces")
async def recent_traces(team: TheTeam, limit: Annotated[int, Query(ge=1, le=200)] = 20) -> Row:
    return {"traces": recent(team.core, limit)}


@router.get("/traces/{id}")
async def show_trace(id: str, team: TheTeam) -> Row:
    """`id` is that of any turn in the request."""
    return trace(team.core, id)


@router.get("/usage")
async def show_usage(team: TheTeam, days: Annotated[int, Query(ge=1, le=3660)] = 30) -> Row:
    """A `cost` of null is unknown. `budgets` are the bots' own; the others are settings."""
    return {"usage": usage(team.core, days), "budgets": team.core.budgets.own()}


@router.put("/bots/{name}/budget", dependencies=OWNER)
async def set_budget(name: str, form: DailyBudget, team: TheTeam) -> Row:
    team.core.budgets.set_daily(name := team.roster.find(name), form.tokens, form.usd)
    return team.core.budgets.daily(name)
