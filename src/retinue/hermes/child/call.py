"""Runs the one function that the server's request names, and ends with the server."""

from __future__ import annotations

import importlib
import json
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TextIO

from .channel import Channel, Params, take_streams

_MARK = "RETINUE_WORKER"  # Inherited by all that the script starts, even if that leaves the process tree.
_writing = threading.Lock()
_output: TextIO


def _write(frame: Params) -> None:
    with _writing, suppress(BrokenPipeError):  # The reading thread ends the process.
        print(json.dumps(frame, default=str), file=_output, flush=True)


_channel = Channel(_write)


def request(method: str, **params: object) -> Params | None:
    """Ask the server. The answer is None if it refuses."""
    return _channel.request(method, **params).result()


def ask(method: str, **params: object) -> bool:
    """Ask the server, and return whether it agrees."""
    return request(method, **params) is not None


def end_offspring() -> None:
    """Kill all that this process has started, if the server has marked it."""
    if mark := os.environ.get(_MARK):
        import psutil

        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get(_MARK) == mark:
                    process.kill()


def _exit() -> NoReturn:
    end_offspring()
    os._exit(0)  # Hermes leaves threads behind that would delay a normal exit.


def _read(lines: TextIO, requests: queue.SimpleQueue[Params]) -> None:
    for line in lines:
        if not _channel.receive(frame := json.loads(line)):
            requests.put(frame)
    _exit()


def _call(function: str, arguments: Params, home: str | None = None) -> Params:
    if home:
        os.environ["HERMES_HOME"] = home
    module, name = function.split(".")
    return {"value": getattr(importlib.import_module(f".{module}", __package__), name)(**arguments)}


def main(before_serving: Callable[[], None] | None = None) -> None:
    """Only the fork server passes `before_serving`, which needs the profile's settings loaded."""
    global _output
    lines, _output = take_streams()
    if before_serving:
        importlib.import_module(".management", __package__).load_profile()
        before_serving()
    requests = queue.SimpleQueue[Params]()
    threading.Thread(target=_read, args=(lines, requests), daemon=True).start()
    _channel.serve(requests.get(), _call)
    _exit()
