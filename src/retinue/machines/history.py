"""Copies what our key may see of a remote Bot Chat into its entries here. The record stays over there."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress

from pydantic import ValidationError

from ..errors import NotFound, RetinueError, StorageUnavailable
from ..identifiers import RETINUE, USER, Author, BotName
from ..turns.chats import Chat
from ..turns.core import Core
from ..turns.entries import Entry, EntryData, Role
from ..turns.turn import Turn
from ..waiting import Tasks
from .machine import Machine
from .protocol import EntryReport, Last, Page
from .registry import MACHINE_CHANGED, Registry

_SECONDS_A_READER_WAITS = 1
_ANNOUNCED = 200
_WHOLE = "(whole)"


def _data(entry: EntryReport) -> EntryData:
    def text(name: str) -> str:
        return str(entry.data.get(name, ""))

    if entry.role is Role.TOOL:
        return EntryData(call=text("call"), name=text("name"), arguments=text("arguments"))
    return EntryData(kind=text("kind")) if entry.role is Role.USER else EntryData()


class History:
    """A chat's `imported` is the newest entry copied, and its `session` is set once it has been read.

    The session is `_WHOLE` if all of it was read with a manage key, and otherwise the machine's name.
    """

    def __init__(self, core: Core, registry: Registry) -> None:
        self._core, self._registry, self._tasks = core, registry, Tasks()
        self._copying: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last: dict[str, Last] = {}
        core.events.on(MACHINE_CHANGED, self._on_machine)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def refresh(self, bot: BotName) -> None:
        """Bring a chat up to date for a reader. What comes too late for them comes as events."""
        await asyncio.wait([self._tasks.start(self._try(bot))], timeout=_SECONDS_A_READER_WAITS)

    async def keep_up(self, turn: Turn) -> bool:
        """Bring over a turn's entries, and return False if its machine gives none.

        A Retinue's chat that only bots use is not copied.
        """
        if (chat := self._core.chats.find(turn.chat)) and (chat.session or turn.author == USER):
            return await self._catch_up(turn.bot)
        return self._registry.get(turn.bot.machine or "").kind == "retinue"

    def write(self, turn: Turn, reply: str) -> None:
        """Add an exchange as it was seen from here, for a machine that has no entries to give."""
        if self._core.chats.find(turn.chat):
            self._core.entries.show_prompt(turn)
            if reply and not self._shown_reply(turn, reply):
                self._core.entries.add(
                    Entry(turn.chat, Role.ASSISTANT, Author.of_bot(turn.bot), reply, turn.id)
                )

    def _shown_reply(self, turn: Turn, reply: str) -> Entry | None:
        said = self._core.entries.of_turn(turn, Role.ASSISTANT)
        return next((entry for entry in said if entry.text.strip() == reply.strip()), None)

    def _on_machine(self, machine: Machine) -> None:
        for bot in machine.bots.values():
            if bot.last and bot.last != self._last.get(name := BotName.on(machine.name, bot.name)):
                self._last[name] = bot.last
                if (chat := self._core.chats.find(name)) and chat.session:
                    self._tasks.start(self._try(name))

    async def _try(self, bot: BotName) -> None:
        with suppress(RetinueError, ValidationError, StorageUnavailable):  # The next reader tries again.
            await self._catch_up(bot)

    async def _catch_up(self, bot: BotName) -> bool:
        machine, chats = self._registry.get(bot.machine or ""), self._core.chats
        async with self._copying[bot]:
            with suppress(NotFound):  # The bot is gone.
                chat, session = chats.get(bot), _WHOLE if "manage" in machine.scopes else machine.name
                has_gaps = session == _WHOLE != chat.session and chat.imported
                if has_gaps and (everything := await machine.reach().entries(bot.profile, 0)):
                    self._fill_in(chats.get(bot), machine.name, everything)
                if not (page := await machine.reach().entries(bot.profile, chats.get(bot).imported)):
                    return False
                self._copy(chats.get(bot), machine.name, page, session)
        return True

    def _fill_in(self, chat: Chat, machine: str, page: Page) -> None:
        """Add what a message key was not shown."""
        known = self._core.entries.sources(chat.id)
        with self._core.db.transaction():
            if earlier := [
                (entry, theirs.id)
                for theirs in page.entries
                if theirs.id <= chat.imported
                and theirs.id not in known
                and (entry := self._entry(chat, machine, theirs))
            ]:
                self._core.entries.insert_history(chat.id, earlier)

    def _copy(self, chat: Chat, machine: str, page: Page, session: str) -> None:
        chats, entries = self._core.chats, self._core.entries
        newest = page.entries[-1].id if page.entries else page.kept
        if newest == page.kept == chat.imported and chat.session == session:
            return
        # What a chat held before it was first read is neither news nor unread.
        announce = sum(not entry.message for entry in page.entries) <= (_ANNOUNCED if chat.session else 0)
        add = entries.add if announce else lambda entry, source: entries.add_history([(entry, source)])
        with self._core.db.transaction():
            if page.kept < chat.imported:
                entries.cut(chat.id, page.kept + 1)
            if page.more:
                text = f"Earlier messages are only on {machine}."
                add(Entry(chat.id, Role.NOTICE, RETINUE, text, at=page.entries[0].at), None)
            for theirs in page.entries:
                if entry := self._entry(chat, machine, theirs):
                    add(entry, theirs.id)
            chats.note_import(chat.id, session, newest)
            if not announce:
                chats.reset(chat.id)

    def _entry(self, chat: Chat, machine: str, theirs: EntryReport) -> Entry | None:
        """The entry to add, or None if one of our own turns shows the same."""
        ours = turn if (turn := self._core.turns.find(theirs.message)) and turn.chat == chat.id else None
        if ours and theirs.role is Role.USER:
            self._core.entries.show_prompt(ours)
            self._core.entries.link_prompt(ours.id, theirs.id)
        if ours and theirs.role in (Role.USER, Role.NOTICE):
            return None
        is_reply = ours and theirs.role is Role.ASSISTANT and theirs.text.strip() == ours.reply.strip() != ""
        if ours and is_reply and (written := self._shown_reply(ours, theirs.text)):
            self._core.entries.link(
                written, theirs.id
            )  # It came from a fleet's hub while its machine was away.
            return None
        author = RETINUE if theirs.role is Role.NOTICE else Author(theirs.author).seen_from(machine)
        return Entry(
            chat.id,
            theirs.role,
            author,
            theirs.text,
            ours.id if ours else None,
            _data(theirs),
            theirs.at,
        )
