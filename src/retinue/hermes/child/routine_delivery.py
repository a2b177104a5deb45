"""Adding routines' results to the Bot Chat's session, with no model call."""

from __future__ import annotations

import secrets
import time
from pathlib import Path
from typing import Any

from hermes_state import SessionDB

from . import management
from .call import ask


def _session(db: Any, title: str) -> str:
    if row := db.get_session_by_title(title):
        return str(db.get_compression_tip(row["id"]))
    id = f"{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(3)}"
    db.create_session(id, source="tui", cwd=str(Path.cwd()))
    db.set_session_title(id, title)
    if hasattr(db, "set_session_pinned"):
        db.set_session_pinned(id, True)
    return id


def _append(db: Any, session: str, note: str, text: str, closing: str) -> None:
    """The note names the run, so a second try after a crash adds only what is lacking."""
    last = db._conn.execute(
        "SELECT role, content FROM messages WHERE session_id = ? ORDER BY id DESC LIMIT 1", (session,)
    ).fetchone()
    if not last or last["content"] != note:
        noted = "SELECT 1 FROM messages WHERE session_id = ? AND role = 'user' AND content = ?"
        if db._conn.execute(noted, (session, note)).fetchone():
            return
        if last and last["role"] != "assistant":
            db.append_message(session, "assistant", closing)
        db.append_message(session, "user", note)
    db.append_message(session, "assistant", text)


def deliver(title: str, exchanges: list[tuple[str, str]], closing: str) -> bool:
    management.load_profile()
    db = SessionDB()
    if not ask("ready"):  # A turn has begun in the chat.
        return False
    session = _session(db, title)
    for note, text in exchanges:
        _append(db, session, note, text, closing)
    db.close()
    return True
