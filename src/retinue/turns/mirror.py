"""Copies each chat's Hermes session into its entries.

Hermes' database stays the record, whoever wrote the turn. The copy adds who said what, drops what
compaction repeats and what the person has undone, and makes a page of any chat cost the same.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from ..hermes.profiles import Profile
from ..hermes.secrets import Secrets
from ..hermes.sessions import Message, read_sessions, sessions_stamp
from ..store.database import Database, Row
from .chats import ENTRY, Chats
from .seen import Seen
from .states import STARTED
from .turn import HERMES, ROUTINE, USER, Turn, is_silence

_BATCH = 1000
_CALLS_AT_ONCE = 100
_ANNOUNCED = 200
_TOOL_TEXT = 4000


def shorten(text: str) -> str:
    return text if len(text) <= _TOOL_TEXT else f"{text[:_TOOL_TEXT]}… ({len(text):,} characters in all)"


@dataclass
class _Pass:
    chat: str
    bot: str
    secrets: Secrets
    turn: Turn | None  # The turn whose rows come next.
    prompt_due: bool
    announce: bool
    quiet: list[Row] = field(default_factory=list)  # Without `announce`, entries to store together.


class Mirror:
    def __init__(self, db: Database, chats: Chats) -> None:
        self._db, self._chats = db, chats
        self._stamps: dict[str, Any] = {}
        # Chats in which another program has run a turn that our worker has not seen.
        self.changed_elsewhere: set[str] = set()

    async def catch_up(self, profile: Profile, chat: str) -> None:
        """Copy the turns made elsewhere. A turn of ours is copied when it ends."""
        started = f"SELECT 1 FROM turns WHERE state IN {STARTED} AND chat = ? AND kind != '{ROUTINE}'"
        # The history that a chat had before Retinue first saw it is neither news nor unread.
        news = chat in self._stamps or bool(self._db.scalar("SELECT imported FROM chats WHERE id = ?", chat))
        while (stamp := sessions_stamp(profile.home)) != self._stamps.get(chat):
            if self._db.row(started, chat) or not self._chats.find(chat):
                return
            if self._copy(profile, chat, None, _BATCH, news=news):
                self._stamps[chat] = stamp
            await asyncio.sleep(0)

    def copy_turn(self, profile: Profile, turn: Turn) -> None:
        self._copy(profile, turn.chat, turn, 1 << 60, news=True)

    def _copy(self, profile: Profile, id: str, turn: Turn | None, batch: int, *, news: bool) -> bool:
        """True if nothing is left to copy."""
        with read_sessions(profile.home) as sessions, self._db.transaction():
            chat = self._chats.get(id)
            lineage = (
                sessions.lineage(chat["title"], None if chat["title"] else chat["session"])
                if sessions
                else []
            )
            if chat["title"] and chat["session"] and chat["session"] not in lineage:
                chat = self._forget(id)
            if not sessions or not lineage:
                return True
            seen, newest = Seen(self._db, sessions, id), sessions.newest()
            if undone := seen.forget_undone(lineage):
                self._chats.cut(id, undone)
                self.changed_elsewhere.add(id)
            upto = min(newest, chat["imported"] + batch)
            messages = sessions.messages(lineage, chat["imported"], upto)
            announce = bool(turn) or (news and upto == newest and len(messages) <= _ANNOUNCED)
            current = _Pass(id, profile.name, profile.secrets, turn, bool(turn), announce)
            for message in messages:
                if (turn or not message.withdrawn) and seen.is_new(message):
                    self._copy_message(current, message)
            self._db.insert_all("entries", current.quiet)
            # A database that was restored from a backup has fewer rows than were copied.
            if messages or not chat["imported"] <= newest <= upto or not chat["session"]:
                self._db.update("chats", id, {"imported": upto, "session": chat["session"] or lineage[0]})
            if messages and not announce:
                self._chats.reset(id)
            return upto == newest

    def _forget(self, id: str) -> Row:
        """The person deleted or renamed the session in Hermes."""
        for table in ("entries", "seen_rows"):
            self._db.run(f"DELETE FROM {table} WHERE chat = ?", id)
        self._db.update("chats", id, {"imported": 0, "session": None, "unread": 0})
        self._chats.reset(id)
        self.changed_elsewhere.add(id)
        return self._chats.get(id)

    def _copy_message(self, current: _Pass, message: Message) -> None:
        def add(role: str, author: str, text: str, **data: Any) -> None:
            entry: Row = {"chat": current.chat, "role": role, "author": author, "text": text, "data": data}
            entry |= {"turn": current.turn and current.turn.id, "at": message.at, "source": message.id}
            if current.announce:
                self._chats.add(**entry)
            else:
                current.quiet.append(entry)

        text = current.secrets.hide(message.text)
        if message.role == "user" and text:
            if current.prompt_due:
                current.prompt_due = False
                if current.turn and current.turn.author == HERMES and not message.hidden:
                    add("user", HERMES, text)
                elif current.turn:
                    self._chats.trace_prompt(current.turn.id, message.id)
            elif not message.hidden and not text.startswith("[System:"):
                current.turn = None
                self.changed_elsewhere.add(current.chat)
                add("user", USER, text)
        elif message.role == "assistant" and not message.hidden:
            if not is_silence(text):
                add("assistant", f"@{current.bot}", text)
            for call in message.calls:
                arguments = shorten(current.secrets.hide(call.arguments))
                add("tool", f"@{current.bot}", "", call=call.id, name=call.name, arguments=arguments)
        elif message.role == "tool":
            self._add_result(current, message.answers, shorten(text))

    def _add_result(self, current: _Pass, call: str | None, text: str) -> None:
        for unstored in reversed(current.quiet[-_CALLS_AT_ONCE:]):
            if unstored["data"].get("call") == call and not unstored["text"]:
                unstored["text"] = text
                return
        recent = f"SELECT {ENTRY} FROM entries WHERE chat = ? ORDER BY id DESC LIMIT {_CALLS_AT_ONCE}"
        call_of = f"SELECT * FROM ({recent}) WHERE json_extract(data, '$.call') = ? AND text = '' LIMIT 1"
        if entry := self._db.row(call_of, current.chat, call):
            self._chats.amend(entry, text=text, announce=current.announce)
