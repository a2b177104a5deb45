"""Decides what the person is told. A notice waits on disk until it is sent, or they have seen its subject."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from urllib.parse import quote

from ..channels.outbox import SENT, Outgoing
from ..errors import RetinueError
from ..identifiers import ChatId
from ..inbox.service import INBOX_CHANGED, ITEM_OPENED, Inbox, ItemView
from ..routines.runs import RUN_CHANGED, Delivery, Runs, RunView
from ..store.database import IN_LIST, to_json
from ..store.settings import SETTINGS_CHANGED, is_within
from ..store.tables import Table
from ..turns.chats import CHAT_CHANGED, ChatSummary
from ..turns.core import BOT_REMOVED, BOT_RENAMED, CHATS_DELETED, BotRenamed, Core
from ..turns.payloads import RoutineRun
from ..turns.queue import TURN_FINISHED
from ..turns.states import State
from ..turns.turn import Source, Turn
from ..waiting import Backoff, Poller
from .notice import Notice, Sender

log = logging.getLogger(__name__)
SECONDS_TO_SEE = 5
SECONDS_BETWEEN_NOTICES = 30
_SECONDS_KEPT = 7 * 86_400
_SECONDS_BETWEEN_CHECKS = 1
_SECONDS_WHILE_IDLE = 3600
_PREVIEW = 200
_LISTED = 3
_ANSWERED = "{} has answered"


@dataclass(frozen=True)
class _Pending:
    target: str
    bot: str
    chat: ChatId
    item: str | None  # The inbox item that it is about. Without one, it is about a result in the chat.
    title: str
    created: float
    id: int | None = None


@dataclass(frozen=True)
class Mute:
    bot: str
    routine: str = ""  # A routine's id, or empty for the whole bot.


class Notifications:
    """It listens after the features that queue turns, so that it sees when a request has really ended."""

    def __init__(self, core: Core, inbox: Inbox, runs: Runs, senders: Sequence[Sender]) -> None:
        self._core, self._inbox, self._runs, self._senders = core, inbox, runs, senders
        self._pending, self._mutes = Table(core.db, "notifications", _Pending), Table(core.db, "mutes", Mute)
        self._poller = Poller(self.check)
        self._not_before: dict[str, float] = {}
        self._backoffs: dict[str, Backoff] = defaultdict(lambda: Backoff(5, 600))
        events = core.events
        events.on(ITEM_OPENED, self._on_opened)
        events.on(INBOX_CHANGED, self._on_item)
        events.on(RUN_CHANGED, self._on_run)
        events.on(TURN_FINISHED, self._on_finished)
        events.on(SENT, self._on_sent)
        events.on(CHAT_CHANGED, self._on_chat)
        events.on(CHATS_DELETED, lambda ids: self._pending.delete(f"chat {IN_LIST}", to_json(list(ids))))
        events.on(BOT_RENAMED, self._rename_bot)
        events.on(BOT_REMOVED, lambda bot: self._pending.delete("bot = ?", bot.name))
        events.on(BOT_REMOVED, lambda bot: self._mutes.delete("bot = ?", bot.name))
        events.after([SETTINGS_CHANGED], self._poller.poke)

    async def run(self) -> None:
        await self._poller.run()

    def mutes(self) -> list[Mute]:
        return self._mutes.where()

    def set_muted(self, mute: Mute, *, muted: bool) -> None:
        if muted:
            self._mutes.insert(mute, replace=True)
        else:
            self._mutes.delete("bot = ? AND routine = ?", mute.bot, mute.routine)

    def note_seen(self, items: Sequence[str]) -> None:
        """The person has had these inbox items before their eyes."""
        self._pending.delete(f"item {IN_LIST}", to_json(list(items)))

    def _targets(self) -> dict[str, Sender]:
        return {target: sender for sender in self._senders for target in sender.targets()}

    def _add(self, title: str, bot: str, chat: ChatId, routine: str = "", item: str | None = None) -> None:
        if self._mutes.first("bot = ? AND routine IN ('', ?)", bot, routine):
            return
        for target in self._targets():
            if not self._pending.first(
                "target = ? AND chat = ? AND item IS ? AND title = ?", target, chat, item, title
            ):
                self._pending.insert(_Pending(target, bot, chat, item, title, time.time()))
                self._core.db.after_commit(self._poller.poke)

    def _add_result(self, title: str, bot: str, chat: ChatId, routine: str = "") -> None:
        if (found := self._core.chats.find(chat)) and found.unread:
            self._add(title, bot, chat, routine)

    def _on_opened(self, item: ItemView) -> None:
        self._add(item.title, item.bot, item.chat, item.data.get("routine", ""), item.id)

    def _on_item(self, item: ItemView) -> None:
        if not item.open:
            self.note_seen([item.id])

    def _on_sent(self, sent: Outgoing) -> None:
        """What has reached the person in a messenger needs no notice as well."""
        if sent.choices:
            self.note_seen([sent.choices.item])
        elif sent.turn:
            self._pending.delete("chat = ? AND title = ?", sent.chat, _ANSWERED.format(sent.chat))

    def _on_run(self, run: RunView) -> None:
        if run.delivery is Delivery.DELIVERED and run.state is State.DONE and not self._runs.was_sent(run.id):
            self._add_result(f"A routine of {run.bot} has a result", run.bot, ChatId(run.bot), run.routine)

    def _on_finished(self, turn: Turn) -> None:
        turns = self._core.turns
        if turn.state is not State.DONE or not self._targets() or turns.open_of_request(turn.request):
            return
        first = turns.get(turn.request)
        if isinstance(run := first.payload, RoutineRun) and run.room:
            self._add_result("A room has discussed its routine", first.bot, run.room, run.routine)
        elif first.origin.source is Source.OWNER:
            title = "A room has answered" if first.shown_in.room else _ANSWERED.format(first.bot)
            self._add_result(title, first.bot, first.shown_in)

    def _on_chat(self, chat: ChatSummary) -> None:
        if not chat.unread:
            self._pending.delete("chat = ? AND item IS NULL", chat.id)

    def _rename_bot(self, bot: BotRenamed) -> None:
        self._core.db.run("UPDATE mutes SET bot = ? WHERE bot = ?", bot.new, bot.old)
        for one in self._pending.where("bot = ?", bot.old):
            self._pending.update(replace(one, bot=bot.new, chat=one.chat.renamed(bot.old, bot.new)))

    def _notice(self, pending: Sequence[_Pending]) -> Notice:
        """What needs the person comes first."""
        first = next((one for one in pending if one.item), pending[0])
        if len(pending) == 1:
            item = next((item for item in self._inbox.items() if item.id == first.item), None)
            last = (chat := self._core.chats.find(first.chat)) and chat.last
            title, body = first.title, item.text if item else last.text if last else ""
        else:
            others = [one.title for one in pending if one is not first]
            title, body = (
                f"{first.title}, and {len(others)} more",
                ". ".join(list(dict.fromkeys(others))[:_LISTED]),
            )
        place = f"#/chat/{quote(first.chat, safe='')}" if first.chat else "#/inbox"
        return Notice(title, place, body[:_PREVIEW], first.bot, tuple(one.item for one in pending))

    async def check(self) -> float:
        """Send what is due, and return the seconds until the next check."""
        settings, targets, now = self._core.settings, self._targets(), time.time()
        waiting: dict[str, list[_Pending]] = defaultdict(list)
        for one in self._pending.where("1 ORDER BY id"):
            if one.target in targets and one.created > now - _SECONDS_KEPT:
                waiting[one.target].append(one)
            else:
                self._pending.delete("id = ?", one.id)
        if not is_within(settings.now.quiet_hours, datetime.fromtimestamp(now, settings.zone())):
            for target, [oldest, *_] in waiting.items():
                if now >= max(oldest.created + SECONDS_TO_SEE, self._not_before.get(target, 0)):
                    await self._send(target, targets[target])
        return _SECONDS_BETWEEN_CHECKS if waiting else _SECONDS_WHILE_IDLE

    async def _send(self, target: str, sender: Sender) -> None:
        if not (pending := self._pending.where("target = ? ORDER BY id", target)):
            return
        try:
            await sender.send(target, self._notice(pending))
        except RetinueError as error:
            log.warning("A notice was not sent, and will be tried again. %s", error)
            self._not_before[target] = time.time() + self._backoffs[target].next()
            return
        self._backoffs.pop(target, None)
        self._not_before[target] = time.time() + SECONDS_BETWEEN_NOTICES
        sent = to_json([one.id for one in pending])
        await self._core.db.retry(partial(self._pending.delete, f"id {IN_LIST}", sent))

    async def send_test(self) -> None:
        if not (targets := self._targets()):
            raise RetinueError(
                "Notices are not set up anywhere. Switch them on in Settings, or with "
                "`retinue config notices`."
            )
        for target, sender in targets.items():
            await sender.send(target, Notice("notices reach you here", ""))
