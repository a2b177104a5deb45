"""The words of a reply that is cut short. Hermes stores a reply only once it is whole."""

from __future__ import annotations

from ..store.database import Database
from .chats import Chats
from .turn import Turn

SECONDS_BETWEEN_SAVES = 1


class Drafts:
    def __init__(self, db: Database, chats: Chats) -> None:
        self._db, self._chats = db, chats

    def save(self, turn: Turn, said: list[str]) -> None:
        self._db.insert("drafts", {"turn": turn.id, "value": said}, replace=True)

    def saved(self, turn: Turn) -> list[str]:
        return self._db.scalar("SELECT value FROM drafts WHERE turn = ?", turn.id) or []

    def discard(self, turn: Turn) -> None:
        self._db.run("DELETE FROM drafts WHERE turn = ?", turn.id)

    def kept(self, turn: Turn) -> str:
        """All that the bot says in the turn's entries."""
        sql = "SELECT text FROM entries WHERE turn = ? AND +chat = ? AND role = 'assistant'"
        return "\n\n".join(entry["text"] for entry in self._db.rows(sql, turn.id, turn.chat))

    def keep(self, turn: Turn, said: list[str]) -> None:
        """Put in the chat what the person saw the bot say, and Hermes' own rows lack."""
        stored = "".join(self.kept(turn).split()) if said else ""
        for text in said:
            if "".join(text.split()) not in stored:
                self._chats.add(
                    turn.chat, "assistant", f"@{turn.bot}", text, turn=turn.id, data={"partial": True}
                )
