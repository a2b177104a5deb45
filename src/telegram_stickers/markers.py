"""Markers in a reply, such as `[[sticker: …]]` and `[[react: …]]`, which cost no second model call."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from .picking.text import emojis

_END_OF_REASONING = re.compile(r"</(?:think|thinking|thought|reasoning|reasoning_scratchpad)>", re.IGNORECASE)
_KEYWORD = "st[iy]c?ker|ст[иі]кер|贴纸|react"
_HAS_KEYWORD = re.compile(_KEYWORD, re.IGNORECASE)
# Models change or escape the brackets, drop the colon, translate the keyword, wrap the marker in emphasis,
# or run out of tokens in the middle of it. `_is_marker` tells these from prose.
_CODE_OR_CANDIDATE = re.compile(
    rf"""
    ```.*?```
    | (?P<tick>`(?=[^`\n]*`\s*\Z))? (?P<wrap>[*_]{{0,2}})
      (?P<open>(?P<square>(?:\\?[\[【]){{1,3}}) | \{{\{{? | <<? | \(\(?) \s{{0,2}}
      (?P<keyword>(?:(?:send|telegram)[\ _-])? (?:{_KEYWORD}) (?:s|ion|_send)?) (?![a-zа-я_])
      (?P<separator>\ ?(?:[:：=|>]|[-–—](?=\ ))\n?)?
      (?P<query>(?(square)[^\[\]【】\n]|[^\[\]{{}}<>()\n]){{0,300}}?)
      (?: (?(square) \n?(?:\\?[\]】]){{1,3}}(?![(\]]) | (?:\}}\}}?|\)\)?|</\w+>|/?>>?)) | \Z )
      (?P=wrap) (?(tick)`) \ ?
    | `[^`\n]*`
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_DECORATION = " \t\n*_`"


class Marker(NamedTuple):
    kind: Literal["sticker", "reaction"]
    query: str


def split_reasoning(message: str) -> tuple[str, str]:
    """Split a message into the model's reasoning, whose markers ask for nothing, and its reply."""
    end = max((tag.end() for tag in _END_OF_REASONING.finditer(message)), default=0)
    return message[:end], message[end:]


def _is_marker(match: re.Match[str], marker: Marker, at_edge: bool) -> bool:
    """Tell a marker from text such as the wiki link `[[React hooks]]`, or "it says [sticker: fragile] here".

    The further a candidate is from the exact form, the more other signs it needs.
    """
    has_emoji, has_separator = bool(emojis(marker.query)), bool(match["separator"])
    is_lower_case = match["keyword"].islower()
    if len((match["square"] or "").replace("\\", "")) > 1:
        if marker.kind == "reaction":
            return has_emoji or (has_separator and is_lower_case)
        return has_emoji or has_separator or (at_edge and is_lower_case)
    if match["square"] and marker.kind == "sticker":
        return at_edge and (has_emoji or has_separator)
    return at_edge and has_emoji and (has_separator or is_lower_case)


def extract(reply: str) -> tuple[str, list[Marker]]:
    """Return the reply without its markers, and the markers. One that is quoted as code in passing stays."""
    found: list[Marker] = []
    end = len(reply.rstrip(_DECORATION))

    def remove(match: re.Match[str]) -> str:
        if not match["keyword"]:
            return match[0]
        is_reaction = "react" in match["keyword"].lower()
        marker = Marker("reaction" if is_reaction else "sticker", match["query"].strip())
        if not _is_marker(match, marker, at_edge=match.start() == 0 or match.end() >= end):
            return match[0]
        found.append(marker)
        return ""

    text = _CODE_OR_CANDIDATE.sub(remove, reply) if _HAS_KEYWORD.search(reply) else reply
    return (text.strip() if found else reply), found
