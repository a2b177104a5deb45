"""Decides whether the owner's text is a command, and runs it. No other text ever comes here."""

from __future__ import annotations

import difflib
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum

from ..bots.sessions import chat_for
from ..errors import RetinueError
from ..hermes.home import Home
from ..messaging.owner import Draft, OwnerMessages
from ..turns import payloads
from ..turns.chats import Chat
from ..turns.core import Core
from ..turns.states import RETRYABLE
from ..turns.table import owner_key
from ..turns.turn import Ending, Turn
from .model import ModelCommand
from .parsing import Invocation, parse
from .skills import SkillCommands

_AS_TEXT = "To send it as text, put it in quotes."


class Place(Enum):
    LOCAL = "a chat with a bot"
    REMOTE = "a chat with a bot on another machine"
    ROOM = "a room"

    @classmethod
    def of(cls, chat: Chat) -> Place:
        return cls.ROOM if not chat.bot else cls.REMOTE if chat.bot.is_remote else cls.LOCAL


@dataclass(frozen=True)
class CommandInfo:
    name: str
    argument: str  # What may follow the name. In brackets it is optional.
    description: str
    is_skill: bool = False


@dataclass(frozen=True)
class _Command:
    run: Callable[[Draft, str], Awaitable[Turn]]
    places: Collection[Place]
    argument: str
    description: str
    takes_files: bool = False


