"""Opening a chat's session, waiting for it, and letting go of it."""

from __future__ import annotations

import importlib.util
import os
import re
import threading
import time
from pathlib import Path
from typing import Any

from tui_gateway import server

from . import leases, link, management
from .channel import Params, RpcError

# Held while a prompt is handed over, so that its lease is not released under it.
handover = threading.Lock()
# The working folder of a bot, wherever its home was and whatever it was called.
_NO_RESULT = "The turn was cut off during this call, which may have taken effect."
_OWN_WORKSPACE = re.compile(r"/(profiles/[^/]+|\.hermes)/workspace$")


def live(session_id: str) -> dict[str, Any]:
    if (session := server._sessions.get(session_id)) is None:
        raise RpcError(4001, "The chat is not open")
    return session  # type: ignore[no-any-return]


def id_of(agent: Any) -> str | None:
    """The open chat whose own agent this is. A subagent or a review has none."""
    return next((sid for sid, chat in list(server._sessions.items()) if chat.get("agent") is agent), None)


def _enter(folder: str) -> None:
    """Follow a changed `terminal.cwd`. A worker that has a background job is not restarted for that."""
    if os.environ.get("TERMINAL_CWD") and os.environ.get("TERMINAL_ENV", "local") == "local":
        os.environ["TERMINAL_CWD"] = folder
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)


def prepare(
    title: str | None, id: str | None, refresh: bool, closing: str | None, folder: str | None
) -> Params:
    """Find or make the stored session, and make it safe to resume."""
    if folder:
        _enter(folder)
    if (db := server._get_db()) is None:
        raise RpcError(5000, f"Hermes cannot open its sessions: {server._db_error}")
    row = db.get_session_by_title(title) if title else db.get_session(id)
    if row:
        id = db.get_compression_tip(row["id"])
        if title or _OWN_WORKSPACE.search(db.get_session(id).get("cwd") or ""):
            db.update_session_cwd(id, str(Path.cwd()))  # Hermes would go back to where the session began.
    else:
        id = id if id and not title else server._new_session_key()
        db.create_session(id, source="tui", cwd=str(Path.cwd()))
        if title:
            db.set_session_title(id, title)
    if title and hasattr(db, "set_session_pinned"):
        db.set_session_pinned(id, True)  # Else Hermes prunes it after 90 idle days.
    if importlib.util.find_spec("tui_gateway.turn_marker"):
        from tui_gateway.turn_marker import clear_turn_marker

        clear_turn_marker(Path(os.environ["HERMES_HOME"]), id)  # Else Hermes reruns a killed turn.
    if refresh:
        leases.drop_copied_leases(Path(os.environ["HERMES_HOME"]))
        # Hermes reuses the prompt and the tool list that it stored with the session.
        db.update_system_prompt(id, None)
        if hasattr(db, "update_session_tool_names"):
            db.update_session_tool_names(id, None)
    if closing and _unanswered(messages := db.get_messages(id)):
        # Current Hermes would drop calls without results, and then join the prompts before and after them.
        for call in messages[-1].get("tool_calls") or []:
            db.append_message(id, "tool", _NO_RESULT, tool_call_id=call["id"])
        db.append_message(id, "assistant", closing)
    return {"id": id}


def _unanswered(messages: list[Params]) -> bool:
    return bool(messages) and (messages[-1]["role"] == "user" or bool(messages[-1].get("tool_calls")))


def ready(session_id: str) -> Params:
    session = live(session_id)
    server._start_agent_build(session_id, session)
    if built := session.get("agent_ready"):
        built.wait()
    if error := session.get("agent_error"):
        raise RpcError(5032, str(error))
    return {}


def reload(session_id: str, stored_id: str) -> Params:
    """Give an open chat a new agent and its stored history, as opening it again would."""
    settle(session_id)
    session = live(session_id)
    session["session_key"] = stored_id
    if (folder := server._get_db().get_session(stored_id).get("cwd")) and folder != session.get("cwd"):
        session["cwd"] = folder
        server._register_session_cwd(session)
    server._reset_session_agent(session_id, session)
    load_history(session)
    return {}


def load_history(session: Params) -> None:
    history = server._get_db().get_messages_as_conversation(session["session_key"])
    with session["history_lock"]:
        session["history"] = history


def reload_keys(removed: list[str]) -> Params:
    for name in removed:
        os.environ.pop(name, None)
    management.load_profile()
    return {}


def close(session_id: str) -> Params:
    """Closing can take long, and Hermes would do it on the thread that answers pings."""
    return link.hermes("session.close", session_id=session_id)


def settle(session_id: str) -> Params:
    """Wait a while for the session to be idle: it stays busy for a moment after a turn's last event."""
    session = live(session_id)
    deadline = time.monotonic() + 1
    while session.get("running") and time.monotonic() < deadline:
        time.sleep(0.002)
    return {"idle": not session.get("running")}


def unanswered(session_id: str) -> Params:
    """A turn that is stopped early leaves its prompt on disk, in memory or in both."""
    settle(session_id)
    session = live(session_id)
    histories = session["history"], server._get_db().get_messages(session["session_key"])
    return {"unanswered": any(map(_unanswered, histories))}


def release() -> Params:
    """Give up the leases on idle chats. Closing them would also end their shells and background jobs."""
    with handover:
        for session in list(server._sessions.values()):
            if not session.get("running"):
                server._release_active_session_slot(session)
    return {}


def background() -> Params:
    from tools.async_delegation import active_count
    from tools.process_registry import process_registry

    return {"running": bool(process_registry.count_running() or active_count())}


METHODS: dict[str, Any] = {
    f"retinue.{method.__name__}": method
    for method in (
        prepare,
        ready,
        reload,
        reload_keys,
        close,
        settle,
        unanswered,
        release,
        background,
    )
}
