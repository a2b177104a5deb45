"""What bots are told about messages from other machines, and people about the machines."""

from __future__ import annotations

from typing import Any

from ..hermes.sessions import SILENT
from ..messaging.handles import Teammate
from ..messaging.wording import line, message, quoted
from .errors import Slow
from .protocol import Letter

_SENDERS = {"user": "a person", "room": "a group chat", "peer": "a Hermes peer"}
_WITHOUT_RETINUE = [
    "A list of its bots: name each one, as MACHINE/BOT",
    "Routines, and making or editing bots",
    "Attachments, questions, and what was said in its chats from elsewhere",
    "Traces and limits for what its bots do next",
    "Supervision: its own approvals.mode decides whether a model may approve a command",
]


def guest_message(author: str, text: str) -> str:
    who, _, machine = author.removeprefix("@").partition("@")
    sender = author if author.startswith("@") else _SENDERS[who]
    return (
        f"Message from {sender} on the machine {machine}:\n{quoted(text)}\n\n[Your answer goes back there.]"
    )


def guest_seat(me: Teammate) -> str:
    return (
        f"## A room on another machine\nYou:\n{line(me)}\n"
        "You are a member of a group chat that another machine keeps. Each message has the room and "
        f"its news, and your answer is posted there. If you add nothing, answer with exactly {SILENT}."
    )


def for_hermes(letter: Letter, files_left_out: bool) -> str:
    text = message(f"@{letter.sender}", letter.text) if letter.sender else letter.text
    return text + ("\n\n[An attachment could not be passed on to you.]" if files_left_out else "")


def waiting(trouble: Exception, *, accepted: bool) -> dict[str, Any]:
    """The changes to a turn whose machine is away."""
    if accepted:
        reason, detail = "accepted", f"Accepted. {trouble} The answer comes when it can."
    else:
        reason = "slow" if isinstance(trouble, Slow) else "offline"
        detail = f"{trouble} The message waits on disk, and goes when it can."
    return {"reason": reason, "detail": detail, "note": {"away": True}}


def missing(kind: str | None, scopes: list[str], repeatable: bool) -> list[str]:
    """What the person cannot do on a machine."""
    if kind == "hermes":
        unsure = ["Resending: a message cut off in transit is marked as interrupted, for you to retry"]
        return _WITHOUT_RETINUE + ([] if repeatable else unsure)
    lacks = {
        "message": "Messages to its bots, which need a message key",
        "manage": "Whole chats, approvals, routines, and making or editing bots, which need a manage key",
    }
    return [text for scope, text in lacks.items() if kind and scope not in scopes]
