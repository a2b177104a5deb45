"""The person's messages."""

from __future__ import annotations

from ..bots.sessions import chat_for
from ..hermes.backend import Prompt
from ..turns.core import Core
from ..turns.turn import USER, Turn, is_remote
from .directory import Directory
from .uploads import Uploads

# A Bot Chat lasts for ever, so a fresh start is a compaction.
_FRESH = ("/new", "/reset")
_COMPACT = (*_FRESH, "/compact", "/compress")


class Person:
    def __init__(self, core: Core, directory: Directory, uploads: Uploads) -> None:
        self._core, self._directory, self._uploads = core, directory, uploads
        core.hooks.prompts["message"] = self._prompt

    def send(self, chat: str, text: str, attachments: list[str], key: str | None) -> Turn:
        bot = self._core.chats.get(chat)["bot"]
        text = text.strip()
        files = self._uploads.checked(text, attachments)
        key = key and f"person/{chat}/{key}"
        command = text.split(maxsplit=1)[0].lower() if text else ""
        if command in _FRESH and not self._core.chats.get(chat)["title"] and not is_remote(bot):
            return self._start_afresh(bot, chat, text, key)
        if command in _COMPACT:
            return self._core.queue.add(bot, chat, "compact", USER, text, key=key)
        mentioned = {mention.name for mention in self._directory.handles.mentions(text)} - {bot}
        data = {"mentions": sorted(mentioned), "attachments": files}
        return self._core.queue.add(bot, chat, "message", USER, text, key=key, data=data)

    def _start_afresh(self, bot: str, chat: str, text: str, key: str | None) -> Turn:
        """Outside a Bot Chat, `/new` starts a session, as in Hermes. `data.chat` names its chat."""
        queue = self._core.queue
        with self._core.db.transaction():
            turn = queue.add(bot, chat, "new", USER, text, key=key)
            if "chat" not in turn.data:
                queue.update(turn.id, note={"chat": (fresh := chat_for(self._core, bot, None))})
                said = f"Started a new session. `retinue chat {fresh}` opens it."
                queue.finish(turn.id, "done", "", said, reply=said)
        return queue.get(turn.id)

    def _prompt(self, turn: Turn) -> Prompt:
        prompt = Prompt(turn.text or "(See what is attached.)", trusted=True)
        self._uploads.attach(prompt, turn.data.get("attachments", []))
        if names := ", ".join(turn.data.get("mentions", [])):
            advice = (
                "To involve a teammate, write your own message to it with message_agent."
                if turn.chat == turn.bot
                else "You can message teammates only from your Bot Chat."
            )
            prompt.text += f"\n\n[This message mentions your teammates: {names}. {advice}]"
        return prompt