class Commands:
    """`stop` stops all that a chat has started, and returns the requests that were unfinished."""

    def __init__(
        self,
        core: Core,
        home: Home,
        messages: OwnerMessages,
        skills: SkillCommands,
        model: ModelCommand,
        stop: Callable[[Chat], Awaitable[Collection[str]]],
    ) -> None:
        self._core, self._home, self._messages = core, home, messages
        self._skills, self._model_command, self._stop_chat = skills, model, stop
        local, bots, anywhere = [Place.LOCAL], [Place.LOCAL, Place.REMOTE], list(Place)
        self._commands = {
            "/help": _Command(self._help, anywhere, "", "List the commands"),
            "/stop": _Command(self._stop, anywhere, "", "Stop everything that this chat has started"),
            "/steer": _Command(
                self._steer, local, "TEXT", "Add a message to the turn that is running", takes_files=True
            ),
            "/edit": _Command(self._edit, local, "TEXT", "Replace your last message", takes_files=True),
            "/undo": _Command(self._undo, local, "", "Take back your last message and its reply"),
            "/retry": _Command(self._retry, anywhere, "", "Run a failed turn again, or else get a new reply"),
            "/model": _Command(self._model, bots, "[NAME]", "Show or change the bot's model"),
            "/compact": _Command(
                self._compact,
                bots,
                "[TOPIC]",
                "Shorten the chat for the bot. It keeps a summary, and you can still read everything",
            ),
            "/new": _Command(
                self._new, bots, "", "Compact a Bot Chat. In any other session, start a new one"
            ),
        }
        self._aliases = {"/compress": "/compact", "/reset": "/new", "/commands": "/help"}

    def built_in(self, place: Place = Place.LOCAL) -> list[CommandInfo]:
        return [
            CommandInfo(name, command.argument, command.description)
            for name, command in self._commands.items()
            if place in command.places
        ]

    async def listing(self, chat: Chat) -> list[CommandInfo]:
        own = self.built_in(place := Place.of(chat))
        skills = await self._skills.listing(self._home.profile(chat.bot)) if place is Place.LOCAL else {}
        usable = sorted(skills.keys() - self._commands.keys() - self._aliases.keys())
        return own + [CommandInfo(name, "[TEXT]", skills[name], is_skill=True) for name in usable]

    async def run(self, draft: Draft) -> Turn | None:
        """The turn that the command has queued or ended. None means that the draft is a message."""
        if draft.literal or not (typed := parse(draft.text)):
            return None
        if command := self._commands.get(self._aliases.get(typed.name, typed.name)):
            self._check(command, typed, draft)
            return await command.run(draft, typed.argument)
        if await self._is_skill(draft.chat, typed):
            return await self._messages.send(replace(draft, skill=typed.name))
        if typed.may_be_text:
            return None
        near = difflib.get_close_matches(
            typed.name, [one.name for one in await self.listing(draft.chat)], 1, 0.75
        )
        advice = f"Did you mean {near[0]}?" if near else "/help lists the commands."
        raise RetinueError(f"There is no command /{typed.typed} here. {advice} {_AS_TEXT}")

    def _check(self, command: _Command, typed: Invocation, draft: Draft) -> None:
        if (place := Place.of(draft.chat)) not in command.places:
            raise RetinueError(f"{typed.name} does not work in {place.value}. /help lists what does.")
        if (typed.argument and not command.argument) or (draft.files and not command.takes_files):
            raise RetinueError(f"Send {typed.name} by itself, and the rest in a message of its own.")
        if command.argument.isalpha() and not typed.argument:
            raise RetinueError(f"{typed.name} needs a message. Write it after the command.")

    async def _is_skill(self, chat: Chat, typed: Invocation) -> bool:
        return Place.of(chat) is Place.LOCAL and await self._skills.has(
            self._home.profile(chat.bot), typed.name
        )

    async def _send(self, draft: Draft) -> Turn:
        """Send the text that follows a command. It may name a skill, but runs no further command."""
        typed = parse(draft.text)
        skill = typed.name if typed and await self._is_skill(draft.chat, typed) else None
        return await self._messages.send(replace(draft, skill=skill))

    def _answer(self, draft: Draft, text: str, payload: payloads.Payload | None = None) -> Turn:
        with self._core.db.transaction():
            turn = self._messages.queue(draft, payload or payloads.Command())
            self._core.queue.finish(turn.id, Ending.done(text, text))
        return self._core.turns.get(turn.id)

    async def _help(self, draft: Draft, _: str) -> Turn:
        commands = await self.listing(draft.chat)
        lines = [
            f"`{f'{one.name} {one.argument}'.strip()}` {one.description}"
            for one in commands
            if not one.is_skill
        ]
        if skills := ", ".join(f"`{one.name}`" for one in commands if one.is_skill):
            lines.append(f"Skills: {skills}")
        return self._answer(draft, "\n".join(lines))

    async def _stop(self, draft: Draft, _: str) -> Turn:
        count = len(await self._stop_chat(draft.chat))
        stopped = f"Stopped {count} request{'s' * (count > 1)}." if count else "Nothing was running."
        held = (
            ""
            if draft.chat.bot
            else " You have told every bot here to stop. Write @all to let them speak again."
        )
        return self._answer(draft, stopped + held)

    async def _steer(self, draft: Draft, text: str) -> Turn:
        return await self._send(replace(draft, text=text, steer=True))

    async def _edit(self, draft: Draft, text: str) -> Turn:
        last = self._messages.last_message(draft)
        files = tuple({file.id: file for file in (*last.payload.files, *draft.files)}.values())
        return await self._send(replace(draft, text=text, files=files, replaces=last.id))

    async def _undo(self, draft: Draft, _: str) -> Turn:
        return await self._messages.undo(draft)

    async def _retry(self, draft: Draft, _: str) -> Turn:
        """A turn that did not finish keeps its work in the chat, so that the bot need not repeat it."""
        core, chat = self._core, draft.chat
        last = core.turns.find(entry.turn) if (entry := core.entries.last_of_work(chat.id)) else None
        if last and last.state in RETRYABLE and last.payload.is_retryable and not last.progress.retry:
            return core.queue.retry(last.id, key=owner_key(chat.id, draft.key))
        if (place := Place.of(chat)) is not Place.LOCAL:
            raise RetinueError(
                f"The last turn did not fail, and a reply in {place.value} cannot be replaced. Ask again."
            )
        return await self._messages.regenerate(draft)

    async def _model(self, draft: Draft, argument: str) -> Turn:
        return self._answer(draft, await self._model_command.run(draft.chat.bot, argument))

    async def _compact(self, draft: Draft, _: str) -> Turn:
        return self._messages.queue(draft, payloads.Compact())

    async def _new(self, draft: Draft, _: str) -> Turn:
        """A Bot Chat lasts for ever, so a fresh start there is a compaction."""
        if draft.chat.title or draft.chat.bot.is_remote:
            return await self._compact(draft, "")
        with self._core.db.transaction():
            fresh = chat_for(self._core, self._home.profile(draft.chat.bot), None)
            said = f"Started a new session. `retinue chat {fresh}` opens it."
            return self._answer(draft, said, payloads.NewSession(fresh))
