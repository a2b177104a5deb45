"""Chats, and the entries that they show."""

from __future__ import annotations

import asyncio
import heapq
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import starmap

from typing_extensions import TypedDict

from ..errors import NotFound
from ..identifiers import HERMES, RETINUE, ROOM_PREFIX, Author, BotName, ChatId
from ..store.database import IN_LIST, Database, to_json
from ..store.events import Events, EventType
from ..store.search import searched
from ..store.tables import Table
from .payloads import Attachment
from .queue import TURN_FINISHED
from .states import Kind
from .table import Turns
from .turn import Turn

_PREVIEW = 200
_NO_ID = 1 << 62
_SEARCHED_AT_ONCE = 2000
_SEARCHED = "coalesce(searched, entries.text)"
_HAS_FILES = """instr(data, '"attachments": [{')"""


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    NOTICE = "notice"


class EntryData(TypedDict, total=False):
    # Of a message to a bot.
    kind: str
    attachments: tuple[Attachment, ...]
    # Of a reply that was cut short.
    partial: bool
    # Of a tool call. The entry's text is its result.
    call: str
    name: str
    arguments: str
    # Of a notice.
    state: str
    reason: str


@dataclass(frozen=True)
class Entry:
    chat: ChatId
    role: Role
    author: Author
    text: str
    turn: str | None = None
    data: EntryData = field(default_factory=EntryData)
    at: float = field(default_factory=time.time)
    id: int = 0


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


ENTRY_CHANGED = EventType[Entry]("entry")
CHAT_CHANGED = EventType[ChatSummary]("chat")
CHAT_RESET = EventType[ChatReset]("chat.reset")


def _searched(entry: Entry) -> str | None:
    return searched(entry.role, entry.text, to_json(entry.data))


def _holding(word: str) -> tuple[str, str]:
    """A condition and its pattern, which find the word in either case."""
    # LIKE is ten times as fast, but knows the cases of ASCII alone.
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return f"{_SEARCHED} LIKE ? ESCAPE '!'", "%" + re.sub("[%_!]", r"!\g<0>", word) + "%"
    cases = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    pattern = "".join("^" if forms == {"^"} else f"[{''.join(forms)}]" for forms in cases)
    return f"{_SEARCHED} GLOB ?", f"*{pattern}*"


