"""Copies each chat's Hermes session into its entries.

Hermes' database stays the record, whoever wrote the turn. The copy adds who said what, drops what
compaction repeats and what the owner has undone, and makes a page of any chat cost the same. It also keeps
what the owner saw a bot say and Hermes did not store, because the reply was cut short or a write failed.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from ..errors import RetinueError
from ..hermes.profiles import Profile
from ..hermes.sessions import STEERING, Message, read_sessions, sessions_stamp
from ..identifiers import HERMES, USER, Author
from ..store.database import Database
from ..store.tables import Cache
from ..text import without_spaces
from ..turns import steering
from ..turns.chats import RESTORED, Chat
from ..turns.core import BOT_REMOVED, BOT_RENAMED, Core
from ..turns.entries import Entry, EntryData, Role
from ..turns.queue import TURN_FINISHED
from ..turns.silence import answer, spoken
from ..turns.turn import Turn
from .seen_rows import SeenRows

_BATCH = 1000
_ANNOUNCED = 200
_TOOL_TEXT = 4000
_OPENING = 200
_MASKED_KEY = re.compile(r"[\w-]{4,}\.\.\.[\w-]{0,4}|\*\*\*")
# How Hermes tells a bot that background work has ended. It may do so before the last turn has been copied.
_HERMES_NOTICES = ("[IMPORTANT: Background process ", "[ASYNC DELEGATION ")


def _shorten(text: str) -> str:
    return text if len(text) <= _TOOL_TEXT else f"{text[:_TOOL_TEXT]}… ({len(text):,} characters in all)"


def _is_stored_form(stored: str, reply: str) -> bool:
    """Hermes stores a reply with its keys masked, as in `sk-or-...6789`."""
    pieces = _MASKED_KEY.split(stored[:_OPENING])
    return all(without_spaces(piece) in without_spaces(reply) for piece in pieces)


def _is_steering(message: Message) -> bool:
    return message.role == "user" and message.text.startswith(STEERING)


def expect_late_copy(db: Database, turn: Turn, prompt: str) -> None:
    """Have a later row with this prompt count as the ended turn's, and not as a further message."""
    if opening := without_spaces(prompt)[:_OPENING]:
        db.insert("unstored_turns", {"turn": turn.id, "chat": turn.chat, "opening": opening}, replace=True)


