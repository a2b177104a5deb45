"""Routes for the bots on this machine and the main model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Response

from ..hermes.home import Home
from ..hermes.sessions import SessionSummary
from ..identifiers import ChatId
from ..store.database import to_json
from ..store.events import Empty
from ..turns import outages
from ..turns.core import Core
from . import connect, sessions
from .directory import Directory
from .roster import Bot, RemoteBot, Roster
from .service import BotDetails, BotEdit, BotService


@dataclass(frozen=True)
class BotList:
    bots: list[Bot | RemoteBot]
    seq: int


@dataclass(frozen=True)
class SessionList:
    sessions: list[SessionSummary]


@dataclass(frozen=True)
class OpenedSession:
    chat: ChatId


@dataclass(frozen=True)
class ModelReply:
    reply: str


def add_routes(
    api: APIRouter, core: Core, home: Home, roster: Roster, directory: Directory, bots: BotService
) -> None:
    listed, encoded = list[Bot | RemoteBot](), "[]"

    @api.get("/bots", response_model=BotList)
    async def list_bots() -> Response:
        nonlocal listed, encoded  # Comparing a thousand bots takes far less time than encoding them.
        if (current := directory.all()) != listed:
            listed, encoded = current, to_json(current)
        return Response(f'{{"bots": {encoded}, "seq": {core.events.seq}}}', media_type="application/json")

    @api.get("/bots/{name}")
    async def show_bot(name: str) -> BotDetails:
        return bots.details(name)

    @api.patch("/bots/{name}")
    async def edit_bot(name: str, form: BotEdit) -> Bot:
        return await bots.edit(name, form)

    @api.delete("/bots/{name}")
    async def delete_bot(name: str) -> Empty:
        await bots.delete(name)
        return Empty()

    @api.get("/bots/{name}/sessions")
    async def list_other_sessions(name: str) -> SessionList:
        return SessionList(sessions.listing(core, home.profile(directory.resolve_local(name))))

    @api.post("/bots/{name}/sessions", status_code=201)
    async def open_session(
        name: str, session: Annotated[str | None, Body(embed=True)] = None
    ) -> OpenedSession:
        """The chat for one of the bot's other Hermes sessions, or for a new one."""
        return OpenedSession(sessions.chat_for(core, home.profile(directory.resolve_local(name)), session))

    @api.get("/model")
    async def show_model() -> connect.ModelState:
        return connect.model_state(home)

    @api.put("/model")
    async def connect_model(form: connect.ModelForm) -> connect.ConnectedModel:
        connected = await connect.connect(home, roster, form)
        outages.try_now(core)
        return connected

    @api.post("/model/test")
    async def try_model() -> ModelReply:
        return ModelReply(await connect.try_model(home.main))
