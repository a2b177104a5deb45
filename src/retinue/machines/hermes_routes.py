"""The part of Hermes' API server that `hermes peer` uses. A session is a bot's Bot Chat, a run a turn."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, Field

from ..errors import HermesError, NotFound
from ..hermes.profiles import MAIN, NAME
from ..hermes.sessions import BOT_CHAT
from ..turns.core import Core
from ..turns.states import State
from ..turns.turn import Turn
from .inbound import InboundMessages
from .keys import PeerIdentity
from .peer_routes import ThePeer
from .protocol import PROTOCOLS, PeerMessage, Protocols
from .reports import PlaceInLine, Reports

PREFIXES = ("", "/p/{profile}")
_SECONDS_TO_REPLY = 570  # `hermes peer dm` gives up after 600.
_STATUSES = {
    State.HELD: "queued",
    State.WAITING: "waiting_for_approval",
    State.DONE: "completed",
    State.STOPPED: "cancelled",
}
RetryKey = Annotated[str | None, Header(alias="Idempotency-Key")]


class Sender(BaseModel):
    name: str | None = None
    is_bot: bool | None = None


class ChatForm(BaseModel):
    message: str
    author: Sender | None = None


class RunForm(BaseModel):
    input: str
    session_id: str | None = None
    author: Sender | None = None


@dataclass(frozen=True)
class Features:
    retinue: bool = True
    retinue_protocols: Protocols = PROTOCOLS
    run_submission: bool = True
    run_status: bool = True
    run_stop: bool = True
    session_chat: bool = True
    runs_idempotency: dict[str, bool] = field(default_factory=lambda: {"supported": True, "durable": True})


@dataclass(frozen=True)
class Capabilities:
    object: str = "hermes.api_server.capabilities"
    platform: str = "retinue"
    features: Features = field(default_factory=Features)


@dataclass(frozen=True)
class Session:
    id: str
    title: str = BOT_CHAT


@dataclass(frozen=True)
class Sessions:
    data: list[Session]
    object: str = "list"
    has_more: bool = False


class HermesRunStatus(BaseModel):
    """Only the fields that have been set are sent, as Hermes does."""

    object: str
    session_id: str
    run_id: str | None = None
    status: str | None = None
    output: str | None = None
    error: str | None = None
    queue_position: int | None = None
    running_seconds: float | None = None
    replayed: bool | None = None
    delivery_id: str | None = None
    message: dict[str, str] | None = Field(None, description="The answer to a chat")


def _status(core: Core, id: str) -> HermesRunStatus:
    turn = core.tasks(id).of(id).as_turn
    run = HermesRunStatus(
        object="hermes.run", run_id=id, session_id=turn.bot, status=_STATUSES.get(turn.state, turn.state)
    )
    if turn.is_open:
        place = PlaceInLine.of(core, turn)
        run.queue_position, run.running_seconds = place.queue_position, place.running_seconds
    elif turn.state is State.DONE:
        run.output = turn.reply
    else:
        run.error = f"{turn.reason}: {turn.detail}"
    return run


def add_routes(api: APIRouter, core: Core, inbound: InboundMessages, reports: Reports) -> None:
    def bot_of(request: Request) -> str:
        return inbound.bot(request.state.peer, request.path_params.get("profile", MAIN).lower())

    def receive(
        peer: PeerIdentity, bot: str, session: str | None, text: str, author: Sender | None, key: str | None
    ) -> tuple[Turn, bool]:
        if session not in (None, bot):
            raise NotFound(f"There is no session {session[:80]!r}. Only the Bot Chat takes messages.")
        claimed = str(author.name).lower() if author and author.is_bot else ""
        sender = claimed if NAME.fullmatch(claimed) else None
        message = PeerMessage(id=key or secrets.token_hex(8), bot=bot, kind="peer", sender=sender, text=text)
        return inbound.receive(peer, message)

    @api.get("/v1/capabilities")
    async def capabilities(_: ThePeer, request: Request) -> Capabilities:
        bot_of(request)
        return Capabilities()

    @api.get("/api/sessions")
    async def list_sessions(_: ThePeer, request: Request) -> Sessions:
        return Sessions([Session(bot_of(request))])

    @api.post("/api/sessions/{session}/chat", response_model_exclude_unset=True)
    async def chat(
        session: str, form: ChatForm, peer: ThePeer, request: Request, key: RetryKey = None
    ) -> HermesRunStatus:
        turn, _ = receive(peer, bot := bot_of(request), session, form.message, form.author, key)
        deadline = time.monotonic() + _SECONDS_TO_REPLY
        with reports.changes() as next_change:
            while (turn := core.task_of(turn).as_turn).is_open:
                if (left := deadline - time.monotonic()) <= 0 or reports.closed:
                    run = _status(core, turn.id)
                    run.object, run.delivery_id = "hermes.session.chat.queued", turn.id
                    return run
                await next_change(left)
        if turn.state is not State.DONE:
            raise HermesError(f"{turn.reason}: {turn.detail}")
        message = {"role": "assistant", "content": turn.reply}
        return HermesRunStatus(object="hermes.session.chat.completion", session_id=bot, message=message)

    @api.post("/v1/runs", status_code=202, response_model_exclude_unset=True)
    async def start_run(
        form: RunForm, peer: ThePeer, request: Request, key: RetryKey = None
    ) -> HermesRunStatus:
        turn, replayed = receive(peer, bot_of(request), form.session_id, form.input, form.author, key)
        run = _status(core, turn.id)
        run.replayed = replayed
        return run

    @api.get("/v1/runs/{id}", response_model_exclude_unset=True)
    async def show_run(id: str, peer: ThePeer) -> HermesRunStatus:
        return _status(core, inbound.root(peer, id).id)

    @api.post("/v1/runs/{id}/stop", response_model_exclude_unset=True)
    async def stop_run(id: str, peer: ThePeer) -> HermesRunStatus:
        await inbound.stop(peer, id)
        return _status(core, id)
