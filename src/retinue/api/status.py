"""Routes for the server's state and settings."""

from __future__ import annotations

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic import JsonValue

from ..access.owner import require_owner
from ..hermes.accounts import check_platform
from ..responses import json_response
from ..store.settings import OPEN_TO_TOKEN, Values
from ..team import Team
from ..turns.asks import Ask
from ..turns.core import Core
from ..turns.states import OPEN
from ..turns.turn import TurnView
from ..workers.starter import WorkerKind


@dataclass(frozen=True)
class WorkerStatus:
    bot: str
    pid: int | None
    kind: WorkerKind | None
    busy: bool
    background: bool


@dataclass(frozen=True)
class SafeguardStatus:
    checked: bool
    problem: str  # Which of them fail on which Hermes.


@dataclass(frozen=True)
class Status:
    home: str
    hermes: str
    scripted: bool
    problem: str  # Why nothing can be saved for now.
    bots: int
    turns: list[TurnView]
    asks: list[Ask]
    places: int  # How many bots may be awake at once.
    workers: list[WorkerStatus]
    worker_kind: str
    safeguards: SafeguardStatus
    seq: int


@dataclass(frozen=True)
class SettingsView:
    values: Values
    meanings: dict[str, str | None]


def add_health_route(api: APIRouter, core: Core) -> None:
    @api.api_route("/health", methods=["GET", "HEAD"])
    async def health() -> Response:
        """Anyone may ask, so it says no more than whether the server can take work."""
        return (
            json_response({"status": "unavailable"}, 503)
            if core.db.problem
            else json_response({"status": "ok"})
        )


def add_routes(api: APIRouter, team: Team) -> None:
    core = team.core

    @api.get("/status")
    async def show_status() -> Status:
        workers, safeguards = team.pool.workers.values(), team.pool.safeguards
        return Status(
            home=str(team.home.root),
            hermes=team.home.hermes.version,
            scripted=team.scripted,
            problem=core.db.problem,
            bots=len(team.roster.bots),
            turns=[turn.view() for turn in core.turns.in_states(*OPEN)],
            asks=core.asks.open(),
            places=team.pool.worker_slots,
            workers=[
                WorkerStatus(one.bot, one.pid, one.kind, bool(one.chats), one.background) for one in workers
            ],
            worker_kind=team.starter.describe(),
            safeguards=SafeguardStatus(safeguards.verdict is not None, safeguards.problem),
            seq=core.events.seq,
        )

    @api.get("/settings")
    async def show_settings() -> SettingsView:
        return SettingsView(
            core.settings.now, {name: field.description for name, field in Values.model_fields.items()}
        )

    @api.patch("/settings")
    async def change_settings(changes: dict[str, JsonValue], request: Request) -> SettingsView:
        """What bounds or exposes the bots needs the owner. A value of null goes back to the default."""
        if (channel := core.settings.checked(changes).notices) and "notices" in changes:
            check_platform(team.home, channel)
        if changes.keys() - OPEN_TO_TOKEN:
            await require_owner(request)
        core.settings.change(changes)
        return await show_settings()
