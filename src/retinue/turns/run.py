"""One turn on its bot's worker."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import suppress

from ..errors import RetinueError
from ..hermes.backend import Backend, Busy, Exchange, Outcome
from ..hermes.rpc import Gone, Params, Refused
from ..waiting import set_within
from ..workers.worker import Worker
from .asks import describe
from .core import Core
from .drafts import SECONDS_BETWEEN_SAVES
from .failures import MENDED_BY_RETRY, explain
from .limits import spender
from .live import Live
from .opening import open_chat
from .states import STARTED
from .turn import USER, Turn, is_silence

log = logging.getLogger(__name__)
INTERRUPTED = "The turn was cut off, and may have done part of its work. Retry runs it again."
_ELSEWHERE = "This chat is open in another Hermes program. The message runs when that one closes it."
_SECONDS_TO_STOP = 5
_SECONDS_BEFORE_RETRY = 2


class Run:
    """The turn stays `queued` until Hermes gets it, so a crash while waking loses nothing."""

    def __init__(self, core: Core, turn: Turn, worker: Worker) -> None:
        self._core, self.worker = core, worker
        self.turn = turn
        self.live = Live(core.events, turn, worker.profile.secrets)
        self.exchange = Exchange(self)
        self._stopping = asyncio.Event()
        self._asking = 0
        self._saving: asyncio.TimerHandle | None = None

    def event(self, type: str, payload: Params) -> None:
        if type == "retinue.spent":
            self._core.budgets.record(spender(self.turn), payload["tokens"], payload["cost"])
        else:
            self.live.event(type, payload)
        if type == "message.delta" and not self._saving:
            self._saving = asyncio.get_running_loop().call_later(SECONDS_BETWEEN_SAVES, self._save_draft)

    def _save_draft(self) -> None:
        self._saving = None
        if self.started:
            self._core.drafts.save(self.turn, self.live.said)

    async def request(self, method: str, params: Params) -> Params:
        hooks = self._core.hooks
        if method == "retinue.admit":
            return await self._admit()
        if method in ("approval", "clarify"):
            kind, data = describe(method, params, self.worker.profile.secrets)
            if kind == "approval" and data["command"] == self.turn.data.get("approved"):
                self._update(note={"approved": None})
                return {"choice": "once"}
            return await self.ask(kind, data)
        if method != "retinue.tool":
            raise Refused(4404, "Retinue does not show this kind of request.")
        try:
            return hooks.tools[params["name"]](self.turn, params["arguments"], params["call"])
        except RetinueError as error:
            return {"status": "refused", "error": str(error)}

    async def _admit(self) -> Params:
        """Before each model call, also one that Hermes makes after the turn, to review its memory."""
        while not (self._stopping.is_set() or self._core.requests.is_stopped(self.turn.request)):
            if not (over := self._core.budgets.exceeded(spender(self.turn))):
                return {}
            if not self.started:
                break
            await self.ask("budget", {"description": over, "choices": ["continue"]}, over)
        raise Refused(4030, "The request is stopped or over its budget.")

    async def ask(self, kind: str, data: Params, detail: str = "Waiting for you.") -> Params:
        self._count_asks(+1, kind, detail)
        try:
            return await self._core.asks.ask(self.turn, kind, data)
        finally:
            self._count_asks(-1, kind, detail)

    def _count_asks(self, change: int, kind: str, detail: str) -> None:
        self._asking += change
        if not self.started:
            return
        if self._asking:
            self.worker.waiting.add(self.turn.chat)
            self._update(state="waiting", reason=kind, detail=detail)
        else:
            self.worker.waiting.discard(self.turn.chat)
            self._update(state="running", reason="", detail="")

    def stop(self) -> None:
        self._stopping.set()

    @property
    def _state(self) -> str:
        return self._core.queue.get(self.turn.id).state

    @property
    def started(self) -> bool:
        return self._state in STARTED

    def _update(self, **changes: object) -> None:
        self.turn = self._core.queue.update(self.turn.id, **changes)  # type: ignore[arg-type]

    async def execute(self) -> None:
        """Run a queued turn to its end, or follow one that Hermes has started."""
        try:
            backend = await self.worker.backend()
            if self.turn.state in STARTED:
                self._conclude(await self._until_stopped(backend, self.exchange.outcome))
            while self._state == "queued":
                await self._attempt(backend)
            self.worker.background = await backend.has_background_work()
        except Gone:
            self._conclude(Outcome("gone"))
        except Refused as refusal:
            self._conclude(Outcome("error", str(refusal)))
            # Hermes may have cached what made it fail, such as a missing login.
            if self.worker.chats == {self.turn.chat}:
                self._core.pool.retire(self.worker)
        except RetinueError as error:
            self._end("failed", "profile", str(error))
        except Exception:
            log.exception("Turn %s failed", self.turn.id)
            self._end("failed", "error", "Retinue hit a fault of its own. `retinue doctor` shows the log.")

    async def _attempt(self, backend: Backend) -> None:
        if not backend.is_open(self.turn.chat):
            self._update(reason="waking", detail="Waking up.")
        await open_chat(self._core, self.worker, self.turn.chat)
        if self.turn.data.get("retried") == "context":
            with suppress(Refused):
                await backend.compact(self.turn.chat, "", self)
            await self._core.mirror.catch_up(self.worker.profile, self.turn.chat)
        if self._state != "queued":
            return
        if self.worker.leaving:
            raise Gone
        if self.turn.kind == "compact":
            self._update(state="running", reason="", detail="", started=time.time())
            self._core.show_prompt(self.turn)
            self._conclude(await self._until_stopped(backend, self._compact(backend)))
            return
        with self._core.db.transaction():
            prompt = self._core.hooks.prompts[self.turn.kind](self.turn)
            for dress in self._core.hooks.dressers:
                dress(self.turn, prompt)
            self._update(state="running", reason="", detail="", started=time.time())
        try:
            await backend.submit(self.turn.chat, prompt, self.exchange)
        except Busy as busy:
            reason, detail = ("elsewhere", _ELSEWHERE) if busy.elsewhere else ("", "")
            self._update(started=None)
            await self._queue_again(reason, detail, 1 if busy.elsewhere else 0.2)
            return
        self._core.show_prompt(self.turn)
        outcome = await self._until_stopped(backend, self.exchange.outcome)
        if retry := self._retry_reason(outcome):
            self._core.record(self.turn, [])
            self._update(note={"retried": retry})
            self.live = Live(self._core.events, self.turn, self.worker.profile.secrets)
            self.exchange = Exchange(self)
            await self._queue_again(retry, "That failed. Trying once more.", _SECONDS_BEFORE_RETRY)
        else:
            self._conclude(outcome)

    async def _compact(self, backend: Backend) -> Outcome:
        result = await backend.compact(self.turn.chat, "".join(self.turn.text.split(maxsplit=1)[1:]), self)
        if result.get("status") != "compressed":
            return Outcome("error", "Hermes could not summarise the chat, so it is unchanged.")
        if result.get("removed", 1) <= 0:
            return Outcome("complete", "The chat is already as compact as it gets.")
        return Outcome("complete", "Compacted. The bot keeps a summary, and you can still read everything.")

    async def _queue_again(self, reason: str, detail: str, seconds: float) -> None:
        self._update(state="queued", reason=reason, detail=detail)
        self.worker.waiting.add(self.turn.chat)
        if await set_within(self._stopping, seconds):
            self._conclude(Outcome("interrupted"))
        self.worker.waiting.discard(self.turn.chat)

    async def _until_stopped(self, backend: Backend, work: Awaitable[Outcome]) -> Outcome:
        outcome = asyncio.ensure_future(work)
        stopping = asyncio.create_task(self._stopping.wait())
        await asyncio.wait([outcome, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        if not outcome.done():
            try:
                async with asyncio.timeout(_SECONDS_TO_STOP):
                    self._core.asks.withdraw_for(self.turn)
                    await backend.interrupt(self.turn.chat)
                    await asyncio.shield(outcome)
            except TimeoutError:
                self._core.pool.retire(self.worker, kill=True)
        return await outcome

    def _retry_reason(self, outcome: Outcome) -> str | None:
        """The person sees a failure at once and decides. A bot's message gets one more try."""
        if outcome.status != "error" or self.turn.author == USER or self.turn.data.get("retried"):
            return None
        reason, _ = explain(self.turn.bot, outcome.cause, outcome.text)
        return reason if reason in MENDED_BY_RETRY and not self.live.used_a_tool else None

    def _conclude(self, outcome: Outcome) -> None:
        text = self.worker.profile.secrets.hide(outcome.text)
        if outcome.status == "complete":
            notice = text if self.turn.kind == "compact" else ""
            self._end("done", "", notice, reply="" if is_silence(text) else text)
        elif self._stopping.is_set():
            self._end("stopped", "stopped", "Stopped.")
        elif outcome.status == "error":
            self._end("failed", *explain(self.turn.bot, outcome.cause, text))
        elif self.started:
            self._end("interrupted", "interrupted", INTERRUPTED)
        elif self.worker.dismissed or self._state != "queued":
            return
        elif not self.turn.data.get("rewoken"):
            self._update(note={"rewoken": True})  # Hermes never got the turn, so another worker may.
        else:
            why = self.worker.last_words[:300] or "it was killed"
            self._end("failed", "offline", f"The bot's Hermes did not start. Run `retinue doctor`. ({why})")

    def _end(self, state: str, reason: str, detail: str, reply: str = "") -> None:
        if self._saving:
            self._saving.cancel()
        with self._core.db.transaction():
            if self.started:
                self._core.record(self.turn, [] if state == "done" else self.live.said)
            self._core.queue.finish(self.turn.id, state, reason, detail, reply)
