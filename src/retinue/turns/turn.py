"""The one primitive: a message to a bot, and what became of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..errors import TooLarge
from ..hermes.sessions import SILENT

USER = "user"  # The author of the person's turns. A bot's are by "@name".
RETINUE = "retinue"
HERMES = "hermes"

MAX_TEXT = 200_000

# Kinds of turn that no worker here runs: one on another machine, a message that another machine collects,
# and a routine's run, which has a process of its own.
REMOTE, OUTGOING, ROUTINE = UNQUEUED = ("remote", "outgoing", "routine")


@dataclass(frozen=True)
class Turn:
    seq: int
    id: str
    bot: str
    chat: str
    kind: str
    author: str
    text: str
    parent: str | None
    request: str
    hops: int
    key: str | None
    state: str
    reason: str  # One word for programs.
    detail: str  # The same for people.
    reply: str
    data: dict[str, Any]
    created: float
    started: float | None
    finished: float | None


def is_remote(name: str) -> bool:
    """Whether a bot or an author is on another machine, as `scout@homelab` and `user@laptop` are."""
    return "@" in name[1:]


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise TooLarge(f"A message holds at most {MAX_TEXT:,} characters. Send the rest as a file.")


def is_silence(text: str) -> bool:
    return text.strip().strip("*`.").upper() in ("", SILENT, "NO_REPLY", "NO REPLY")


def clip(text: str) -> str:
    """A bot's answer, made to fit a message."""
    note = "\n[The rest is too long to pass on. It is in the bot's own chat.]"
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - len(note)] + note
