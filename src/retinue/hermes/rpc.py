"""Newline-delimited JSON-RPC in both directions, as Hermes' backend speaks it."""

from __future__ import annotations

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

Params = dict[str, Any]
# Resuming a chat returns all of it on one line.
LINE_LIMIT = 1 << 30


class Gone(Exception):
    """The process at the other end has ended."""


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_event: Callable[[Params], None],
        on_request: Callable[[str, Params], Awaitable[Params]],
    ) -> None:
        self._reader, self._writer = reader, writer
        self._on_event, self._on_request = on_event, on_request
        self._ids = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Params]] = {}
        self._requests: dict[str, asyncio.Task[None]] = {}
        self.closed = asyncio.create_task(self._read())

    async def call(self, method: str, **params: Any) -> Params:
        if self.closed.done():
            raise Gone
        id = next(self._ids)
        self._calls[id] = answer = asyncio.get_running_loop().create_future()
        self._send({"id": id, "method": method, "params": params})
        frame = await answer
        if "error" in frame:
            raise Refused(frame["error"]["code"], frame["error"]["message"])
        return dict(frame["result"])

    def _send(self, frame: Params) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps({"jsonrpc": "2.0"} | frame).encode() + b"\n")

    async def _read(self) -> None:
        try:
            while (line := await self._reader.readline()).endswith(b"\n"):
                self._receive(json.loads(line))
        except ConnectionError:
            pass
        finally:
            self._writer.close()
            for request in self._requests.values():
                request.cancel()
            for answer in self._calls.values():
                if not answer.done():
                    answer.set_exception(Gone())

    def _receive(self, frame: Params) -> None:
        params = frame.get("params", {})
        if "method" not in frame:
            if (answer := self._calls.pop(frame["id"], None)) and not answer.done():
                answer.set_result(frame)
        elif "id" in frame:
            self._requests[frame["id"]] = task = asyncio.create_task(self._answer(frame))
            task.add_done_callback(lambda _: self._requests.pop(frame["id"]))
        elif params.get("type") == "request.cancel":
            if request := self._requests.get(params["payload"]["id"]):
                request.cancel()
        else:
            self._on_event(params)

    async def _answer(self, frame: Params) -> None:
        # Hermes waits for an answer whatever happens here, and takes an error as a no.
        outcome: Params = {"error": {"code": -32000, "message": "Retinue could not answer"}}
        try:
            outcome = {"result": await self._on_request(frame["method"], frame["params"])}
        except Refused as refusal:
            outcome = {"error": {"code": refusal.code, "message": str(refusal)}}
        finally:
            self._send({"id": frame["id"]} | outcome)
