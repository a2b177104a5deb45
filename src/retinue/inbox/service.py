"""Everything that needs the owner, in one list."""

from __future__ import annotations

import inspect
import secrets
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ..errors import Conflict, NotFound, RetinueError
from ..identifiers import ChatId
from ..store.database import IN_LIST, to_json
from ..store.events import EventType, Signal
from ..store.tables import Table, assemble
from ..turns.asks import AskData
from ..turns.core import BOT_REMOVED, BOT_RENAMED, CHATS_DELETED, TURNS_DELETED, BotRenamed, Core

_CLOSED_KEPT = 1000


class ItemKind(StrEnum):
    APPROVAL = "approval"
    QUESTION = "question"
    FAILED = "failed"
    OUTAGE = "outage"
    LIMIT = "limit"
    BUDGET = "budget"
    MENTION = "mention"
    ROOM_CAP = "room_cap"
    ROUTINE_FAILED = "routine_failed"
    ROUTINE_MISSED = "routine_missed"
    ROUTINE_COMMAND = "routine_command"
    STANDBY = "standby"


class ItemData(AskData, total=False):
    ask: str
    # Of a routine's item.
    routine: str
    name: str
    run: str
    task: str
    earlier: list[str]


@dataclass(frozen=True, kw_only=True)
class Item:
    kind: ItemKind
    key: str  # At most one open item has it. Its parts are separated by slashes.
    bot: str
    chat: ChatId
    text: str
    turn: str | None = None
    data: ItemData = field(default_factory=ItemData)
    open: bool = True
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    created: float = field(default_factory=time.time)


@dataclass(frozen=True, kw_only=True)
class ItemView(Item):
    title: str
    actions: list[str]


@dataclass(frozen=True)
class Action:
    # Given the item and the answers that came with the action, if any. It may be async.
    run: Callable[[Item, dict[str, str] | None], object]
    needs_owner: bool = False  # The CLI's token is not enough.


DISMISS = Action(lambda item, answers: None)
INBOX_CHANGED = EventType[ItemView]("inbox")
ITEM_OPENED = Signal[ItemView]()


class Inbox:
    def __init__(self, core: Core) -> None:
        self._db, self._events = core.db, core.events
        self._table = Table(core.db, "inbox", Item, as_json=["data"])
        self._kinds: dict[ItemKind, tuple[str, Mapping[str, Action]]] = {}
        core.events.on(BOT_RENAMED, self._rename_bot)
        core.events.on(BOT_REMOVED, lambda bot: self._delete("bot = ?", bot.name))
        core.events.on(CHATS_DELETED, lambda ids: self._delete(f"chat {IN_LIST}", to_json(list(ids))))
        core.events.on(TURNS_DELETED, lambda ids: self._delete(f"turn {IN_LIST}", to_json(list(ids))))

    def register(self, kind: ItemKind, title: str, **actions: Action) -> None:
        """Define a kind of item. The title also goes into notices, and `{bot}` in it is the bot's name."""
        self._kinds[kind] = title, actions

    def _view(self, item: Item) -> ItemView:
        title, actions = self._kinds[item.kind]
        return assemble(
            ItemView, vars(item) | {"title": title.format(bot=item.bot), "actions": list(actions)}
        )

    def items(self) -> list[ItemView]:
        return [self._view(item) for item in self._table.where("open ORDER BY created")]

    def is_open(self, id: str) -> bool:
        return bool(self._db.value("SELECT open FROM inbox WHERE id = ?", id))

    def has_open(self, key: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM inbox WHERE key = ? AND open", key))

    def has_open_for(self, turn: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM inbox WHERE open AND turn = ?", turn))

    def add(self, item: Item) -> None:
        """Open an item. If one with its key is open, that one takes its text instead, if that differs."""
        with self._db.transaction():
            if not (known := self._table.first("key = ? AND open", item.key)):
                self._table.insert(item)
                self._table.delete(f"rowid <= last_insert_rowid() - {_CLOSED_KEPT} AND NOT open")
                self._events.emit(INBOX_CHANGED, view := self._view(item))
                self._events.emit(ITEM_OPENED, view)
            elif known.text != item.text:
                self._table.update(known := replace(known, text=item.text, data=item.data))
                self._events.emit(INBOX_CHANGED, self._view(known))

    def close(self, key: str) -> None:
        self._close("key = ?", key)

    def close_for_turn(self, turn: str, *kinds: ItemKind) -> bool:
        """Returns whether there was such an item."""
        return self._close(f"turn = ? AND kind {IN_LIST}", turn, to_json(kinds))

    def close_in_chat(self, chat: str, *kinds: ItemKind) -> None:
        self._close(f"chat = ? AND kind {IN_LIST}", chat, to_json(kinds))

    def delete_for_routine(self, bot: str, routine: str) -> None:
        self._delete("bot = ? AND json_extract(data, '$.routine') = ?", bot, routine)

    def dismiss(self, ids: Collection[str]) -> None:
        """Close many items at once. One whose dismissal would stop or answer something stays."""
        kinds = [kind for kind, (_, actions) in self._kinds.items() if actions.get("dismiss") is DISMISS]
        self._close(f"id {IN_LIST} AND kind {IN_LIST}", to_json(list(ids)), to_json(kinds))

    def _close(self, condition: str, *values: object) -> bool:
        with self._db.transaction():
            for item in (items := self._table.where(f"open AND {condition}", *values)):
                self._table.update(closed := replace(item, open=False))
                self._events.emit(INBOX_CHANGED, self._view(closed))
        return bool(items)

    def _delete(self, condition: str, *values: object) -> None:
        self._close(condition, *values)
        self._table.delete(condition, *values)

    def _rename_bot(self, bot: BotRenamed) -> None:
        for item in self._table.where("bot = ?", bot.old):
            kind, *parts = item.key.split("/")
            key = "/".join([kind, *(bot.new if part == bot.old else part for part in parts)])
            self._table.update(replace(item, bot=bot.new, chat=item.chat.renamed(bot.old, bot.new), key=key))

    def find(self, id: str, action: str) -> tuple[Item, Action]:
        if not (item := self._table.first("id = ?", id)):
            raise NotFound(f"The inbox has no item {id!r}. `retinue inbox` lists them.")
        if not item.open:
            raise Conflict("That item has already been dealt with. `retinue inbox` lists the open ones.")
        actions = self._kinds[item.kind][1]
        if action not in actions:
            raise RetinueError(f"Choose one of: {', '.join(actions)}.")
        return item, actions[action]

    async def act(self, id: str, action: str, answers: dict[str, str] | None = None) -> None:
        item, chosen = self.find(id, action)
        if inspect.isawaitable(result := chosen.run(item, answers)):
            await result
        self._close("id = ?", id)

    async def retry_all(self) -> int:
        """Retry each item that offers that, oldest first, and return how many did run again."""
        retried = 0
        for item in self.items():
            if "retry" in item.actions:
                with suppress(Conflict, NotFound):  # Its subject is gone, or someone else was faster.
                    await self.act(item.id, "retry")
                    retried += 1
        return retried
