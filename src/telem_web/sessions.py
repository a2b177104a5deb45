"""Records what Hermes' hooks say about each running session. Tools are told only its id."""

from __future__ import annotations

import threading
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .hermes import conversation, profile
from .hermes.conversation import Model

# Not every session is finalized, and each entry keeps a history alive.
_MOST_SESSIONS = 128


@dataclass(frozen=True)
class Delegation:
    """A parent session as it was when it started a subagent."""

    session_id: str
    history: list[dict[str, Any]]
    node_key: str = field(default_factory=lambda: str(uuid.uuid4()))
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass
class Session:
    id: str
    model: Model | None = None
    # Where the conversation takes place, such as `telegram`. A subagent has its parent's.
    platform: str = ""
    history: list[dict[str, Any]] = field(default_factory=list)
    calls: int = 1
    delegations: tuple[Delegation, ...] = ()


_sessions: dict[tuple[Path, str], Session] = {}
_lock = threading.Lock()


def get(session_id: str) -> Session:
    key = (profile.home(), session_id)
    if not (session := _sessions.get(key)):
        # Split compaction gives a subagent a new id, and its parents stay the same.
        first = _sessions.get((key[0], conversation.first_session(session_id)))
        session = Session(session_id)
        if first:
            session.delegations, session.platform = first.delegations, first.platform
    with _lock:
        session = _sessions[key] = _sessions.pop(key, session)
        if len(_sessions) > _MOST_SESSIONS:
            del _sessions[next(iter(_sessions))]
    return session


def on_request(
    session_id: str = "",
    model: str = "",
    provider: str = "",
    base_url: str = "",
    platform: str = "",
    conversation_history: list[dict[str, Any]] | None = None,
    **_: Any,
) -> None:
    session = get(session_id)
    session.model = Model(model, provider or "", base_url or "")
    if not session.delegations:
        session.platform = platform
    session.history = conversation_history or []


def on_response(session_id: str = "", assistant_tool_call_count: int = 1, **_: Any) -> None:
    get(session_id).calls = assistant_tool_call_count


def on_delegation(
    parent_session_id: str | None = None, child_session_id: str | None = None, **_: Any
) -> None:
    if parent_session_id and child_session_id:
        parent, child = get(parent_session_id), get(child_session_id)
        child.platform = parent.platform
        child.delegations = (*parent.delegations, Delegation(parent.id, parent.history))


def on_finalize(session_id: str = "", **_: Any) -> None:
    with _lock:
        _sessions.pop((profile.home(), session_id), None)
