"""One turn on its bot's worker."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..errors import RetinueError, StorageUnavailable
from ..hermes.backend import Backend, ChatBusy, Exchange, Outcome, Prompt, Status
from ..hermes.home import Home
from ..hermes.model_calls import CallUsage, ModelFailure
from ..hermes.rpc import ConnectionClosed, Params, RpcError
from ..hermes.secrets import Secrets
from ..hermes.sessions import MESSAGE_SENT
from ..identifiers import HERMES, USER
from ..store.database import is_disk_full
from ..turns import outages
from ..turns.asks import DENY, ONCE, AskData, AskKind, Question
from ..turns.core import Core
from ..turns.failures import MENDED_BY_RETRY, describe, ending_for
from ..turns.live import LiveTurn
from ..turns.payloads import Compact
from ..turns.states import Reason, State
from ..turns.turn import CUT_OFF, OWN_FAULT, STOPPED, Ending, Progress, Turn
from ..waiting import set_within, until_done_or_set
from .mirror import Mirror
from .pool import Pool
from .safeguards import SafeguardFailed, needed_by
from .worker import Worker

log = logging.getLogger(__name__)
MAX_STREAMED = 2_000_000
SECONDS_TO_OPEN = 120
_SECONDS_TO_STOP = 5
_SECONDS_BEFORE_RETRY = 2
_SECONDS_BETWEEN_DRAFTS = 1
_ELSEWHERE = "This chat is open in another Hermes program. The message runs when that one closes it."
WAITS_FOR_DISK = "The disk is full. The message runs when there is space."
_ENDLESS = Ending.failed(
    Reason.PROVIDER, f"The model wrote over {MAX_STREAMED:,} characters without ending, so it was stopped."
)
_HANGS = Ending.failed(
    Reason.OFFLINE,
    f"The bot's Hermes did not open its chat in {SECONDS_TO_OPEN} s. A plugin or an MCP server of the bot "
    "may hang as it loads. Switch that off, then retry.",
)


@dataclass(frozen=True)
class Context:
    """What every execution works with."""

    core: Core
    home: Home
    pool: Pool
    mirror: Mirror
    refresh_bots: Callable[[], object]  # Notices profiles that have been deleted or renamed.

    async def open_chat(self, worker: Worker, id: str) -> None:
        """Have the chat open in its worker, as its session and its profile are on disk."""
        backend, core = await worker.backend(), self.core
        async with worker.opening:
            if backend.is_running(id):
                return
            await self.mirror.catch_up(profile := self.home.profile(worker.bot), id)
            previous = core.turns.last_started(id)
            # A prompt from another program may be unanswered only because it is still running.
            unanswered = bool(
                previous and previous.state is not State.DONE and core.chats.last_prompt_is_ours(id)
            )
            current = worker.open_stamps.get(id) == profile.stamp and id not in self.mirror.changed_elsewhere
            if backend.is_open(id) and current and not (unanswered and await backend.ends_unanswered(id)):
                return
            if profile.stamp != worker.profile.stamp:
                await backend.reload_keys(worker.profile.env.keys() - profile.env.keys())
                worker.profile = profile
            self.mirror.changed_elsewhere.discard(id)
            chat = core.chats.get(id)
            refresh = chat.stamp != profile.stamp
            await backend.open(id, chat.title, chat.session, refresh=refresh, unanswered=unanswered)
            worker.open_stamps[id] = profile.stamp
            if refresh:
                core.chats.note_stamp(id, profile.stamp)
            await self.mirror.catch_up(profile, id)


def _approval(params: Params, secrets: Secrets) -> AskData:
    return AskData(
        command=secrets.hide(str(params.get("command") or "")),
        description=secrets.hide(str(params.get("description") or "")),
        choices=params.get("choices") or [ONCE, DENY],
    )


def _questions(params: Params, secrets: Secrets) -> AskData:
    return AskData(
        questions=[
            Question(
                one["qid"], secrets.hide(one["question"]), list(map(secrets.hide, one.get("choices") or []))
            )
            for one in params["questions"]
        ]
    )


def _is_complete(outcome: Outcome | Ending) -> bool:
    return isinstance(outcome, Outcome) and outcome.status is Status.COMPLETE


class Execution:
    """The turn stays `queued` until Hermes gets it, so a crash while its bot wakes loses nothing."""

    def __init__(self, context: Context, turn: Turn, worker: Worker) -> None:
        self._context, self._core, self.worker = context, context.core, worker
        self.id, self.chat = turn.id, turn.chat
        self.live = LiveTurn(self._core.events, turn, worker.profile.secrets)
        self.exchange = Exchange(self)
        self.finished = asyncio.Event()  # It makes no more model calls, and its turn has ended or is queued.
        self._prompt = ""
        self._stopping = asyncio.Event()
        self._stop_ending = STOPPED
        self._failure: ModelFailure | None = None
        self._next_try: Progress | None = None  # It will wait for its provider.
        self._draft_timer: asyncio.TimerHandle | None = None
        self._deadline: asyncio.TimerHandle | None = None

    @property
    def turn(self) -> Turn:
        return self._core.turns.get(self.id)

    def event(self, type: str, payload: Params) -> None:
        if type == "retinue.spent":
            self._core.record_call(self.id, CallUsage(**payload))
        elif type == "retinue.retrying":
            self._core.db.eventually(partial(self._show_retry, payload["failure"]))
        elif type == "retinue.unadmitted":
            problem = self._context.pool.safeguards.note_unadmitted(self.worker.profile)
            if self._core.budgets.limits(self.turn):
                self.stop(Ending.failed(Reason.UNSUPPORTED, problem))
        elif self.live.characters > MAX_STREAMED:
            self.stop(_ENDLESS)
        else:
            self.live.event(type, payload)
        if type == "message.delta" and not self._draft_timer:
            self._draft_timer = asyncio.get_running_loop().call_later(
                _SECONDS_BETWEEN_DRAFTS, self._save_draft
            )

    def _show_retry(self, failure: Params | None) -> None:
        if self.turn.state is State.RUNNING:
            found = ModelFailure(**failure).without(self.worker.profile.secrets) if failure else None
            detail = describe(found, next_step="Hermes tries again.") if found else ""
            self._core.queue.set_state(self.id, State.RUNNING, detail=detail)

    def _save_draft(self) -> None:
        self._draft_timer, db = None, self._core.db
        if not db.problem and self.turn.is_started:
            with suppress(StorageUnavailable):  # A draft matters only after a crash.
                self._context.mirror.save_draft(self.id, self.live.take_new_text())

    async def request(self, method: str, params: Params) -> Params:
        core, secrets = self._core, self.worker.profile.secrets
        if method == "retinue.admit":
            if self._stopping.is_set() or not await core.admit_call(self.id) or self._stopping.is_set():
                raise RpcError(4030, "The request is stopped or over its budget.")
            return {}
        if method == "retinue.failed":
            self._failure = failure = ModelFailure(**params).without(secrets)
            if self.turn.author != HERMES:  # Hermes wrote that prompt, and would not send it again.
                self._next_try = outages.next_try(self.turn, failure, time.time())
            return {"is_postponed": bool(self._next_try)}
        if method == "approval":
            data = _approval(params, secrets)
            if await core.db.retry(partial(self._use_approval, data["command"])):
                return {"choice": ONCE}
            return {"choice": (await core.asks.ask(self.id, AskKind.APPROVAL, data)).choice}
        if method == "clarify":
            return {
                "answers": (
                    await core.asks.ask(self.id, AskKind.QUESTION, _questions(params, secrets))
                ).answers
            }
        if method != "retinue.tool":
            raise RpcError(4404, "Retinue does not show this kind of request.")
        self._context.refresh_bots()
        return await core.call_tool(self.id, params)

    def _use_approval(self, command: str) -> bool:
        """Spend the owner's earlier approval, if it is for exactly this command."""
        if approved := command == (progress := self.turn.progress).approved_command:
            self._core.queue.note(self.id, progress=replace(progress, approved_command=None))
        return approved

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
            for timer in filter(None, [self._deadline, self._draft_timer]):
                timer.cancel()
        if isinstance(outcome, Outcome) and not self._prompt and await self._waited_for_disk(outcome):
            outcome = None
        self.finished.set()
        if outcome:
            with suppress(StorageUnavailable, OSError):
                self._context.refresh_bots()
            await self._core.db.retry(partial(self._conclude, outcome))
        with suppress(ConnectionClosed, RpcError):
            self.worker.background = await (await self.worker.backend()).has_background_work()

    async def _waited_for_disk(self, failure: Outcome) -> bool:
        """Whether a turn that Hermes never got stays queued, because the disk kept its chat from opening."""
        config, was_full = self.worker.profile.home / "config.yaml", False
        while is_disk_full(config) and not self._stopping.is_set() and self.turn.state is State.QUEUED:
            was_full = True
            with suppress(StorageUnavailable):
                self._core.queue.set_state(self.id, State.QUEUED, Reason.DISK, WAITS_FOR_DISK)
            await set_within(self._stopping, 1)
        if self._stopping.is_set() or (turn := self.turn).state is not State.QUEUED:
            return False
        if was_full:
            return True
        # It may have been full a moment ago. A disk that is broken gets only one more try.
        if turn.progress.retried_for or ending_for(ModelFailure(failure.text)).reason is not Reason.DISK:
            return False
        with suppress(StorageUnavailable):
            self._core.queue.note(self.id, progress=replace(turn.progress, retried_for=Reason.DISK))
        return True

    async def _follow(self) -> Outcome | Ending | None:
        self._prompt = " "
        return await self._until_stopped(await self.worker.backend(), self.exchange.outcome)

    async def _attempts(self) -> Outcome | Ending | None:
        backend = await self.worker.backend()
        while self.turn.state is State.QUEUED and not self._stopping.is_set() and not self._next_try:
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
                await backend.compact(self.chat, "", self)
            await self._context.mirror.catch_up(self.worker.profile, self.chat)

    async def _attempt(self, backend: Backend) -> Outcome | None:
        """Returns None if the turn is queued for another attempt, or has been ended by someone else."""
        db = self._core.db
        await self._open(backend)
        if self.worker.leaving:
            raise ConnectionClosed
        if self._stopping.is_set() or not (prompt := self._begin()):
            return None
        self._prompt = prompt.text
        if isinstance(self.turn.payload, Compact):
            db.eventually(self._show_prompt)
            return await self._until_stopped(backend, self._compact(backend, prompt.text))
        try:
            await backend.submit(self.chat, prompt, self.exchange)
        except ChatBusy as busy:
            reason, detail = (Reason.OPEN_ELSEWHERE, _ELSEWHERE) if busy.elsewhere else (Reason.NONE, "")
            await db.retry(lambda: self._core.queue.set_state(self.id, State.QUEUED, reason, detail))
            await self._pause(1 if busy.elsewhere else 0.2)
            return None
        db.eventually(self._show_prompt)
        outcome = await self._until_stopped(backend, self.exchange.outcome)
        if self._failure and self._next_try and not self._stopping.is_set():
            await db.retry(partial(outages.postpone, self._core, self.id, self._failure, self._next_try))
            return None
        if not (failure := self._retry_reason(outcome)):
            return outcome
        await db.retry(partial(self._queue_for_retry, failure))
        self._failure = None
        self.live, self.exchange = (
            LiveTurn(self._core.events, self.turn, self.worker.profile.secrets),
            Exchange(self),
        )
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
            self._core.chats.show_prompt(turn)

    async def _compact(self, backend: Backend, command: str) -> Outcome:
        result = await backend.compact(self.chat, "".join(command.split(maxsplit=1)[1:]), self)
        if result.get("status") != "compressed":
            return Outcome(Status.ERROR, "Hermes could not summarise the chat, so it is unchanged.")
        if result.get("removed", 1) <= 0:
            return Outcome(Status.COMPLETE, "The chat is already as compact as it gets.")
        return Outcome(
            Status.COMPLETE, "Compacted. The bot keeps a summary, and you can still read everything."
        )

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
        reason = ending_for(self._failure or ModelFailure(outcome.text)).reason
        return reason if reason in MENDED_BY_RETRY and not self.live.used_a_tool else None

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
            return ending_for(self._failure or ModelFailure(text))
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
            mirror.record(self._context.home.profile(turn.bot), turn, sent, [] if done else self.live.texts)
            if sent and done:
                ending = replace(ending, reply=mirror.record_answer(turn, self.live.texts, ending.reply))
        self._core.queue.finish(self.id, ending)
