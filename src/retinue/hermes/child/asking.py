"""Approvals and questions: they go to the person, wait as long as it takes, and have one form."""

from __future__ import annotations

import importlib
import importlib.util
from concurrent.futures import Future
from typing import Any

from tui_gateway import server

from . import link, prompts
from .channel import Params

_TWENTY_DAYS = 20 * 86_400


def _only_the_person_approves() -> None:
    split_out = importlib.util.find_spec("tools.approval_context")
    module: Any = importlib.import_module("tools.approval_context" if split_out else "tools.approval")
    stock = module._get_approval_config

    def config() -> Params:
        chosen = stock()
        # The default mode, "smart", lets a model say yes.
        off = module._normalize_approval_mode(chosen.get("mode")) == "off" and not prompts.supervised()
        return {**chosen, "mode": "off" if off else "manual", "timeout": _TWENTY_DAYS}

    module._get_approval_config = config


def _approval(sid: str, data: Params) -> None:
    """0.19.0's own answer has no id and settles whichever command has waited longest."""
    from tools import approval

    with approval._lock:
        waiting = [entry for queue in approval._gateway_queues.values() for entry in queue]
    entry = next(entry for entry in waiting if entry.data is data)

    def settle(answer: Future[Params | None]) -> None:
        entry.result = (answer.result() or {}).get("choice", "deny")
        entry.event.set()

    choices = ["once", "session", *(["always"] if data.get("allow_permanent", True) else []), "deny"]
    asked = {"command": data.get("command"), "description": data.get("description"), "choices": choices}
    link.request("approval", sid, **asked).add_done_callback(settle)


def _question(event: str, sid: str, payload: Params, timeout: float = 0) -> str:
    if event != "clarify.request":
        return ""  # A password or a secret is never asked for in a chat.
    question = {"qid": "q0", "question": payload["question"], "choices": payload.get("choices")}
    answer = link.request("clarify", sid, questions=[question]).result() or {}
    return str(answer.get("answers", {}).get("q0", ""))


def install() -> None:
    _only_the_person_approves()
    if importlib.util.find_spec("tui_gateway.server_requests"):
        server._clarify_timeout_seconds = lambda: None
    else:
        server._emit_approval_request = _approval
        server._block = _question
