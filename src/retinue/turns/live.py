"""What a running turn has said and done so far. Its entries replace this when it ends."""

from __future__ import annotations

from ..hermes.rpc import Params
from ..hermes.secrets import Secrets
from ..hermes.sessions import SILENT
from ..store.events import Events
from .turn import Turn


class Live:
    """Flashes `live` with all the parts when one is added or changed, and `delta` when the last one grows."""

    def __init__(self, events: Events, turn: Turn, secrets: Secrets) -> None:
        self._events, self._secrets = events, secrets
        self._place = {"turn": turn.id, "chat": turn.chat, "bot": turn.bot, "room": turn.data.get("room")}
        self._parts: list[Params] = []
        self._withheld = ""

    @property
    def snapshot(self) -> Params:
        return self._place | {"parts": [dict(part) for part in self._parts]}

    @property
    def said(self) -> list[str]:
        return [part["text"].strip() for part in self._parts if part["type"] == "text"]

    @property
    def used_a_tool(self) -> bool:
        return any(part["type"] == "tool" for part in self._parts)

    def event(self, type: str, payload: Params) -> None:
        if type == "message.delta":
            self._say(payload.get("text") or "")
        elif type == "tool.start":
            self._show(self._withheld)
            self._withheld = ""
            preview = self._secrets.hide(str(payload.get("context") or ""))
            tool = {"call": payload.get("tool_id"), "name": payload.get("name"), "preview": preview}
            self._parts.append({"type": "tool", "done": False} | tool)
            self._events.flash("live", self.snapshot)
        elif type == "tool.complete":
            for part in self._parts:
                if part.get("call") == payload.get("tool_id"):
                    part["done"] = True
            self._events.flash("live", self.snapshot)

    @property
    def _in_text(self) -> bool:
        return bool(self._parts) and self._parts[-1]["type"] == "text"

    def _say(self, text: str) -> None:
        text = self._withheld + text
        if not self._in_text and SILENT.startswith(text.strip()):
            self._withheld = text
        else:
            shown, self._withheld = self._secrets.split(text)
            self._show(shown)

    def _show(self, text: str) -> None:
        if self._in_text and text:
            self._parts[-1]["text"] += text
            self._events.flash("delta", self._place | {"text": text})
        elif text.strip():
            self._parts.append({"type": "text", "text": text.lstrip()})
            self._events.flash("live", self.snapshot)
