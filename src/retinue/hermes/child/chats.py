"""Opening a chat's session, waiting for it, and letting go of it."""

from __future__ import annotations

import importlib.util
import os
import re
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from tui_gateway import server

from . import link, management
from .channel import Params, RpcError

# Held while a prompt is handed over, so that its lease is not released under it.
handover = threading.Lock()
# The working folder of a bot, wherever its home was and whatever it was called.
_OWN_WORKSPACE = re.compile(r"/(profiles/[^/]+|\.hermes)/workspace$")
_MOST_UNDONE = 1000


def live(session_id: str) -> dict[str, Any]:
    if (session := server._sessions.get(session_id)) is None:
        raise RpcError(4001, "The chat is not open")
    return session  # type: ignore[no-any-return]


def id_of(agent: Any) -> str | None:
    """The open chat whose own agent this is. A subagent or a review has none."""
    return next((sid for sid, chat in list(server._sessions.items()) if chat.get("agent") is agent), None)


def _root(home: str) -> Path:
    path = Path(home).resolve()
    return path.parents[1] if path.parent.name == "profiles" else path


def _belongs_to_another_home(pid: int, home: Path) -> bool:
    try:
        process = psutil.Process(pid)
        environment = process.environ()
        theirs = environment.get("HERMES_HOME") or f"{environment.get('HOME')}/.hermes"
        return _root(theirs) != _root(str(home)) and all(
            Path(file.path).parent != home.resolve() for file in process.open_files()
        )
    except psutil.Error:
        return False


def _drop_copied_leases(home: Path) -> None:
    """A copy of a home has the original's leases, which keep its chats shut while their holders live."""
    if not (path := home / "runtime/active_sessions.json").exists():
        return
    from hermes_cli import active_sessions

    with active_sessions._FileLock(active_sessions._lock_path()):
        leases = active_sessions._read_entries(path)
        if copied := [lease for lease in leases if _belongs_to_another_home(lease["pid"], home)]:
            active_sessions._write_entries(path, [lease for lease in leases if lease not in copied])


def drop_stale_turn_lease(session: Params) -> None:
    """Release a lease that would hold up the session's next turn for five minutes, though no turn has it.

    Hermes leaves its own behind if `state.db` is locked as a turn ends. A copied home has the original's.
    """
    if not hasattr(db := server._get_db(), "release_session_turn_lease"):
        return
    id = session["session_key"]
    with db._read_ctx() as connection:
        sql = "SELECT holder FROM session_turn_leases WHERE conversation_id = ?"
        leases = connection.execute(sql, [db._session_turn_lease_key_on_conn(connection, id)]).fetchall()
    for (holder,) in leases:
        if (named := re.search(r"pid=(\d+)", holder)) and not session.get("running"):
            pid = int(named[1])
            if pid == os.getpid() or _belongs_to_another_home(pid, Path(os.environ["HERMES_HOME"])):
                db.release_session_turn_lease(id, holder)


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
        _drop_copied_leases(Path(os.environ["HERMES_HOME"]))
        # Hermes reuses the prompt and the tool list that it stored with the session.
        db.update_system_prompt(id, None)
        if hasattr(db, "update_session_tool_names"):
            db.update_session_tool_names(id, None)
    if closing and _unanswered(db.get_messages(id)):
        db.append_message(id, "assistant", closing)
    return {"id": id}


def _unanswered(messages: list[Params]) -> bool:
    return bool(messages) and messages[-1]["role"] == "user"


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
    session.pop("retinue_own_prompt", None)
    if (folder := server._get_db().get_session(stored_id).get("cwd")) and folder != session.get("cwd"):
        session["cwd"] = folder
        server._register_session_cwd(session)
    server._reset_session_agent(session_id, session)
    _load_history(session)
    return {}


def _load_history(session: Params) -> None:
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
        _load_history(live(session_id))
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
        rewind,
        release,
        background,
    )
}
