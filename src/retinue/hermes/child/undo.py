"""Taking a prompt, and all that followed it, out of an open chat's session."""

from __future__ import annotations

from functools import partial
from typing import Any

from tui_gateway import server

from . import link
from .channel import Params, RpcError
from .chats import live, load_history, settle

_MOST_UNDONE = 1000


def _active_form(db: Any, session_key: str, row: int) -> int | None:
    """The id of a stored prompt, or of the copy that a compaction has put in its place."""
    [(content,)] = db._conn.execute("SELECT content FROM messages WHERE id = ?", [row]).fetchall()
    same = "session_id = ? AND id >= ? AND active = 1 AND role = 'user' AND content = ?"
    found: int | None = db._conn.execute(
        f"SELECT min(id) FROM messages WHERE {same}", [session_key, row, content]
    ).fetchone()[0]
    return found


def _undo(session_id: str) -> None:
    undo = partial(link.hermes, "command.dispatch", session_id=session_id, name="undo", arg="")
    try:
        undo()
    except RpcError:
        # Current Hermes refuses while its memory differs from what it has stored, as it does for a picture.
        load_history(live(session_id))
        undo()


def rewind(session_id: str, row: int) -> Params:
    """Run Hermes' `/undo` until the prompt is gone. Its releases differ in what they count as one turn."""
    settle(session_id)
    db, key = server._get_db(), live(session_id)["session_key"]
    if not _active_form(db, key, row):
        return {"done": False}
    for _ in range(_MOST_UNDONE):
        _undo(session_id)
        if not _active_form(db, key, row):
            return {"done": True}
    raise RpcError(5008, "Hermes' /undo did not take the message back")


METHODS: dict[str, Any] = {"retinue.rewind": rewind}
