"""Chats and what they show. A bot's Bot Chat has the bot's name as its id."""

from __future__ import annotations

import time
from typing import Any

from ..errors import NotFound
from ..store.database import Database, Row
from ..store.events import Events

ENTRY = "id, chat, turn, role, author, text, data, at"
_PREVIEW = 200
_NO_ID = 1 << 62


class Chats:
    """An entry's role is user, assistant, tool or notice. Events: `entry`, `chat` and `chat.reset`."""

    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events

    def ensure(self, id: str, bot: str, *, title: str | None = None, session: str | None = None) -> None:
        """Have a chat for the bot's Hermes session with that title, or else that id."""
        if not self.find(id):
            self._db.insert("chats", {"id": id, "bot": bot, "title": title, "session": session})

    def find(self, id: str) -> Row | None:
        return self._db.row("SELECT * FROM chats WHERE id = ?", id)

    def get(self, id: str) -> Row:
        if chat := self.find(id):
            return chat
        raise NotFound(f"There is no chat {id!r}. `retinue bots` lists the bots.")

    def page(self, id: str, before: int | None, limit: int) -> tuple[list[Row], bool]:
        """The newest entries before an id, oldest first, and whether there are older ones."""
        sql = f"SELECT {ENTRY} FROM entries WHERE chat = ? AND id < ? ORDER BY id DESC LIMIT ?"
        rows = self._db.rows(sql, id, max(0, min(before or _NO_ID, _NO_ID)), limit + 1)
        return rows[:limit][::-1], len(rows) > limit

    def last_prompt_is_ours(self, id: str) -> bool:
        last = self._db.row(
            "SELECT turn FROM entries WHERE chat = ? AND role = 'user' ORDER BY id DESC LIMIT 1", id
        )
        return last is None or last["turn"] is not None

    def add(
        self,
        chat: str,
        role: str,
        author: str,
        text: str,
        *,
        turn: str | None = None,
        data: dict[str, Any] | None = None,
        at: float | None = None,
        source: int | None = None,
        announce: bool = True,
    ) -> Row:
        """Without `announce`, the caller must follow its entries with `reset`."""
        entry: Row = {"chat": chat, "turn": turn, "role": role, "author": author, "text": text}
        entry |= {"data": data or {}, "at": at or time.time()}
        with self._db.transaction():
            entry["id"] = self._db.insert("entries", entry | {"source": source})
            if announce:
                self._events.emit("entry", entry)
                if role != "tool":
                    self._summarise(chat, self.get(chat)["unread"] + (role != "user"))
        return entry

    def amend(self, entry: Row, *, announce: bool = True, **changes: Any) -> None:
        with self._db.transaction():
            self._db.update("entries", entry["id"], changes)
            if announce:
                self._events.emit("entry", entry | changes)

    def trace_prompt(self, turn: str, source: int) -> None:
        """Note what a turn's message, which was shown before it was copied, stands for."""
        self._db.run("UPDATE entries SET source = ? WHERE turn = ? AND role = 'user'", source, turn)

    def cut(self, id: str, source: int) -> None:
        """Remove the copies of `source` and of what followed it, with the turns that began among them."""
        copies = "FROM entries WHERE chat = ?1 AND source >= ?2"
        turns = f"SELECT turn {copies} AND role = 'user'"
        if self._db.run(
            f"DELETE FROM entries WHERE chat = ?1 AND (source >= ?2 OR turn IN ({turns}))", id, source
        ):
            self._db.update("chats", id, {"unread": 0})
            self.reset(id)

    def mark_read(self, id: str) -> None:
        if self.get(id)["unread"]:
            self._summarise(id, 0)

    def reset(self, id: str) -> None:
        """Tell clients to fetch the chat again."""
        self._summarise(id, self.get(id)["unread"])
        self._events.emit("chat.reset", {"id": id})

    def _summarise(self, id: str, unread: int) -> None:
        last = self._db.row(
            f"SELECT author, substr(text, 1, {_PREVIEW}) AS text, at FROM entries"
            " WHERE chat = ? AND role != 'tool' ORDER BY id DESC LIMIT 1",
            id,
        )
        with self._db.transaction():
            self._db.update("chats", id, {"unread": unread, "last": last})
            self._events.emit("chat", {"id": id, "unread": unread, "last": last})
