"""The gateway's end of its connection to the server.

It is one of a pair of sockets, which has no name and needs no token. Unlike a pipe, no other process can open
it through `/proc`. So the server can believe what it says about who has pressed a button.
"""

from __future__ import annotations

import asyncio
import json
import os
import signal
import socket
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from .channel import Channel, Params, RpcError

NOT_NOW, REFUSED = 5030, 4000  # The codes of a failure that may pass, and of one that will not.
_SECONDS_TO_PAUSE = 8


class Link:
    """Takes over standard input, which is that socket. The gateway ends when it closes."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=os.dup(0))  # What the gateway starts does not inherit this copy.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._writing = threading.Lock()
        self._channel = Channel(self._write)
        self.is_closed = False
        self._running: set[Future[Params]] = set()
        self.loop: asyncio.AbstractEventLoop | None = None  # The gateway's, once it has begun to connect.
        self.methods: dict[str, Callable[..., Coroutine[object, None, Params]]] = {}
        threading.Thread(target=self._read, name="retinue-link", daemon=True).start()

    def _write(self, frame: Params) -> None:
        with self._writing, suppress(OSError):
            self._socket.sendall(json.dumps(frame).encode() + b"\n")

    def tell(self, method: str, **params: object) -> None:
        """Send a request whose answer does not matter."""
        self._channel.request(method, **params)

    async def request(self, method: str, **params: object) -> Params | None:
        """The result is None if the server has refused, or has ended."""
        answer = self._channel.request(method, **params)
        if self.is_closed:
            self._channel.refuse_waiting()
        return await asyncio.shield(asyncio.wrap_future(answer))

    def _run(self, method: str, timeout: float | None, /, **params: object) -> Params:
        if not self.loop:
            raise RpcError(NOT_NOW, "The gateway is starting.")
        self._running.add(call := asyncio.run_coroutine_threadsafe(self.methods[method](**params), self.loop))
        call.add_done_callback(self._running.discard)
        return call.result(timeout)

    def _read(self) -> None:
        with suppress(OSError), self._socket.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n") and not self._channel.receive(frame := json.loads(line)):
                    method = partial(self._run, frame["method"], None)
                    threading.Thread(target=self._channel.serve, args=(frame, method), daemon=True).start()
        self.is_closed = True
        self._channel.refuse_waiting()
        for call in self._running.copy():  # The next server sends again what it has not heard of.
            call.cancel()
        with suppress(RpcError, TimeoutError, RuntimeError):
            self._run("pause", _SECONDS_TO_PAUSE)
        os.kill(os.getpid(), signal.SIGINT)  # Hermes takes SIGTERM for a crash.
