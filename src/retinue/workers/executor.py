"""The executor for the chats of the bots on this machine."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..errors import DISK_FULL, RetinueError, StorageUnavailable
from ..hermes import admin
from ..hermes.backend import Exchange
from ..hermes.rpc import ConnectionClosed, Params, RpcError
from ..hermes.sessions import read_sessions
from ..identifiers import HERMES, BotName, ChatId
from ..turns import steering
from ..turns.chats import DiscardedChat
from ..turns.corrections import joined_turn
from ..turns.dispatcher import NUMBERED_IN_LINE, Executor, TurnFilter
from ..turns.live import Snapshot
from ..turns.payloads import Background, Message
from ..turns.queue import TURN_CHANGED
from ..turns.states import Reason, State
from ..turns.turn import CUT_OFF, Ending, Origin, Source, Trust, Turn
from ..waiting import Tasks
from . import full_disk
from .context import ExecutionContext
from .execution import Execution
from .listener import TurnListener
from .worker import Worker

_RESTARTING = "The bot was edited, and restarts when its other chat is done."
_SECONDS_TO_SAVE = 3


class WorkerExecutor(Executor):
    """Runs each turn on its bot's worker, and wakes the bot if there is a slot for it."""

    def __init__(self, context: ExecutionContext) -> None:
        super().__init__()
        self._context, self._core, self._pool = context, context.core, context.pool
        self._executions: dict[Execution, asyncio.Task[None]] = {}
        self._tasks = Tasks()
        self._closed = False
        self._pool.on_change(lambda _: self.notify_ready())
        self._core.events.on(
            TURN_CHANGED, lambda turn: self._core.db.after_commit(partial(self._on_turn, turn))
        )

    def _on_turn(self, turn: Turn) -> None:
        for execution in self._executions:
            if execution.id == turn.id:
                if not turn.is_open:
                    execution.stop()
                elif turn.is_started:
                    waiting = execution.worker.waiting
                    (waiting.add if turn.state is State.WAITING else waiting.discard)(execution.chat)

    def accepts(self, turn: Turn) -> bool:
        return not turn.bot.is_remote

    def is_running(self, turn: Turn) -> bool:
        if host := self._core.turns.find(joined_turn(turn)):
            return host.is_started
        return any(execution.id == turn.id for execution in self._executions)

    def start(self, turns: Sequence[Turn]) -> None:
        core, pool = self._core, self._pool
        if turns and self._context.refresh_bots():
            self.notify_ready()  # The turns may be another bot's now, or have ended.
            return
        busy = {execution.chat for execution in self._executions}
        turns = [turn for turn in turns if turn.chat not in busy]
        wanted, line = {turn.bot for turn in turns}, list[str]()
        mentioned: list[str] = []
        for turn in turns:
            # A long line moves up with every turn, and most of it need not be looked at or told.
            far_back = (turn.progress.position or 0) > NUMBERED_IN_LINE and len(line) > NUMBERED_IN_LINE
            if far_back and turn.bot not in pool.workers:
                continue
            try:
                worker = pool.wake(turn.bot, self._adopt, spare=wanted)
            except RetinueError as error:
                core.queue.finish(turn.id, Ending.failed(Reason.PROFILE, str(error)))
                continue
            except OSError as error:
                if error.errno not in DISK_FULL:
                    raise
                full_disk.show_waiting(core, turn.id)
                continue
            if worker:
                self._begin(turn, worker)
                mentioned += turn.payload.mentions if isinstance(turn.payload, Message) else ()
            elif turn.bot in pool.workers:
                core.queue.set_state(turn.id, State.QUEUED, Reason.RESTARTING, _RESTARTING)
            else:
                line += [turn.bot] if turn.bot not in line else []
                self._show_position(turn, min(line.index(turn.bot), NUMBERED_IN_LINE) + 1)
        pool.trim(pool.worker_slots)
        # They are likely to be asked, and can wake while the model thinks.
        for bot in mentioned[: pool.worker_slots - 1]:
            if bot not in pool.workers and self._context.home.profile(bot).home.is_dir():
                self.wake(BotName(bot), ChatId(bot))

    def _show_position(self, turn: Turn, position: int) -> None:
        number = f"Number {position}" if position <= NUMBERED_IN_LINE else f"Over {NUMBERED_IN_LINE}"
        detail, progress = (
            f"Waiting for another bot to finish, since only a few may be awake at once. {number} in line.",
            replace(turn.progress, position=position),
        )
        self._core.queue.set_state(turn.id, State.QUEUED, Reason.WORKER_SLOT, detail, progress=progress)

    def _begin(self, turn: Turn, worker: Worker, *, adopted: bool = False) -> Execution:
        worker.chats.add(turn.chat)
        execution = Execution(self._context, turn, worker)
        self._executions[execution] = self._tasks.start(self._run(execution, adopted))
        return execution

    async def _run(self, execution: Execution, adopted: bool) -> None:
        try:
            await execution.run(adopted=adopted)
        finally:
            execution.finished.set()
            del self._executions[execution]
            if not any(other.chat == execution.chat for other in self._executions):
                self._pool.give_back(execution.worker, execution.chat)
            self.notify_ready()

    def _adopt(self, worker: Worker, chat: ChatId) -> Exchange:
        """Follow a turn that Hermes has begun, as for a background job. It joins the chat's last request."""
        exchange = Exchange(pending := _Pending())
        self._tasks.start(self._record_adopted(worker, chat, exchange, pending))
        return exchange

    async def _record_adopted(
        self, worker: Worker, chat: ChatId, exchange: Exchange, pending: _Pending
    ) -> None:
        core = self._core

        def record() -> tuple[Turn, bool]:
            origin, cause = Origin(Source.HERMES, Trust.TEAM), core.turns.last_started(chat)
            turn = core.queue.add(worker.bot, chat, Background(), origin, HERMES, cause=cause)
            return core.queue.set_state(turn.id, State.RUNNING), turn.state is State.QUEUED

        worker.chats.add(chat)
        turn, admitted = await core.db.retry(record)
        execution = self._begin(turn, worker, adopted=True)
        execution.exchange = exchange
        pending.hand_to(execution.listener)
        if not admitted:
            execution.stop()

    async def stop(self, chosen: TurnFilter) -> None:
        joined = {joined_turn(turn) for turn in self._core.turns.in_states(State.RUNNING) if chosen(turn)}
        executions = [one for one in self._executions if chosen(one.turn) or one.id in joined]
        # One that has not reached Hermes never will, so there is no need to wait for it.
        started = [execution for execution in executions if execution.turn.is_started]
        for execution in executions:
            execution.stop()
        for execution in started:
            await execution.finished.wait()

    def recover(self, turn: Turn) -> None:
        """A turn that had started may have sent an email, so only the owner may run it again."""
        if joined_turn(turn):
            steering.settle(self._core, turn)
            return
        mirror = self._context.mirror
        mirror.record(self._context.home.profile(turn.bot), turn, "", mirror.draft(turn.id))
        self._core.queue.finish(turn.id, CUT_OFF)

    async def close(self) -> None:
        self._closed = True
        await self._pool.close()
        with suppress(TimeoutError):  # With a full disk, the next server settles these turns.
            async with asyncio.timeout(_SECONDS_TO_SAVE):
                await self._tasks.join()
        await self._tasks.cancel()

    def live(self) -> list[Snapshot]:
        return [
            execution.listener.live.snapshot for execution in self._executions if execution.turn.is_started
        ]

    def wake(self, bot: BotName, chat: ChatId) -> bool:
        waiting = {turn.bot for turn in self._core.turns.next_in_line() if turn.payload.lane == ""} - {bot}
        if (
            self._closed
            or bot.is_remote
            or any(not b.is_remote and b not in self._pool.workers for b in waiting)
        ):
            return False
        worker = None
        with suppress(RetinueError, OSError):  # The turn will meet the same, and report it.
            worker = self._pool.wake(bot, self._adopt)
        if worker:
            self._tasks.start(self._open_early(worker, chat))
        return worker is not None

    async def _open_early(self, worker: Worker, chat: ChatId) -> None:
        # The turn itself will meet the same, and report it.
        with suppress(ConnectionClosed, RpcError, RetinueError, StorageUnavailable):
            if not (await worker.backend()).is_open(chat):
                await self._context.open_chat(worker, chat)

    async def delete_session(self, chat: DiscardedChat) -> bool:
        if chat.bot.is_remote:
            return False
        if worker := self._pool.workers.get(chat.bot):
            with suppress(ConnectionClosed, RpcError):
                async with worker.opening:
                    await (await worker.backend()).close(chat.id)
        profile = self._context.home.profile(chat.bot)
        with read_sessions(profile.home) as sessions:
            ids = sessions.lineage(chat.title, None) if sessions else []
        if ids:
            self._context.home.refuse_newer(profile)
            await admin.call(profile.home, "management.delete_sessions", ids=ids)
        return True


class _Pending:
    """Stands in for the listener of an adopted turn until that turn is on record."""

    def __init__(self) -> None:
        self._listener: asyncio.Future[TurnListener] = asyncio.get_running_loop().create_future()
        self._events: list[tuple[str, Params]] = []

    def hand_to(self, listener: TurnListener) -> None:
        self._listener.set_result(listener)
        for event in self._events:
            listener.event(*event)
        self._events.clear()

    def event(self, type: str, payload: Params) -> None:
        if self._listener.done():
            self._listener.result().event(type, payload)
        else:
            self._events.append((type, payload))

    async def request(self, method: str, params: Params) -> Params:
        return await (await asyncio.shield(self._listener)).request(method, params)
