"""Reading the messages of a request. Hermes keeps them in OpenAI's form until it knows the provider."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

from .channel import Params

_STEERING = "[Sent while you were working."


def text_of(message: Params) -> str | None:
    """None if the message holds more than one text, such as an image."""
    content = message.get("content")
    if isinstance(content, list) and len(content) == 1 and isinstance(content[0], dict):
        content = content[0].get("text")
    return content if isinstance(content, str) else None


def with_text(message: Params, text: str) -> Params:
    """A copy with another text. A mark for the provider's cache stays where it is."""
    content = message["content"]
    return message | {"content": text if isinstance(content, str) else [content[0] | {"text": text}]}


def turn_starts(messages: list[Params]) -> list[int]:
    """A message that has joined a running turn starts none."""
    return [
        index
        for index, message in enumerate(messages)
        if message.get("role") == "user" and not (text_of(message) or "").startswith(_STEERING)
    ]


def tools_called(message: Params) -> Iterator[tuple[str, str]]:
    """The id and the tool of each call. One through Hermes' `tool_call` counts as the tool that it names."""
    for call in message.get("tool_calls") or []:
        name = call["function"]["name"]
        if name == "tool_call":
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # A model may write anything.
                arguments = json.loads(call["function"]["arguments"])
                name = str(arguments.get("calls", [arguments])[0]["name"])
        yield call.get("id", ""), name
