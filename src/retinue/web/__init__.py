"""The web app: its pages, and the routes that no other client needs."""

from fastapi import FastAPI

from . import assets, chats, files, looks, pages, search, usage, views


def install(app: FastAPI) -> None:
    """Add the pages and their files to the API's application."""
    app.include_router(pages.router)
    app.include_router(assets.router)
    for module in (views, chats, looks, search, files, usage):
        app.include_router(module.router, prefix="/api/web")
    core = app.state.team.core
    core.events.on("bot", lambda bot: looks.welcome(core, bot["name"]))
    core.events.on("bot.removed", lambda bot: looks.forget(core, bot["name"]))
    core.events.on("room.removed", lambda room: looks.forget(core, room["id"]))
