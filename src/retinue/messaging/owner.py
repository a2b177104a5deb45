"""The owner's messages to a bot."""

from __future__ import annotations

from ..bots.directory import Directory
from ..bots.sessions import chat_for
from ..errors import RetinueError
from ..hermes.backend import Prompt
from ..hermes.home import Home
from ..identifiers import USER
from ..turns.chats import Chat
from ..turns.core import Core
from ..turns.payloads import Compact, Message, NewSession, Payload
from ..turns.table import owner_key
from ..turns.turn import FROM_OWNER, Ending, Turn
from .uploads import Uploads

# A Bot Chat lasts for ever, so a fresh start is a compaction.
_FRESH = ("/new", "/reset")
_COMPACT = (*_FRESH, "/compact", "/compress")


class OwnerMessages:
    def __init__(self, core: Core, home: Home, directory: Directory, uploads: Uploads) -> None:
        self._core, self._home, self._directory, self._uploads = core, home, directory, uploads
        core.prompts.register(Message, self._prompt)

    def send(self, chat: Chat, text: str, attachments: list[str], key: str | None) -> Turn:
        text = text.strip()
        files = self._uploads.checked(text, attachments)
        command = text.split(maxsplit=1)[0].lower() if text else ""
        if (command in _COMPACT and files) or (command in _FRESH and text.lower() != command):
            raise RetinueError(f"Send {command} by itself, and the rest in a message of its own.")
        if command in _FRESH and not chat.title and not chat.bot.is_remote:
            return self._start_session(chat, text, key)
        if command in _COMPACT:
            return self._queue(chat, Compact(), text, key)
        mentioned = {mention.name for mention in self._directory.handles.mentions(text)} - {chat.bot}
        return self._queue(chat, Message(files, tuple(sorted(mentioned))), text, key)

    def _queue(self, chat: Chat, payload: Payload, text: str, key: str | None) -> Turn:
        return self._core.queue.add(
            chat.bot, chat.id, payload, FROM_OWNER, USER, text, key=owner_key(chat.id, key)
        )

    def _start_session(self, chat: Chat, text: str, key: str | None) -> Turn:
        """Outside a Bot Chat, `/new` starts a session, as it does in Hermes."""
        core = self._core
        if known := core.turns.with_key(owner_key(chat.id, key)):
            return known
        with core.db.transaction():
            fresh = chat_for(core, self._home.profile(chat.bot), None)
            turn = self._queue(chat, NewSession(fresh), text, key)
            said = f"Started a new session. `retinue chat {fresh}` opens it."
            core.queue.finish(turn.id, Ending.done(said, said))
        return core.turns.get(turn.id)

    def _prompt(self, turn: Turn, message: Message) -> Prompt:
        prompt = Prompt(turn.text or "(See what is attached.)")
        self._uploads.attach(prompt, message.attachments)
        if names := ", ".join(message.mentions):
            advice = "To involve a teammate, write your own message to it with message_agent."
            prompt.text += f"\n\n[This message mentions your teammates: {names}. {advice}]"
        return prompt
