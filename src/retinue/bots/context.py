"""How full a chat's context is, and with what, as of its last model call."""

from __future__ import annotations

from dataclasses import dataclass

from ..hermes.last_request import read_last_request
from ..hermes.profiles import Profile
from ..hermes.sessions import read_sessions
from ..turns.chats import Chat

_CHARACTERS_PER_TOKEN = 4
_TITLES = {
    "instructions": "Instructions and skills",
    "memory": "Memory",
    "tools": "Tool definitions",
    "conversation": "Messages",
    "tool_results": "Tool calls and results",
}


@dataclass(frozen=True)
class ContextPart:
    name: str
    title: str
    tokens: int  # Its share of the whole, by characters.


@dataclass(frozen=True)
class ContextUse:
    tokens: int
    estimated: bool  # The provider gave no count.
    window: int
    parts: list[ContextPart]  # Empty until the chat's first model call.
    saved: int  # The tokens that shortening old tool results left out.


def context_use(profile: Profile, chat: Chat) -> ContextUse:
    with read_sessions(profile.home) as sessions:
        lineage = sessions.lineage(chat.title, chat.session) if sessions else []
    requests = (read_last_request(profile.home, session) for session in reversed(lineage))
    if not (request := next(filter(None, requests), None)):
        return ContextUse(0, False, 0, [], 0)
    characters = sum(request.parts.values())
    tokens = request.tokens or characters // _CHARACTERS_PER_TOKEN
    parts = [
        ContextPart(name, title, round(request.parts.get(name, 0) * tokens / characters))
        for name, title in _TITLES.items()
    ]
    saved = round(request.characters_saved * tokens / characters)
    return ContextUse(tokens, not request.tokens, request.window, parts, saved)
