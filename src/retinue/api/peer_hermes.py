"""The part of Hermes' API server that `hermes peer` uses. A session is a bot's Bot Chat, a run a turn."""

from __future__ import annotations

import secrets
import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request
from pydantic import BaseModel

from ..errors import HermesError, NotFound
from ..hermes.profiles import MAIN, NAME
from ..hermes.sessions import BOT_CHAT
from ..machines.keys import Guest
from ..machines.protocol import Letter
from ..machines.reports import standing
from ..store.database import Row
from ..team import Team
from ..turns.states import OPEN
from ..turns.turn import Turn
from .callers import TheGuest, TheTeam

router = APIRouter(include_in_schema=False)
PREFIXES = ("", "/p/{profile}")
_SECONDS_TO_REPLY = 570  # `hermes peer dm` gives up after 600.
_STATUSES = {"held": "queued", "waiting": "waiting_for_approval", "done": "completed", "stopped": "cancelled"}
RetryKey = Annotated[str | None, Header(alias="Idempotency-Key")]


class Chat(BaseModel):
    message: str
    author: dict[str, Any] | None = None


class NewRun(BaseModel):
    input: str
    session_id: str | None = None
    author: dict[str, Any] | None = None


async def _bot(request: Request, _: TheGuest, team: TheTeam) -> str:
    return team.machines.guests.bot(request.path_params.get("profile", MAIN).lower())


TheBot = Annotated[str, Depends(_bot)]


def _receive(
    team: Team, guest: Guest, bot: str, session: str | None, text: str, author: Row | None, key: str | None
) -> tuple[Turn, bool]:
    if session not in (None, bot):
        raise NotFound(f"There is no session {session[:80]!r}. Only the Bot Chat takes messages.")
    claimed = str(author.get("name")).lower() if author and author.get("is_bot") else ""
    sender = claimed if NAME.fullmatch(claimed) else None
    letter = Letter(id=key or secrets.token_hex(8), bot=bot, kind="peer", sender=sender, text=text)
    return team.machines.guests.receive(guest, letter)


def _run(team: Team, id: str) -> Row:
    turn = team.core.queue.get(id)
    run: Row = {
        "object": "hermes.run",
        "run_id": id,
        "session_id": turn.bot,
        "status": _STATUSES.get(turn.state, turn.state),
    }
    if turn.state in OPEN:
        return run | standing(team.core, turn)
    return run | (
        {"output": turn.reply} if turn.state == "done" else {"error": f"{turn.reason}: {turn.detail}"}
    )


@router.get("/v1/capabilities")
async def capabilities(_: TheBot) -> Row:
    offered = dict.fromkeys(("retinue", "run_submission", "run_status", "run_stop", "session_chat"), True)
    features = offered | {"runs_idempotency": {"supported": True, "durable": True}}
    return {"object": "hermes.api_server.capabilities", "platform": "retinue", "features": features}


@router.get("/api/sessions")
async def sessions(bot: TheBot) -> Row:
    return {"object": "list", "data": [{"id": bot, "title": BOT_CHAT}], "has_more": False}


@router.post("/api/sessions/{session}/chat")
async def chat(
    session: str, form: Chat, bot: TheBot, guest: TheGuest, team: TheTeam, key: RetryKey = None
) -> Row:
    turn, _ = _receive(team, guest, bot, session, form.message, form.author, key)
    deadline = time.monotonic() + _SECONDS_TO_REPLY
    with team.machines.reports.changes() as next_change:
        while (turn := team.core.queue.get(turn.id)).state in OPEN:
            if (left := deadline - time.monotonic()) <= 0 or team.machines.reports.closed:
                return _run(team, turn.id) | {"object": "hermes.session.chat.queued", "delivery_id": turn.id}
            await next_change(left)
    if turn.state != "done":
        raise HermesError(f"{turn.reason}: {turn.detail}")
    message = {"role": "assistant", "content": turn.reply}
    return {"object": "hermes.session.chat.completion", "session_id": bot, "message": message}


@router.post("/v1/runs", status_code=202)
async def start_run(form: NewRun, bot: TheBot, guest: TheGuest, team: TheTeam, key: RetryKey = None) -> Row:
    turn, replayed = _receive(team, guest, bot, form.session_id, form.input, form.author, key)
    return _run(team, turn.id) | {"replayed": replayed}


@router.get("/v1/runs/{id}")
async def show_run(id: str, guest: TheGuest, team: TheTeam) -> Row:
    return _run(team, team.machines.guests.root(guest, id).id)


@router.post("/v1/runs/{id}/stop")
async def stop_run(id: str, guest: TheGuest, team: TheTeam) -> Row:
    await team.dispatcher.stop([team.machines.guests.root(guest, id).id])
    return _run(team, id)
