"""`[[sticker: …]]` in a reply, which asks for a sticker without the second model call that a tool costs."""

from __future__ import annotations

import re

# Models drop a bracket, wrap the marker in emphasis, or run out of tokens in the middle of it.
# With one bracket, it counts only first or last: "the box has [sticker: fragile] on it" is prose.
_OPENING = r"(?:\[\[|\A\[|\[(?=[^\[\]\n]*\]{0,2}[*_`\s]*\Z))"
_MARKER = _OPENING + r" ?sticker ?[:：](?P<wish>[^\[\]\n]{0,300})(?:\]\]?(?![(\]])|\Z)"
_END_OF_REASONING = re.compile(r"</(?:think|thinking|thought|reasoning|reasoning_scratchpad)>", re.IGNORECASE)
_CODE_OR_MARKER = re.compile(
    rf"```.*?```|(?P<tick>`(?=[^`\n]*`\s*\Z))?(?P<wrap>[*_]{{0,2}}){_MARKER}(?P=wrap)(?(tick)`) ?|`[^`\n]*`",
    re.IGNORECASE | re.DOTALL,
)


def split_reasoning(message: str) -> tuple[str, str]:
    """Split a message into the model's reasoning and its reply.

    Some models think aloud before they reply, and a marker that they only consider asks for nothing.
    """
    end = max((tag.end() for tag in _END_OF_REASONING.finditer(message)), default=0)
    return message[:end], message[end:]


def extract(reply: str) -> tuple[str, list[str]]:
    """The reply without its markers, and what they ask for. One that is quoted as code in passing stays."""
    wishes: list[str] = []

    def remove(match: re.Match[str]) -> str:
        if match["wish"] is None:
            return match[0]
        wishes.append(match["wish"].strip())
        return ""

    text = _CODE_OR_MARKER.sub(remove, reply) if "sticker" in reply.lower() else reply
    return (text.strip() if wishes else reply), wishes
