"""The entries that a chat shows: messages, tool calls and notices."""

from __future__ import annotations

import heapq
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import starmap

from typing_extensions import TypedDict

from ..identifiers import HERMES, RETINUE, Author, ChatId
from ..store.database import IN_LIST, Database, to_json
from ..store.events import Events, EventType
from ..store.search import searched
from ..store.tables import Table
from .chats import Chats
from .payloads import Attachment
from .queue import TURN_FINISHED
from .states import Kind
from .table import Turns
from .turn import Turn

_NO_ID = 1 << 62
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


ENTRY_CHANGED = EventType[Entry]("entry")


def _searched(entry: Entry) -> str | None:
    return searched(entry.role, entry.text, to_json(entry.data))


class Entries:
    def __init__(self, db: Database, events: Events, turns: Turns, chats: Chats) -> None:
        self._db, self._events, self._turns, self._chats = db, events, turns, chats
        self._table = Table(db, "entries", Entry, as_json=["data"])
        events.on(TURN_FINISHED, self._show_ending)

    def page(self, chat: str, before: int | None, limit: int) -> tuple[list[Entry], bool]:
        """The newest entries before an id, oldest first, and whether there are older ones."""
        before = max(0, min(before or _NO_ID, _NO_ID))
        found = self._table.where("chat = ? AND id < ? ORDER BY id DESC LIMIT ?", chat, before, limit + 1)
        return found[:limit][::-1], len(found) > limit

    def id_after(self, chat: str, entry: int, skipped: int) -> int | None:
        """The id of the entry that follows `entry` and `skipped` others, if there is one."""
        sql = "SELECT id FROM entries WHERE chat = ? AND id > ? ORDER BY id LIMIT 1 OFFSET ?"
        found: int | None = self._db.value(sql, chat, entry, skipped)
        return found

    def newest_id(self, chat: str, up_to: int) -> int:
        return int(self._db.value("SELECT max(id) FROM entries WHERE chat = ? AND id <= ?", chat, up_to) or 0)

    def with_ids(self, ids: Collection[int]) -> list[Entry]:
        return self._table.where(f"id {IN_LIST} ORDER BY id", to_json(list(ids)))

    def of_turn(self, turn: Turn, role: Role) -> list[Entry]:
        return self._table.where("turn = ? AND +chat = ? AND role = ? ORDER BY id", turn.id, turn.chat, role)

    def turns_after(self, chat: str, after: int) -> set[str]:
        """The turns that have an entry after that one."""
        sql = "SELECT turn FROM entries WHERE chat = ? AND id > ? AND turn IS NOT NULL"
        return set(self._db.column(sql, chat, after))

    def newest_after(self, chat: str, after: int, limit: int) -> list[Entry]:
        """The newest entries after that one, newest first."""
        return self._table.where("chat = ? AND id > ? ORDER BY id DESC LIMIT ?", chat, after, limit)

    def messages_of(self, turns: Collection[str], chat: str, after: int) -> list[Entry]:
        """The turns' entries after that one, without their tool calls, newest first."""
        chosen = f"turn {IN_LIST} AND +chat = ? AND id > ? AND role != 'tool' ORDER BY id DESC"
        return self._table.where(chosen, to_json(list(turns)), chat, after)

    def unread_by(self, reader: Author, chat: str, after: int, limit: int) -> tuple[list[Entry], int]:
        """The newest messages of others after that entry, oldest first, and how many there are in all."""
        unread = "chat = ? AND id > ? AND role != 'notice' AND author != ?"
        found = self._table.where(f"{unread} ORDER BY id DESC LIMIT ?", chat, after, reader, limit)
        return found[::-1], self._db.value(
            f"SELECT count(*) FROM entries WHERE {unread}", chat, after, reader
        )

    def last_prompt_is_ours(self, chat: str) -> bool:
        last = self._table.first("chat = ? AND role = 'user' ORDER BY id DESC", chat)
        return last is None or last.turn is not None

    def last_message_of(self, author: Author, chat: str) -> Entry | None:
        return self._table.first("chat = ? AND role = 'user' AND author = ? ORDER BY id DESC", chat, author)

    def last_of_work(self, chat: str) -> Entry | None:
        """The newest entry that belongs to a turn, unless that was only a command."""
        is_work = f"(SELECT kind FROM turns WHERE id = entries.turn) != '{Kind.COMMAND}'"
        return self._table.first(f"chat = ? AND {is_work} ORDER BY id DESC", chat)

    def since(self, chat: str, first: Entry) -> list[Entry]:
        """That entry and all after it."""
        return self._table.where("chat = ? AND id >= ? ORDER BY id", chat, first.id)

    def source_of(self, entry: Entry) -> int | None:
        source: int | None = self._db.value("SELECT source FROM entries WHERE id = ?", entry.id)
        return source

    def call_without_result(self, chat: str, call: str | None) -> Entry | None:
        unanswered = "chat = ? AND role = 'tool' AND text = '' AND json_extract(data, '$.call') = ?"
        return self._table.first(f"{unanswered} ORDER BY id DESC", chat, call)

    def attachment_ids(self, chat: str | None = None) -> set[str]:
        """Those in one chat, or in all."""
        files = "SELECT json_extract(value, '$.id') FROM entries, json_each(data, '$.attachments')"
        return set(self._db.column(f"{files} WHERE {_HAS_FILES} AND +chat = coalesce(?, chat)", chat))

    def add(self, entry: Entry, source: int | None = None) -> Entry:
        """`source` is the id of what it is a copy of: a row in Hermes' database, or a remote entry."""
        with self._db.transaction():
            entry = replace(entry, id=self._db.insert("entries", self._new_row(entry, source)))
            self._events.emit(ENTRY_CHANGED, entry)
            if entry.role is not Role.TOOL:
                self._chats.note_message(entry.chat, is_unread=self._is_for_person(entry))
        return entry

    def _is_for_person(self, entry: Entry) -> bool:
        if entry.role is Role.USER:
            return False
        turn = self._turns.find(entry.turn)
        return not turn or (turn.payload.is_echoed and not turn.payload.is_for_teammate)

    def add_history(self, entries: Sequence[tuple[Entry, int | None]]) -> None:
        """Add entries, each with its source, that are neither news nor unread. Then reset the chat."""
        self._db.insert("entries", *starmap(self._new_row, entries))

    def sources(self, chat: str) -> set[int]:
        return set(self._db.column("SELECT source FROM entries WHERE chat = ? AND source IS NOT NULL", chat))

    def insert_history(self, chat: str, earlier: Sequence[tuple[Entry, int]]) -> None:
        """Put copies, each with its source, among a chat's entries in the order of their sources."""
        sources = self._db.column("SELECT source FROM entries WHERE chat = ? ORDER BY id", chat)
        present = zip(self._table.where("chat = ? ORDER BY id", chat), sources, strict=True)
        # An entry that is no copy stays behind the one that it follows.
        merged = list(heapq.merge(present, earlier, key=lambda pair: pair[1] or 0))
        with self._db.transaction():
            self._table.delete("chat = ?", chat)
            self.add_history(merged)
            self._chats.reset(chat)

    def _new_row(self, entry: Entry, source: int | None) -> dict[str, object]:
        return self._table.encode(entry) | {"id": None, "source": source, "searched": _searched(entry)}

    def add_notice(self, chat: str, text: str, turn: Turn | None = None) -> None:
        """Add a line in Retinue's own words. With a turn, it says how that one ended."""
        data = EntryData(state=turn.state, reason=turn.reason) if turn else EntryData()
        self.add(Entry(ChatId(chat), Role.NOTICE, RETINUE, text, turn.id if turn else None, data))

    def amend(self, entry: Entry, *, announce: bool = True) -> None:
        with self._db.transaction():
            self._table.update(entry)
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
            if ended.detail and ended.payload.is_shown and self._chats.find(ended.chat):
                self.show_prompt(ended)
                self.add_notice(ended.chat, ended.detail, ended)

    def cut(self, chat: str, source: int) -> None:
        """Remove the copies of `source` and of what followed it, with the turns that began among them."""
        turns = "SELECT turn FROM entries WHERE chat = ?1 AND source >= ?2 AND role = 'user'"
        self._remove(chat, f"source >= ?2 OR turn IN ({turns})", source)

    def remove(self, chat: str, entries: Collection[Entry]) -> None:
        self._remove(chat, f"id {IN_LIST}", to_json([entry.id for entry in entries]))

    def _remove(self, chat: str, condition: str, value: object) -> None:
        if self._table.delete(f"chat = ?1 AND ({condition})", chat, value):
            self._chats.note_removal(chat)

    def clear(self, chat: str) -> None:
        """Remove all of a chat's entries, and forget its session."""
        self._table.delete("chat = ?", chat)
        self._chats.note_import(chat, None, 0)
        self._chats.note_removal(chat)
