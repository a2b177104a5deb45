"""The rows of a chat's Hermes session that have been seen: which are copies, and which have been undone."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from ..hermes.sessions import Message, Sessions
from ..store.database import Database, Row

_NO_ID = 1 << 62


def _rewritten(old: list[bytes], new: list[bytes]) -> tuple[int, int]:
    """Where in `old` the longest start of `new` ends, and its length. The last such place wins."""

    def length(start: int) -> int:
        offsets = range(min(len(new), len(old) - start))
        return sum(1 for _ in takewhile(lambda offset: old[start + offset] == new[offset], offsets))

    longest, start = max((length(start), start) for start in range(len(old)))
    return start + longest if longest else 0, longest


class Seen:
    def __init__(self, db: Database, sessions: Sessions, chat: str) -> None:
        self._db, self._sessions, self._chat = db, sessions, chat

    def is_new(self, message: Message) -> bool:
        """Notes the row as seen."""
        found = self._db.row(
            "SELECT EXISTS (SELECT 1 FROM seen_rows WHERE chat = ?1 AND digest = ?2 AND at = ?3) AS same"
            " FROM seen_rows WHERE chat = ?1 AND digest = ?2 LIMIT 1",
            self._chat,
            message.digest,
            message.at,
        )
        copy = bool(found and (found["same"] or self._sessions.written_by_compaction(message)))
        return self._note(message, copy or (message.summary and not message.text)) and not copy

    def _note(self, message: Message, copy: bool) -> bool:
        values = self._chat, message.id, message.digest, message.at, copy
        return bool(self._db.run("INSERT OR IGNORE INTO seen_rows VALUES (?, ?, ?, ?, ?)", *values))

    def _newest_first(self) -> Iterator[Row]:
        before, sql = _NO_ID, "SELECT * FROM seen_rows WHERE chat = ? AND id < ? ORDER BY id DESC LIMIT 1"
        while row := self._db.row(sql, self._chat, before):
            before = row["id"]
            yield row

    def _undone(self, lineage: list[str]) -> list[Row]:
        """Undoing takes rows off the end. So do compacting and rewriting, but they put copies back."""
        sessions = self._sessions
        gone = list(takewhile(lambda row: sessions.fate(row["id"]) != "kept", self._newest_first()))[::-1]
        if not gone:
            return []
        later = sessions.messages(lineage, gone[-1]["id"], sessions.newest())
        if sessions.fate(gone[-1]["id"]) == "deleted":
            end, copies = _rewritten([row["digest"] for row in gone], [message.digest for message in later])
            for message in later[:copies]:
                self._note(message, True)
            return gone[end:]
        last = gone[-1]["digest"], gone[-1]["at"]
        compacted = any(message.summary or (message.digest, message.at) == last for message in later)
        return [] if compacted else gone

    def forget_undone(self, lineage: list[str]) -> int | None:
        """Returns the id that the first of the undone messages had when it was new, if any was undone."""
        if not (undone := self._undone(lineage)):
            return None
        first: int = undone[-1]["id"] + 1
        for row in reversed(undone):
            original = "SELECT max(id) FROM seen_rows WHERE chat = ? AND digest = ? AND id < ? AND NOT copy"
            if not (id := self._db.scalar(original, self._chat, row["digest"], first)):
                break
            first = id
        self._db.run(
            "DELETE FROM seen_rows WHERE chat = ? AND id BETWEEN ? AND ? AND (NOT copy OR id >= ?)",
            self._chat,
            min(first, undone[0]["id"]),
            undone[-1]["id"],
            undone[0]["id"],
        )
        return first
