"""Reading a profile's session database, without Hermes and without changing it."""

from __future__ import annotations

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import Conflict
from .documents import as_text
from .profiles import FileStamp, file_stamp

BOT_CHAT = "Bot Chat"
SILENT = "[SILENT]"  # What a Hermes agent says to say nothing.
# Closes a prompt that got no answer, so that Hermes does not merge it into the next one.
NO_ANSWER = "(This turn ended without an answer.)"
# Closes a turn that ended with a message to a teammate, since a history must end with the assistant.
MESSAGE_SENT = "(The message is sent, and this turn ended with it.)"
# Begins a message that has joined a running turn. `child/transcript.py` knows it by this too.
STEERING = "[Sent while you were working. Take it into account, and go on.]\n"
# Goes before that. Mistral refuses a user message right after a tool's result, and Gemini misreads it.
BEFORE_STEERING = "(A new message has come.)"
# These are not the bot's own words.
_FILLERS = (NO_ANSWER, MESSAGE_SENT, BEFORE_STEERING, "Operation interrupted.", "Operation interrupted:")
_SUMMARY = "[CONTEXT COMPACTION"
_SUMMARY_BLOCK = re.compile(r"\[CONTEXT COMPACTION.*?(--- END OF CONTEXT SUMMARY[^\n]*|\Z)", re.DOTALL)
_LINEAGE = """
WITH RECURSIVE link(parent, child) AS NOT MATERIALIZED (
    SELECT parent.id, child.id FROM sessions child JOIN sessions parent ON parent.id = child.parent_session_id
    WHERE parent.end_reason = 'compression' AND coalesce(child.source, '') != 'tool'
      AND instr(coalesce(child.model_config, ''), '"_branched_from"') = 0
      AND instr(coalesce(child.model_config, ''), '"_delegate_from"') = 0
), chain(id) AS (
    SELECT id FROM sessions WHERE title = :title OR id = :id
    UNION SELECT parent FROM link, chain WHERE child = chain.id
    UNION SELECT child FROM link, chain WHERE parent = chain.id
)
SELECT id FROM chain JOIN sessions USING (id) ORDER BY started_at
"""


@dataclass(frozen=True)
class SessionSummary:
    id: str
    title: str | None
    source: str | None
    started: float
    messages: int
    preview: str | None


class RowStatus(StrEnum):
    KEPT = "kept"  # One that compaction has archived is kept too.
    WITHDRAWN = "withdrawn"
    DELETED = "deleted"


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: str


@dataclass
class Message:
    id: int
    session: str
    role: str
    text: str
    at: float
    calls: list[ToolCall]
    answers: str | None  # The id of the tool call whose result this is.
    summary: bool  # Compaction wrote it; `text` is whatever else the row holds.
    hidden: bool
    withdrawn: bool  # The person undid it, or compaction put a copy in its place.

    @cached_property
    def digest(self) -> bytes:
        """Equal for a row and its copy. Compaction may shorten the copy of a tool's result."""
        identity = self.answers or [call.id for call in self.calls] or self.text
        return hashlib.blake2b(f"{self.role}{identity}".encode(), digest_size=12).digest()


def _text(content: Any) -> str:
    if not isinstance(content, str) or not content.startswith("\0json:"):
        return str(content or "")
    parts = json.loads(content.removeprefix("\0json:"))
    parts = parts.get("content", []) if isinstance(parts, dict) else parts
    return "\n".join(part.get("text", "[image]") if isinstance(part, dict) else str(part) for part in parts)


def _tool_call(call: dict[str, Any]) -> ToolCall:
    function = call.get("function", call)
    if function.get("name") == "tool_call":  # Hermes' bridge to a tool that is loaded on demand.
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # A model may write anything.
            arguments = json.loads(function["arguments"])
            [inner] = arguments.get("calls", [arguments])
            function = {
                "name": inner["name"],
                "arguments": json.dumps(inner["arguments"], ensure_ascii=False),
            }
    return ToolCall(str(call.get("id")), str(function.get("name")), as_text(function.get("arguments")))


