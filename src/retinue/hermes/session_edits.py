"""Rewording the session database of a home that is being restored, which no Hermes has open."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ..errors import Conflict
from .sessions import Message, Sessions

_COLUMNS = {"messages": ("content", "api_content", "tool_calls"), "sessions": ("cwd", "system_prompt")}


def reword(home: Path, change: Callable[[str], str]) -> list[Message]:
    """Apply `change` to all that a bot reads of its past, and return the messages that it has changed."""
    if not (path := home / "state.db").exists():
        return []
    changed: set[tuple[str, int]] = set()
    try:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.create_function("changed", 1, lambda v: change(v) if isinstance(v, str) else v)
            for table, wanted in _COLUMNS.items():
                present = {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
                for column in present.intersection(wanted):
                    update = (
                        f"UPDATE {table} SET {column} = changed({column}) WHERE {column} != changed({column})"
                    )
                    if table == "messages":
                        changed.update(connection.execute(f"{update} RETURNING session_id, id").fetchall())
                    else:
                        connection.execute(update)
            sessions = Sessions(connection)
            return [one for session, id in changed for one in sessions.messages([session], id - 1, id)]
    except sqlite3.DatabaseError as error:
        raise Conflict(f"The chats in {path} still name the former home: {error}.") from None
