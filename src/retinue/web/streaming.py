"""The HTML of a reply that is still being written, sent as it grows."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from ..hermes.documents import as_text
from ..responses import EventStream
from ..store.database import to_json
from ..turns.dispatcher import Dispatcher
from ..turns.live import TextPart
from ..turns.turn import MAX_TEXT
from .markdown import render_growing

_SHORTEST_PAUSE = 0.06
_SECONDS_IDLE = 2  # A browser has few connections, and opens this one again when more text comes.


@dataclass(frozen=True)
class Frame:
    settled: str  # Blocks that more text cannot change. They follow those of the frames before.
    rest: str  # It replaces that of the frame before.
    start: int  # Where the text that is not settled begins, for a client that connects again.
    length: int  # How much of the text this shows, as JavaScript counts.


async def frames(read: Callable[[], str], start: int) -> AsyncIterator[Frame]:
    """Render what `read` gives from `start` on, until that stops growing."""
    shown, grown = "", time.monotonic()
    while (text := read()).startswith(shown) and (began := time.monotonic()) < grown + _SECONDS_IDLE:
        if text != shown and len(text) - start <= MAX_TEXT:
            rendering = await asyncio.to_thread(render_growing, text[start:])
            # Markdown knows fewer ends of lines than a string's own `splitlines`.
            lines = text[start:].encode().splitlines(keepends=True)[: rendering.lines]
            start += len(b"".join(lines).decode())
            yield Frame(rendering.settled, rendering.rest, start, len(text.encode("utf-16-le")) // 2)
            shown, grown = text, time.monotonic()
        # The longer it takes, as with a long block of code, the less often it is done.
        await asyncio.sleep(min(max(_SHORTEST_PAUSE, 4 * (time.monotonic() - began)), _SECONDS_IDLE / 2))


def add_routes(api: APIRouter, dispatcher: Dispatcher) -> None:
    @api.get("/growing", response_class=EventStream, response_model=Frame, status_code=200)
    async def follow_rendering(
        turn: str, part: Annotated[int, Query(ge=0)], start: Annotated[int, Query(ge=0)] = 0
    ) -> EventStream:
        """One of the parts of a running turn, as HTML."""

        def read() -> str:
            found = (one for live in dispatcher.live() if live.turn == turn for one in live.parts[part:][:1])
            return next((as_text(one.text) for one in found if isinstance(one, TextPart)), "")

        return EventStream(f"data: {to_json(frame)}\n\n" async for frame in frames(read, start))
