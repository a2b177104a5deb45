"""Everything that needs the person, in one list."""

from __future__ import annotations

import inspect
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..errors import Conflict, NotFound, RetinueError
from ..store.database import Database, Row
from ..store.events import Events


@dataclass(frozen=True)
class Action:
    # Given the item and what the person sent with the action. It may be async.
    run: Callable[[Row, Row], object]
    owner: bool = False  # The CLI's token is not enough.


DISMISS = Action(lambda item, form: None)


@dataclass(frozen=True)
class Kind:
    # Our own words, which also go into notices. `{bot}` is the bot's name.
    title: str
    actions: dict[str, Action] = field(default_factory=lambda: {"dismiss": DISMISS})


class Inbox:
    """Features register their `kinds`. Event: `inbox`, when an item opens and when it closes."""

    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self.kinds: dict[str, Kind] = {}

    def _shown(self, item: Row) -> Row:
        kind = self.kinds[item["kind"]]
        title = kind.title.format(bot=item["bot"])
        return item | {"open": bool(item["open"]), "title": title, "actions": list(kind.actions)}

    def items(self) -> list[Row]:
        return [
            self._shown(item) for item in self._db.rows("SELECT * FROM inbox WHERE open ORDER BY created")
        ]

    def add(
        self,
        kind: str,
        key: str,
        *,
        bot: str,
        chat: str,
        text: str,
        turn: str | None = None,
        data: dict[str, Any] | None = None,
    ) -> None:
        """Nothing happens if an item with this key is open."""
        item: Row = {
            "id": secrets.token_hex(4),
            "key": key,
            "kind": kind,
            "bot": bot,
            "chat": chat,
            "turn": turn,
        }
        item |= {"text": text, "data": data or {}, "open": True, "created": time.time()}
        with self._db.transaction():
            if not self._db.row("SELECT 1 FROM inbox WHERE key = ? AND open", key):
                self._db.insert("inbox", item)
                self._events.emit("inbox", self._shown(item))

    def close(self, key: str) -> None:
        self.close_where("key = ?", key)

    def close_where(self, condition: str, *values: object) -> None:
        with self._db.transaction():
            for item in self._db.rows(f"SELECT * FROM inbox WHERE open AND {condition}", *values):
                self._db.update("inbox", item["id"], {"open": False})
                self._events.emit("inbox", self._shown(item | {"open": False}))

    def find(self, id: str, action: str) -> tuple[Row, Action]:
        item = self._db.row("SELECT * FROM inbox WHERE id = ?", id)
        if not item:
            raise NotFound(f"The inbox has no item {id!r}. `retinue inbox` lists them.")
        if not item["open"]:
            raise Conflict("That has been dealt with. `retinue inbox` lists what has not.")
        actions = self.kinds[item["kind"]].actions
        if action not in actions:
            raise RetinueError(f"Choose one of: {', '.join(actions)}.")
        return item, actions[action]

    async def act(self, id: str, action: str, form: Row) -> None:
        item, chosen = self.find(id, action)
        if inspect.isawaitable(result := chosen.run(item, form)):
            await result
        self.close_where("id = ?", id)
