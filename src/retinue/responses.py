"""Responses that the routes of several features give."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from fastapi.responses import Response, StreamingResponse

from .store.database import to_json

# For the `responses` of a route that answers with a file.
FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}
}


def json_response(body: object, status: int = 200) -> Response:
    """An answer that is sent as it is, without being checked against the route's response model."""
    return Response(to_json(body), status, media_type="application/json")


class EventStream(StreamingResponse):
    """Server-sent events. A route's response model describes the data of one event."""

    media_type = "text/event-stream"

    def __init__(self, frames: AsyncIterator[str]) -> None:
        super().__init__(frames, headers={"X-Accel-Buffering": "no"})


@dataclass(frozen=True)
class Awake:
    awake: bool


@dataclass(frozen=True)
class Stopped:
    """The requests that were unfinished, and have been stopped."""

    stopped: list[str]
