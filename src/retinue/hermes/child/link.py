"""Retinue's methods on the channel of Hermes' backend, and requests in the other direction."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from tui_gateway import server

from . import patches
from .channel import Channel, Params, RpcError

_channel = Channel(lambda frame: server.write_json(frame))


def hermes(method: str, **params: Any) -> Params:
    """Call one of the backend's own methods."""
    frame = server.handle_request({"jsonrpc": "2.0", "id": "retinue", "method": method, "params": params})
    if "error" in frame:
        raise RpcError(frame["error"]["code"], frame["error"]["message"])
    return dict(frame["result"])


def request(method: str, sid: str, **params: Any) -> Future[Params | None]:
    """Ask the server about one chat. The result is None if it refuses."""
    return _channel.request(method, session_id=sid, **params)


def install(methods: dict[str, Callable[..., Params]]) -> None:
    @patches.DISPATCH.apply
    def dispatch(stock: Callable[[Params], Any], frame: Params) -> Any:
        if method := methods.get(frame.get("method", "")):
            threading.Thread(target=_channel.serve, args=(frame, method), daemon=True).start()
        elif not _channel.receive(frame):
            return stock(frame)
        return None
