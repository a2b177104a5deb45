"""Routes for chats with their messages rendered, for search, and for the files that bots have made."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import FileResponse

from ..bots.files import BotFile, BotFiles
from ..errors import NotFound, RetinueError
from ..identifiers import USER, Author, BotName, ChatId
from ..responses import FILE, Awake
from ..store.search import questions_and_answers, terms, without_accents
from ..team import Team
from ..text import one_line
from ..turns.asks import Ask
from ..turns.entries import Entry, Role
from ..turns.payloads import is_image
from ..turns.search import search
from ..turns.states import OPEN
from ..turns.turn import TurnView
from . import markdown
from .assets import compressed_json

EntryId = Annotated[int | None, Query(ge=0, le=1 << 62)]
_PAGE, _PAGE_CHARACTERS, _PREVIEW = 40, 30_000, 200
_HITS, _BEFORE_HIT, _AFTER_HIT = 30, 40, 140


@dataclass(frozen=True, kw_only=True)
class Rendering:
    html: str | None  # None for text that is shown as it was typed.
    files: list[BotFile]  # The files of its own that a bot names in the text.


@dataclass(frozen=True, kw_only=True)
class RenderedEntry(Rendering, Entry):
    pass


@dataclass(frozen=True)
class RenderedPage:
    id: ChatId
    bot: BotName
    entries: list[RenderedEntry]
    more: bool  # There are older entries.
    newer: bool
    turns: list[TurnView]
    asks: list[Ask]
    seq: int


@dataclass(frozen=True)
class Hit:
    id: int
    chat: ChatId
    author: Author
    text: str
    at: float


@dataclass(frozen=True)
class Hits:
    hits: list[Hit]
    more: bool


@dataclass(frozen=True)
class FileList:
    files: list[BotFile]


def _html(entry: Entry) -> str | None:
    if entry.role is Role.TOOL:
        return None
    if entry.author != USER:
        return markdown.render(entry.text)
    return markdown.render_as_typed(entry.text) if "`" in entry.text or "://" in entry.text else None


def _files_named_in(team: Team, entry: Entry) -> list[BotFile]:
    if (bot := entry.author.bot) and "." in entry.text and bot in team.roster.bots:
        with suppress(RetinueError):  # The roster shows a profile that cannot be read.
            return BotFiles(team.core, team.home.profile(bot)).named_in(entry.text)
    return []


async def _render(team: Team, entries: list[Entry]) -> list[Rendering]:
    pages = await asyncio.to_thread(lambda: [_html(entry) for entry in entries])
    return [
        Rendering(html=html, files=_files_named_in(team, entry) if html else [])
        for entry, html in zip(entries, pages, strict=True)
    ]


def _nearest(entries: list[Entry], place: int) -> list[Entry]:
    """As many around that place as make a page. Tools are folded, so their text does not count."""
    order = sorted(range(len(entries)), key=lambda index: abs(index - place))
    sizes = (len(entries[index].text) * (entries[index].role is not Role.TOOL) for index in order)
    before = accumulate(sizes, initial=0)
    kept = sorted(index for index, size in zip(order, before, strict=False) if size < _PAGE_CHARACTERS)
    return [entries[index] for index in kept]


def _brief(turn: TurnView, chat: str) -> TurnView:
    """The turn without the texts that the chat's entries hold too."""
    is_entry = turn.chat == chat and turn.state not in OPEN
    return replace(turn, reply=turn.reply[:_PREVIEW], text="" if is_entry else turn.text)


def _hit(entry: Entry, word: str) -> Hit:
    names = (f"{file.name} {file.transcript or ''}" for file in entry.data.get("attachments", ()))
    text = questions_and_answers(entry.text) if entry.role is Role.TOOL else " ".join([entry.text, *names])
    found = re.search(re.escape(word), without_accents(text), re.IGNORECASE)
    start = max(0, found.start() - _BEFORE_HIT) if found else 0
    excerpt = "…" * (start > 0) + one_line(text[start : start + _BEFORE_HIT + _AFTER_HIT])
    return Hit(entry.id, entry.chat, entry.author, excerpt, entry.at)


def add_routes(api: APIRouter, team: Team) -> None:
    core = team.core

    def files_of(name: str) -> BotFiles:
        return BotFiles(team.core, team.home.profile(team.directory.resolve_local(name)))

    @api.get("/chat", response_model=RenderedPage)
    async def read_rendered_chat(
        id: str, request: Request, before: EntryId = None, after: EntryId = None, at: EntryId = None
    ) -> Response:
        """The newest page, or the one `before`, `after` or around (`at`) an entry."""
        if start := after or at:
            before = core.entries.id_after(id, start, _PAGE if after else _PAGE // 2)
        page = await team.conversations.read(id, before, _PAGE)
        found = [entry for entry in page.entries if entry.id > (after or 0)]
        entries = _nearest(found, sum(not start or entry.id < start for entry in found))
        renderings = zip(entries, await _render(team, entries), strict=True)
        rendered = RenderedPage(
            id=page.id,
            bot=page.bot,
            entries=[RenderedEntry(**vars(entry), **vars(rendering)) for entry, rendering in renderings],
            more=page.more or entries[:1] != page.entries[:1],
            newer=bool(before) or entries[-1:] != found[-1:],
            turns=[_brief(turn, page.id) for turn in page.turns],
            asks=page.asks,
            seq=page.seq,
        )
        return compressed_json(request, rendered)

    @api.post("/dress")
    async def render_entries(ids: Annotated[list[int], Body()]) -> dict[int, Rendering]:
        """Render entries that came as events."""
        entries = core.entries.with_ids(ids)
        return dict(zip((entry.id for entry in entries), await _render(team, entries), strict=True))

    @api.post("/wake")
    async def wake_chat(id: str) -> Awake:
        """The owner has begun to type in this chat."""
        return Awake(team.conversations.wake(id))

    @api.get("/search")
    async def search_messages(
        q: Annotated[str, Query(max_length=200)], before: Annotated[int, Query(ge=0, le=1 << 62)] = 1 << 62
    ) -> Hits:
        words = terms(q)
        found = await search(core, words, before, _HITS + 1) if words else []
        return Hits([_hit(entry, words[0]) for entry in found[:_HITS]], len(found) > _HITS)

    @api.get("/bots/{name}/files")
    async def list_files(name: str) -> FileList:
        return FileList(await files_of(name).newest())

    @api.get("/bots/{name}/file", response_class=FileResponse, responses=FILE)
    async def download_file(name: str, path: str) -> FileResponse:
        if not (found := files_of(name).find(path)):
            raise NotFound(
                f"That is not a file that {name} made. Ask the bot to save it in its working folder."
            )
        # As anything but an attachment, a bot's page or script would count as one of ours.
        type = None if is_image(found) else "application/octet-stream"
        return FileResponse(found, filename=found.name, media_type=type)
