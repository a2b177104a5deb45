"""Chats with their messages rendered."""

from __future__ import annotations

import asyncio
import json
from itertools import accumulate
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response

from ..api import bots, chats
from ..api.callers import TheTeam
from ..store.database import Row
from ..team import Team
from ..turns.states import OPEN
from ..turns.turn import MAX_TEXT, USER
from . import files, markdown
from .assets import compressed_json

router = APIRouter()
EntryId = Annotated[int | None, Query(ge=0, le=1 << 62)]
_PAGE, _PAGE_CHARACTERS, _PREVIEW = 40, 30_000, 200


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


def _nearest(entries: list[Row], place: int) -> list[Row]:
    """As many around that place as make a page. Tools are folded, so their text does not count."""
    order = sorted(range(len(entries)), key=lambda index: abs(index - place))
    sizes = (len(entries[index]["text"]) * (entries[index]["role"] != "tool") for index in order)
    before = accumulate(sizes, initial=0)
    kept = sorted(index for index, size in zip(order, before, strict=False) if size < _PAGE_CHARACTERS)
    return [entries[index] for index in kept]


def _brief(turn: Row, chat: str) -> Row:
    """Without the texts that the chat's entries hold too."""
    is_entry = turn["chat"] == chat and turn["state"] not in OPEN
    return turn | {"reply": turn["reply"][:_PREVIEW], "text": "" if is_entry else turn["text"]}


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
    found = [entry for entry in page["entries"] if entry["id"] > (after or 0)]
    entries = _nearest(found, sum(not start or entry["id"] < start for entry in found))
    for entry, dressing in zip(entries, await _dressing(team, entries), strict=True):
        entry.update(dressing)
    page |= {
        "more": page["more"] or entries[:1] != page["entries"][:1],
        "newer": bool(before) or entries[-1:] != found[-1:],
        "entries": entries,
        "turns": [_brief(turn, page["id"]) for turn in page["turns"]],
    }
    return compressed_json(request, page)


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
