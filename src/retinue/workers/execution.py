"""One turn on its bot's worker."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..errors import Conflict, RetinueError, StorageUnavailable
from ..hermes.backend import Backend, ChatBusy, Exchange, Outcome, Prompt, Status
from ..hermes.model_calls import ModelFailure
from ..hermes.rpc import ConnectionClosed, RpcError
from ..hermes.sessions import MESSAGE_SENT
from ..identifiers import USER
from ..turns import outages
from ..turns.failures import MENDED_BY_RETRY, ending_for
from ..turns.payloads import Compact, Undo
from ..turns.states import Reason, State
from ..turns.turn import CUT_OFF, OWN_FAULT, STOPPED, Ending, Progress, Turn
from ..waiting import set_within, until_done_or_set
from . import full_disk, history
from .context import ExecutionContext
from .listener import TurnListener
from .safeguards import SafeguardFailed, needed_by
from .worker import Worker

log = logging.getLogger(__name__)
SECONDS_TO_OPEN = 120
_SECONDS_TO_STOP = 5
_SECONDS_BEFORE_RETRY = 2
_ELSEWHERE = "This chat is open in another Hermes program. The message runs when that one closes it."
_HANGS = Ending.failed(
    Reason.OFFLINE,
    f"The bot's Hermes did not open its chat in {SECONDS_TO_OPEN} s. A plugin or an MCP server of the bot "
    "may hang as it loads. Switch that off, then retry.",
)


def _is_complete(outcome: Outcome | Ending) -> bool:
    return isinstance(outcome, Outcome) and outcome.status is Status.COMPLETE


class Execution:
    """The turn stays `queued` until Hermes gets it, so a crash while its bot wakes loses nothing."""

    def __init__(self, context: ExecutionContext, turn: Turn, worker: Worker) -> None:
        self._context, self._core, self.worker = context, context.core, worker
        self.id, self.chat = turn.id, turn.chat
        self.finished = asyncio.Event()  # It makes no more model calls, and its turn has ended or is queued.
        self._prompt = ""  # Empty unless Hermes has the turn. A space stands for a prompt with no text.
        self._stopping = asyncio.Event()
        self._stop_ending = STOPPED
        self._deadline: asyncio.TimerHandle | None = None
        self._listen(turn)

    def _listen(self, turn: Turn) -> None:
        self.listener = TurnListener(self._context, turn, self.worker, self._stopping, self.stop)
        self.exchange = Exchange(self.listener)

    @property
    def turn(self) -> Turn:
        return self._core.turns.get(self.id)

    def stop(self, ending: Ending = STOPPED) -> None:
        """Stop in any phase. A worker that does not comply in a few seconds is killed."""
        if not self._stopping.is_set() and not self.finished.is_set():
            self._stop_ending = ending
            self._stopping.set()
            asyncio.get_running_loop().call_later(_SECONDS_TO_STOP, self._force_stop)

    def _force_stop(self) -> None:
        # A worker that is only slow to open this chat may be in the middle of a turn in another.
        if not self.finished.is_set() and (self._prompt or self.worker.chats == {self.chat}):
            self._context.pool.retire(self.worker, kill=True)

    def _give_up_opening(self) -> None:
        self.stop(_HANGS)
        self._context.pool.retire(self.worker, kill=True)

    async def run(self, *, adopted: bool = False) -> None:
        """Run a queued turn to its end, or follow one that Hermes has started by itself."""
        try:
            outcome = await (self._follow() if adopted else self._attempts())
        except ConnectionClosed:
            outcome = Outcome(Status.GONE)
        except RpcError as error:
            outcome = Outcome(Status.ERROR, str(error))
            # Hermes may have cached what made it fail, such as a missing login.
            if self.worker.chats == {self.chat} and not self.worker.background:
                self._context.pool.retire(self.worker)
        except SafeguardFailed as error:
            outcome = Ending.failed(Reason.UNSUPPORTED, str(error))
        except RetinueError as error:
            outcome = Ending.failed(Reason.PROFILE, str(error))
        except StorageUnavailable:
            outcome = None  # The turn has not started, and the dispatcher offers it again.
        except Exception:
            log.exception("Turn %s failed", self.id)
            outcome = OWN_FAULT
            self._context.pool.retire(self.worker, kill=True)
        finally:
            self.listener.close()
            if self._deadline:
                self._deadline.cancel()
        if (
            isinstance(outcome, Outcome)
            and not self._prompt
            and await full_disk.waited_out(
                self._core, self.id, self.worker.profile, outcome.text, self._stopping
            )
        ):
            outcome = None
        self.finished.set()
        if outcome:
            with suppress(StorageUnavailable, OSError):
                self._context.refresh_bots()
            await self._core.db.retry(partial(self._conclude, outcome))
        with suppress(ConnectionClosed, RpcError):
            self.worker.background = await (await self.worker.backend()).has_background_work()

    async def _follow(self) -> Outcome | Ending | None:
        self._prompt = " "
        return await self._until_stopped(await self.worker.backend(), self.exchange.outcome)

    async def _attempts(self) -> Outcome | Ending | None:
        backend = await self.worker.backend()
        while self.turn.state is State.QUEUED and not self._stopping.is_set() and not self.listener.next_try:
            if outcome := await self._attempt(backend):
                return outcome
        return Outcome(Status.INTERRUPTED) if self._stopping.is_set() else None

    async def _open(self, backend: Backend) -> None:
        self._deadline = asyncio.get_running_loop().call_later(SECONDS_TO_OPEN, self._give_up_opening)
        if not backend.is_open(self.chat):
            self._core.queue.set_state(self.id, State.QUEUED, Reason.WAKING, "Waking up.")
        await self._context.open_chat(self.worker, self.chat)
        await backend.ping()  # A worker that is frozen must not get the turn, which could then not run again.
        self._deadline.cancel()
        await until_done_or_set(
            asyncio.ensure_future(self._context.pool.safeguards.checked()), self._stopping
        )
        if self.turn.progress.retried_for is Reason.CONTEXT:
            with suppress(RpcError):
                await backend.compact(self.chat, "", self.listener)
            await self._context.mirror.catch_up(self.worker.profile, self.chat)

    async def _attempt(self, backend: Backend) -> Outcome | Ending | None:
        """Returns None if the turn is queued for another attempt, or has been ended by someone else."""
        async with self._context.mirror.between_turns(self.chat):
            await self._open(backend)
            if self.worker.leaving:
                raise ConnectionClosed
            if self._stopping.is_set():
                return None
            try:
                await history.take_back(self._context, self.worker, self.turn)
            except Conflict as refusal:
                return Ending.failed(Reason.ERROR, str(refusal))
            if isinstance(self.turn.payload, Undo):
                return Ending.done(history.UNDONE, history.UNDONE)
            if self._stopping.is_set() or not (prompt := self._begin()):
                return None
        return await self._submit(backend, prompt)

    async def _submit(self, backend: Backend, prompt: Prompt) -> Outcome | None:
        db, listener = self._core.db, self.listener
        self._prompt = prompt.text or " "
        if isinstance(self.turn.payload, Compact):
            db.eventually(self._show_prompt)
            return await self._until_stopped(backend, history.compact(backend, self.turn, listener))
        try:
            await backend.submit(self.chat, prompt, self.exchange)
        except ChatBusy as busy:
            reason, detail = (Reason.OPEN_ELSEWHERE, _ELSEWHERE) if busy.elsewhere else (Reason.NONE, "")
            await db.retry(lambda: self._core.queue.set_state(self.id, State.QUEUED, reason, detail))
            await self._pause(1 if busy.elsewhere else 0.2)
            return None
        db.eventually(self._show_prompt)
        outcome = await self._until_stopped(backend, self.exchange.outcome)
        if listener.failure and listener.next_try and not self._stopping.is_set():
            await db.retry(
                partial(outages.postpone, self._core, self.id, listener.failure, listener.next_try)
            )
            return None
        if not (failure := self._retry_reason(outcome)):
            return outcome
        await db.retry(partial(self._queue_for_retry, failure))
        listener.close()
        self._listen(self.turn)
        await self._pause(_SECONDS_BEFORE_RETRY)
        return None

    def _begin(self) -> Prompt | None:
        with self._core.db.transaction():
            if (turn := self.turn).state is not State.QUEUED:
                return None
            prompt = (
                Prompt(turn.text) if isinstance(turn.payload, Compact) else self._core.prompts.build(turn)
            )
            needed = needed_by(turn, prompt, self._core.budgets)
            self._context.pool.safeguards.require(needed, self.worker.profile)
            self._core.queue.set_state(self.id, State.RUNNING)
            return prompt

    def _show_prompt(self) -> None:
        if (turn := self.turn).is_open:
            self._core.entries.show_prompt(turn)

    async def _pause(self, seconds: float) -> None:
        self._prompt = ""
        self.worker.waiting.add(self.chat)
        await set_within(self._stopping, seconds)
        self.worker.waiting.discard(self.chat)

    async def _until_stopped(self, backend: Backend, work: Awaitable[Outcome]) -> Outcome:
        if not await until_done_or_set(outcome := asyncio.ensure_future(work), self._stopping):
            self._core.db.eventually(lambda: self._core.asks.withdraw_for(self.turn))
            with suppress(ConnectionClosed):
                await backend.interrupt(self.chat)
        return await outcome

    def _retry_reason(self, outcome: Outcome) -> Reason | None:
        """The owner sees a failure at once and decides. Anyone else's message gets one more try."""
        turn = self.turn
        if outcome.status is not Status.ERROR or turn.author == USER or turn.progress.retried_for:
            return None
        if turn.progress.waiting_since:  # It has waited for as long as it may.
            return None
        reason = ending_for(self.listener.failure or ModelFailure(outcome.text)).reason
        return reason if reason in MENDED_BY_RETRY and not self.listener.live.used_a_tool else None

    def _queue_for_retry(self, reason: Reason) -> None:
        turn = self.turn
        self._context.mirror.record(self._context.home.profile(turn.bot), turn, self._prompt, [])
        progress = replace(turn.progress, retried_for=reason)
        self._core.queue.set_state(
            self.id, State.QUEUED, reason, "That failed. Trying once more.", progress=progress
        )

    def _ending(self, turn: Turn, outcome: Outcome) -> Ending | Progress | None:
        """How the turn ends. One that Hermes never got may stay queued instead, with new progress."""
        text = self.worker.profile.secrets.hide(outcome.text)
        if outcome.status is Status.COMPLETE:
            text = "" if text.startswith(MESSAGE_SENT) else text
            return Ending.done(text, text if isinstance(turn.payload, Compact) else "")
        if self._stopping.is_set():
            return self._stop_ending
        if outcome.status is Status.ERROR:
            return ending_for(self.listener.failure or ModelFailure(text))
        if turn.is_started:
            return CUT_OFF
        if self.worker.dismissed:
            return None
        if not turn.progress.worker_replaced:
            return replace(turn.progress, worker_replaced=True)
        why = self.worker.last_error[:300] or "it was killed"
        return Ending.failed(Reason.OFFLINE, f"The bot's Hermes did not start. Run `retinue doctor`. ({why})")

    def _conclude(self, outcome: Outcome | Ending) -> None:
        if not (turn := self.turn).is_open:
            return
        if turn.chat != self.chat and not self._stopping.is_set() and not _is_complete(outcome):
            outcome = Outcome(Status.GONE)  # Its bot was renamed, which is what Hermes stumbled over.
        ending = outcome if isinstance(outcome, Ending) else self._ending(turn, outcome)
        if not isinstance(ending, Ending):
            self._core.queue.note(self.id, progress=ending)
            return
        if turn.is_started:
            mirror, done = self._context.mirror, ending.state is State.DONE
            sent = "" if isinstance(turn.payload, Compact) else self._prompt
            mirror.record(
                self._context.home.profile(turn.bot), turn, sent, [] if done else self.listener.live.texts
            )
            if sent and done:
                ending = replace(
                    ending, reply=mirror.record_answer(turn, self.listener.live.texts, ending.reply)
                )
        self._core.queue.finish(self.id, ending)
