"""What a screen shows, in one request."""

from __future__ import annotations

import asyncio
import json
from typing import Annotated

import qrcode
from fastapi import APIRouter, Body, Query, Request, Response

from ..api import bots, chats, machines, rooms, signin
from ..api.callers import TheAccess, TheTeam
from ..store.database import Row
from ..team import Team
from ..turns.turn import MAX_TEXT, USER
from . import files, looks, markdown
from .assets import assets, compressed

router = APIRouter()
EntryId = Annotated[int | None, Query(ge=0, le=1 << 62)]
_PAGE = 40


def _json(request: Request, body: Row) -> Response:
    return compressed(request, json.dumps(body).encode(), "application/json")


def _html(entry: Row) -> str | None:
    """What the person typed stays as typed, unless it has code or a link in it."""
    as_typed = entry["author"] == USER and "`" not in entry["text"] and "://" not in entry["text"]
    return None if as_typed or entry["role"] == "tool" else markdown.render(entry["text"])


async def _dressing(team: Team, entries: list[Row]) -> list[Row]:
    """For each entry, its HTML and the files that it names."""
    pages = await asyncio.to_thread(lambda: [_html(entry) for entry in entries])
    return [
        {"html": html, "files": files.named_by(team, entry["author"], entry["text"]) if html else []}
        for entry, html in zip(entries, pages, strict=True)
    ]


async def snapshot(team: Team) -> Row:
    """All that is on screen whichever chat is open. None of these waits, so the last `seq` holds for all."""
    parts = await machines.machines(team) | await bots.roster(team) | await rooms.rooms(team)
    return parts | {"inbox": team.core.inbox.items(), "looks": looks.all_looks(team.core)}


@router.get("/home")
async def home(request: Request, team: TheTeam) -> Response:
    return _json(request, await snapshot(team))


@router.get("/version")
async def version() -> Row:
    """Of the app's own files. A page that has others reloads."""
    return {"version": assets().version}


@router.get("/chat")
async def chat(
    id: str,
    request: Request,
    team: TheTeam,
    before: EntryId = None,
    after: EntryId = None,
    at: EntryId = None,
) -> Response:
    """The newest page, or the one `before`, `after` or around (`at`) an entry. `newer`: others follow it."""
    if start := after or at:
        later = "SELECT id FROM entries WHERE chat = ? AND id > ? ORDER BY id LIMIT 1 OFFSET ?"
        before = team.core.db.scalar(later, id, start, _PAGE if after else _PAGE // 2)
    page = await chats.read(id, team, before, _PAGE)
    for entry, dressing in zip(page["entries"], await _dressing(team, page["entries"]), strict=True):
        entry.update(dressing)
    return _json(request, page | {"newer": bool(before)})


@router.post("/dress")
async def dress(ids: Annotated[list[int], Body()], team: TheTeam) -> dict[int, Row]:
    """For entries that came as events."""
    among = "SELECT * FROM entries WHERE id IN (SELECT value FROM json_each(?))"
    entries = team.core.db.rows(among, json.dumps(ids))
    return dict(zip((entry["id"] for entry in entries), await _dressing(team, entries), strict=True))


@router.post("/wake")
async def wake(id: str, team: TheTeam) -> Row:
    """The person has begun to type in this chat. In a room, the first to speak wakes the others."""
    if room := team.rooms.get(id):
        return await bots.wake(room.members[0], team) if room.members else {"awake": False}
    bot = team.core.chats.get(id)["bot"]
    return await bots.wake(bot, team) if bot == id else {"awake": team.dispatcher.wake(bot, id)}


@router.post("/growing")
async def growing(text: Annotated[str, Body(embed=True, max_length=MAX_TEXT)]) -> Row:
    return await asyncio.to_thread(markdown.render_growing, text)


@router.post("/phone-link")
async def phone_link(request: Request, access: TheAccess, team: TheTeam) -> Row:
    """A one-use sign-in link, and the dark and light squares of its QR code."""
    link = (await signin.new_link(request, access, team))["link"]
    code = qrcode.QRCode()
    code.add_data(link)
    return {"link": link, "squares": code.get_matrix()}
