"""Waiting for a model provider that is down or limits requests.

Only unattended work that has done nothing yet waits. The owner sees their own message fail, and decides.
"""

from __future__ import annotations

from dataclasses import replace

from ..hermes.model_calls import ModelFailure
from ..identifiers import USER
from .core import Core
from .failures import describe, diagnose
from .queue import TURN_CHANGED
from .spending import SPENT, ModelCall
from .states import OPEN, Reason, State
from .turn import Progress, Turn

PASSING = (Reason.RATE_LIMIT, Reason.PROVIDER, Reason.OFFLINE)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2, 60
LONGEST_WAIT = 12 * 3600
_BEHIND = "An earlier message in this chat waits for the model provider. This one runs after it."


def next_try(turn: Turn, failure: ModelFailure, now: float) -> Progress | None:
    """The turn's progress if it waits for the provider. The pauses double, unless the provider names one."""
    if turn.author == USER or not failure.is_untouched or diagnose(failure).reason not in PASSING:
        return None
    since = turn.progress.waiting_since or now
    pause = max(_SHORTEST_PAUSE, failure.retry_after or min(now - since, _LONGEST_PAUSE))
    if now + pause - since > LONGEST_WAIT:
        return None
    return replace(turn.progress, waiting_since=since, retry_at=now + pause)


def postpone(core: Core, id: str, failure: ModelFailure, progress: Progress) -> None:
    detail = describe(failure, next_step="The work is waiting, and will resume by itself.")
    with core.db.transaction():
        turn = core.queue.set_state(id, State.QUEUED, diagnose(failure).reason, detail, progress=progress)
        _tell_those_behind(core, turn)


def waiting(core: Core) -> list[Turn]:
    """The turns that wait for a provider, or are trying it again."""
    return [turn for turn in core.turns.in_states(*OPEN) if turn.progress.waiting_since]


def try_now(core: Core) -> None:
    with core.db.transaction():
        for turn in waiting(core):
            core.queue.note(turn.id, progress=replace(turn.progress, retry_at=None))


def _tell_those_behind(core: Core, turn: Turn) -> None:
    line = core.turns.open_in(turn.chat, turn.payload.lane or "")
    if line and line[0].progress.waiting_since and line[0].reason in PASSING:
        for behind in line[1:]:
            if behind.author == USER and behind.state is State.QUEUED:
                core.queue.set_state(behind.id, State.QUEUED, line[0].reason, _BEHIND)


def follow(core: Core) -> None:
    def on_turn(turn: Turn) -> None:
        if turn.author == USER and turn.state is State.QUEUED and not turn.reason:
            _tell_those_behind(core, turn)

    def on_answer(call: ModelCall) -> None:
        if (turn := core.turns.find(call.turn)) and turn.is_started and turn.progress.waiting_since:
            core.queue.note(turn.id, progress=replace(turn.progress, waiting_since=None, retry_at=None))

    core.events.on(TURN_CHANGED, on_turn)
    core.events.on(SPENT, on_answer)
