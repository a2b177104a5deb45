"""What is kept for each chat, and when a sticker may go there."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from .settings import Settings
from .store import Store

RECENT = 5
# Hermes reports a forum's General topic as thread 1, which Telegram refuses.
GENERAL_TOPIC = 1
CHAT_ID = re.compile(r"-?[1-9][0-9]{0,18}")
MUTED = "Stickers are off in this chat. Only a person can switch them on, with /stickers on."

# A gap is a number of messages, the bot's included.
Pace = int | Literal["off", "on_request"]


@dataclass(frozen=True)
class Chat:
    id: str
    muted: bool = False
    on_request: bool = False
    gap: int | None = None
    sent_at: float = 0
    messages_since: int = 0
    wait_until: float = 0
    # The uids of the last stickers sent, oldest first.
    recent: tuple[str, ...] = ()
    # When the bot last reacted to a message. Reactions and stickers share one pace.
    reacted_at: float = 0

    @property
    def is_direct(self) -> bool:
        return is_direct(self.id)


def is_direct(chat_id: str) -> bool:
    """Tell whether the chat is with one person.

    Telegram gives people positive ids, and groups and channels negative ones.
    """
    return chat_id.isdecimal()


@dataclass(frozen=True)
class PacingRules:
    """A chat's own choices combined with the owner's and the settings."""

    off: bool
    on_request: bool
    gap: int
    cooldown: float


def rules_for(chat: Chat, shared: Pace | None, settings: Settings) -> PacingRules:
    gap = shared if isinstance(shared, int) else settings.min_messages_between
    if chat.gap is not None:
        # A group can ask for fewer stickers than the owner allows, never for more.
        gap = chat.gap if chat.is_direct else max(gap, chat.gap)
    on_request = chat.on_request or shared == "on_request"
    if on_request and chat.is_direct:
        gap = 0
    return PacingRules(chat.muted or shared == "off", on_request, gap, settings.cooldown_seconds)


def blocked_reason(chat: Chat, rules: PacingRules, now: float) -> str | None:
    """Return why no sticker or reaction may go to this chat now."""
    if chat.muted:
        return MUTED
    if rules.off:
        return "The owner has switched stickers off in groups."
    if now < chat.wait_until:
        return f"Telegram asks this bot to wait {math.ceil(chat.wait_until - now)} s in this chat."
    last = max(chat.sent_at, chat.reacted_at)
    if last and (chat.messages_since < rules.gap or 0 <= now - last < rules.cooldown):
        return "It is too soon after the last sticker or reaction. Answer in words, and do not explain why."
    return None


class Chats:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, chat_id: str) -> Chat:
        rows = self._store.run("SELECT * FROM chats WHERE id = ?", chat_id)
        if not rows:
            return Chat(chat_id)
        row: dict[str, Any] = dict(rows[0])
        row["recent"] = tuple(json.loads(row["recent"]))
        return Chat(**row)

    def update(self, chat_id: str, **changes: Any) -> None:
        with self._store.transaction():
            row = vars(replace(self.get(chat_id), **changes))
            row = row | {"recent": json.dumps(row["recent"])}
            marks = ", ".join("?" * len(row))
            self._store.run(f"REPLACE INTO chats ({', '.join(row)}) VALUES ({marks})", *row.values())

    def muted(self) -> list[str]:
        return [row["id"] for row in self._store.run("SELECT id FROM chats WHERE muted ORDER BY id")]

    def count_message(self, chat_id: str) -> None:
        """Count a message toward the chat's pace.

        Only a chat that has had a sticker or a setting has a row, so strangers leave no trace.
        """
        self._store.run("UPDATE chats SET messages_since = messages_since + 1 WHERE id = ?", chat_id)

    def migrate(self, old_id: str, new_id: str) -> None:
        with self._store.transaction():
            if self.get(old_id).muted:
                self._store.run("UPDATE chats SET muted = 1 WHERE id = ?", new_id)
            self._store.run("UPDATE OR IGNORE chats SET id = ? WHERE id = ?", new_id, old_id)
            self._store.run("DELETE FROM chats WHERE id = ?", old_id)

    def shared_pace(self, direct: bool) -> Pace | None:
        """The pace that the owner set in words for all direct chats, or for all groups."""
        pace: Pace | None = self._store.get("pace.direct" if direct else "pace.groups")
        return pace

    def set_shared_pace(self, direct: bool, pace: Pace | None) -> None:
        self._store.set("pace.direct" if direct else "pace.groups", pace)

    def rules(self, chat: Chat, settings: Settings) -> PacingRules:
        return rules_for(chat, self.shared_pace(chat.is_direct), settings)
