"""Releasing the leases by which Hermes keeps other processes out of a session, where nobody holds them."""

from __future__ import annotations

import os
import re
from pathlib import Path

import psutil
from tui_gateway import server

from .channel import Params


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


def drop_copied_leases(home: Path) -> None:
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
