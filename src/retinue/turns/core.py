"""The parts of the core, and what they do together."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..errors import RetinueError
from ..hermes.model_calls import CallUsage
from ..hermes.rpc import Params
from ..identifiers import BotName, ChatId
from ..store.database import Database
from ..store.events import RESET, Empty, Events, EventType, Signal
from ..store.settings import SETTINGS_CHANGED, Settings
from .asks import CONTINUE, Answer, AskData, AskKind, Asks
from .budgets import BUDGET_CHANGED, Budgets
from .chats import Chats
from .entries import Entries
from .prompts import Prompts
from .queue import Queue
from .requests import Requests
from .spending import Spending, Split
from .states import Reason, State
from .table import Turns
from .tasks import RequestTasks, Task
from .turn import STOPPED, Ending, Turn

KEPT_TURNS = 200_000
_PRUNED_AT_ONCE = 500


@dataclass(frozen=True)
class BotRenamed:
    old: BotName
    new: BotName


@dataclass(frozen=True)
class BotRemoved:
    name: BotName


# Features follow these to keep their own tables in step.
BOT_RENAMED = EventType[BotRenamed]("bot.renamed")
BOT_REMOVED = EventType[BotRemoved]("bot.removed")
CHATS_DELETED = Signal[Collection[ChatId]]()
TURNS_DELETED = Signal[Collection[str]]()


class Core:
    """`announces` is false in a process other than the server; see `Queue`."""

    def __init__(self, db: Database, *, announces: bool = True) -> None:
        self.db = db
        self.events = events = Events(db)
        self.settings = Settings(db, events)
        self.turns = Turns(db)
        self.requests = Requests(db, self.settings, self.turns)
        self.queue = Queue(db, events, self.turns, self.requests, announces=announces)
        self.asks = Asks(db, events, self.turns, self.queue)
        self.chats = Chats(db, events)
        self.entries = Entries(db, events, self.turns, self.chats)
        self.spending = Spending(db, events, self.settings)
        self.budgets = Budgets(db, events, self.settings, self.spending)
        self.prompts = Prompts(self.turns)
        events.on(BUDGET_CHANGED, lambda _: self.release_affordable())
        events.on(SETTINGS_CHANGED, lambda _: self.release_affordable())

    def tasks(self, request: str) -> RequestTasks:
        return RequestTasks(self.turns.of_request(request), is_stopped=self.requests.is_stopped(request))

    def task_of(self, turn: Turn) -> Task:
        return self.tasks(turn.request).of(turn.id)

    def record_call(self, turn: str, usage: CallUsage) -> None:
        fresh = usage.uncached + usage.cache_write
        estimated = usage.tokens if usage.is_estimate else 0
        split = Split(fresh=fresh, cached=usage.cache_read, output=usage.output, estimated=estimated)

        def record() -> None:
            if found := self.turns.find(turn):
                self.spending.record(found, usage.tokens, usage.cost, split, usage.model)

        self.db.eventually(record)

    async def admit_call(self, id: str) -> bool:
        """Whether the turn may make a model call. A started turn waits here while a budget is spent."""
        while True:
            await self.db.flush()  # A call that is not yet on record could hide a spent budget.
            turn = self.turns.find(id)
            # A turn that is done may still call the model, for Hermes' review of its memory.
            if not turn or not (turn.is_open or turn.state is State.DONE):
                return False
            if self.requests.is_stopped(turn.request):
                return False
            if not (spent := self.budgets.exceeded(turn)):
                return True
            if not turn.is_started:
                return False
            await self.asks.ask(id, AskKind.BUDGET, AskData(description=str(spent), choices=[CONTINUE]))

    async def call_tool(self, id: str, call: Params) -> Params:
        """Run one of Retinue's own tools for a turn, and return what the model is told."""
        tool = self.prompts.tool(call["name"])
        try:
            return await self.db.retry(lambda: tool(self.turns.get(id), call["arguments"], call["call"]))
        except RetinueError as error:
            return {"status": "refused", "error": str(error)}

    def hold_if_over_budget(self, turn: Turn) -> bool:
        if spent := turn.payload.calls_model and self.budgets.exceeded(turn):
            self.queue.set_state(turn.id, State.HELD, Reason.BUDGET, str(spent))
        return bool(spent)

    def release_affordable(self) -> None:
        """Let go on whatever waits for a budget that is no longer spent."""
        for turn in self.turns.held_for(Reason.BUDGET):
            if not self.budgets.exceeded(turn):
                self.queue.set_state(turn.id, State.QUEUED)
        for ask in self.asks.open():
            if ask.kind is AskKind.BUDGET and not self.budgets.exceeded(self.turns.get(ask.turn)):
                self.asks.settle(ask.id, Answer(CONTINUE))

    def allow_more(self, turn: Turn) -> None:
        """Continue: let a turn go on past its budget, which only the owner may do, or past its limit."""
        if turn.reason is Reason.BUDGET:
            self.budgets.grant(turn)
        else:
            self.queue.lift_limit(turn.request)

    def _refile(self, old: BotName, new: BotName) -> None:
        self.turns.rename_bot(old, new)
        self.chats.rename_bot(old, new)
        self.spending.rename_bot(old, new)
        self.budgets.rename_bot(old, new)

    def rename_bot(self, old: BotName, new: BotName) -> None:
        """Move all that is on record for a bot to its new name."""
        with self.db.transaction():
            self._refile(old, new)
            self.asks.rename_bot(old, new)
            self.events.emit(BOT_RENAMED, BotRenamed(old, new))
            self.events.emit(RESET, Empty())

    def fail_turns_of(self, bot: BotName) -> None:
        """End the unfinished turns of a bot that is being deleted. Whoever asked it is told."""
        with self.db.transaction():
            ending = Ending.failed(Reason.DELETED, f"The bot {bot} was deleted.")
            while turns := self.turns.open_of_bot(bot):  # Ending one may queue another for it.
                for turn in turns:
                    self.queue.finish(turn.id, ending)

    def erase_bot(self, bot: BotName) -> None:
        """Remove a deleted bot's chats and words. Its totals and its steps in traces stay."""
        with self.db.transaction():
            was_used = self.turns.has_any_of(bot) or any(chat.last for chat in self.chats.of_bot(bot))
            self.events.emit(BOT_REMOVED, BotRemoved(bot))
            for part in (self.chats, self.asks, self.budgets):
                part.erase_bot(bot)
            if was_used:
                self.turns.erase_bot(bot)
                self.events.erase()

    def release_name(self, name: BotName) -> None:
        """Mark what remains of a deleted bot as deleted, because another bot is taking its name."""
        with self.db.transaction():
            self._refile(name, name.deleted)
            self.events.emit(RESET, Empty())

    def delete_chats(self, ids: Collection[ChatId]) -> None:
        """Remove chats, the words of their turns, and the Hermes sessions behind them."""
        with self.db.transaction():
            for chat in filter(None, map(self.chats.find, ids)):
                for turn in self.turns.open_in(chat.id):
                    self.queue.finish(turn.id, STOPPED)
                self.chats.discard_session(chat)
            self.erase_chats(ids)

    def erase_chats(self, ids: Collection[ChatId]) -> None:
        """Remove chats, and the words of their ended turns."""
        with self.db.transaction():
            was_used = self.turns.erase_chats(ids) or any(
                chat.last for chat in map(self.chats.find, ids) if chat
            )
            self.chats.delete(ids)
            self.asks.erase_chats(ids)
            self.events.emit(CHATS_DELETED, ids)
            if was_used:
                self.events.erase()

    def delete_requests(self, requests: Collection[str]) -> None:
        """Take ended requests off the record. What they spent stays in each day's totals."""
        with self.db.transaction():
            turns = self.turns.delete_requests(requests)
            self.requests.delete(requests)
            self.asks.delete_of_turns(turns)
            self.spending.detach(requests)
            self.budgets.delete_grants(requests)
            self.events.emit(TURNS_DELETED, turns)

    def prune(self, kept: int = KEPT_TURNS) -> bool:
        """Delete some of the requests before the newest `kept` turns, and return whether there were any."""
        if expired := self.turns.expired_requests(kept, _PRUNED_AT_ONCE):
            self.delete_requests(expired)
        return bool(expired)
