"""The person's messages."""

from __future__ import annotations

from ..hermes.backend import Prompt
from ..turns.core import Core
from ..turns.turn import USER, Turn
from .directory import Directory
from .uploads import Uploads

# A Bot Chat lasts for ever, so a fresh start is a compaction.
_COMPACT = ("/new", "/reset", "/compact", "/compress")


class Person:
    def __init__(self, core: Core, directory: Directory, uploads: Uploads) -> None:
        self._core, self._directory, self._uploads = core, directory, uploads
        core.hooks.prompts["message"] = self._prompt

    def send(self, chat: str, text: str, attachments: list[str], key: str | None) -> Turn:
        bot = self._core.chats.get(chat)["bot"]
        text = text.replace("\r\n", "\n").strip()
        files = self._uploads.checked(text, attachments)
        key = key and f"person/{chat}/{key}"
        if text.partition(" ")[0].lower() in _COMPACT:
            return self._core.queue.add(bot, chat, "compact", USER, text, key=key)
        mentioned = {mention.name for mention in self._directory.handles.mentions(text)} - {bot}
        data = {"mentions": sorted(mentioned), "attachments": files}
        return self._core.queue.add(bot, chat, "message", USER, text, key=key, data=data)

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
