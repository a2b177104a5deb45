"""Which message the owner can take back, and what goes with it."""

from __future__ import annotations

from ..errors import Conflict
from ..identifiers import USER
from .core import Core
from .entries import Entry, Role
from .payloads import Compact, Message, Undo
from .turn import Turn

_ADVICE = "Send a correction as a new message."
SUMMARISED = f"Your last message has been compacted into a summary, so it cannot be taken back. {_ADVICE}"
_OVERTAKEN = f"The bot has done other work since your last message, which it would forget too. {_ADVICE}"


def last_message(core: Core, chat: str) -> Turn:
    """The turn of the owner's newest message, which may still be waiting. Raises if it has to stay."""
    line = core.turns.open_in(chat)
    if any(isinstance(turn.payload, Undo) for turn in line):
        raise Conflict("A message is being taken back. Try again when it has gone.")
    last = next((turn for turn in reversed(line) if turn.author == USER), None) or _last_shown(core, chat)
    if isinstance(last.payload, Compact):
        raise Conflict(SUMMARISED)
    is_overtaken = any(turn.seq > last.seq and turn.request != last.request for turn in line)
    if not isinstance(last.payload, Message) or (last.started and is_overtaken):
        raise Conflict(_OVERTAKEN)
    entries_to_remove(core, last)
    return last


def _last_shown(core: Core, chat: str) -> Turn:
    """A message that joined a turn counts as part of that one."""
    if not (entry := core.entries.last_message_of(USER, chat)):
        raise Conflict("You have no message in this chat to take back. Send one first.")
    if not (turn := core.turns.find(entry.turn)):
        raise Conflict("Your last message was not sent through Retinue. Take it back in Hermes, with /undo.")
    return core.turns.find(joined_turn(turn)) or turn


def joined_turn(turn: Turn) -> str | None:
    return turn.payload.joined if isinstance(turn.payload, Message) else None


def entries_to_remove(core: Core, message: Turn) -> list[Entry]:
    """The message's entry and all that came of it. There are none if it is gone, or is not shown yet."""
    if not (shown := core.entries.of_turn(message, Role.USER)):
        return []
    entries = core.entries.since(message.chat, shown[0])
    if not message.started:  # The bot never read it.
        return [entry for entry in entries if entry.turn == message.id]
    turns = core.turns.by_id({entry.turn for entry in entries if entry.turn})

    def goes_with_it(turn: Turn | None) -> bool:
        if not turn:
            return False
        was_cancelled = turn.author == USER and not turn.started
        return turn.request == message.request or joined_turn(turn) == message.id or was_cancelled

    if not all(entry.role is Role.NOTICE or goes_with_it(turns.get(entry.turn or "")) for entry in entries):
        raise Conflict(_OVERTAKEN)
    return entries
