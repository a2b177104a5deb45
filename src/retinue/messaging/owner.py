"""The owner's messages to a bot: sending them, steering with them, and taking the last one back."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ..bots.directory import Directory
from ..errors import Conflict
from ..hermes.backend import Prompt
from ..identifiers import USER
from ..text import after_command
from ..turns import corrections, steering
from ..turns.chats import Chat
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.entries import Role
from ..turns.payloads import Attachment, Message, Payload, Undo
from ..turns.states import UNSTARTED
from ..turns.table import owner_key
from ..turns.turn import FROM_OWNER, Turn
from .uploads import Uploads

# What Hermes expands at the start of a turn, such as `@file:notes.md`.
_REFERENCE = re.compile(r"(?<![\w/])@(?:diff\b|staged\b|\w+:\S)")


@dataclass(frozen=True)
class Draft:
    """What the owner has written in a chat."""

    chat: Chat
    text: str
    files: tuple[Attachment, ...] = ()
    key: str | None = None  # The client's own. A draft with a key that was seen before changes nothing.
    replaces: str | None = None  # The turn of the last message, if this is to take its place.
    literal: bool = False  # It passes on someone else's words, so it is no command.
    skill: str | None = None
    steer: bool = False


def _can_join(text: str, message: Message) -> bool:
    """Hermes takes pictures, skills and references only at the start of a turn."""
    has_picture = any(file.image for file in message.attachments)
    return not (has_picture or message.skill or message.replaces or _REFERENCE.search(text))


class OwnerMessages:
    def __init__(self, core: Core, directory: Directory, dispatcher: Dispatcher, uploads: Uploads) -> None:
        self._core, self._directory, self._dispatcher, self._uploads = core, directory, dispatcher, uploads
        core.prompts.register(Message, self._prompt)

    def queue(self, draft: Draft, payload: Payload) -> Turn:
        chat = draft.chat
        key = owner_key(chat.id, draft.key)
        return self._core.queue.add(chat.bot, chat.id, payload, FROM_OWNER, USER, draft.text, key=key)

    async def send(self, draft: Draft) -> Turn:
        mentioned = {mention.name for mention in self._directory.handles.mentions(draft.text)} - {
            draft.chat.bot
        }
        message = Message(draft.files, tuple(sorted(mentioned)), draft.literal, draft.skill)
        if draft.replaces:
            last = self.last_message(draft)
            return await self._take_back(
                last, draft, replace(message, replaces=self._oldest_version(last).id)
            )
        return self.queue(draft, replace(message, steer=draft.steer and _can_join(draft.text, message)))

    def steer(self, id: str) -> Turn:
        """Have a message that waits in line join the turn that is running."""
        turn = self._core.turns.get(id)
        if not isinstance(message := turn.payload, Message) or turn.bot.is_remote:
            raise Conflict("Only your own message to a bot on this machine can join a turn. This one waits.")
        if not _can_join(turn.text, message):
            raise Conflict(
                "A picture, a skill, an edit or an @file: needs a turn of its own, so this message waits."
            )
        if turn.state not in UNSTARTED:  # The bot has it already.
            return turn
        return self._core.queue.note(id, payload=replace(message, steer=True))

    def last_message(self, draft: Draft) -> Turn:
        """The one that a correction applies to. Another device may have sent or changed one meanwhile."""
        if not draft.chat.bot or draft.chat.bot.is_remote:
            raise Conflict("A message in a room or on another machine cannot be taken back. Send a new one.")
        last = corrections.last_message(self._core, draft.chat.id)
        if draft.replaces not in (None, last.id):
            raise Conflict("That is no longer your last message. Send the correction as a new message.")
        return last

    async def undo(self, draft: Draft) -> Turn:
        last = self.last_message(draft)
        return await self._take_back(last, draft, Undo(last.id))

    async def regenerate(self, draft: Draft) -> Turn:
        """Send the last message again in its own place, together with those that joined its turn."""
        core, last = self._core, self.last_message(draft)
        shown = core.turns.by_id({entry.turn or "" for entry in corrections.entries_to_remove(core, last)})
        joined = [turn for turn in shown.values() if corrections.joined_turn(turn) == last.id]
        parts = sorted([last, *joined, *steering.joined_to(core, last)], key=lambda turn: turn.seq)
        message = last.payload
        assert isinstance(message, Message)
        again = replace(
            draft,
            text="\n\n".join(turn.text for turn in parts).strip(),
            files=tuple(file for turn in parts for file in turn.payload.files),
            literal=message.literal,
            skill=message.skill,
            replaces=last.id,
        )
        return await self.send(again)

    def _oldest_version(self, turn: Turn) -> Turn:
        """A correction that has not been made yet has left the message that it was to replace."""
        before = self._core.turns.find(turn.payload.replaces) if isinstance(turn.payload, Message) else None
        return before if before and self._core.entries.of_turn(before, Role.USER) else turn

    async def _take_back(self, last: Turn, draft: Draft, payload: Payload) -> Turn:
        """Queue the correction, and stop all that the message still causes, on any bot."""
        core = self._core
        # A finished request is left alone, since the news of a background job would still join it.
        requests = [
            turn.request
            for turn in (last, *steering.joined_to(core, last))
            if core.turns.open_of_request(turn.request)
        ]
        with core.db.transaction():
            turn = self.queue(draft, payload)
            core.queue.note(last.id, progress=replace(last.progress, retry=turn.id))
            for request in requests:
                core.queue.cancel(request)
        await self._dispatcher.stop(requests)
        return turn

    def _prompt(self, turn: Turn, message: Message) -> Prompt:
        if message.skill:
            prompt = Prompt(after_command(turn.text), skill=message.skill)
        else:
            is_spoken = any(file.transcript for file in message.attachments)
            blank = (
                "(A voice message. Answer what is said in it.)" if is_spoken else "(See what is attached.)"
            )
            prompt = Prompt(turn.text or blank, quotes_others=message.literal)
        self._uploads.attach(prompt, message.attachments)
        if names := ", ".join(message.mentions):
            advice = "To involve a teammate, write your own message to it with message_agent."
            prompt.text += f"\n\n[This message mentions your teammates: {names}. {advice}]"
        return prompt
