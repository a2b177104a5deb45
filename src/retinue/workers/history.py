"""Changes to what a bot knows of its chat: compacting it, and taking the last message back."""

from __future__ import annotations

from ..errors import Conflict
from ..hermes.backend import Backend, Listener, Outcome, Status
from ..text import after_command
from ..turns.corrections import SUMMARISED, entries_to_remove
from ..turns.payloads import Message, Undo
from ..turns.turn import Turn
from .context import ExecutionContext
from .worker import Worker

UNDONE = "Your last message and its reply are taken back. What the bot did with its tools stays done."


async def compact(backend: Backend, turn: Turn, payer: Listener) -> Outcome:
    result = await backend.compact(turn.chat, after_command(turn.text), payer)
    if result.get("status") != "compressed":
        return Outcome(Status.ERROR, "Hermes could not summarise the chat, so it is unchanged.")
    if result.get("removed", 1) <= 0:
        return Outcome(Status.COMPLETE, "The chat is already as compact as it gets.")
    return Outcome(Status.COMPLETE, "Compacted. The bot keeps a summary, and you can still read everything.")


async def take_back(context: ExecutionContext, worker: Worker, turn: Turn) -> None:
    """Remove the message that the turn replaces, if any. Doing so again changes nothing."""
    core, mirror = context.core, context.mirror
    if not (isinstance(turn.payload, Message | Undo) and (message := core.turns.find(turn.payload.replaces))):
        return
    async with worker.opening:
        await mirror.catch_up(worker.profile, turn.chat)
        if not (entries := entries_to_remove(core, message)):
            return
        row = core.entries.source_of(entries[0])
        if row and not await (await worker.backend()).rewind(turn.chat, row):
            raise Conflict(SUMMARISED)
        await core.db.retry(lambda: core.entries.remove(turn.chat, entries))
        await mirror.catch_up(worker.profile, turn.chat)
    if message.started and not row:  # Hermes could not store it, and has it only in memory.
        mirror.changed_elsewhere.add(turn.chat)
        await context.open_chat(worker, turn.chat)
