"""The Telegram messages that the gateway has lately received, whether or not Hermes answers them."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from itertools import chain

from .chats import Chats, is_direct

_CHATS, _MESSAGES = 512, 64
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
    def __init__(self, chats: Chats) -> None:
        self._chats = chats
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
        self._chats.count_message(message.chat_id)

    def newest_first(self, chat_id: str) -> list[Message]:
        with self._lock:
            return list(reversed(self._messages.get(chat_id, ())))

    def take_pack_names(self, chat_id: str) -> list[str]:
        """The packs of the stickers sent in this direct chat since the last call, oldest first."""
        packs = []
        with self._lock:
            for message in self._messages.get(chat_id, ()) if is_direct(chat_id) else ():
                if message.adds_pack and message.sticker and time.time() - message.at < _LEARN_WITHIN_SECONDS:
                    packs.append(message.sticker.pack)
                message.adds_pack = False
        return list(dict.fromkeys(packs))

    def follow_up(self, chat_id: str, thread_id: int | None, after: int, prompt: str) -> Message | None:
        """The message behind a follow-up turn, which Hermes labels with the first turn's message."""
        later = [m for m in self.newest_first(chat_id) if m.thread_id == thread_id and m.id > after]
        quoted = (message for message in later if message.text and message.text in prompt)
        # In a direct chat a message without text, such as a sticker, can only be from the same person.
        wordless = (message for message in later if not message.text and is_direct(chat_id))
        return next(chain(quoted, wordless), None)
