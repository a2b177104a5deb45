"""Approvals, questions and spent budgets that keep a started turn waiting for the owner."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

from typing_extensions import TypedDict

from ..errors import Conflict, NotFound, RetinueError
from ..identifiers import BotName, ChatId
from ..store.database import IN_LIST, Database, to_json
from ..store.events import Events, EventType
from ..store.tables import Table
from .queue import TURN_FINISHED, Queue
from .states import Reason, State
from .table import Turns
from .turn import Turn

ONCE, DENY, CONTINUE = "once", "deny", "continue"


class AskKind(StrEnum):
    APPROVAL = "approval"
    QUESTION = "question"
    BUDGET = "budget"


class AskState(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"  # Its turn no longer waits for it.


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    choices: list[str]


class AskData(TypedDict, total=False):
    """A question has `questions`. The others have `description` and `choices`, and an approval `command`."""

    command: str
    description: str
    choices: list[str]
    questions: list[Question]
    machine: str  # The machine whose bot asks, if it is not this one.
    choice: str  # The answer, once there is one.
    answers: dict[str, str]


@dataclass(frozen=True)
class Answer:
    """A choice for an approval or a budget, or a text for each question by its id."""

    choice: str | None = None
    answers: dict[str, str] | None = None


@dataclass(frozen=True)
class Ask:
    id: str
    turn: str
    chat: ChatId
    bot: BotName
    kind: AskKind
    data: AskData
    state: AskState = AskState.OPEN
    created: float = field(default_factory=time.time)

    @property
    def is_remote(self) -> bool:
        return "machine" in self.data

    def needs_owner(self, answer: Answer) -> bool:
        """Whether the answer lets a bot do or spend more, which a stored token must not."""
        return self.kind is not AskKind.QUESTION and answer.choice != DENY

    def checked(self, answer: Answer) -> Answer:
        """The part of the answer that fits this ask, or an error that says what would."""
        if self.kind is AskKind.QUESTION:
            expected = [question.id for question in self.data["questions"]]
            if sorted(answer.answers or {}) != sorted(expected):
                raise RetinueError(f"Give one answer to each question ({', '.join(expected)}).")
            return Answer(answers=answer.answers)
        if answer.choice not in self.data["choices"]:
            raise RetinueError(f"Choose one of: {', '.join(self.data['choices'])}.")
        return Answer(answer.choice)


ASK_CHANGED = EventType[Ask]("ask")
Forward = Callable[[Answer], Awaitable[object]]


@dataclass(frozen=True)
class _Waiter:
    answer: asyncio.Future[Answer]
    forward: Forward | None

    def resolve(self, answer: Answer) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class Asks:
    """A turn on this machine is `waiting` for as long as one of its asks is open."""

    def __init__(self, db: Database, events: Events, turns: Turns, queue: Queue) -> None:
        self._db, self._events, self._turns, self._queue = db, events, turns, queue
        self._table = Table(db, "asks", Ask, as_json=["data"])
        self._waiters: dict[str, _Waiter] = {}
        events.on(TURN_FINISHED, self.withdraw_for)

    def open(self) -> list[Ask]:
        return self._table.where("state = 'open' ORDER BY rowid")

    def _open_of(self, turn: str) -> list[Ask]:
        return self._table.where("state = 'open' AND turn = ? ORDER BY rowid", turn)

    def get(self, id: str) -> Ask:
        if ask := self._table.first("id = ?", id):
            return ask
        raise NotFound(f"There is no approval or question {id!r}. `retinue status` lists the open ones.")

    async def ask(self, turn: str, kind: AskKind, data: AskData, forward: Forward | None = None) -> Answer:
        """Wait for the owner, however long that takes. With `forward`, an answer counts once that returns."""
        id = secrets.token_hex(4)
        self._waiters[id] = waiter = _Waiter(asyncio.get_running_loop().create_future(), forward)
        try:
            await self._db.retry(partial(self._begin, id, turn, kind, data))
            return await waiter.answer
        finally:
            del self._waiters[id]
            if not waiter.answer.done() or waiter.answer.cancelled():
                self._db.eventually(
                    lambda: self._withdraw(self._table.where("id = ? AND state = 'open'", id))
                )

    def _begin(self, id: str, turn_id: str, kind: AskKind, data: AskData) -> None:
        turn = self._turns.get(turn_id)
        if not turn.is_open:
            self._waiters[id].answer.cancel()
            return
        self._table.insert(ask := Ask(id, turn.id, turn.chat, turn.bot, kind, data))
        self._announce(ask)

    def _announce(self, ask: Ask) -> None:
        self._events.emit(ASK_CHANGED, ask)
        if ask.is_remote or not self._turns.get(ask.turn).is_started:
            return
        if still_open := self._open_of(ask.turn):
            newest = still_open[-1]
            detail = newest.data["description"] if newest.kind is AskKind.BUDGET else "Waiting for you."
            self._queue.set_state(ask.turn, State.WAITING, Reason(newest.kind), detail)
        else:
            self._queue.set_state(ask.turn, State.RUNNING)

    async def answer(self, id: str, answer: Answer) -> None:
        """Give the owner's answer. The caller has made sure that a yes comes from the owner."""
        ask = self.get(id)
        if ask.state is not AskState.OPEN or id not in self._waiters:
            raise Conflict("That is no longer waiting for an answer. `retinue status` lists what is.")
        answer = ask.checked(answer)
        if forward := self._waiters[id].forward:
            await forward(answer)
        self.settle(id, answer)

    def settle(self, id: str, answer: Answer) -> None:
        """Close an ask with this answer, if it is still open."""
        if (ask := self.get(id)).state is not AskState.OPEN:
            return
        data = ask.data.copy()
        if answer.choice:
            data["choice"] = answer.choice
        if answer.answers:
            data["answers"] = answer.answers
        with self._db.transaction():
            self._close(replace(ask, state=AskState.ANSWERED, data=data))
            if waiter := self._waiters.get(id):
                self._db.after_commit(partial(waiter.resolve, answer))

    def withdraw_for(self, turn: Turn) -> None:
        self._withdraw(self._open_of(turn.id))

    def withdraw_unawaited(self) -> None:
        """Withdraw the asks that an earlier server left open. Nothing here could take their answers."""
        self._withdraw([ask for ask in self.open() if ask.id not in self._waiters])

    def _withdraw(self, asks: list[Ask]) -> None:
        for ask in asks:
            with self._db.transaction():
                self._close(replace(ask, state=AskState.WITHDRAWN))
                if waiter := self._waiters.get(ask.id):
                    self._db.after_commit(waiter.answer.cancel)

    def _close(self, ask: Ask) -> None:
        self._table.update(ask)
        self._announce(ask)

    def rename_bot(self, old: str, new: str) -> None:
        self._db.run(
            "UPDATE asks SET bot = ?2, chat = ?2 || substr(chat, length(?1) + 1) WHERE bot = ?1", old, new
        )

    def erase_bot(self, bot: str) -> None:
        self._table.delete("bot = ? AND state != 'open'", bot)

    def erase_chats(self, chats: Collection[str]) -> None:
        self._table.delete(f"chat {IN_LIST} AND state != 'open'", to_json(list(chats)))

    def delete_of_turns(self, turns: Collection[str]) -> None:
        closed = f"state IN ('{AskState.ANSWERED}', '{AskState.WITHDRAWN}')"
        self._table.delete(f"{closed} AND turn {IN_LIST}", to_json(list(turns)))
