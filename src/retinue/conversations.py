"""Reading, writing to and stopping any chat, whether it is a bot's, a room's or one on another machine."""

from __future__ import annotations

import asyncio
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from .bots.directory import Directory
from .commands.service import Commands
from .errors import StorageUnavailable
from .hermes.home import Home
from .identifiers import BotName, ChatId
from .machines.history import History
from .machines.management import Management
from .messaging.owner import Draft, OwnerMessages
from .messaging.uploads import Uploads
from .messaging.voice import Voice
from .rooms.discussion import Discussion
from .rooms.room import Rooms
from .turns.asks import Ask
from .turns.chats import Chat
from .turns.core import Core
from .turns.dispatcher import Dispatcher
from .turns.entries import Entry
from .turns.table import owner_key
from .turns.turn import Turn, TurnView, check_length
from .workers.mirror import Mirror


@dataclass(frozen=True, kw_only=True)
class ChatPage:
    id: ChatId
    bot: BotName
    entries: list[Entry]
    more: bool  # There are older entries.
    turns: list[TurnView]  # Those that the entries belong to or caused, and the unfinished ones.
    asks: list[Ask]
    seq: int


@dataclass(frozen=True)
class Conversations:
    core: Core
    home: Home
    directory: Directory
    dispatcher: Dispatcher
    mirror: Mirror
    owner_messages: OwnerMessages
    commands: Commands
    uploads: Uploads
    voice: Voice
    rooms: Rooms
    discussion: Discussion
    history: History
    management: Management
    _sending: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def find(self, typed: str) -> Chat:
        """A chat by its id, or a Bot Chat by any name of its bot."""
        if ":" in typed and (chat := self.core.chats.find(typed)):
            if chat.bot:
                self.directory.resolve(chat.bot)  # This refuses the chat of a bot that is being deleted.
            return chat
        return self.core.chats.get(self.directory.resolve(typed))

    async def read(self, typed: str, before: int | None, limit: int) -> ChatPage:
        core, chat = self.core, self.find(typed)
        if not before and chat.bot.is_remote and not chat.id.room:
            await self.history.refresh(chat.bot)
        elif not before and chat.bot and not chat.bot.is_remote:
            with suppress(StorageUnavailable):  # What has been copied can still be read.
                await self.mirror.catch_up(self.home.profile(chat.bot), chat.id)
        entries, more = core.entries.page(chat.id, before, limit)
        turns = core.turns.with_children({entry.turn for entry in entries if entry.turn})
        turns += [*core.turns.open_shown_in(chat.id), *core.turns.waiting_in(chat.id)]
        by_id = {turn.id: turn for turn in turns}
        return ChatPage(
            id=chat.id,
            bot=chat.bot,
            entries=entries,
            more=more,
            turns=[turn.view() for turn in sorted(by_id.values(), key=lambda turn: turn.seq)],
            asks=[ask for ask in core.asks.open() if ask.turn in by_id],
            seq=core.events.seq,
        )

    async def send(
        self,
        typed: str,
        text: str,
        attachments: list[str],
        key: str | None,
        *,
        replaces: str | None = None,
        literal: bool = False,
    ) -> Turn:
        """Send the owner's message, or run it if it is a command.

        A `literal` text is one that they only pass on: it is no command, and its references stay text.
        `replaces` is the turn of their last message, if this is to take its place.
        """
        check_length(text)  # Before its mentions are looked for.
        chat = self.find(typed)
        # A message must not overtake one whose recording is being transcribed. Only /stop waits for nothing.
        is_stop = text.strip() == "/stop" and not literal
        async with nullcontext() if is_stop else self._sending.setdefault(chat.id, asyncio.Lock()):
            if known := self.core.turns.with_key(owner_key(chat.id, key)):
                return known
            files = await self.voice.transcribe_all(
                text.strip(), self.uploads.checked(text, attachments), chat.bot
            )
            # Its bot may have been renamed or deleted meanwhile.
            draft = Draft(self.find(typed), text.strip(), files, key, replaces, literal)
            if turn := await self.commands.run(draft):
                return turn
            if (room := self.rooms.get(chat.id)) and not replaces:
                return await self.discussion.post(room, text, attachments, key)
            return await self.owner_messages.send(draft)

    async def stop(self, typed: str) -> set[str]:
        """Stop every unfinished request that has had a turn in the chat, and return those."""
        chat = self.find(typed)
        requests = self.core.turns.requests_in(chat.id)
        if room := self.rooms.get(chat.id):
            await self.discussion.stop(room)
        await self.dispatcher.stop(requests)
        if chat.bot.is_remote and not chat.id.room:
            requests |= await self.management.stop_chat(chat.bot)
        return requests

    def wake(self, typed: str) -> bool:
        """Get a chat ready for a message. In a room, the first member to speak wakes the others."""
        chat = self.find(typed)
        if room := self.rooms.get(chat.id):
            return bool(room.members) and self.dispatcher.wake(room.members[0], room.members[0])
        return self.dispatcher.wake(chat.bot, chat.id)
