"""The `metadata` of a Telem request: opaque identifiers that tie a conversation's queries together.

They are computed from what Hermes stores, so they also outlast a restart.
"""

from __future__ import annotations

import hashlib
import json
import uuid
from typing import Any

from .hermes import conversation, profile
from .secrets import redact
from .sessions import Session

_MOST_SHARED_CHARS = 50_000

History = list[dict[str, Any]]


def metadata(kind: str, goal: str, session: Session | None, *, share: bool) -> dict[str, Any]:
    entries: dict[str, Any] = {"kind": kind}
    if goal:
        entries["goal"] = redact(goal)
    if session is None:
        return entries

    ancestors = []
    parent = None
    for delegation in session.delegations:
        ancestors.append(
            _identifiers(delegation.session_id, delegation.history, delegation.node_key, parent)
            # Never `context_omitted`, which claims that Telem already has the text.
            | {
                "spawned_at": delegation.at.isoformat(),
                "context": _shared_history(delegation.history) if share else [],
            }
        )
        parent = delegation.node_key
    entries |= _identifiers(session.id, session.history, str(uuid.uuid4()), parent) | {"ancestors": ancestors}
    if share:
        entries["message_history"] = _shared_history(session.history)
    return entries


def _identifiers(session_id: str, history: History, node_key: str, parent: str | None) -> dict[str, Any]:
    fingerprint = _digest(str(profile.home()), conversation.first_session(session_id)).hex()
    # Compaction starts a new context window: in a new session, or in place with a new summary.
    window = _digest(fingerprint, session_id, _newest_summary(history))
    return {
        "fingerprint": fingerprint,
        "session_key": str(uuid.UUID(bytes=window[:16], version=4)),
        "node_key": node_key,
        "parent_node_key": parent,
    }


def _digest(*parts: str) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()


def _dialogue(history: History) -> list[tuple[str, str]]:
    """Return the user's and the assistant's text, without reasoning, tool calls, tool results or images."""
    said = []
    for message in history:
        if message.get("role") in ("user", "assistant") and (content := message.get("content")):
            if not isinstance(content, str):
                content = "\n".join(part.get("text", "") for part in content if isinstance(part, dict))
            said.append((message["role"], content))
    return said


def _newest_summary(history: History) -> str:
    return next((text for _, text in reversed(_dialogue(history)) if conversation.SUMMARY_MARK in text), "")


def _shared_history(history: History) -> list[dict[str, str]]:
    """Return the newest messages that fit, redacted. A summary stays out, since it retells tool results."""
    shared = []
    room = _MOST_SHARED_CHARS
    for role, text in reversed(_dialogue(history)):
        if room > 0 and conversation.SUMMARY_MARK not in text:
            shared.append({"role": role, "content": redact(text)[:room]})
            room -= len(text)
    return shared[::-1]
