"""Copies what our key may see of a remote Bot Chat into its entries here. The record stays over there."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress

from pydantic import ValidationError

from ..errors import NotFound, RetinueError
from ..turns.core import Core
from ..turns.turn import RETINUE, USER, Turn
from .machine import Machine
from .protocol import Entry, Last, Page
from .registry import Registry
from .roster import author_here
from .tasks import Tasks
from .transports.retinue import RetinueTransport

_SECONDS_A_READER_WAITS = 1
_ANNOUNCED = 200
_SHOWN = {"tool": ("call", "name", "arguments"), "user": ("kind",)}


class History:
    """A chat's `imported` is the newest entry copied, and its `session` is set once it has been looked at."""

    def __init__(self, core: Core, registry: Registry, tasks: Tasks) -> None:
        self._core, self._registry, self._tasks = core, registry, tasks
        self._turnstiles: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last: dict[str, Last] = {}
        registry.on_change.append(self._on_machine)

    async def refresh(self, chat: str) -> None:
        """For a reader. What comes too late for them comes as events."""
        await asyncio.wait([self._tasks.start(self._try(chat))], timeout=_SECONDS_A_READER_WAITS)

    async def keep_up(self, turn: Turn) -> None:
        """Bring over a turn's entries. A chat that only bots use is not copied."""
        if (chat := self._core.chats.find(turn.chat)) and (chat["session"] or turn.author == USER):
            await self._catch_up(turn.chat)

    def write(self, turn: Turn, reply: str) -> None:
        """For a machine that has no entries to give: the exchange as seen from here."""
        if self._core.chats.find(turn.chat):
            self._core.show_prompt(turn)
            if reply:
                self._core.chats.add(turn.chat, "assistant", f"@{turn.bot}", reply, turn=turn.id)

    def _on_machine(self, machine: Machine) -> None:
        for bot in machine.bots.values():
            if bot.last and bot.last != self._last.get(id := f"{bot.name}@{machine.name}"):
                self._last[id] = bot.last
                if (chat := self._core.chats.find(id)) and chat["session"]:
                    self._tasks.start(self._try(id))

    async def _try(self, chat: str) -> None:
        with suppress(RetinueError, ValidationError):  # The roster shows the machine's trouble.
            await self._catch_up(chat)

    async def _catch_up(self, id: str) -> None:
        machine, bot = self._registry.split(id)
        if isinstance(transport := machine.reach(), RetinueTransport):
            async with self._turnstiles[id]:
                with suppress(NotFound):  # The bot is gone.
                    page = await transport.entries(bot, self._core.chats.get(id)["imported"])
                    self._copy(id, machine.name, page)

    def _copy(self, id: str, machine: str, page: Page) -> None:
        core, chat = self._core, self._core.chats.get(id)
        # What a chat held before the first look is neither news nor unread.
        old = [entry for entry in page.entries if not entry.letter]
        announce = len(old) <= (_ANNOUNCED if chat["session"] else 0)
        with core.db.transaction():
            if page.kept < chat["imported"]:
                core.chats.cut(id, page.kept + 1)
            if page.more:
                text = f"Earlier messages are only on {machine}."
                core.chats.add(id, "notice", RETINUE, text, at=page.entries[0].at, announce=announce)
            for entry in page.entries:
                self._add(id, machine, entry, announce)
            newest = page.entries[-1].id if page.entries else page.kept
            if newest != chat["imported"] or not chat["session"]:
                core.db.update("chats", id, {"imported": newest, "session": machine})
            if not announce:
                core.chats.reset(id)

    def _add(self, chat: str, machine: str, entry: Entry, announce: bool) -> None:
        core = self._core
        ours = next(iter(core.queue.where("id = ? AND chat = ?", entry.letter, chat)), None)
        if ours and entry.role == "user":
            core.show_prompt(ours)
            core.chats.trace_prompt(ours.id, entry.id)
        elif not (ours and entry.role == "notice"):  # Our own turn's ending says the same.
            core.chats.add(
                chat,
                entry.role,
                RETINUE if entry.role == "notice" else author_here(entry.author, machine),
                entry.text,
                turn=ours.id if ours else None,
                data={name: str(entry.data.get(name, "")) for name in _SHOWN.get(entry.role, ())},
                at=entry.at,
                source=entry.id,
                announce=announce,
            )
