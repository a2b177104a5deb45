"""Chats: each one's Hermes session, newest message and number of unread messages."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..errors import NotFound
from ..identifiers import Author, BotName, ChatId
from ..store.database import IN_LIST, Database, to_json
from ..store.events import Events, EventType
from ..store.tables import Table

_PREVIEW = 200

# The stamp of a chat that has not been opened since its home was restored. Its session was copied later than
# the queue, so it may end in the middle of a turn that the queue knows nothing of.
RESTORED = "restored"


@dataclass(frozen=True)
class LastMessage:
    author: Author
    text: str
    at: float


@dataclass(frozen=True)
class Chat:
    id: ChatId
    bot: BotName  # Empty for a room.
    title: str | None = None  # Of its Hermes session. Without one, the session is known by its id.
    session: str | None = None
    imported: int = 0  # The newest message of the session that has been copied.
    stamp: str = ""  # Of the profile, when the session's prompt was last built.
    unread: int = 0
    last: LastMessage | None = None


@dataclass(frozen=True)
class ChatSummary:
    id: ChatId
    unread: int
    last: LastMessage | None


@dataclass(frozen=True)
class ChatReset:
    id: ChatId


@dataclass(frozen=True)
class DiscardedChat:
    """A deleted chat whose Hermes session has yet to be deleted."""

    id: ChatId
    bot: BotName
    title: str


CHAT_CHANGED = EventType[ChatSummary]("chat")
CHAT_RESET = EventType[ChatReset]("chat.reset")


class Chats:
    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self._chats = Table(db, "chats", Chat, as_json=["last"])
        self._discarded = Table(db, "discarded_chats", DiscardedChat)

    def ensure(self, id: str, bot: str, *, title: str | None = None, session: str | None = None) -> None:
        """Have a chat for the bot's Hermes session with that title, or else with that id."""
        if not self.find(id):
            self._chats.insert(Chat(ChatId(id), BotName(bot), title, session))

    def find(self, id: str) -> Chat | None:
        return self._chats.first("id = ?", id)

    def get(self, id: str) -> Chat:
        if chat := self.find(id):
            return chat
        raise NotFound(f"There is no chat {id!r}. `retinue bots` lists the bots.")

    def by_id(self, ids: Collection[str]) -> dict[str, Chat]:
        return {chat.id: chat for chat in self._chats.where(f"id {IN_LIST}", to_json(list(ids)))}

    def of_bot(self, bot: str) -> list[Chat]:
        return self._chats.where("bot = ?", bot)

    def of_members(self, room: str) -> list[Chat]:
        """The own chats of all the bots that have ever spoken in a room."""
        return self._chats.where("id = bot || ':' || ?", room)

    def note_import(self, id: str, session: str | None, imported: int) -> None:
        self._db.run("UPDATE chats SET session = ?, imported = ? WHERE id = ?", session, imported, id)

    def note_stamp(self, id: str, stamp: str) -> None:
        self._db.run("UPDATE chats SET stamp = ? WHERE id = ?", stamp, id)

    def note_restored(self) -> None:
        self._db.run("UPDATE chats SET stamp = ?", RESTORED)

    def mark_read(self, id: str, count: int | None = None) -> None:
        """Mark so many of the chat's messages as read, or all of them."""
        if unread := self.get(id).unread:
            self._summarise(id, 0 if count is None else max(0, unread - count))

    def reset(self, id: str) -> None:
        """Tell clients to fetch the chat again."""
        self._summarise(id, self.get(id).unread)
        self._events.emit(CHAT_RESET, ChatReset(ChatId(id)))

    def _summarise(self, id: str, unread: int) -> None:
        rows = self._db.rows(
            f"SELECT author, substr(text, 1, {_PREVIEW}), at FROM entries"
            " WHERE chat = ? AND role != 'tool' ORDER BY id DESC LIMIT 1",
            id,
        )
        last = next((LastMessage(Author(author), text, at) for author, text, at in rows), None)
        with self._db.transaction():
            self._db.run("UPDATE chats SET unread = ?, last = ? WHERE id = ?", unread, to_json(last), id)
            self._events.emit(CHAT_CHANGED, ChatSummary(ChatId(id), unread, last))

    def note_message(self, id: str, *, is_unread: bool) -> None:
        """Bring the summary up to date, now that the chat has a new message."""
        self._summarise(id, self._db.value("SELECT unread FROM chats WHERE id = ?", id) + is_unread)

    def note_removal(self, id: str) -> None:
        """Some of the chat's entries are gone, so none counts as unread and clients fetch it again."""
        self._db.run("UPDATE chats SET unread = 0 WHERE id = ?", id)
        self.reset(id)

    def delete(self, ids: Collection[str]) -> None:
        self._chats.delete(f"id {IN_LIST}", to_json(list(ids)))

    def discard_session(self, chat: Chat) -> None:
        """Note that the chat's Hermes session must be deleted. The dispatcher sees to it."""
        if chat.title:
            self._discarded.insert(DiscardedChat(chat.id, chat.bot, chat.title), replace=True)

    def discarded(self) -> list[DiscardedChat]:
        return self._discarded.where()

    def confirm_discarded(self, chat: DiscardedChat) -> None:
        self._discarded.delete("id = ?", chat.id)

    def erase_bot(self, bot: str) -> None:
        self._chats.delete("bot = ?", bot)
        self._discarded.delete("bot = ?", bot)

    def rename_bot(self, old: BotName, new: BotName) -> None:
        self._db.run("PRAGMA defer_foreign_keys = ON")
        for chat in self.of_bot(old):
            id = chat.id.renamed(old, new)
            self._db.run("UPDATE chats SET id = ?, bot = ? WHERE id = ?", id, new, chat.id)
            self._db.run("UPDATE entries SET chat = ? WHERE chat = ?", id, chat.id)
        self._db.run("UPDATE discarded_chats SET bot = ? WHERE bot = ?", new, old)
        authors = Author.of_bot(new), Author.of_bot(old)
        self._db.run("UPDATE entries SET author = ? WHERE author = ?", *authors)
        by_it = "json_extract(last, '$.author') = ?"
        self._db.run(f"UPDATE chats SET last = json_set(last, '$.author', ?) WHERE {by_it}", *authors)
