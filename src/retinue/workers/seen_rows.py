"""The rows of a chat's Hermes session that have been seen: which are copies, and which have been undone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ..hermes.sessions import Message, RowStatus, Sessions
from ..store.database import Database

_NO_ID = 1 << 62


@dataclass(frozen=True)
class _SeenRow:
    id: int
    digest: bytes
    at: float


def _rewritten(old: list[bytes], new: list[bytes]) -> tuple[int, int]:
    """Where in `old` the longest start of `new` ends, and its length. The last such place wins."""

    def length(start: int) -> int:
        offsets = range(min(len(new), len(old) - start))
        return sum(1 for _ in takewhile(lambda offset: old[start + offset] == new[offset], offsets))

    longest, start = max((length(start), start) for start in range(len(old)))
    return start + longest if longest else 0, longest


class SeenRows:
    """The seen rows of one chat, beside one view of its session."""

    def __init__(self, db: Database, sessions: Sessions, chat: str) -> None:
        self._db, self._sessions, self._chat = db, sessions, chat

    @staticmethod
    def forget_all(db: Database, chat: str) -> None:
        db.run("DELETE FROM seen_rows WHERE chat = ?", chat)

    def note(self, message: Message) -> bool:
        """Note a row as seen, and return whether it is new and no copy."""
        same_time = self._db.value(
            "SELECT EXISTS (SELECT 1 FROM seen_rows WHERE chat = ?1 AND digest = ?2 AND at = ?3)"
            " FROM seen_rows WHERE chat = ?1 AND digest = ?2 LIMIT 1",
            self._chat,
            message.digest,
            message.at,
        )
        copy = same_time is not None and bool(same_time or self._sessions.written_by_compaction(message))
        return self._insert(message, copy or (message.summary and not message.text)) and not copy

    def _insert(self, message: Message, copy: bool) -> bool:
        values = self._chat, message.id, message.digest, message.at, copy
        return bool(self._db.run("INSERT OR IGNORE INTO seen_rows VALUES (?, ?, ?, ?, ?)", *values))

    def _newest_first(self) -> Iterator[_SeenRow]:
        before, sql = (
            _NO_ID,
            "SELECT id, digest, at FROM seen_rows WHERE chat = ? AND id < ? ORDER BY id DESC LIMIT 1",
        )
        while rows := self._db.rows(sql, self._chat, before):
            yield (row := _SeenRow(*rows[0]))
            before = row.id

    def _missing(self) -> Iterator[_SeenRow]:
        return takewhile(
            lambda row: self._sessions.status(row.id) is not RowStatus.KEPT, self._newest_first()
        )

    def is_newest_missing(self) -> bool:
        return any(self._missing())

    def _undone(self, lineage: list[str]) -> list[_SeenRow]:
        """Undoing takes rows off the end. So do compacting and rewriting, but they put copies back."""
        sessions = self._sessions
        if not (gone := list(self._missing())[::-1]):
            return []
        later = sessions.messages(lineage, gone[-1].id, sessions.newest())
        if sessions.status(gone[-1].id) is RowStatus.DELETED:
            end, copies = _rewritten([row.digest for row in gone], [message.digest for message in later])
            for message in later[:copies]:
                self._insert(message, True)
            return gone[end:]
        last = gone[-1].digest, gone[-1].at
        compacted = any(message.summary or (message.digest, message.at) == last for message in later)
        return [] if compacted else gone

    def forget_undone(self, lineage: list[str]) -> int | None:
        """Forget what has been undone, and return the id that the first of it had when it was new."""
        if not (undone := self._undone(lineage)):
            return None
        first = undone[-1].id + 1
        for row in reversed(undone):
            original = "SELECT max(id) FROM seen_rows WHERE chat = ? AND digest = ? AND id < ? AND NOT copy"
            if not (id := self._db.value(original, self._chat, row.digest, first)):
                break
            first = id
        self._db.run(
            "DELETE FROM seen_rows WHERE chat = ? AND id BETWEEN ? AND ? AND (NOT copy OR id >= ?)",
            self._chat,
            min(first, undone[0].id),
            undone[-1].id,
            undone[0].id,
        )
        return first
