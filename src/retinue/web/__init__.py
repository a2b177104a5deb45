"""The web app: its pages, and the routes that no other client needs."""

from fastapi import APIRouter

from ..api.routing import lazy_router
from ..team import Team
from . import assets, chats, pages, streaming, usage, views


def routers(team: Team) -> list[APIRouter]:
    api, site = lazy_router("/api/web"), lazy_router(documented=False)
    views.add_routes(api, team)
    chats.add_routes(api, team)
    streaming.add_routes(api, team.dispatcher)
    usage.add_routes(api, team.core.spending, team.core.settings)
    pages.add_routes(site, team)
    return [site, assets.router, api]
