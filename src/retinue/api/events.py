"""The event log as server-sent events."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse

from ..store.database import Row
from ..team import Team
from .callers import TheTeam

router = APIRouter()
_SECONDS_BETWEEN_PINGS = 20


def _frames(events: list[Row]) -> str:
    """All but the last say `more`: a client that waits for those never sees half a transaction."""
    return "".join(
        (f"id: {event['seq']}\n" if "seq" in event else "")
        + f"data: {json.dumps(event | {'more': event is not events[-1]})}\n\n"
        for event in events
    )


async def _stream(team: Team, after: int | None) -> AsyncIterator[str]:
    events = team.core.events
    with events.follow() as follower:
        missed = [] if after is None else events.since(after)
        live = [{"type": "live", "data": snapshot} for snapshot in team.dispatcher.live()]
        yield _frames([*missed, *live, {"type": "ready", "data": {}}])
        while not follower.ended:
            yield _frames(await follower.take(_SECONDS_BETWEEN_PINGS) or [{"type": "ping", "data": {}}])


@router.get("/events")
async def follow(
    team: TheTeam, after: int | None = None, last_event_id: Annotated[int | None, Header()] = None
) -> StreamingResponse:
    stream = _stream(team, last_event_id or after)
    return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
