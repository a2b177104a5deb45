"""Routes for traces, usage and budgets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ..access.owner import OWNER
from ..bots.directory import Directory
from ..checks import Amount, Count
from ..turns import traces
from ..turns.budgets import BotBudget, DailyBudget, DailyUsage
from ..turns.core import Core


class BudgetForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tokens: Count | None = None
    usd: Amount | None = Field(None, gt=0)


@dataclass(frozen=True)
class TraceList:
    traces: list[traces.RequestSummary]


@dataclass(frozen=True)
class Usage:
    usage: list[DailyUsage]
    budgets: list[BotBudget]  # The bots' own. The others are settings.


def add_routes(api: APIRouter, core: Core, directory: Directory) -> None:
    @api.get("/traces")
    async def list_traces(limit: Annotated[int, Query(ge=1, le=200)] = 20) -> TraceList:
        return TraceList(traces.recent(core, limit))

    @api.get("/traces/{id}")
    async def show_trace(id: str) -> traces.Trace:
        """`id` is that of any turn in the request."""
        return traces.trace(core, id)

    @api.get("/usage")
    async def show_usage(days: Annotated[int, Query(ge=1, le=3660)] = 30) -> Usage:
        return Usage(core.budgets.usage(days), core.budgets.own())

    @api.put("/bots/{name}/budget", dependencies=OWNER)
    async def set_budget(name: str, form: BudgetForm) -> DailyBudget:
        core.budgets.set_daily(name := directory.resolve_local(name), form.tokens, form.usd)
        return core.budgets.daily(name)
