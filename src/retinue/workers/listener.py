"""What Hermes reports and asks while it runs a turn."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..errors import StorageUnavailable
from ..hermes.model_calls import CallUsage, ModelFailure
from ..hermes.rpc import Params, RpcError
from ..hermes.secrets import Secrets
from ..hermes.sessions import BEFORE_STEERING, STEERING
from ..identifiers import HERMES
from ..turns import outages, steering
from ..turns.asks import DENY, ONCE, AskData, AskKind, Question
from ..turns.failures import describe
from ..turns.live import LiveTurn
from ..turns.states import Reason, State
from ..turns.turn import Ending, Progress, Turn
from .context import ExecutionContext
from .worker import Worker

MAX_STREAMED = 2_000_000
_SECONDS_BETWEEN_DRAFTS = 1
_ENDLESS = Ending.failed(
    Reason.PROVIDER, f"The model wrote over {MAX_STREAMED:,} characters without ending, so it was stopped."
)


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


class TurnListener:
    """Follows one attempt at a turn. `stopping` is set once `stop` has been called."""

    def __init__(
        self,
        context: ExecutionContext,
        turn: Turn,
        worker: Worker,
        stopping: asyncio.Event,
        stop: Callable[[Ending], None],
    ) -> None:
        self._context, self._core, self._id, self._worker = context, context.core, turn.id, worker
        self._stopping, self._stop = stopping, stop
        self.live = LiveTurn(self._core.events, turn, worker.profile.secrets)
        self.failure: ModelFailure | None = None
        self.next_try: Progress | None = None  # The turn will wait for its provider.
        self._approved_for_guest: str | None = None
        self._draft_timer: asyncio.TimerHandle | None = None

    @property
    def _turn(self) -> Turn:
        return self._core.turns.get(self._id)

    def close(self) -> None:
        if self._draft_timer:
            self._draft_timer.cancel()

    def event(self, type: str, payload: Params) -> None:
        if type == "retinue.spent":
            self._core.record_call(self._id, CallUsage(**payload))
        elif type == "retinue.retrying":
            self._core.db.eventually(partial(self._show_retry, payload["failure"]))
        elif type == "retinue.unadmitted":
            problem = self._context.pool.safeguards.note_unadmitted(self._worker.profile)
            if self._core.budgets.limits(self._turn):
                self._stop(Ending.failed(Reason.UNSUPPORTED, problem))
        elif self.live.characters > MAX_STREAMED:
            self._stop(_ENDLESS)
        else:
            self.live.event(type, payload)
        if type == "message.delta" and not self._draft_timer:
            self._draft_timer = asyncio.get_running_loop().call_later(
                _SECONDS_BETWEEN_DRAFTS, self._save_draft
            )

    def _show_retry(self, failure: Params | None) -> None:
        if self._turn.state is State.RUNNING:
            found = ModelFailure(**failure).without(self._worker.profile.secrets) if failure else None
            detail = describe(found, next_step="Hermes tries again.") if found else ""
            self._core.queue.set_state(self._id, State.RUNNING, detail=detail)

    def _save_draft(self) -> None:
        self._draft_timer, db = None, self._core.db
        if not db.problem and self._turn.is_started:
            with suppress(StorageUnavailable):  # A draft matters only after a crash.
                self._context.mirror.save_draft(self._id, self.live.take_new_text())

    async def request(self, method: str, params: Params) -> Params:
        core, secrets = self._core, self._worker.profile.secrets
        if method == "retinue.admit":
            if self._stopping.is_set() or not await core.admit_call(self._id) or self._stopping.is_set():
                raise RpcError(4030, "The request is stopped or over its budget.")
            return {}
        if method == "retinue.failed":
            self.failure = failure = ModelFailure(**params).without(secrets)
            if self._turn.author != HERMES:  # Hermes wrote that prompt, and would not send it again.
                self.next_try = outages.next_try(self._turn, failure, time.time())
            return {"is_postponed": bool(self.next_try)}
        if method == "retinue.steer":
            return {"before": BEFORE_STEERING, "text": await core.db.retry(self._take_steering)}
        if method == "approval":
            data = _approval(params, secrets)
            return {"choice": await self._approve(data, is_for_guest="is_for_guest" in params)}
        if method == "clarify":
            return {
                "answers": (
                    await core.asks.ask(self._id, AskKind.QUESTION, _questions(params, secrets))
                ).answers
            }
        if method != "retinue.tool":
            raise RpcError(4404, "Retinue does not show this kind of request.")
        self._context.refresh_bots()
        return await core.call_tool(self._id, params)

    async def _approve(self, data: AskData, *, is_for_guest: bool) -> str | None:
        """Hermes asks about a dangerous command too, just after it has been approved as a guest's."""
        command, approved, self._approved_for_guest = data["command"], self._approved_for_guest, None
        if command == approved and not is_for_guest:
            return ONCE
        choice: str | None = ONCE
        if not await self._core.db.retry(partial(self._use_approval, command)):
            choice = (await self._core.asks.ask(self._id, AskKind.APPROVAL, data)).choice
        self._approved_for_guest = command if is_for_guest and choice == ONCE else None
        return choice

    def _use_approval(self, command: str) -> bool:
        """Spend the owner's earlier approval, if it is for exactly this command."""
        if approved := command == (progress := self._turn.progress).approved_command:
            self._core.queue.note(self._id, progress=replace(progress, approved_command=None))
        return approved

    def _take_steering(self) -> str:
        """The messages that wait to join the turn, as the model gets them."""
        if self._stopping.is_set():
            return ""
        joined = steering.join(self._core, self._turn, len(self.live.snapshot.parts))
        texts = [self._core.prompts.word(turn).text for turn in joined]
        return STEERING + "\n\n".join(texts) if texts else ""
