"""What a running turn has said and done so far. Its entries replace this when it ends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..hermes.rpc import Params
from ..hermes.secrets import Secrets
from ..hermes.sessions import MESSAGE_SENT, SILENT
from ..store.events import Events, EventType
from .turn import Turn


@dataclass(frozen=True)
class TextPart:
    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True)
class ToolPart:
    call: str
    name: str
    preview: str
    done: bool = False
    type: Literal["tool"] = "tool"


@dataclass(frozen=True)
class _Place:
    turn: str
    chat: str
    bot: str
    room: str | None


@dataclass(frozen=True)
class Snapshot(_Place):
    parts: list[TextPart | ToolPart]


@dataclass(frozen=True)
class Delta(_Place):
    """More text for a turn's last part."""

    text: str


LIVE = EventType[Snapshot]("live")
DELTA = EventType[Delta]("delta")


class LiveTurn:
    """Tells clients all the parts when one is added or changed, and only the new text when the last grows."""

    def __init__(self, events: Events, turn: Turn, secrets: Secrets) -> None:
        self._events, self._secrets = events, secrets
        self._place = turn.id, turn.chat, turn.bot, turn.payload.shown_in
        self._parts: list[list[str] | ToolPart] = []  # A text is kept as the pieces that it came in.
        self._withheld = ""
        self._new: dict[int, list[str]] = {}
        self.characters = 0

    @property
    def snapshot(self) -> Snapshot:
        parts = [part if isinstance(part, ToolPart) else TextPart("".join(part)) for part in self._parts]
        return Snapshot(*self._place, parts)

    @property
    def texts(self) -> list[str]:
        return [part.text.strip() for part in self.snapshot.parts if isinstance(part, TextPart)]

    @property
    def used_a_tool(self) -> bool:
        return any(isinstance(part, ToolPart) for part in self._parts)

    def take_new_text(self) -> dict[int, str]:
        """What has been said since the last call, by the number of its part."""
        new, self._new = self._new, {}
        return {part: "".join(pieces) for part, pieces in new.items()}

    def event(self, type: str, payload: Params) -> None:
        """Take one of the events of Hermes' backend."""
        if type == "message.delta":
            self._say((payload.get("text") or "").replace(MESSAGE_SENT, ""))
        elif type == "tool.start":
            self._show(self._withheld)
            self._withheld = ""
            preview = self._secrets.hide(str(payload.get("context") or ""))
            self._parts.append(ToolPart(str(payload.get("tool_id")), str(payload.get("name")), preview))
            self._events.flash(LIVE, self.snapshot)
        elif type == "tool.complete":
            for index, part in enumerate(self._parts):
                if isinstance(part, ToolPart) and part.call == str(payload.get("tool_id")):
                    self._parts[index] = ToolPart(part.call, part.name, part.preview, done=True)
            self._events.flash(LIVE, self.snapshot)

    @property
    def _growing(self) -> list[str] | None:
        return last if self._parts and isinstance(last := self._parts[-1], list) else None

    def _say(self, text: str) -> None:
        self.characters += len(text)
        text = self._withheld + text
        if not self._growing and SILENT.startswith(text.strip()):
            self._withheld = text
        else:
            shown, self._withheld = self._secrets.split(text)
            self._show(shown)

    def _show(self, text: str) -> None:
        if (pieces := self._growing) and text:
            pieces.append(text)
            self._events.flash(DELTA, Delta(*self._place, text))
        elif text.strip():
            self._parts.append([text := text.lstrip()])
            self._events.flash(LIVE, self.snapshot)
        else:
            return
        self._new.setdefault(len(self._parts) - 1, []).append(text)
