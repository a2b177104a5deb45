"""People's reactions to the bot's messages: reported to the agent once, and counted as votes on stickers.

Telegram's update gives only the id of the message, not its author, topic or content. So the bot's own
messages are recorded as they are sent.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from .chats import is_direct
from .inbox import TEXT_CHARACTERS
from .store import Store

MOST_MESSAGES = 20_000
MOST_REACTIONS_IN_A_CHAT = 500
_MOST_EXCERPTS = 2048
_VOTES = {"👍": 1, "❤": 1, "👎": -1}

_IS_MESSAGE = "bot_id = ? AND chat_id = ? AND message_id = ?"


class MessageKey(NamedTuple):
    """A message's identity. Each bot numbers the messages of its direct chats on its own."""

    bot_id: str
    chat_id: str
    message_id: int


class Reaction(NamedTuple):
    """One person's emoji on one message. `excerpt` is empty for a message from before a restart."""

    emoji: str
    sticker_uid: str | None
    excerpt: str


class Reactions:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Text stays off the disk, so that deleting a session in Hermes leaves none of it here.
        # Only a reaction has its excerpt stored, until it is reported: the turn may run in another process.
        self._excerpts: OrderedDict[MessageKey, str] = OrderedDict()
        self._lock = threading.Lock()

    def record_sent(
        self, key: MessageKey, thread_id: int | None, *, sticker_uid: str | None = None, text: str = ""
    ) -> None:
        """Record a message that the bot has sent or edited. Outside topics, `thread_id` is None."""
        with self._lock:
            self._excerpts[key] = " ".join(text.split())[:TEXT_CHARACTERS]
            if len(self._excerpts) > _MOST_EXCERPTS:
                self._excerpts.popitem(last=False)
        run = self._store.run
        with self._store.transaction():
            run("INSERT OR IGNORE INTO sent_messages VALUES (?, ?, ?, ?, ?)", *key, thread_id, sticker_uid)
            run(
                "DELETE FROM sent_messages WHERE rowid <= (SELECT max(rowid) FROM sent_messages) - ?",
                MOST_MESSAGES,
            )

    def record(self, key: MessageKey, user_id: str, emojis: Sequence[str]) -> None:
        """Replace a person's reaction to a message, if the message is the bot's. No emoji takes it back."""
        run, emoji = self._store.run, " ".join(emojis)
        with self._store.transaction():
            messages = run(f"SELECT thread_id, sticker_uid FROM sent_messages WHERE {_IS_MESSAGE}", *key)
            run(
                f"DELETE FROM reactions WHERE {_IS_MESSAGE} AND user_id = ? AND emoji != ?",
                *key,
                user_id,
                emoji,
            )
            if not (messages and emojis):
                return
            thread_id, uid = messages[0]
            vote = sum({_VOTES.get(each.removesuffix("\ufe0f"), 0) for each in emojis}) if uid else 0
            run(
                "INSERT OR IGNORE INTO reactions VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?)",
                *(*key, thread_id, uid, user_id, emoji, vote, self._excerpts.get(key, "")),
            )
            run(
                "DELETE FROM reactions WHERE rowid IN "
                "(SELECT rowid FROM reactions WHERE chat_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                *(key.chat_id, MOST_REACTIONS_IN_A_CHAT),
            )

    def take_unreported(self, chat_id: str, thread_id: int | None) -> list[Reaction]:
        """Return the reactions in this topic that the agent has not been told of, oldest first."""
        # In a direct chat, Hermes can file a message that is in no topic under the newest one.
        where = "chat_id = ? AND NOT reported AND (thread_id IS ? OR thread_id IS NULL AND ?)"
        run, parameters = self._store.run, (chat_id, thread_id, is_direct(chat_id))
        # Most turns have none, and need no write lock.
        if not run(f"SELECT 1 FROM reactions WHERE {where} LIMIT 1", *parameters):
            return []
        with self._store.transaction():
            rows = run(f"SELECT * FROM reactions WHERE {where} ORDER BY rowid", *parameters)
            run(f"UPDATE reactions SET reported = 1, excerpt = '' WHERE {where}", *parameters)
            run("DELETE FROM reactions WHERE chat_id = ? AND reported AND NOT vote", chat_id)
        return [Reaction(row["emoji"], row["sticker_uid"], row["excerpt"]) for row in rows]

    def votes(self, chat_id: str) -> dict[str, int]:
        """Return likes less dislikes in this chat, by uid, for each sticker where they do not cancel out."""
        rows = self._store.run(
            "SELECT sticker_uid, sum(vote) AS total FROM reactions WHERE chat_id = ? "
            "GROUP BY sticker_uid HAVING total ORDER BY abs(total) DESC, max(rowid) DESC",
            chat_id,
        )
        return {row["sticker_uid"]: row["total"] for row in rows}

    def reset_votes(self, chat_id: str) -> None:
        self._store.run("DELETE FROM reactions WHERE chat_id = ? AND vote", chat_id)

    def migrate(self, old_id: str, new_id: str) -> None:
        """Move a group's reactions to its supergroup, whose message ids start again and must not collide."""
        self._store.run(
            "UPDATE OR IGNORE reactions SET chat_id = ?, message_id = -message_id WHERE chat_id = ?",
            *(new_id, old_id),
        )
