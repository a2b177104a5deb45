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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import tuning_memory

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

    def handle_request(_: Any, request: httpx.Request) -> httpx.Response:
        if request.url != f"{_URL}/chat/completions":
            raise httpx.ConnectError("A rehearsal stays inside its process")
        (folder / "request").write_bytes(request.read())
        events = f"data: {json.dumps(_CHUNK)}\n\ndata: [DONE]\n\n"
        return httpx.Response(200, headers={"Content-Type": "text/event-stream"}, text=events)

    httpx.HTTPTransport.handle_request = handle_request  # type: ignore[method-assign,assignment]


def take_notes() -> dict[str, Any]:
    folder = Path(os.environ["HERMES_HOME"]).parent
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()
    }
    taken = Notes(files, sys.path, tuning_memory.saved())
    (folder / "notes").write_bytes(pickle.dumps(vars(taken)))
    return {}
