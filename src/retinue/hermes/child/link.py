"""Retinue's methods on Hermes' JSON-RPC channel, and requests in the other direction."""

from __future__ import annotations

import itertools
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from tui_gateway import server

Params = dict[str, Any]
_ids = itertools.count(1)
_waiting: dict[str, Future[Params | None]] = {}


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def hermes(method: str, **params: Any) -> Params:
    """Call one of the backend's own methods."""
    frame = server.handle_request({"jsonrpc": "2.0", "id": "retinue", "method": method, "params": params})
    if "error" in frame:
        raise Refused(frame["error"]["code"], frame["error"]["message"])
    return dict(frame["result"])


def request(method: str, sid: str, **params: Any) -> Future[Params | None]:
    """Ask the server. The result is None if it refuses."""
    id = f"retinue-{next(_ids)}"
    answer = _waiting[id] = Future[Params | None]()
    server.write_json({"jsonrpc": "2.0", "id": id, "method": method, "params": params | {"session_id": sid}})
    return answer


def _serve(frame: Params, method: Callable[..., Params]) -> None:
    try:
        outcome: Params = {"result": method(**frame["params"])}
    except Refused as refusal:
        outcome = {"error": {"code": refusal.code, "message": str(refusal)}}
    except Exception as error:  # noqa: BLE001 - the server is waiting for an outcome
        traceback.print_exc()
        outcome = {"error": {"code": -32000, "message": f"{type(error).__name__}: {error}"}}
    server.write_json({"jsonrpc": "2.0", "id": frame["id"]} | outcome)


def install(entry: Any, methods: dict[str, Callable[..., Params]]) -> None:
    stock = entry.dispatch

    def dispatch(frame: Params) -> Any:
        if frame.get("id") in _waiting:
            _waiting.pop(frame["id"]).set_result(frame.get("result"))
        elif method := methods.get(frame.get("method", "")):
            threading.Thread(target=_serve, args=(frame, method), daemon=True).start()
        else:
            return stock(frame)
        return None

    entry.dispatch = dispatch
