"""What counts as a bot's answer, and what as silence. Messages, rooms and routines share these rules."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..hermes.sessions import SILENT

_BARE = ("", SILENT, "NO_REPLY", "NO REPLY")
_TOKEN = r"[*`]{0,3}(?:\[SILENT\]|NO_REPLY)[*`.]{0,3}"
# Inside a sentence the token is only mentioned, as in "Then answer with [SILENT]."
_LEADING = re.compile(rf"\A{_TOKEN}(?=\s)", re.IGNORECASE)
_TRAILING = re.compile(rf"(?:(?<=[\n。])|(?<=[.!?] ))[ \t]{{0,8}}{_TOKEN}\Z", re.IGNORECASE)
_LONGEST_REMARK = 200
_NOTHING_TO_SAY = re.compile(
    r"\b(nothing (to|new|further|else|more|has|changed|from|worth)|anything (else |new |more )?to add"
    r"|no (new|changes?|news|updates?|reply|response|answer|comment|action|further)"
    r"|unchanged|all (is )?(quiet|good|fine|clear))\b",
    re.IGNORECASE,
)
_ANNOUNCEMENT = re.compile(
    r"((ok(ay)?|sure|right|first|now|next)[,.!]? )*"
    r"(let me|let's|i['\u2019]ll|i will|i['\u2019]m going to|i need to)"
    r" (first |now |just |quickly )*(check|look|see|read|search|fetch|find|run|get|open|try|start|verify)\b"
    r"((?![.!?:] ).)*|(checking|looking|reading|searching|fetching) ((?![.!?:,] ).)*",
    re.IGNORECASE,
)


def spoken(text: str) -> str:
    """A message without its token of silence. A short remark that only explains the silence goes with it."""
    if (text := text.strip()).strip("*`.").upper() in _BARE:
        return ""
    rest = _TRAILING.sub("", _LEADING.sub("", text)).strip()
    is_remark = rest != text and len(rest) <= _LONGEST_REMARK and _NOTHING_TO_SAY.search(rest)
    return "" if is_remark else rest


def _only_announces(text: str) -> bool:
    return len(text) <= _LONGEST_REMARK and bool(_ANNOUNCEMENT.fullmatch(text))


def answer(messages: Sequence[str]) -> str:
    """All that a turn's messages say to their reader, which a "Let me check" before a tool call does not."""
    said = [spoken(message) for message in messages]
    kept = [text for text in said[:-1] if not _only_announces(text)] + said[-1:]
    return "\n\n".join(dict.fromkeys(filter(None, kept)))
