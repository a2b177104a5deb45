"""Routes that are built when they are first asked for.

FastAPI compiles a route's request and response models when the route is declared. For all routes together
that would be a third of the server's start, though most are never called.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, cast

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute, Match, compile_path
from starlette.types import Receive, Scope, Send


class LazyRoute(BaseRoute):
    def __init__(self, path: str, **options: Any) -> None:
        self._path, self._options = path, options
        self._pattern = compile_path(path)[0]

    @cached_property
    def built(self) -> APIRoute:
        return APIRoute(self._path, **self._options)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return self.built.matches(scope) if self._pattern.match(scope["path"]) else (Match.NONE, {})

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.built.handle(scope, receive, send)


def lazy_router(prefix: str = "", *, documented: bool = True) -> APIRouter:
    return APIRouter(prefix=prefix, route_class=cast(type[APIRoute], LazyRoute), include_in_schema=documented)