class Mirror:
    def __init__(self, core: Core) -> None:
        self._core, self._db, self._chats, self._entries = core, core.db, core.chats, core.entries
        self._stamps: Cache[str, object] = Cache(core.db)
        # Chats in which another program has run a turn that our worker has not seen.
        self.changed_elsewhere: set[str] = set()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        core.events.on(TURN_FINISHED, lambda turn: self._discard_draft(turn.id))
        core.events.on(BOT_REMOVED, lambda bot: self._stamps.pop(bot.name, None))
        core.events.on(BOT_RENAMED, lambda bot: self._stamps.pop(bot.old, None))

    def between_turns(self, chat: str) -> asyncio.Lock:
        """Held to add to a chat outside a turn, and by a turn from opening its chat until it has started.

        Rows that came in between would be missing from what the bot is sent, and be taken for its reply.
        """
        return self._locks.setdefault(chat, asyncio.Lock())

    def rebuild_prompts(self, bot: str) -> None:
        """Have each of a bot's chats opened afresh for its next turn. Hermes would keep its system prompt."""
        with self._db.transaction():
            for chat in self._chats.of_bot(bot):
                if chat.stamp != RESTORED:
                    self._chats.note_stamp(chat.id, "")
                self.changed_elsewhere.add(chat.id)

    def save_draft(self, turn: str, new_text: Mapping[int, str]) -> None:
        """Add to what a running turn has said, by the number of each part."""
        self._db.insert(
            "drafts", *({"turn": turn, "part": part, "text": text} for part, text in new_text.items())
        )

    def draft(self, turn: str) -> list[str]:
        parts: dict[int, list[str]] = {}
        for part, text in self._db.rows("SELECT part, text FROM drafts WHERE turn = ? ORDER BY rowid", turn):
            parts.setdefault(part, []).append(text)
        return ["".join(pieces).strip() for pieces in parts.values()]

    def _discard_draft(self, turn: str) -> None:
        self._db.run("DELETE FROM drafts WHERE turn = ?", turn)

    def record(self, profile: Profile, turn: Turn, prompt: str, said: Sequence[str]) -> None:
        """Put a started turn in its chat, as far as it got. `said` is what the owner saw the bot say."""
        if not self._chats.find(turn.chat):
            return
        self._entries.show_prompt(turn)
        was_stored = False
        # If Hermes' files cannot be read now, the turn must still end. A later pass copies its rows.
        with suppress(RetinueError, OSError):
            was_stored = self._copy(profile, turn.chat, turn, 1 << 60, news=True)[1]
        if not was_stored:
            expect_late_copy(self._db, turn, prompt)
        stored = without_spaces("".join(entry.text for entry in self._entries.of_turn(turn, Role.ASSISTANT)))
        for text in said:
            if without_spaces(text) not in stored:
                data = EntryData(partial=True)
                self._entries.add(
                    Entry(turn.chat, Role.ASSISTANT, Author.of_bot(turn.bot), text, turn.id, data)
                )
        self._discard_draft(turn.id)

    def record_answer(self, turn: Turn, streamed: Sequence[str], last: str) -> str:
        """Return all that a finished turn said. What Hermes has not stored of that is put in the chat."""
        if not self._chats.find(turn.chat):
            return answer([*streamed, last])
        said, last = [entry.text for entry in self._entries.of_turn(turn, Role.ASSISTANT)], spoken(last)
        # A plugin may have replaced the streamed words with silence, as for a reply that is only a sticker.
        if not last and not self._db.value("SELECT 1 FROM unstored_turns WHERE turn = ?", turn.id):
            return answer([*said, ""])
        if not (said and _is_stored_form(said[-1], last)):
            earlier = [
                text for text in map(spoken, streamed) if without_spaces(text) not in without_spaces(last)
            ]
            for text in filter(None, [last] if said else [*earlier, last]):
                self._entries.add(Entry(turn.chat, Role.ASSISTANT, Author.of_bot(turn.bot), text, turn.id))
            said = [*(said or earlier), last]
        return answer([*said[:-1], last])

    def take_unstored_turn(self, chat: str, prompt: str) -> Turn | None:
        """The ended turn whose prompt this is, if Hermes had not stored it at the time."""
        for id, opening in self._db.rows(
            "SELECT turn, opening FROM unstored_turns WHERE chat = ? ORDER BY rowid", chat
        ):
            if opening in without_spaces(prompt):
                self._db.run("DELETE FROM unstored_turns WHERE turn = ?", id)
                return self._core.turns.get(id)
        return None

    async def catch_up(self, profile: Profile, chat: str) -> None:
        """Copy the turns made elsewhere. A turn of ours is copied when it ends."""
        # The history that a chat had before Retinue first saw it is neither news nor unread.
        news = chat in self._stamps or bool((known := self._chats.find(chat)) and known.imported)
        while (stamp := sessions_stamp(profile.home)) != self._stamps.get(chat):
            if self._core.turns.is_busy(chat) or not self._chats.find(chat):
                return
            if self._copy(profile, chat, None, _BATCH, news=news)[0]:
                self._stamps[chat] = stamp
            await asyncio.sleep(0)

    def _copy(
        self, profile: Profile, id: str, turn: Turn | None, batch: int, *, news: bool
    ) -> tuple[bool, bool]:
        """Returns whether nothing is left to copy, and whether the turn's prompt was among the rows."""
        with read_sessions(profile.home) as sessions:
            chat = self._chats.get(id)
            lineage = sessions.lineage(chat.title, chat.session) if sessions else []
            if chat.title and chat.session and chat.session not in lineage:
                chat = self._start_over(chat)
            if not sessions or not lineage:
                return True, False
            seen, newest = SeenRows(self._db, sessions, id), sessions.newest()
            upto = min(newest, chat.imported + batch)
            messages = sessions.messages(lineage, chat.imported, upto)
            # A database that was restored from a backup has fewer rows than were copied.
            moved_on = messages or not chat.imported <= newest <= upto or not chat.session
            if not moved_on and not seen.is_newest_missing():
                return True, False
            announce = bool(turn) or (news and upto == newest and len(messages) <= _ANNOUNCED)
            with self._db.transaction():
                if undone := seen.forget_undone(lineage):
                    self._entries.cut(id, undone)
                    self.changed_elsewhere.add(id)
                copying = _Copying(self, self._core, profile, chat, turn, announce)
                copying.copy([one for one in messages if (turn or not one.withdrawn) and seen.note(one)])
                if turn and not copying.awaited:
                    # Hermes stores in order, so the prompts of earlier turns will not come any more.
                    self._db.run("DELETE FROM unstored_turns WHERE chat = ?", id)
                if moved_on:
                    self._chats.note_import(id, chat.session or lineage[0], upto)
                if messages and not announce:
                    self._chats.reset(id)
            return upto == newest, not copying.awaited

    def _start_over(self, chat: Chat) -> Chat:
        """Empty a chat whose session the owner has deleted or renamed in Hermes."""
        with self._db.transaction():
            SeenRows.forget_all(self._db, chat.id)
            self._entries.clear(chat.id)
        self.changed_elsewhere.add(chat.id)
        return self._chats.get(chat.id)


