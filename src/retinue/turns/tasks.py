"""A task is one bot's work on one message: the first turn, and those in which it reads teammates' answers.

It is finished when all that it caused is. Tasks are not stored, but read from the turns of a request.
"""

from __future__ import annotations

import hashlib
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace

from ..identifiers import BotName
from .payloads import Attachment, BotMessage, DirectMessage, Outgoing, Result
from .states import Reason, State
from .turn import STOPPED, Ending, Turn

_NO_ANSWER_CAME = Ending.interrupted("Its machine sent no answer, and may have done part of the work.")


def is_gathered(turn: Turn) -> bool:
    """Whether the turn is an answer that waits for the others."""
    return turn.is_open and isinstance(turn.payload, Result) and turn.payload.gathered


def _is_stalled(turn: Turn) -> bool:
    return turn.state in (State.WAITING, State.HELD) or turn.progress.unreachable


@dataclass
class Task:
    turns: list[Turn]
    is_request_stopped: bool
    parent: Task | None = None
    subtasks: list[Task] = field(default_factory=list)  # One for each message that it has sent.
    results: list[Turn] = field(default_factory=list)  # What its asker has been told.
    elsewhere: list[Turn] = field(default_factory=list)  # The copies of what it caused on its machine.

    @property
    def first(self) -> Turn:
        return self.turns[0]

    @property
    def last(self) -> Turn:
        """The turn that ended last, whose words are the answer."""
        return max(self.turns, key=lambda turn: turn.finished or 0)

    @property
    def asker(self) -> BotName | None:
        """The bot that waits for the outcome. One on another machine does not wait for a retry."""
        if self.parent:
            return self.parent.first.bot
        askers = self.first.payload.askers if isinstance(self.first.payload, BotMessage) else ()
        if not askers or isinstance(self.first.payload, Outgoing):
            return None
        return None if askers[-1].is_remote and not self.first.origin.peer else askers[-1]

    @property
    def is_reported(self) -> bool:
        """Whether its asker has the outcome."""
        return any(result.seq > self.turns[-1].seq for result in self.results)

    @property
    def result_key(self) -> str:
        return f"{self.first.id}/result/{len(self.results)}"

    @property
    def result_id(self) -> str:
        """The id that the turn with its outcome will have."""
        return hashlib.blake2b(self.result_key.encode(), digest_size=6).hexdigest()

    @property
    def is_abandoned(self) -> bool:
        return self.is_request_stopped or self.first.progress.abandoned

    @property
    def _unanswered(self) -> list[Task]:
        return [task for task in self.subtasks if not task.is_reported]

    @property
    def outstanding(self) -> list[Task]:
        """The messages whose outcome it still waits for."""
        return [] if self.is_abandoned else self._unanswered

    @property
    def waiting_for(self) -> tuple[BotName, ...]:
        return tuple(dict.fromkeys(task.first.bot for task in self.outstanding))

    @property
    def gathered(self) -> list[Turn]:
        return list(filter(is_gathered, self.turns))

    @property
    def active(self) -> list[Turn]:
        """Its turns that run or are about to."""
        return [turn for turn in self.turns if turn.is_open and not is_gathered(turn)]

    @property
    def _answers_separately(self) -> bool:
        payload = self.first.payload
        return self.first.bot.is_remote and isinstance(payload, BotMessage) and payload.answered

    @property
    def is_finished(self) -> bool:
        turns = self.turns + (self.elsewhere if self._answers_separately else [])
        return not self.outstanding and not any(turn.is_open for turn in turns)

    def is_stalled(self, blocked_chats: Container[str]) -> bool:
        """Whether it cannot go on without a person or an absent machine."""
        if self.first.progress.unreachable:
            return True
        if self.active:
            return all(_is_stalled(turn) or turn.chat in blocked_chats for turn in self.active)
        if self._answers_separately:
            states = {turn.state for turn in self.elsewhere}
            return State.RUNNING not in states and bool(states & {State.WAITING, State.HELD})
        return not self.gathered and all(task.is_stalled(blocked_chats) for task in self.outstanding)

    @property
    def ending(self) -> Ending:
        """How a finished task has ended. What it sent its asker with `message_agent` is part of the reply."""
        last = self.last
        if self.first.progress.abandoned or (self.is_request_stopped and self._unanswered):
            return STOPPED
        if last.state is State.DONE and self._answers_separately:
            return STOPPED if any(turn.state is State.STOPPED for turn in self.elsewhere) else _NO_ANSWER_CAME
        said = [turn.progress.answer for turn in self.turns] + ["" if last.progress.answer else last.reply]
        reply = "\n\n".join(filter(None, said))
        if last.progress.answer and last.reason is not Reason.STOPPED:
            return Ending.done(reply)
        return replace(Ending(last.state, last.reason, last.detail), reply=reply)

    @property
    def as_turn(self) -> Turn:
        """Its first turn, with the state and the reply of the whole task."""
        if not self.subtasks:
            return self.first
        if self.is_finished:
            return replace(self.first, **vars(self.ending), finished=self.last.finished)
        waiting = f"Waiting for {', '.join(self.waiting_for)}."
        now = Ending(State.RUNNING, detail=waiting if self.outstanding else "")
        for turn in filter(_is_stalled, self.active):
            now = Ending(turn.state, turn.reason, turn.detail)
        return replace(self.first, **vars(now), finished=None)

    @property
    def answer_files(self) -> tuple[Attachment, ...]:
        return tuple(file for turn in self.turns for file in turn.progress.answer_files)

    def with_descendants(self) -> Iterator[Task]:
        yield self
        for task in self.subtasks:
            yield from task.with_descendants()


class RequestTasks:
    """The tasks of one request, whose turns are given oldest first."""

    def __init__(self, turns: Iterable[Turn], *, is_stopped: bool) -> None:
        self.all: list[Task] = []
        self._by_turn: dict[str, Task] = {}
        for turn in turns:
            self._by_turn[turn.id] = self._place(turn, is_stopped)

    def of(self, turn: str) -> Task:
        return self._by_turn[turn]

    def _place(self, turn: Turn, is_stopped: bool) -> Task:
        cause = self._by_turn.get(turn.parent or "")
        if turn.payload.is_reported and cause:
            cause.elsewhere.append(turn)
            return cause
        # A result's key begins with the id of what it answers. Unlike a payload, a key is never erased.
        answered = self._by_turn.get((turn.key or "").partition("/")[0])
        if answered and isinstance(turn.payload, Result):
            answered.results.append(turn)
            if answered.parent:
                answered.parent.turns.append(turn)
                return answered.parent
        self.all.append(task := Task([turn], is_stopped))
        if cause and isinstance(turn.payload, DirectMessage):
            task.parent = cause
            cause.subtasks.append(task)
        return task