class Chats:
    def __init__(self, db: Database, events: Events, turns: Turns) -> None:
        self._db, self._events, self._turns = db, events, turns
        self._chats = Table(db, "chats", Chat, as_json=["last"])
        self._entries = Table(db, "entries", Entry, as_json=["data"])
        self._discarded = Table(db, "discarded_chats", DiscardedChat)
        events.on(TURN_FINISHED, self._show_ending)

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

    def page(self, id: str, before: int | None, limit: int) -> tuple[list[Entry], bool]:
        """The newest entries before an id, oldest first, and whether there are older ones."""
        before = max(0, min(before or _NO_ID, _NO_ID))
        found = self._entries.where("chat = ? AND id < ? ORDER BY id DESC LIMIT ?", id, before, limit + 1)
        return found[:limit][::-1], len(found) > limit

    def id_after(self, chat: str, entry: int, skipped: int) -> int | None:
        """The id of the entry that follows `entry` and `skipped` others, if there is one."""
        sql = "SELECT id FROM entries WHERE chat = ? AND id > ? ORDER BY id LIMIT 1 OFFSET ?"
        found: int | None = self._db.value(sql, chat, entry, skipped)
        return found

    def newest_id(self, chat: str, up_to: int) -> int:
        return int(self._db.value("SELECT max(id) FROM entries WHERE chat = ? AND id <= ?", chat, up_to) or 0)

    def with_ids(self, ids: Collection[int]) -> list[Entry]:
        return self._entries.where(f"id {IN_LIST} ORDER BY id", to_json(list(ids)))

    def of_turn(self, turn: Turn, role: Role) -> list[Entry]:
        return self._entries.where(
            "turn = ? AND +chat = ? AND role = ? ORDER BY id", turn.id, turn.chat, role
        )

    def turns_after(self, chat: str, after: int) -> set[str]:
        """The turns that have an entry after that one."""
        sql = "SELECT turn FROM entries WHERE chat = ? AND id > ? AND turn IS NOT NULL"
        return set(self._db.column(sql, chat, after))

    def newest_after(self, chat: str, after: int, limit: int) -> list[Entry]:
        """The newest entries after that one, newest first."""
        return self._entries.where("chat = ? AND id > ? ORDER BY id DESC LIMIT ?", chat, after, limit)

    def messages_of(self, turns: Collection[str], chat: str, after: int) -> list[Entry]:
        """The turns' entries after that one, without their tool calls, newest first."""
        chosen = f"turn {IN_LIST} AND +chat = ? AND id > ? AND role != 'tool' ORDER BY id DESC"
        return self._entries.where(chosen, to_json(list(turns)), chat, after)

    def unread_by(self, reader: Author, chat: str, after: int, limit: int) -> tuple[list[Entry], int]:
        """The newest messages of others after that entry, oldest first, and how many there are in all."""
        unread = "chat = ? AND id > ? AND role != 'notice' AND author != ?"
        found = self._entries.where(f"{unread} ORDER BY id DESC LIMIT ?", chat, after, reader, limit)
        return found[::-1], self._db.value(
            f"SELECT count(*) FROM entries WHERE {unread}", chat, after, reader
        )

    def last_prompt_is_ours(self, id: str) -> bool:
        last = self._entries.first("chat = ? AND role = 'user' ORDER BY id DESC", id)
        return last is None or last.turn is not None

    def last_message_of(self, author: Author, chat: str) -> Entry | None:
        return self._entries.first("chat = ? AND role = 'user' AND author = ? ORDER BY id DESC", chat, author)

    def last_of_work(self, chat: str) -> Entry | None:
        """The newest entry that belongs to a turn, unless that was only a command."""
        is_work = f"(SELECT kind FROM turns WHERE id = entries.turn) != '{Kind.COMMAND}'"
        return self._entries.first(f"chat = ? AND {is_work} ORDER BY id DESC", chat)

    def since(self, chat: str, first: Entry) -> list[Entry]:
        """That entry and all after it."""
        return self._entries.where("chat = ? AND id >= ? ORDER BY id", chat, first.id)

    def source_of(self, entry: Entry) -> int | None:
        source: int | None = self._db.value("SELECT source FROM entries WHERE id = ?", entry.id)
        return source

    def call_without_result(self, chat: str, call: str | None) -> Entry | None:
        unanswered = "chat = ? AND role = 'tool' AND text = '' AND json_extract(data, '$.call') = ?"
        return self._entries.first(f"{unanswered} ORDER BY id DESC", chat, call)

    def attachment_ids(self, chat: str | None = None) -> set[str]:
        """Those in one chat, or in all."""
        files = "SELECT json_extract(value, '$.id') FROM entries, json_each(data, '$.attachments')"
        return set(self._db.column(f"{files} WHERE {_HAS_FILES} AND +chat = coalesce(?, chat)", chat))

    async def search(self, words: Sequence[str], before: int, limit: int) -> list[Entry]:
        """The newest messages that hold all the words."""
        # The index knows runs of three characters. Shorter words are looked for in what it finds.
        indexed = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= 3)
        short = [_holding(word) for word in words if len(word) < 3]
        source, id, condition = "entries", "id", "(role IN ('user', 'assistant') OR searched IS NOT NULL)"
        if indexed:
            source, id = "entry_search JOIN entries ON id = entry_search.rowid", "entry_search.rowid"
            condition = "entry_search MATCH ?"
        # A member's own chat for a room repeats what was said there.
        condition += f" AND NOT instr(chat, ':{ROOM_PREFIX}')" + "".join(
            f" AND {holds}" for holds, _ in short
        )
        sql = f"SELECT id FROM {source} WHERE {id} BETWEEN ? AND ? AND {condition} ORDER BY {id} DESC LIMIT ?"
        values = [*filter(None, [indexed]), *(pattern for _, pattern in short), limit]
        newest = min(before - 1, self._db.value("SELECT coalesce(max(id), 0) FROM entries"))
        # Reading the texts themselves takes long, so the bots' work gets its turn in between.
        step = _SEARCHED_AT_ONCE if short else _NO_ID
        ids: list[int] = []
        for top in range(newest, 0, -step):
            ids += self._db.column(sql, top - step + 1, top, *values)
            if len(ids) >= limit:
                break
            await asyncio.sleep(0)
        return self.with_ids(ids[:limit])[::-1]

    def add(self, entry: Entry, source: int | None = None) -> Entry:
        """`source` is the id of what it is a copy of: a row in Hermes' database, or a remote entry."""
        with self._db.transaction():
            entry = replace(entry, id=self._db.insert("entries", self._new_row(entry, source)))
            self._events.emit(ENTRY_CHANGED, entry)
            if entry.role is not Role.TOOL:
                unread = self._db.value("SELECT unread FROM chats WHERE id = ?", entry.chat)
                self._summarise(entry.chat, unread + self._is_for_person(entry))
        return entry

    def _is_for_person(self, entry: Entry) -> bool:
        if entry.role is Role.USER:
            return False
        turn = self._turns.find(entry.turn)
        return not turn or (turn.payload.is_echoed and not turn.payload.is_for_teammate)

    def add_history(self, entries: Sequence[tuple[Entry, int | None]]) -> None:
        """Add entries, each with its source, that are neither news nor unread. Follow them with `reset`."""
        self._db.insert("entries", *starmap(self._new_row, entries))

    def sources(self, chat: str) -> set[int]:
        return set(self._db.column("SELECT source FROM entries WHERE chat = ? AND source IS NOT NULL", chat))

    def insert_history(self, chat: str, earlier: Sequence[tuple[Entry, int]]) -> None:
        """Put copies, each with its source, among a chat's entries in the order of their sources."""
        sources = self._db.column("SELECT source FROM entries WHERE chat = ? ORDER BY id", chat)
        present = zip(self._entries.where("chat = ? ORDER BY id", chat), sources, strict=True)
        # An entry that is no copy stays behind the one that it follows.
        merged = list(heapq.merge(present, earlier, key=lambda pair: pair[1] or 0))
        with self._db.transaction():
            self._entries.delete("chat = ?", chat)
            self.add_history(merged)
            self.reset(chat)

    def _new_row(self, entry: Entry, source: int | None) -> dict[str, object]:
        return self._entries.encode(entry) | {"id": None, "source": source, "searched": _searched(entry)}

    def add_notice(self, chat: str, text: str, turn: Turn | None = None) -> None:
        """Add a line in Retinue's own words. With a turn, it says how that one ended."""
        data = EntryData(state=turn.state, reason=turn.reason) if turn else EntryData()
        self.add(Entry(ChatId(chat), Role.NOTICE, RETINUE, text, turn.id if turn else None, data))

    def amend(self, entry: Entry, *, announce: bool = True) -> None:
        with self._db.transaction():
            self._entries.update(entry)
            self._db.run("UPDATE entries SET searched = ? WHERE id = ?", _searched(entry), entry.id)
            if announce:
                self._events.emit(ENTRY_CHANGED, entry)

    def show_prompt(self, turn: Turn) -> None:
        """Put a turn's message in its chat, once. Hermes' copy lacks its author and has our additions."""
        shown = "SELECT 1 FROM entries WHERE turn = ? AND role = 'user'"
        is_message = turn.author not in (RETINUE, HERMES) and (turn.text or turn.payload.files)
        if is_message and turn.payload.is_echoed and not self._db.value(shown, turn.id):
            data = EntryData(kind=turn.kind, attachments=turn.payload.files)
            self.add(Entry(turn.chat, Role.USER, turn.author, turn.text, turn.id, data))

    def link_prompt(self, turn: str, source: int) -> None:
        """Note which stored message a turn's message, which was shown before it was copied, stands for."""
        self._db.run("UPDATE entries SET source = ? WHERE turn = ? AND role = 'user'", source, turn)

    def link(self, entry: Entry, source: int) -> None:
        self._db.run("UPDATE entries SET source = ? WHERE id = ?", source, entry.id)

    def _show_ending(self, turn: Turn) -> None:
        """A message that ended in the queue waits for the running turn, whose reply belongs above it."""
        if not turn.started and turn.payload.lane == "" and self._turns.is_behind_started(turn):
            return
        has_notice = "SELECT 1 FROM entries WHERE turn = ? AND role = 'notice'"
        waited = [
            one
            for one in self._turns.ended_behind(turn)
            if not (one.progress.retry or self._db.value(has_notice, one.id))
        ]
        for ended in (turn, *waited):
            if ended.detail and ended.payload.is_shown and self.find(ended.chat):
                self.show_prompt(ended)
                self.add_notice(ended.chat, ended.detail, ended)

    def cut(self, id: str, source: int) -> None:
        """Remove the copies of `source` and of what followed it, with the turns that began among them."""
        turns = "SELECT turn FROM entries WHERE chat = ?1 AND source >= ?2 AND role = 'user'"
        self._remove(id, f"source >= ?2 OR turn IN ({turns})", source)

    def remove(self, id: str, entries: Collection[Entry]) -> None:
        self._remove(id, f"id {IN_LIST}", to_json([entry.id for entry in entries]))

    def _remove(self, id: str, condition: str, value: object) -> None:
        if self._entries.delete(f"chat = ?1 AND ({condition})", id, value):
            self._db.run("UPDATE chats SET unread = 0 WHERE id = ?", id)
            self.reset(id)

    def clear(self, id: str) -> None:
        """Remove all of a chat's entries, and forget its session."""
        self._entries.delete("chat = ?", id)
        self._db.run("UPDATE chats SET imported = 0, session = NULL, unread = 0 WHERE id = ?", id)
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
