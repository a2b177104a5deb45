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
from ..turns.budgets import BotBudget, DailyBudget
from ..turns.core import Core
from ..turns.spending import DailyUsage, Price


class BudgetForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tokens: Count | None = None
    usd: Amount | None = Field(None, gt=0)


class PriceForm(BaseModel):
    """Dollars for a million tokens. Without `cached`, cached input costs as much as other input."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    model: str = Field(min_length=1, max_length=200)
    input: Amount = Field(ge=0)
    cached: Amount | None = Field(None, ge=0)
    output: Amount = Field(ge=0)


@dataclass(frozen=True)
class PriceList:
    prices: list[Price]
    unpriced: list[str]  # The models that have been used and have no price.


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
        return Usage(core.spending.usage(days), core.budgets.own())

    @api.get("/prices")
    async def list_prices() -> PriceList:
        return PriceList(core.spending.prices(), core.spending.unpriced_models())

    @api.put("/prices", dependencies=OWNER)
    async def set_price(form: PriceForm) -> PriceList:
        """For a model that Hermes has no price for. It holds for the model's earlier calls too."""
        cached = form.input if form.cached is None else form.cached
        core.spending.set_price(form.model, Price(form.model, form.input, cached, form.output))
        return await list_prices()

    @api.delete("/prices", dependencies=OWNER)
    async def remove_price(model: str) -> PriceList:
        core.spending.set_price(model, None)
        return await list_prices()

    @api.put("/bots/{name}/budget", dependencies=OWNER)
    async def set_budget(name: str, form: BudgetForm) -> DailyBudget:
        core.budgets.set_daily(name := directory.resolve_local(name), form.tokens, form.usd)
        return core.budgets.daily(name)

    @api.patch("/bots/{name}/budget", dependencies=OWNER)
    async def change_budget(name: str, form: BudgetForm) -> BudgetForm:
        """An amount that is left out stays as it is. The answer has the bot's own amounts."""
        name = directory.resolve_local(name)
        own = vars(core.budgets.daily(name)) if core.budgets.has_own(name) else {}
        changed = BudgetForm(**own | form.model_dump(exclude_unset=True))
        core.budgets.set_daily(name, changed.tokens, changed.usd)
        return changed
