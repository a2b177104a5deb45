"""The child's end of the one protocol to the server: newline-delimited JSON-RPC, in both directions."""

from __future__ import annotations

import itertools
import os
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TextIO

Params = dict[str, Any]
PING = "retinue.ping"


class RpcError(Exception):
    """An error to answer a request with."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def take_streams() -> tuple[TextIO, TextIO]:
    """Take standard input and output for the protocol, so that nothing that Hermes starts can use them."""
    streams = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return streams


class Channel:
    """`write` sends one frame, and may be called from any thread."""

    def __init__(self, write: Callable[[Params], object]) -> None:
        self._write = write
        self._ids = itertools.count(1)
        self._waiting: dict[str, Future[Params | None]] = {}

    def _send(self, **frame: object) -> None:
        self._write({"jsonrpc": "2.0"} | frame)

    def request(self, method: str, **params: object) -> Future[Params | None]:
        """Ask the server. The result is None if it refuses."""
        id = f"retinue-{next(self._ids)}"
        answer = self._waiting[id] = Future[Params | None]()
        self._send(id=id, method=method, params=params)
        return answer

    def receive(self, frame: Params) -> bool:
        """Deal with a ping or with the answer to a request, and return whether the frame was one."""
        if frame.get("method") == PING:
            self._send(id=frame["id"], result={})
        elif frame.get("id") in self._waiting:
            self._waiting.pop(frame["id"]).set_result(frame.get("result"))
        else:
            return False
        return True

    def refuse_waiting(self) -> None:
        """End each request as if it were refused, because the server has gone."""
        for id in list(self._waiting):
            if answer := self._waiting.pop(id, None):
                answer.set_result(None)

    def serve(self, frame: Params, method: Callable[..., object]) -> None:
        """Answer a request with the method's result, or with its error."""
        try:
            self._send(id=frame["id"], result=method(**frame["params"]))
        except RpcError as error:
            self._send(id=frame["id"], error={"code": error.code, "message": str(error)})
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the server is waiting for an outcome
            traceback.print_exc()
            self._send(id=frame["id"], error={"code": -32000, "message": str(error) or type(error).__name__})