def _message(row: dict[str, Any]) -> Message:
    text = as_text(_text(row["content"]))
    summary = row["role"] != "tool" and text.startswith((_SUMMARY, "[PRIOR CONTEXT"))
    if summary:
        # The second form wraps a copy of an earlier message.
        text = _SUMMARY_BLOCK.sub("", text, count=1).strip() if text.startswith(_SUMMARY) else ""
    return Message(
        id=row["id"],
        session=row["session_id"],
        role=row["role"],
        text=text,
        at=row["timestamp"],
        calls=[_tool_call(call) for call in json.loads(row["tool_calls"] or "[]")],
        answers=row["tool_call_id"],
        summary=summary,
        withdrawn=row["active"] == 0 and not row["compacted"],
        hidden=row.get("display_kind") in ("hidden", "failed_turn")
        or (row["role"] == "assistant" and (text.startswith(_FILLERS) or text == "(empty)")),
    )


class Sessions:
    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = sqlite3.Row
        self.connection = connection

    def lineage(self, title: str | None, id: str | None) -> list[str]:
        """The session with that title, or else that id, and those that compaction chained, oldest first."""
        wanted = {"title": title, "id": None if title else id}
        return [row[0] for row in self.connection.execute(_LINEAGE, wanted)]

    def exists(self, id: str) -> bool:
        return self.connection.execute("SELECT 1 FROM sessions WHERE id = ?", (id,)).fetchone() is not None

    def recent(self, limit: int) -> list[SessionSummary]:
        """The sessions that a person had, newest first."""
        rows = self.connection.execute(
            "SELECT id, title, source, started_at AS started, message_count AS messages,"
            " (SELECT substr(content, 1, 200) FROM messages WHERE session_id = sessions.id AND role = 'user'"
            "  ORDER BY timestamp LIMIT 1) AS preview"
            " FROM sessions WHERE parent_session_id IS NULL AND message_count > 0"
            " ORDER BY started_at DESC LIMIT ?",
            (limit,),
        )
        return [SessionSummary(**row) for row in rows]

    def newest(self) -> int:
        return int(self.connection.execute("SELECT coalesce(max(id), 0) FROM messages").fetchone()[0])

    def messages(self, lineage: list[str], after: int, upto: int) -> list[Message]:
        # The unary plus keeps SQLite on the id range, not on an index over the whole session.
        rows = self.connection.execute(
            "SELECT * FROM messages WHERE id > ? AND id <= ?"
            " AND +session_id IN (SELECT value FROM json_each(?)) ORDER BY id",
            (after, upto, json.dumps(lineage)),
        )
        return [_message(dict(row)) for row in rows]

    def status(self, id: int) -> RowStatus:
        kept = "SELECT active IS NOT 0 OR compacted FROM messages WHERE id = ?"
        row = self.connection.execute(kept, (id,)).fetchone()
        return RowStatus.DELETED if row is None else RowStatus.KEPT if row[0] else RowStatus.WITHDRAWN

    def written_by_compaction(self, message: Message) -> bool:
        """0.19.0 gives the copies that it inserts the time of their summary, give or take microseconds."""
        near = "SELECT content FROM messages WHERE session_id = ? AND timestamp BETWEEN ? AND ?"
        found = self.connection.execute(
            f"SELECT 1 FROM ({near}) WHERE instr(content, ?) LIMIT 1",
            (message.session, message.at - 0.002, message.at + 0.002, _SUMMARY),
        )
        return found.fetchone() is not None


def sessions_stamp(home: Path) -> FileStamp:
    return file_stamp(f"{home}/state.db", f"{home}/state.db-wal")


@contextmanager
def read_sessions(home: Path) -> Iterator[Sessions | None]:
    """A consistent view, or None if the profile has never had a session."""
    path = home / "state.db"
    if not path.exists():
        yield None
        return
    with path.open("rb") as file:
        uses_wal = file.read(19)[18:] == b"\2"
    # Even a read-only connection leaves -wal and -shm files beside a database that nobody has open.
    at_rest = uses_wal and not path.with_name("state.db-wal").exists()
    uri = f"{path.as_uri()}?{'immutable=1' if at_rest else 'mode=ro'}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("BEGIN")
            ready = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'messages'").fetchone()
            yield Sessions(connection) if ready else None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise Conflict(f"Cannot read {path}: {error}. Run `hermes doctor`.") from error


def schema_version(home: Path) -> int:
    with read_sessions(home) as sessions:
        if sessions is None:
            return 0
        return int(sessions.connection.execute("SELECT max(version) FROM schema_version").fetchone()[0] or 0)
