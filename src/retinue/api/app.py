"""The application: every feature's routes behind the guard, and errors as one line."""

from __future__ import annotations

import errno
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from ..access import routes as access_routes
from ..backups import routes as backup_routes
from ..bots import routes as bot_routes
from ..bots import skill_routes
from ..channels import routes as channel_routes
from ..checks import in_our_words
from ..errors import DISK_FULL, RetinueError, StorageUnavailable
from ..hermes.profiles import digest
from ..inbox import routes as inbox_routes
from ..machines import hermes_routes, openai_routes, peer_routes
from ..machines import routes as machine_routes
from ..machines.fleet import routes as fleet_routes
from ..notifications import routes as notification_routes
from ..rooms import routes as room_routes
from ..routines import routes as routine_routes
from ..team import Team
from ..teams import routes as team_routes
from . import bots, chats, events, openapi, status, usage
from .guard import Guard, refusal
from .relay import Relay
from .routing import LazyRoute, lazy_router


class App(FastAPI):
    def __init__(self, routers: list[APIRouter], cookie: str) -> None:
        super().__init__(docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
        self._cookie = cookie
        self.routes.extend(route for router in routers for route in router.routes)

    def openapi(self) -> dict[str, Any]:
        if not self.openapi_schema:
            routes = [route.built for route in self.routes if isinstance(route, LazyRoute)]
            self.openapi_schema = openapi.describe(routes, self._cookie)
        return self.openapi_schema


async def _refuse(request: Request, error: Any) -> Response:
    return refusal(error, request.scope["path"])


async def _refuse_invalid(request: Request, error: Any) -> Response:
    """The default answer repeats the input, which may be a key."""
    first = error.errors()[0]
    field = ".".join(str(part) for part in first["loc"] if part not in ("body", "query")) or "the request"
    problem = in_our_words(first["type"], first["msg"])
    return await _refuse(request, RetinueError(f"Cannot use {field}: {problem}. Correct it and try again."))


async def _refuse_unwritable(request: Request, error: Any) -> Response:
    if error.errno in DISK_FULL:
        return await _refuse(request, StorageUnavailable("The disk is full. Free some space, and try again."))
    if error.errno in (errno.EACCES, errno.EROFS):
        return await _refuse(request, StorageUnavailable(f"Cannot write {error.filename}: {error.strerror}."))
    raise error


def create_app(team: Team, host: str, more: list[APIRouter]) -> FastAPI:
    core, api = team.core, lazy_router("/api")
    # Browsers share cookies between the ports of a host, so each home has its own.
    cookie = f"retinue_{digest(team.home.root)[:8]}"
    events.add_routes(api, core, team.dispatcher)
    chats.add_routes(api, team)
    status.add_routes(api, team)
    bots.add_routes(api, team)
    usage.add_routes(api, core, team.directory)
    access_routes.add_routes(api, team.access, core.settings, core.events, cookie)
    backup_routes.add_routes(api, team.home.root)
    bot_routes.add_routes(api, core, team.home, team.roster, team.directory, team.bots)
    skill_routes.add_routes(api, team.home, team.directory, team.skills)
    team_routes.add_routes(api, team.team_files)
    room_routes.add_routes(api, core.events, team.rooms, team.room_service, team.discussion)
    inbox_routes.add_routes(api, core.events, team.inbox)
    notification_routes.add_routes(api, team.notifications, team.push, team.directory, team.catalog)
    routine_routes.add_routes(
        api, core.events, team.directory, team.catalog, team.runs, team.editor, team.routines, team.webhooks
    )
    channel_routes.add_routes(api, core.events, team.channels)
    machine_routes.add_routes(api, core.events, team.registry, team.keys, team.inbound)
    fleet_routes.add_routes(api, core.events, team.fleet)
    peer_routes.add_routes(api, team.keys, team.inbound, team.reports)
    as_hermes = [lazy_router(prefix, documented=False) for prefix in hermes_routes.PREFIXES]
    for router in as_hermes:
        hermes_routes.add_routes(router, core, team.inbound, team.reports)
    for_programs = lazy_router(documented=False)
    completions = openai_routes.Completions(core, team.inbound, team.reports, team.uploads)
    openai_routes.add_routes(for_programs, team.roster, completions)
    routine_routes.add_public_routes(for_programs, team.webhooks)
    status.add_health_route(for_programs, core)

    app = App([api, *as_hermes, for_programs, *more], cookie)
    app.add_exception_handler(RetinueError, _refuse)
    app.add_exception_handler(StorageUnavailable, _refuse)
    app.add_exception_handler(OSError, _refuse_unwritable)
    app.add_exception_handler(RequestValidationError, _refuse_invalid)
    app.add_exception_handler(ValidationError, _refuse_invalid)
    app.add_middleware(Relay, team=team)
    app.add_middleware(Guard, access=team.access, keys=team.keys, core=core, host=host, cookie=cookie)
    team.fleet.parts.api = app
    return app
