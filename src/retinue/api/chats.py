"""Reading chats, sending to them, and acting on their turns."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from ..bots import sessions
from ..checks import Lines
from ..store.database import Row
from ..team import Team
from ..turns.states import OPEN
from ..turns.turn import check_length, is_remote
from .callers import TheTeam, require_owner

router = APIRouter()


class Message(BaseModel):
    text: Lines = ""
    attachments: list[str] = Field([], max_length=20)
    key: str | None = Field(
        None, max_length=200, description="Sending with the same key again changes nothing"
    )


class Answer(BaseModel):
    choice: str | None = None
    answers: dict[str, str] | None = None


def find_chat(team: Team, typed: str) -> Row:
    """By its id, or by its bot's name or title."""
    return team.core.chats.find(typed) or team.core.chats.get(team.find(typed))


@router.get("/chats/{id}")
async def read(
    id: str, team: TheTeam, before: int | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Row:
    """A page of entries; the turns that they belong to or caused, and the unfinished ones; the open asks."""
    core, chat = team.core, find_chat(team, id)
    if is_remote(chat["bot"]):
        if chat["id"] == chat["bot"] and not before:
            await team.machines.history.refresh(chat["id"])
    elif chat["bot"] and not before:
        await core.mirror.catch_up(core.profile(chat["bot"]), chat["id"])
    entries, more = core.chats.page(chat["id"], before, limit)
    turns = core.queue.related({entry["turn"] for entry in entries})
    turns += core.queue.in_states(OPEN, "? IN (chat, json_extract(data, '$.room'))", chat["id"])
    return {
        "id": chat["id"],
        "bot": chat["bot"],
        "entries": entries,
        "more": more,
        "turns": [vars(turn) for _, turn in sorted({turn.seq: turn for turn in turns}.items())],
        "asks": [ask for ask in core.asks.open() if any(ask["turn"] == turn.id for turn in turns)],
        "seq": core.events.seq,
    }


@router.post("/chats/{id}/messages", status_code=202)
async def send(id: str, message: Message, team: TheTeam) -> Row:
    """`seq` is where to follow the event log from, to see all that happens to the turn."""
    check_length(message.text)  # Before its mentions are looked for.
    chat, seq = find_chat(team, id)["id"], team.core.events.seq
    if room := team.rooms.get(chat):
        turn = await team.discussion.post(room, message.text, message.attachments, message.key)
    else:
        turn = team.person.send(chat, message.text, message.attachments, message.key)
    return {"turn": vars(turn), "seq": seq}


@router.post("/chats/{id}/read")
async def mark_read(id: str, team: TheTeam) -> Row:
    team.core.chats.mark_read(find_chat(team, id)["id"])
    return {}


@router.post("/chats/{id}/stop")
async def stop_chat(id: str, team: TheTeam) -> Row:
    chat = find_chat(team, id)["id"]
    requests = team.dispatcher.requests_in(chat)
    if room := team.rooms.get(chat):
        await team.discussion.stop(room)
    await team.dispatcher.stop(requests)
    if chat in team.machines.roster.rows:
        requests |= await team.machines.management.stop_chat(*team.machines.registry.split(chat))
    return {"stopped": sorted(requests)}


@router.get("/bots/{name}/sessions")
async def other_sessions(name: str, team: TheTeam) -> Row:
    return {"sessions": sessions.listing(team.core, team.roster.find(name))}


@router.post("/bots/{name}/sessions", status_code=201)
async def open_session(
    name: str, team: TheTeam, session: Annotated[str | None, Body(embed=True)] = None
) -> Row:
    """The chat for one of the bot's other Hermes sessions, or for a new one."""
    return {"chat": sessions.chat_for(team.core, team.roster.find(name), session)}


@router.get("/turns/{id}")
async def show_turn(id: str, team: TheTeam) -> Row:
    return vars(team.core.queue.get(id))


@router.post("/turns/{id}/stop")
async def stop_request(id: str, team: TheTeam) -> Row:
    request = team.core.queue.get(id).request
    unfinished = team.core.queue.in_states(OPEN, "request = ?", request)
    await team.dispatcher.stop([request])
    return {"stopped": [request] if unfinished else []}


@router.post("/turns/{id}/retry", status_code=202)
async def retry(id: str, team: TheTeam) -> Row:
    seq = team.core.events.seq
    return {"turn": vars(team.core.queue.retry(id)), "seq": seq}


@router.post("/turns/{id}/continue")
async def carry_on(id: str, request: Request, team: TheTeam) -> Row:
    """Past the limit on bot messages or, for the owner, past a budget."""
    if (turn := team.core.queue.get(id)).reason == "budget":
        await require_owner(request)
    team.items.carry_on(turn)
    return {}


@router.post("/asks/{id}")
async def answer(id: str, form: Answer, request: Request, team: TheTeam) -> Row:
    ask = team.core.asks.get(id)
    team.core.asks.checked(ask, form.choice, form.answers)
    if ask["kind"] != "question" and form.choice != "deny":
        await require_owner(request)
    if "machine" in ask["data"]:
        await team.machines.approvals.answer(ask, form.choice, form.answers)
    elif ask["kind"] == "budget" and ask["state"] == "open":
        team.items.carry_on(team.core.queue.get(ask["turn"]))
    else:
        team.core.asks.answer(id, form.choice, form.answers)
    return {}


@router.post("/uploads", status_code=201)
async def upload(name: str, request: Request, team: TheTeam) -> Row:
    return team.uploads.save(name, await request.body())


@router.get("/uploads/{id}")
async def download(id: str, team: TheTeam) -> FileResponse:
    path, shown = team.uploads.path(id), "inline" if team.uploads.describe(id)["image"] else "attachment"
    return FileResponse(path, filename=path.name, content_disposition_type=shown)
