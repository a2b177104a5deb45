"""Newline-delimited JSON-RPC in both directions, as Hermes' backend speaks it."""

from __future__ import annotations

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

Params = dict[str, Any]
# Resuming a chat returns all of it on one line.
LINE_LIMIT = 1 << 30
_SECONDS_BETWEEN_PINGS = 5
_SECONDS_TO_ANSWER_A_PING = 25


class ConnectionClosed(Exception):
    """The process at the other end has ended."""


class RpcError(Exception):
    """A request was answered with an error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """The server's end of the protocol. It closes if the process has spoken and then stops answering."""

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
        self._watchdog: asyncio.Task[None] | None = None
        self.is_frozen = False
        self.closed = asyncio.create_task(self._read())
        self.closed.add_done_callback(self._on_closed)

    def close(self) -> None:
        self.closed.cancel()

    async def call(self, method: str, **params: Any) -> Params:
        if self.closed.done():
            raise ConnectionClosed
        id = next(self._ids)
        self._calls[id] = answer = asyncio.get_running_loop().create_future()
        self._send({"id": id, "method": method, "params": params})
        if not (frame := await answer):
            raise ConnectionClosed
        if "error" in frame:
            raise RpcError(frame["error"]["code"], frame["error"]["message"])
        return dict(frame["result"])

    def _send(self, frame: Params) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps({"jsonrpc": "2.0"} | frame).encode() + b"\n")

    async def _read(self) -> None:
        with suppress(ConnectionError):
            while (line := await self._reader.readline()).endswith(b"\n"):
                self._watchdog = self._watchdog or asyncio.create_task(self._watch())
                self._receive(json.loads(line))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_PINGS)
            self._calls[id := next(self._ids)] = answer = asyncio.get_running_loop().create_future()
            self._send({"id": id, "method": "retinue.ping", "params": {}})
            try:
                # Second by second, so that a pause of the server itself counts as one second.
                for _ in range(_SECONDS_TO_ANSWER_A_PING):
                    if (await asyncio.wait([answer], timeout=1))[0]:
                        break
                else:
                    self.is_frozen = True
                    self.close()
            finally:
                answer.cancel()

    def _on_closed(self, _: object) -> None:
        self._writer.close()
        for task in filter(None, [self._watchdog, *self._requests.values()]):
            task.cancel()
        for answer in self._calls.values():
            if not answer.done():
                answer.set_result({})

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
        except RpcError as refusal:
            outcome = {"error": {"code": refusal.code, "message": str(refusal)}}
        finally:
            self._send({"id": frame["id"]} | outcome)
