"""Shortens old, large tool results in a request, each to a stub that says how to read it again."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .channel import Params
from .transcript import text_of, tools_called, turn_starts, with_text

_LARGE = 1000  # Characters.
# What people and bots said reaches the model through these too.
_SPEECH_TOOLS = frozenset({"clarify", "message_agent", "delegate_task"})
_STEERING = "[OUT-OF-BAND USER MESSAGE"

TOOL: Params = {
    "name": "read_old_result",
    "description": "Read a shortened tool result in full.",
    "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
}


class _Result(NamedTuple):
    position: int
    id: str  # From its text, since some providers give every call the same id.
    text: str


def _large_results(messages: list[Params]) -> Iterator[_Result]:
    tools: dict[str, str] = {}
    for position, message in enumerate(messages):
        tools.update(tools_called(message))
        text = (text_of(message) or "").strip() if message.get("role") == "tool" else ""
        is_speech = tools.get(message.get("tool_call_id", "")) in _SPEECH_TOOLS or _STEERING in text
        if len(text) > _LARGE and not is_speech:
            yield _Result(position, hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10], text)


def _before_last(turns: int, messages: list[Params]) -> list[Params]:
    starts = turn_starts(messages)
    return messages[: starts[-turns]] if len(starts) >= turns else []


def choose(messages: list[Params], *, kept_turns: int) -> list[str]:
    """The ids of the results to shorten. Those of the newest turns stay whole."""
    return [result.id for result in _large_results(_before_last(kept_turns, messages))]


def shorten(messages: list[Params], ids: list[str]) -> tuple[list[Params], dict[str, str]]:
    """The messages with stubs, and the whole texts by id. A later copy of a result stays whole."""
    left, shortened, whole = Counter(ids), list(messages), {}
    for position, id, text in _large_results(_before_last(1, messages) if ids else []):
        if left[id]:
            left[id] -= 1
            note = f'[Shortened. {TOOL["name"]}(id="{id}") returns all {len(text):,} characters.]'
            shortened[position] = with_text(messages[position], note)
            whole[id] = text
    return shortened, whole
