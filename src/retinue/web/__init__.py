"""The web app: its pages, and the routes that no other client needs."""

from fastapi import APIRouter

from ..api.app import api_router
from ..team import Team
from . import assets, chats, pages, usage, views


def routers(team: Team) -> list[APIRouter]:
    api, site = api_router("/api/web"), APIRouter(include_in_schema=False)
    views.add_routes(api, team)
    chats.add_routes(api, team)
    usage.add_routes(api, team.core.budgets)
    pages.add_routes(site, team)
    return [site, assets.router, api]