class _Copying:
    """One pass over a session's new messages. Without `announce`, its entries are stored together."""

    def __init__(
        self, mirror: Mirror, core: Core, profile: Profile, chat: Chat, turn: Turn | None, announce: bool
    ) -> None:
        self._mirror, self._core, self._entries = mirror, core, core.entries
        self._chat, self._announce = chat.id, announce
        self._secrets, self._bot = profile.secrets, Author.of_bot(chat.bot)
        self.awaited = turn  # The turn that has just ended, until its prompt comes.
        self._turn = turn  # The turn that the next messages belong to.
        self._shown: list[Entry] = []  # Its replies that are in the chat already.
        self._history: list[tuple[Entry, int]] = []
        self._calls: dict[str | None, int] = {}  # Where in the history each call without a result is.

    def _add(self, message: Message, role: Role, author: Author, text: str, data: EntryData) -> None:
        turn = self._turn.id if self._turn else None
        entry = Entry(self._chat, role, author, text, turn, data, message.at)
        if self._announce:
            self._entries.add(entry, message.id)
            return
        if "call" in data:
            self._calls[data["call"]] = len(self._history)
        self._history.append((entry, message.id))

    def copy(self, messages: Sequence[Message]) -> None:
        prompts = (one for one in reversed(messages) if one.role == "user" and not _is_steering(one))
        last_prompt = next(prompts, None)
        for message in messages:
            self._take(message, may_be_late=self._announce and not (self.awaited and message is last_prompt))
        self._entries.add_history(self._history)

    def _take(self, message: Message, *, may_be_late: bool) -> None:
        text = self._secrets.hide(message.text)
        if _is_steering(message):
            self._take_steering(message, text)
        elif message.role == "user" and text:
            self._take_prompt(message, text, may_be_late)
        elif message.role == "assistant" and not message.hidden:
            self._take_reply(message, text)
        elif message.role == "tool":
            self._take_result(message.answers, _shorten(text))

    def _take_prompt(self, message: Message, text: str, may_be_late: bool) -> None:
        if late := may_be_late and self._mirror.take_unstored_turn(self._chat, message.text):
            self._turn, self._shown = late, self._entries.of_turn(late, Role.ASSISTANT)
            self._entries.show_prompt(late)
            self._entries.link_prompt(late.id, message.id)
            self.awaited = None if self.awaited and self.awaited.id == late.id else self.awaited
        elif turn := self.awaited:
            self._turn, self._shown, self.awaited = turn, [], None
            if turn.author == HERMES and not message.hidden:
                self._add(message, Role.USER, HERMES, text, {})
            else:
                self._entries.link_prompt(turn.id, message.id)
        elif not message.hidden and not text.startswith("[System:"):
            self._turn, self._shown = None, []
            self._mirror.changed_elsewhere.add(self._chat)
            self._add(message, Role.USER, HERMES if text.startswith(_HERMES_NOTICES) else USER, text, {})

    def _take_steering(self, message: Message, text: str) -> None:
        """One row holds all the messages that joined a turn after the same step."""
        joined = steering.joined_to(self._core, self._turn) if self._turn else []
        unshown = [turn for turn in joined if not self._entries.of_turn(turn, Role.USER)]
        for turn in unshown:
            if turn.progress.after_parts == unshown[0].progress.after_parts:
                self._entries.show_prompt(turn)
                self._entries.link_prompt(turn.id, message.id)
        if not self._turn:  # It is part of a history that is read for the first time.
            self._add(message, Role.USER, USER, text.removeprefix(STEERING), {})

    def _take_reply(self, message: Message, text: str) -> None:
        text = spoken(text)
        if text and (
            same := next((e for e in self._shown if without_spaces(e.text) in without_spaces(text)), None)
        ):
            self._shown.remove(same)
            self._entries.amend(replace(same, text=text, data={}))
            self._entries.link(same, message.id)
        elif text:
            self._add(message, Role.ASSISTANT, self._bot, text, {})
        for call in message.calls:
            data = EntryData(
                call=call.id, name=call.name, arguments=_shorten(self._secrets.hide(call.arguments))
            )
            self._add(message, Role.TOOL, self._bot, "", data)

    def _take_result(self, call: str | None, text: str) -> None:
        if (index := self._calls.pop(call, None)) is not None:
            called, source = self._history[index]
            self._history[index] = replace(called, text=text), source
        elif entry := self._entries.call_without_result(self._chat, call):
            self._entries.amend(replace(entry, text=text), announce=self._announce)
