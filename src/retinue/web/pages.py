"""The two pages: the app, and the one that signs in to it."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter, Request, Response
from jinja2 import Environment, FileSystemLoader

from ..hermes.profiles import digest
from ..paths import MAX_UPLOAD_BYTES
from ..team import Team
from ..turns.turn import MAX_TEXT
from .assets import assets, compressed
from .views import HomeSnapshot

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {"default": vars}
# The other folders' modules are fetched when a screen needs them.
_FIRST_VIEW = ("js/lib", "js/app", "js/roster", "js/chat")


def _page(request: Request, team: Team, template: str, **values: object) -> Response:
    values |= {"static": f"/static/{assets().version}", "scripted": team.scripted}
    html = _TEMPLATES.get_template(template).render(values, home=digest(team.home.root))
    return compressed(request, html.encode(), "text/html")


def add_routes(site: APIRouter, team: Team) -> None:
    @site.get("/")
    async def app_page(request: Request) -> Response:
        limits = {"largest_upload": MAX_UPLOAD_BYTES, "longest_message": MAX_TEXT}
        modules = assets().under(*_FIRST_VIEW)
        return _page(request, team, "app.html", snapshot=HomeSnapshot.of(team), modules=modules, **limits)

    @site.get("/signin")
    async def sign_in_page(request: Request) -> Response:
        return _page(request, team, "signin.html")
