"""What is to be sent to a messenger. It waits on disk until the messenger has taken it."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from ..hermes.rpc import ConnectionClosed, Params, RpcError
from ..identifiers import ChatId
from ..store.database import IN_LIST, to_json
from ..store.events import Signal
from ..store.tables import Table
from ..turns.core import BOT_REMOVED, BOT_RENAMED, CHATS_DELETED, BotRenamed, Core
from ..waiting import Backoff, TaskPoller
from .gateways import Gateways
from .platforms import platform_named
from .requests import Address

log = logging.getLogger(__name__)
_NOT_NOW = 5030  # See `child/gateway_link.py`.
_TRIES_IF_REFUSED = 3
_SECONDS_KEPT = 7 * 86_400
_SECONDS_TO_SEND = 300
_SECONDS_WHILE_IDLE = 3600
_DUE = "(message IS NULL OR is_closed)"


@dataclass(frozen=True)
class Choices:
    """How an inbox item, or one of its questions, is put to the person."""

    item: str
    code: str  # Stands for the item with exactly this text.
    labels: list[str]
    hint: str  # How to answer without buttons.
    command: str = ""  # Given where Hermes' own buttons for an approval are to be used.
    question: str = ""  # Its id.
    answers: dict[str, str] = field(default_factory=dict)  # To the item's earlier questions.
    for_owner: bool = True


@dataclass(frozen=True)
class Outgoing:
    """A text or a file. A text with choices stays here after it is sent, until it is closed."""

    address: Address
    chat: ChatId
    text: str = ""
    file: str = ""
    choices: Choices | None = None
    turn: str | None = None  # The turn that it is the answer of.
    message: str | None = None  # Its id in the messenger, once it is sent.
    is_closed: bool = False
    created: float = field(default_factory=time.time)
    id: int | None = None


SENT = Signal[Outgoing]()


class Outbox:
    """Each chat's messages go in order. One may go twice, if the server ends just as it is sent."""

    def __init__(self, core: Core, gateways: Gateways) -> None:
        self._core, self._gateways = core, gateways
        self._table = Table(core.db, "messenger_outbox", Outgoing, ["address", "choices"])
        self._poller = TaskPoller(self._check, self._drain)
        events = core.events
        events.on(CHATS_DELETED, lambda ids: self._table.delete(f"chat {IN_LIST}", to_json(list(ids))))
        events.on(BOT_REMOVED, lambda bot: self._delete_bot(bot.name))
        events.on(BOT_RENAMED, self._rename_bot)

    async def run(self) -> None:
        await self._poller.run()

    def add(self, outgoing: Outgoing) -> None:
        self._table.insert(outgoing)
        self._core.db.after_commit(self._poller.poke)

    def open_prompts(self) -> list[Outgoing]:
        return self._table.where("choices != 'null' AND NOT is_closed ORDER BY id")

    def close(self, prompt: Outgoing) -> None:
        self._core.db.run("UPDATE messenger_outbox SET is_closed = 1 WHERE id = ?", prompt.id)
        self._core.db.after_commit(self._poller.poke)

    def _delete_bot(self, bot: str) -> None:
        for one in self._table.where():
            if one.chat.is_of(bot) or one.address.account == bot:
                self._table.delete("id = ?", one.id)

    def _rename_bot(self, bot: BotRenamed) -> None:
        for one in self._table.where():
            address = replace(one.address, account=bot.new) if one.address.account == bot.old else one.address
            self._table.update(replace(one, address=address, chat=one.chat.renamed(bot.old, bot.new)))
        self._core.db.after_commit(self._poller.poke)

    def _check(self) -> float:
        for place in {one.address.place for one in self._table.where(_DUE)}:
            self._poller.start(place)
        return _SECONDS_WHILE_IDLE

    def _next(self, place: tuple[str, str, str]) -> Outgoing | None:
        return next(
            (one for one in self._table.where(f"{_DUE} ORDER BY id") if one.address.place == place), None
        )

    async def _drain(self, place: tuple[str, str, str]) -> None:
        retry, backoff, refusals = self._core.db.retry, Backoff(0.25, 15), 0
        while one := self._next(place):
            try:
                sent = await self._send(one)
            except (ConnectionClosed, RpcError, TimeoutError) as error:
                refusals += isinstance(error, RpcError) and error.code != _NOT_NOW
                if refusals < _TRIES_IF_REFUSED and time.time() - one.created < _SECONDS_KEPT:
                    await asyncio.sleep(backoff.next())
                    continue
                await retry(partial(self._give_up, one, str(error)))
            else:
                await retry(partial(self._note_sent, one, sent.get("message", "")))
            refusals = 0
            backoff.reset()

    async def _send(self, one: Outgoing) -> Params:
        if one.is_closed and one.message is None:
            return {}
        if not (gateway := self._gateways.serving(one.address.account)):
            raise ConnectionClosed
        address, choices = asdict(one.address), one.choices and asdict(one.choices)
        async with asyncio.timeout(_SECONDS_TO_SEND):
            if not one.is_closed:
                return await gateway.call(
                    "send", address=address, text=one.text, file=one.file, choices=choices
                )
            with suppress(RpcError):  # A late press is refused anyway.
                await gateway.call("close_prompt", address=address, choices=choices, message=one.message)
        return {}

    def _note_sent(self, one: Outgoing, message: str) -> None:
        if one.choices and not one.is_closed:
            self._core.db.run("UPDATE messenger_outbox SET message = ? WHERE id = ?", message, one.id)
        else:
            self._table.delete("id = ?", one.id)
        if not one.is_closed:
            self._core.events.emit(SENT, one)

    def _give_up(self, one: Outgoing, error: str) -> None:
        what = f"The file {one.file.rpartition('/')[2]}" if one.file else "A message"
        cause = self._gateways.hide(one.address.account, error)[:300] or "no gateway served the account"
        notice = f"{what} could not be sent to {platform_named(one.address.platform).title}. ({cause})"
        log.warning("%s: %s", one.chat, notice)
        if self._table.delete("id = ?", one.id) and not one.is_closed and self._core.chats.find(one.chat):
            self._core.entries.add_notice(one.chat, notice)
