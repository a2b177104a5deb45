"""Approvals and questions: they go to the person, wait as long as it takes, and have one form."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from concurrent.futures import Future

from . import link, patches, prompts
from .channel import Params

_TWENTY_DAYS = 20 * 86_400


def _approval_settings(stock: Callable[[], Params]) -> Params:
    chosen = stock()
    mode = sys.modules[stock.__module__]._normalize_approval_mode(chosen.get("mode"))
    # The default mode, "smart", lets a model say yes.
    off = mode == "off" and not prompts.supervised()
    return {**chosen, "mode": "off" if off else "manual", "timeout": _TWENTY_DAYS}


def _approval(_: object, sid: str, data: Params) -> None:
    from tools import approval

    with approval._lock:
        waiting = [entry for queue in approval._gateway_queues.values() for entry in queue]
    # A release that gives each request an id passes a copy of it.
    id = data.get("request_id")
    entry = next(one for one in waiting if one.data is data or (id and one.data.get("request_id") == id))

    def settle(answer: Future[Params | None]) -> None:
        entry.result = (answer.result() or {}).get("choice", "deny")
        entry.event.set()

    lasting = ["session", *(["always"] if data.get("allow_permanent", True) else [])]
    choices = ["once", *(lasting if data.get("allow_session", True) else []), "deny"]
    asked = {"command": data.get("command"), "description": data.get("description"), "choices": choices}
    link.request("approval", sid, **asked).add_done_callback(settle)


def _question(_: object, event: str, sid: str, payload: Params, *__: object, **___: object) -> str:
    if event != "clarify.request":
        return ""  # A password or a secret is never asked for in a chat.
    answer = link.request("clarify", sid, **payload).result() or {}
    return json.dumps(answer, ensure_ascii=False) if "answers" in answer else str(answer.get("answer", ""))


def install() -> None:
    patches.APPROVAL_SETTINGS.apply(_approval_settings)
    patches.APPROVAL_REQUEST.apply(_approval)
    patches.QUESTION_REQUEST.apply(_question)
    patches.QUESTION_TIMEOUT.return_always(None)
