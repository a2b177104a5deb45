"""What bots are told about messages from other machines, and people about the machines."""

from __future__ import annotations

from ..bots.handles import Teammate
from ..hermes.sessions import SILENT
from ..identifiers import Author
from ..messaging.wording import line, quoted
from ..messaging.wording import message as teammate_message
from .protocol import PeerMessage

_SENDERS = {"user": "a person", "room": "a group chat", "peer": "a program"}
_WITHOUT_RETINUE = [
    "A list of its bots: name each one, as MACHINE/BOT",
    "Routines, and making or editing bots",
    "Attachments, questions, and what was said in its chats from elsewhere",
    "Traces and limits for what its bots do next",
    "Supervision: its own approvals.mode decides whether a model may approve a command",
]


def peer_message(author: Author, text: str) -> str:
    sender, machine = author if author.bot else _SENDERS[author.name], author.machine
    return (
        f"Message from {sender} on the machine {machine}:\n{quoted(text)}\n\n[Your answer goes back there.]"
    )


def remote_room(me: Teammate) -> str:
    return (
        f"## A room on another machine\nYou:\n{line(me)}\n"
        "You are a member of a group chat that another machine keeps. Each message has the room and "
        f"its news, and your answer is posted there. If you add nothing, answer with exactly {SILENT}."
    )


def for_hermes(message: PeerMessage, files_left_out: bool) -> str:
    text = teammate_message(f"@{message.sender}", message.text) if message.sender else message.text
    return text + ("\n\n[An attachment could not be passed on to you.]" if files_left_out else "")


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
