"""The executor for routines' runs."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import StorageUnavailable
from ..hermes.backend import Prompt
from ..hermes.cron import Job
from ..hermes.profiles import Profile
from ..paths import is_locked
from ..turns.core import BOT_RENAMED, BotRenamed, Core
from ..turns.dispatcher import Executor, TurnFilter
from ..turns.payloads import RoutineReply, RoutineRun
from ..turns.queue import TURN_FINISHED
from ..turns.states import STARTED, State
from ..turns.turn import STOPPED, Turn
from ..workers.orphans import mark_for, sweep
from ..workers.pool import Pool
from ..workers.starter import Starter
from .execution import RunExecution, is_executed, lock_file, recover
from .runs import Runs

_MOST_AT_ONCE = 4


class RoutineExecutor(Executor):
    """Runs a few routines at a time, each in a process of its own."""

    def __init__(
        self,
        core: Core,
        runs: Runs,
        root: Path,
        pool: Pool,
        starter: Starter,
        current_job: Callable[[str, str], Job | None],
        refresh_bots: Callable[[], object],
    ) -> None:
        super().__init__()
        self._core, self._runs, self._root, self._pool, self._starter = core, runs, root, pool, starter
        self._current_job, self._refresh_bots = current_job, refresh_bots
        self._tasks: dict[RunExecution, asyncio.Task[None]] = {}
        core.prompts.register(RoutineRun, lambda *_: Prompt(""))  # Hermes words it, from the job.
        core.events.on(TURN_FINISHED, self._on_finished)
        core.events.on(BOT_RENAMED, self._on_renamed)

    def accepts(self, turn: Turn) -> bool:
        return isinstance(turn.payload, RoutineRun | RoutineReply)

    def is_running(self, turn: Turn) -> bool:
        return is_executed(self._root, turn)

    def recover(self, turn: Turn) -> None:
        recover(self._core, self._runs, self._root, turn)

    def start(self, turns: Sequence[Turn]) -> None:
        if not turns:
            return
        if self._refresh_bots():
            self.notify_ready()  # The turns may be another bot's now, or have ended.
            return
        running = sum(map(self.accepts, self._core.turns.in_states(State.RUNNING)))
        for turn in turns[: max(0, min(self._pool.worker_slots, _MOST_AT_ONCE) - running)]:
            run, profile = self._runs.get(turn.request), Profile(self._root, turn.bot)
            if (execution := RunExecution(self._core, self._runs, profile, turn.id, self._starter)).claim():
                job = self._current_job(run.bot, run.routine) or Job(run.job)
                self._tasks[execution] = task = asyncio.create_task(self._run(execution, job))
                task.add_done_callback(partial(self._on_task_done, execution))

    async def _run(self, execution: RunExecution, job: Job) -> None:
        ending, delivery = await execution.run(job)
        with suppress(StorageUnavailable, OSError):
            self._refresh_bots()  # If its bot has been deleted, that is why it failed.
        await self._core.db.retry(partial(execution.conclude, ending, delivery))

    def _on_task_done(self, execution: RunExecution, _: object) -> None:
        del self._tasks[execution]
        execution.release()
        self.notify_ready()

    def _cancel(self, id: str) -> None:
        for execution, task in self._tasks.items():
            if execution.id == id:
                if task is not asyncio.current_task() and not task.cancelling():
                    task.cancel()
                return
        if is_locked(lock_file(self._root, id)):  # Another process runs it, and ends when its child does.
            sweep([mark_for(self._root, id)])

    def _on_finished(self, turn: Turn) -> None:
        if self.accepts(turn):
            self._core.db.after_commit(partial(self._cancel, turn.id))

    def _on_renamed(self, bot: BotRenamed) -> None:
        for turn in filter(self.accepts, self._core.turns.open_of_bot(bot.new)):
            self._core.db.after_commit(partial(self._cancel, turn.id))

    async def stop(self, chosen: TurnFilter) -> None:
        ids = {
            turn.id for turn in self._core.turns.in_states(*STARTED) if self.accepts(turn) and chosen(turn)
        }
        for id in ids:
            self._core.db.eventually(partial(self._core.queue.finish, id, STOPPED))
            self._cancel(id)
        await self._join(lambda execution: execution.id in ids)

    async def _join(self, chosen: Callable[[RunExecution], bool]) -> None:
        if tasks := [task for execution, task in self._tasks.items() if chosen(execution)]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        ids = [execution.id for execution in self._tasks]
        for id in ids:
            self._cancel(id)
        await self._join(lambda _: True)
        with suppress(StorageUnavailable):  # The next server does the same.
            for turn in filter(None, map(self._core.turns.find, ids)):
                if turn.is_started:
                    self.recover(turn)
