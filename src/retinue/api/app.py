"""The application: routes behind the guard, and errors as one line."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from ..errors import RetinueError
from ..hermes.profiles import digest
from ..team import Team
from . import (
    attention,
    bots,
    channels,
    chats,
    events,
    machines,
    peer,
    peer_hermes,
    rooms,
    routines,
    signin,
    status,
)
from .access import Access
from .guard import Guard, refusal
from .machines_relay import Relay


async def _refuse(request: Request, error: Any) -> Response:
    return refusal(error, request.scope["path"])


async def _refuse_invalid(request: Request, error: Any) -> Response:
    """The default answer repeats the input, which may be a key."""
    first = error.errors()[0]
    field = ".".join(str(part) for part in first["loc"] if part not in ("body", "query")) or "the request"
    problem = "there is no such field" if first["type"] == "extra_forbidden" else first["msg"]
    return await _refuse(request, RetinueError(f"Cannot use {field}: {problem}. Correct it and try again."))


def create_app(team: Team, access: Access, host: str) -> FastAPI:
    app = FastAPI(title="Retinue", docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    # Browsers share cookies between the ports of a host, so each home has its own.
    cookie = f"retinue_{digest(team.core.root)[:8]}"
    app.state.team, app.state.access, app.state.cookie = team, access, cookie
    for module in (signin, status, events, bots, chats, rooms, attention, routines, channels, machines, peer):
        app.include_router(module.router, prefix="/api")
    for prefix in peer_hermes.PREFIXES:
        app.include_router(peer_hermes.router, prefix=prefix)
    app.add_exception_handler(RetinueError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse_invalid)
    app.add_exception_handler(ValidationError, _refuse_invalid)
    app.add_middleware(Relay, team=team)
    keys, settings = team.machines.keys, team.core.settings
    app.add_middleware(Guard, access=access, keys=keys, settings=settings, host=host, cookie=cookie)
    return app
