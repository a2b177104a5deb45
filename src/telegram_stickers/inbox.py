"""The Telegram messages that the gateway has lately received, whether or not Hermes answers them.

Their text stays in memory. Their stickers are stored, because the turn may run in another process.
"""

from __future__ import annotations

import threading
import time
from collections import OrderedDict, deque
from dataclasses import astuple, dataclass, field
from itertools import chain

from .chats import Chats, is_direct
from .store import Store

_CHATS, _MESSAGES = 512, 64
_MOST_STORED, _SECONDS_STORED = 4096, 86_400
_LEARN_WITHIN_SECONDS = 3600
TEXT_CHARACTERS = 80


@dataclass(frozen=True)
class ReceivedSticker:
    uid: str
    pack: str


@dataclass
class Message:
    chat_id: str
    id: int
    thread_id: int | None = None
    # Just enough of its text to tell which message a turn answers.
    text: str = ""
    sticker: ReceivedSticker | None = None
    replies_to: ReceivedSticker | None = None
    # True for a regular sticker that was not forwarded, until its pack has been considered.
    adds_pack: bool = False
    at: float = field(default_factory=time.time)


class Inbox:
    def __init__(self, chats: Chats, store: Store) -> None:
        self._chats, self._store = chats, store
        self._messages: OrderedDict[str, deque[Message]] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, message: Message) -> None:
        """Remember and count a message, once however often it is reported."""
        with self._lock:
            seen = self._messages.setdefault(message.chat_id, deque(maxlen=_MESSAGES))
            if any(other.id == message.id for other in seen):
                return
            seen.append(message)
            self._messages.move_to_end(message.chat_id)
            if len(self._messages) > _CHATS:
                self._messages.popitem(last=False)
        if message.sticker or message.replies_to:
            self._store_stickers(message)
        self._chats.count_message(message.chat_id)

    def newest_first(self, chat_id: str) -> list[Message]:
        with self._lock:
            return list(reversed(self._messages.get(chat_id, ())))

    def _store_stickers(self, message: Message) -> None:
        own, replied = (
            astuple(one) if one else (None, None) for one in (message.sticker, message.replies_to)
        )
        with self._store.transaction():
            self._store.run(
                "REPLACE INTO received_stickers VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                *(message.chat_id, message.id, *own, *replied, message.adds_pack, message.at),
            )
            self._store.run(
                "DELETE FROM received_stickers "
                "WHERE at < ? OR rowid <= (SELECT max(rowid) FROM received_stickers) - ?",
                *(time.time() - _SECONDS_STORED, _MOST_STORED),
            )

    def with_stickers(self, chat_id: str) -> list[Message]:
        """The chat's messages that are stickers or reply to one, newest first, without their text."""
        return [
            Message(
                chat_id,
                row["message_id"],
                sticker=ReceivedSticker(row["uid"], row["pack"]) if row["uid"] else None,
                replies_to=(
                    ReceivedSticker(row["replied_uid"], row["replied_pack"]) if row["replied_uid"] else None
                ),
                adds_pack=bool(row["adds_pack"]),
                at=row["at"],
            )
            for row in self._store.run(
                "SELECT * FROM received_stickers WHERE chat_id = ? ORDER BY rowid DESC LIMIT ?",
                chat_id,
                _MESSAGES,
            )
        ]

    def take_pack_names(self, chat_id: str) -> list[str]:
        """The packs of the stickers sent in this direct chat since the last call, oldest first."""
        new = [one for one in self.with_stickers(chat_id) if one.adds_pack] if is_direct(chat_id) else []
        for message in new:
            self._store.run(
                "UPDATE received_stickers SET adds_pack = 0 WHERE chat_id = ? AND message_id = ?",
                chat_id,
                message.id,
            )
        fresh = (one for one in reversed(new) if time.time() - one.at < _LEARN_WITHIN_SECONDS)
        return list(dict.fromkeys(one.sticker.pack for one in fresh if one.sticker))

    def follow_up(self, chat_id: str, thread_id: int | None, after: int, prompt: str) -> Message | None:
        """The message behind a follow-up turn, which Hermes labels with the first turn's message."""
        later = [m for m in self.newest_first(chat_id) if m.thread_id == thread_id and m.id > after]
        quoted = (message for message in later if message.text and message.text in prompt)
        # In a direct chat a message without text, such as a sticker, can only be from the same person.
        wordless = (message for message in later if not message.text and is_direct(chat_id))
        return next(chain(quoted, wordless), None)
