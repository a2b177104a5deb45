"""The owner's messages that join a running turn.

Such a message waits in the queue like any other, and the running turn takes it after a step. If that turn
ends first, the message runs as a turn of its own. So there is no moment at which it could be lost or doubled.
"""

from __future__ import annotations

from dataclasses import replace

from .core import Core
from .corrections import joined_turn
from .entries import Role
from .payloads import Message
from .states import State
from .turn import STOPPED, Ending, Turn


def join(core: Core, running: Turn, parts: int) -> list[Turn]:
    """Hand a turn the messages that wait to join it. It has said and done `parts` things so far."""
    if running.origin.peer:  # Its reply goes to another machine, which the owner's words are not for.
        return []
    joined = []
    for turn in core.turns.open_in(running.chat):
        if isinstance(turn.payload, Message) and turn.payload.steer and turn.state is State.QUEUED:
            core.queue.note(turn.id, payload=replace(turn.payload, joined=running.id))
            progress = replace(turn.progress, after_parts=parts)
            joined.append(core.queue.set_state(turn.id, State.RUNNING, progress=progress))
    return joined


def joined_to(core: Core, turn: Turn) -> list[Turn]:
    """The unfinished messages that have joined the turn."""
    return [one for one in core.turns.in_states(State.RUNNING) if joined_turn(one) == turn.id]


def settle(core: Core, turn: Turn) -> None:
    """End a message whose turn is no longer running. If Hermes never stored it, it waits again."""
    host = core.turns.find(joined_turn(turn))
    if core.entries.of_turn(turn, Role.USER) or (host and host.state is State.DONE):
        core.entries.show_prompt(turn)
        core.queue.finish(turn.id, Ending.done())
        return
    core.queue.note(turn.id, payload=turn.payload.for_retry())
    core.queue.set_state(turn.id, State.QUEUED, progress=replace(turn.progress, after_parts=None))
    if core.requests.is_stopped(turn.request):
        core.queue.finish(turn.id, STOPPED)
