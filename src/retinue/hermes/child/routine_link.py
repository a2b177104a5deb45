"""For a script that belongs to the process that started it: asking that process, and ending with it."""

from __future__ import annotations

import importlib
import json
import os
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TextIO

import psutil

from . import management

_MARK = "RETINUE_WORKER"  # Inherited by all that the script starts, even if that leaves the process tree.
_answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
_asking = threading.Lock()
_output: TextIO


def end_offspring() -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(_MARK) == os.environ[_MARK]:
                process.kill()


def _leave() -> NoReturn:
    end_offspring()
    os._exit(0)


def _listen(lines: TextIO) -> None:
    for line in lines:
        _answers.put(json.loads(line))
    _leave()


def ask(method: str, **params: Any) -> Any:
    with _asking:
        with suppress(BrokenPipeError):  # The listener ends the process.
            print(json.dumps({"method": method, "params": params}, default=str), file=_output, flush=True)
        return _answers.get()


def main(before_serving: Callable[[], None] = lambda: None) -> None:
    """Run the function that the first line of input names, and hand over its result."""
    global _output
    # Nothing that Hermes starts may read our answers or write among our questions.
    lines, _output = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(2, 1)
    management.load_profile()
    before_serving()
    threading.Thread(target=_listen, args=(lines,), daemon=True).start()
    request = _answers.get()
    module, name = request["function"].split(".")
    try:
        function = getattr(importlib.import_module(f".{module}", __package__), name)
        ask("return", result=function(**request["arguments"]))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the process ends here
        ask("raise", error=str(error) or type(error).__name__)
    _leave()
