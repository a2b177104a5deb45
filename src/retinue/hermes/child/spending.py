"""Asks the server before each model call, and tells it what Hermes has booked for each."""

from __future__ import annotations

from tui_gateway import server

from . import link, metering
from .channel import Params


def _chat_of(stored_id: str | None) -> str | None:
    """The open chat that a session belongs to, itself or as a subagent."""
    sessions = list(server._sessions.items())
    chats = {getattr(session.get("agent"), "session_id", None): sid for sid, session in sessions}
    while stored_id and stored_id not in chats:
        stored_id = (server._get_db().get_session(stored_id) or {}).get("parent_session_id")
    # A call that cannot be traced is still this bot's.
    return chats[stored_id] if stored_id else next(iter(chats.values()), None)


def _admit(stored_id: str) -> bool:
    sid = _chat_of(stored_id)
    return bool(sid and link.request("retinue.admit", sid).result() is not None)


def _report(stored_id: str, usage: Params) -> None:
    if sid := _chat_of(stored_id):
        server._emit("retinue.spent", sid, usage)


def install() -> None:
    metering.install(_admit, _report)
