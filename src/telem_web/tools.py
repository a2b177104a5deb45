"""The two tool handlers. What they need is imported on first use, so Hermes starts no slower."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from . import sessions
from .deadline import attempt
from .errors import Failure
from .hermes import conversation
from .sessions import Session
from .text import Report, escape_delimiters, wrap

MOST_CHARS = 90_000

# Hermes shows a call as failed when its result starts with this word.
_ALL_FAILED = "Error: nothing could be retrieved.\n"
# Hermes may append a line of its own to a result.
_MARGIN = 300

Action = Callable[[dict[str, Any], int, Session | None], Report]


def search(arguments: dict[str, Any], budget: int, session: Session | None) -> Report:
    from .search.run import run

    return run(arguments, budget, session)


def fetch(arguments: dict[str, Any], budget: int, session: Session | None) -> Report:
    from .fetch.run import run

    return run(arguments, budget, session)


def telem_search(arguments: dict[str, Any], session_id: str | None = None, **_: Any) -> str:
    return _handle("telem_search", search, arguments, session_id)


def telem_fetch(arguments: dict[str, Any], session_id: str | None = None, **_: Any) -> str:
    return _handle("telem_fetch", fetch, arguments, session_id)


def _handle(tool: str, action: Action, arguments: dict[str, Any], session_id: str | None) -> str:
    def run() -> Report:
        session = sessions.get(session_id) if session_id else None
        limit = conversation.inline_limit(*((session.model, session.calls) if session else (None, 1)))
        overhead = len(_ALL_FAILED + wrap(tool, "")) + _MARGIN
        return action(arguments, min(limit, MOST_CHARS) - overhead, session)

    report = attempt(run)
    if isinstance(report, Failure):
        return json.dumps({"error": escape_delimiters(str(report))}, ensure_ascii=False)
    return (_ALL_FAILED if report.failures == report.parts else "") + wrap(tool, report.text)
