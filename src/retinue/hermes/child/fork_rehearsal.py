"""A worker's side of a rehearsal: an empty home, a model that says one word, and no way out.

It leaves notes of what its turn loaded and sent, from which the fork server learns what to hold.
"""

from __future__ import annotations

import json
import os
import pickle
import shutil
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from . import tuning_memory
from .fork_state import State, state

_URL = "http://model.invalid/v1"
_CONFIG = {
    "model": {
        "provider": "custom",
        "base_url": _URL,
        "api_key": "none",
        "default": "rehearsal",
        "context_length": 200_000,
    },
    "auxiliary": {"title_generation": {"enabled": False}},
    "security": {"allow_lazy_installs": False, "tirith_enabled": False},
}
_CHUNK = {
    "id": "rehearsal",
    "choices": [{"index": 0, "delta": {"content": "ready"}, "finish_reason": "stop"}],
}


@dataclass
class Notes:
    modules: dict[str, str | None]  # Each one's file, in the order of import.
    search_path: list[str]
    memory: bytes
    states: dict[str, State]  # What each of Hermes' modules held, once imported or after the turn.


def notes(folder: Path) -> Notes:
    return Notes(**pickle.loads((folder / "notes").read_bytes()))


def stage(folder: Path) -> None:
    """Move this worker to a new home in `folder`. Its model request is left there, as `request`."""
    os.environ.update(TMPDIR=str(folder), HERMES_DISABLE_LAZY_INSTALLS="1")
    import hermes_bootstrap  # noqa: F401 - under Hermes' own installer, only the real home leads to packages

    home = folder / "home"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    (home / "config").with_suffix(".yaml").write_text(json.dumps(_CONFIG))
    os.environ["HERMES_HOME"] = str(home)
    sys.addaudithook(_stay_inside)
    _play_the_model(folder)


def _stay_inside(event: str, _: object) -> None:
    """Hermes looks for updates and model lists. Only its look at the installed Pythons may start programs."""
    starts = event == "subprocess.Popen" and threading.current_thread().name != "env-probe"
    if starts or event in ("socket.getaddrinfo", "socket.connect"):
        raise OSError("A rehearsal stays inside its process")


def _play_the_model(folder: Path) -> None:
    import httpx

    (kept := folder / "request").unlink(missing_ok=True)

    def handle_request(_: Any, request: httpx.Request) -> httpx.Response:
        if request.url != f"{_URL}/chat/completions":
            raise httpx.ConnectError("A rehearsal stays inside its process")
        if not kept.exists():  # Whether a side task follows the turn in time is up to the machine's load.
            kept.write_bytes(request.read())
        events = f"data: {json.dumps(_CHUNK)}\n\ndata: [DONE]\n\n"
        return httpx.Response(200, headers={"Content-Type": "text/event-stream"}, text=events)

    httpx.HTTPTransport.handle_request = handle_request  # type: ignore[method-assign,assignment]


def note_taker(is_hermes: Callable[[str], bool]) -> Callable[[], dict[str, Any]]:
    """Starts watching imports. Call the result after the turn."""
    states: dict[str, State] = {}
    execute = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        execute(loader, module)
        if is_hermes(loader.name):
            states[loader.name] = state(module, is_hermes)

    def take_notes() -> dict[str, Any]:
        modules = sys.modules.copy()
        for name in states.keys() & modules.keys():
            states[name] |= state(modules[name], is_hermes)
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules.items()}
        taken = Notes(files, sys.path, tuning_memory.saved(), states)
        (Path(os.environ["HERMES_HOME"]).parent / "notes").write_bytes(pickle.dumps(vars(taken)))
        return {}

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]
    return take_notes
