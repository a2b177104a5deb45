"""Another Retinue, over the routes in `peer_routes.py`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Any

from ...turns.asks import Answer
from ..errors import Unreachable
from ..link import LONGEST_SILENCE, SECONDS_TO_ANSWER, Link
from ..protocol import (
    SECONDS_TO_MANAGE,
    SECONDS_TO_STOP,
    Json,
    LiveEvent,
    MachineKind,
    ManagementRequest,
    Page,
    PeerMessage,
    Presence,
    Report,
    TurnReport,
    complete,
)
from .http import HttpTransport


class RetinueTransport(HttpTransport):
    kind: MachineKind = "retinue"
    repeatable = shares_limits = wakes_bots = True

    def __init__(self, link: Link, headers: Callable[[], dict[str, str]]) -> None:
        super().__init__(link)
        self._headers = headers

    async def _call(self, method: str, path: str, seconds: float = SECONDS_TO_ANSWER, **options: Any) -> Any:
        headers = self._headers() | options.pop("headers", {})
        return await self._link.call(method, f"/api{path}", seconds, headers=headers, **options)

    async def watch(self, again: asyncio.Event, after: int | None) -> AsyncGenerator[Presence]:
        presence = None
        options = {"headers": self._headers(), "params": {} if after is None else {"after": after}}
        async for frame in self._link.events("/api/peer/presence", LONGEST_SILENCE, **options):
            if presence := complete(Presence.model_validate(frame) if frame else None, presence):
                yield presence

    async def prepare(self, message: PeerMessage, files: list[Path]) -> Callable[[], Awaitable[str]]:
        ids = []
        for file in files:
            content = await asyncio.to_thread(file.read_bytes)
            ids.append(
                (await self._call("POST", "/peer/uploads", params={"name": file.name}, content=content))["id"]
            )

        async def send() -> str:
            body = message.model_dump() | {"attachments": ids}
            return TurnReport.model_validate(await self._call("POST", "/peer/letters", json=body)).id

        return send

    async def follow(self, bot: str, request: str) -> AsyncGenerator[Report | LiveEvent]:
        path = f"/api/peer/requests/{request}"
        async for frame in self._link.events(path, LONGEST_SILENCE, headers=self._headers()):
            if frame:
                yield (Report if "turns" in frame else LiveEvent).model_validate(frame)
        raise Unreachable(f"{self._link.name} cannot be reached (it closed the connection).")

    async def stop(self, bot: str, request: str) -> None:
        await self._call("POST", f"/peer/requests/{request}/stop", SECONDS_TO_STOP)

    async def answer(self, bot: str, request: str, ask: str, answer: Answer) -> None:
        await self._call("POST", f"/peer/asks/{ask}", json=vars(answer))

    async def delete_room(self, bot: str, room: str) -> None:
        await self._call("DELETE", f"/peer/bots/{bot}/rooms/{room}", SECONDS_TO_STOP)

    async def lift_limit(self, request: str) -> None:
        await self._call("POST", f"/peer/requests/{request}/continue")

    async def widen_share(self, request: str, turns: int) -> None:
        await self._call("POST", f"/peer/requests/{request}/share/{turns}")

    async def download(self, request: str, turn: str, file: str) -> bytes:
        path = f"/api/peer/requests/{request}/files/{turn}/{file}"
        return await self._link.download(path, headers=self._headers())

    async def collected(self, request: str, turn: str) -> None:
        await self._call("POST", f"/peer/requests/{request}/collected/{turn}")

    async def entries(self, bot: str, after: int) -> Page:
        return Page.model_validate(
            await self._call("GET", f"/peer/bots/{bot}/entries", params={"after": after})
        )

    async def wake(self, bot: str) -> None:
        await self._call("POST", f"/peer/bots/{bot}/wake")

    async def stop_chat(self, bot: str) -> list[str]:
        return list((await self._call("POST", f"/peer/bots/{bot}/stop"))["stopped"])

    async def manage(self, request: ManagementRequest) -> Json:
        options = request.http_options()
        return dict(await self._call(request.method, request.path, SECONDS_TO_MANAGE, **options))
