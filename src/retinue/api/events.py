"""The event log as server-sent events."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header
from pydantic import BaseModel, Field, JsonValue

from ..responses import EventStream
from ..store.events import Event
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.live import LIVE

_SECONDS_BETWEEN_PINGS = 20


class EventFrame(BaseModel):
    """One server-sent event."""

    type: str
    data: dict[str, JsonValue]
    seq: int | None = Field(None, description="Absent from an event that is not logged")
    more: bool = Field(description="Another event follows at once")


def _frame(event: Event, *, more: bool) -> str:
    id, seq = ("", "") if event.seq is None else (f"id: {event.seq}\n", f'"seq": {event.seq}, ')
    return f'{id}data: {{{seq}"type": "{event.type}", "data": {event.data}, "more": {str(more).lower()}}}\n\n'


def _frames(events: list[Event]) -> str:
    """All but the last say `more`, so a client that waits for those never sees half a transaction."""
    return "".join(_frame(event, more=event is not events[-1]) for event in events)


async def _stream(core: Core, dispatcher: Dispatcher, after: int | None) -> AsyncIterator[str]:
    with core.events.follow() as follower:
        missed = [] if after is None else core.events.since(after)
        problems = core.events.standing.values()
        yield _frames([*missed, *map(LIVE.event, dispatcher.live()), *problems, Event("ready")])
        while not follower.ended:
            yield _frames(await follower.take(_SECONDS_BETWEEN_PINGS) or [Event("ping")])


def add_routes(api: APIRouter, core: Core, dispatcher: Dispatcher) -> None:
    @api.get("/events", response_class=EventStream, response_model=EventFrame, status_code=200)
    async def follow_events(
        after: int | None = None, last_event_id: Annotated[int | None, Header()] = None
    ) -> EventStream:
        return EventStream(_stream(core, dispatcher, last_event_id or after))
