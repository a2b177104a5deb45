"""Sends a request about a remote bot to the same route on its machine, so that clients need not know."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..errors import RetinueError, StorageUnavailable
from ..identifiers import BotName
from ..machines.errors import Unsupported
from ..machines.protocol import ManagementRequest
from ..responses import json_response
from ..team import Team
from .guard import MANAGED, refusal

_ABOUT = re.compile(r"/api/(bots|chats)/([^/]+)(.*)")


class Relay:
    def __init__(self, app: ASGIApp, team: Team) -> None:
        self._app, self._team = app, team

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            # Another machine's key opens this machine, and none behind it.
            response = None if request.state.peer else await self._relay(request)
        except (RetinueError, StorageUnavailable) as error:
            response = refusal(error)
        await (response or self._app)(scope, receive, send)

    def _remote(self, typed: str) -> BotName | None:
        with suppress(RetinueError):  # The route says what is wrong with the name.
            if ":" not in typed or not self._team.core.chats.find(typed):
                return name if (name := self._team.directory.resolve(typed)).is_remote else None
        return None

    async def _relay(self, request: Request) -> Response | None:
        # The raw path, since `spark/researcher` is one name.
        about = _ABOUT.fullmatch(request.scope["raw_path"].decode("latin-1"))
        query = dict(request.query_params)
        typed = unquote(about[2]) if about else request.scope["path"] == "/api/abilities" and query.get("bot")
        if not (typed and (name := self._remote(typed))):
            return None
        if about and (about[1] == "chats" or about[3] == "/wake"):
            request.scope["path"] = f"/api/{about[1]}/{name}{unquote(about[3])}"
            return None
        machine = self._team.registry.get(name.machine or "")
        action = ManagementRequest(
            method=request.method,
            collection="bots" if about else "abilities",
            bot=name.profile,
            part=about[3] if about else "",
            query=query,
        )
        path = action.path
        if not MANAGED.fullmatch(unquote(f"/api{path}")) or ".." in unquote(path):
            raise Unsupported(f"That can be done only on {machine.name} itself. Open Retinue there.")
        if request.method == "GET" and about and not about[3] and not machine.is_managed:
            return json_response(vars(self._team.remote_roster.bots[name]) | {"soul": None, "workspace": ""})
        action.body = (await request.body()).decode(errors="replace")
        return json_response(await self._team.management.call(machine, action))
