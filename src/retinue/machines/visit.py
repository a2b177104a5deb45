"""Delivery to another machine, whatever the transport: hand a letter over once, and follow all it causes."""

from __future__ import annotations

import asyncio
import logging
from contextlib import aclosing
from dataclasses import asdict, dataclass

from ..errors import NotFound, RetinueError
from ..hermes.profiles import MAIN
from ..messaging.uploads import Uploads
from ..store.database import Row
from ..turns.core import Core
from ..turns.live import Live
from ..turns.requests import HOLDS
from ..turns.states import OPEN, RETRYABLE
from ..turns.turn import REMOTE, Turn
from ..waiting import set_within
from . import letters, wording
from .approvals import Approvals
from .errors import Away, NotTaken, Refused, Slow, Unsupported
from .history import History
from .machine import FIRST_PAUSE, LONGEST_PAUSE, Machine
from .protocol import Letter, Report
from .registry import Registry
from .shadows import Shadows
from .transports.base import Transport
from .transports.retinue import RetinueTransport

log = logging.getLogger(__name__)
_REASONS = {Refused: "auth", NotFound: "missing", Unsupported: "unsupported"}


@dataclass(frozen=True)
class Post:
    """What every visit works with."""

    core: Core
    registry: Registry
    history: History
    approvals: Approvals
    uploads: Uploads


@dataclass
class Record:
    """What a visit needs to go on after a restart."""

    machine: str
    letter: Row | None = None  # From the first try until the machine has it.
    tried: bool = False  # The machine may have it.
    request: str | None = None  # Its id there.
    stop: bool = False
    spent: int = 0  # The newest model call that is counted here.
    allowances: int = 1  # How often the limits there have been lifted, plus one.


class Visit:
    def __init__(self, post: Post, id: str, record: Record) -> None:
        self._post, self._core = post, post.core
        self.turn: Turn = post.core.queue.get(id)
        self.record = record
        self.live: Live | None = None
        self.short = False  # Some of it waits for turns that we do not have to lend.
        self.halted = asyncio.Event()  # None of it runs over there any more.
        self._bot = self.turn.bot.partition("@")[0]
        self._shadows = Shadows(post.core, record.machine, id)
        self._news = asyncio.Event()
        self._pause = FIRST_PAUSE
        self._stage: list[bool] = []

    def poke(self) -> None:
        """The machine or the request has changed: look again at what is to be done."""
        self._news.set()

    def note(self, **changes: object) -> None:
        vars(self.record).update(changes)
        self._core.db.insert("visits", {"id": self.turn.id, "data": asdict(self.record)}, replace=True)

    @property
    def is_open(self) -> bool:
        """Whether its own turn is. What that caused may go on for longer."""
        return self._core.queue.get(self.turn.id).state in OPEN

    @property
    def _stopping(self) -> bool:
        ended_here = not self.record.request and not self.is_open
        return self.record.stop or ended_here or self._core.requests.is_stopped(self.turn.request)

    def end(self, state: str, reason: str, detail: str) -> None:
        self._shadows.end(state, reason, detail)
        self._post.approvals.mirror(self.turn.id, {}, [])

    async def run(self) -> None:
        try:
            await self._persist()
        except RetinueError as error:
            if self.record.request or self.record.tried:
                self.end("interrupted", "interrupted", f"It may have run, and its end is unknown. {error}")
            else:
                self.end("failed", _REASONS.get(type(error), "error"), str(error))
        except Exception:
            log.exception("Turn %s failed on %s", self.turn.id, self.record.machine)
            self.end(
                "interrupted", "error", "The machine's answer cannot be read. `retinue doctor` shows the log."
            )
        with self._core.db.transaction():
            self._core.db.run("DELETE FROM visits WHERE id = ?", self.turn.id)
            # A machine that had the letter, and whose last report is missing, may have used the whole loan.
            used = self._core.requests.lent(self.turn) if self.record.request or self.record.tried else 0
            self._core.requests.account(self.turn, used, closed=True)
            self._core.queue.readmit(self.turn.request)
        self.halted.set()

    async def _persist(self) -> None:
        while self.record.request or self.record.tried or not self._stopping:
            self._news.clear()
            machine = self._post.registry.get(self.record.machine)
            try:
                if await self._exchange(machine.reach()):
                    return
            except Away as trouble:
                self._explain(machine, trouble)
                machine.look_again()
                await set_within(self._news, self._pause)
                self._pause = min(self._pause * 2, LONGEST_PAUSE)
        self.end("stopped", "stopped", "Stopped.")

    def _explain(self, machine: Machine, trouble: Away) -> None:
        accepted = bool(self.record.request) or (self.record.tried and isinstance(trouble, Slow))
        if self.is_open and machine.state != "connecting":
            self._core.queue.update(self.turn.id, **wording.waiting(trouble, accepted=accepted))

    async def _exchange(self, transport: Transport) -> bool:
        """True when all that the letter caused has ended."""
        request = self.record.request or await self._hand_over(transport)
        if not request:
            return False
        allowances = self._core.requests.allowances(self.turn.request)
        self._news.clear()
        if self._stopping:
            await transport.stop(self._bot, request)
        elif allowances > self.record.allowances and isinstance(transport, RetinueTransport):
            await transport.carry_on(request)
            self.note(allowances=allowances)
        following = asyncio.create_task(self._follow(transport, request))
        news = asyncio.create_task(self._news.wait())
        try:
            await asyncio.wait([following, news], return_when=asyncio.FIRST_COMPLETED)
            return following.done() and following.result()
        finally:
            following.cancel()
            news.cancel()

    async def _hand_over(self, transport: Transport) -> str | None:
        record, core = self.record, self._core
        if record.tried and not transport.repeatable:
            raise Unsupported(
                f"{record.machine} did not confirm it. Look in its chat there before you retry."
            )
        if not core.chats.find(self.turn.chat):
            raise NotFound(f"{record.machine} has no bot {self._bot!r}. `retinue bots` lists the bots.")
        turn = core.queue.get(self.turn.id)
        letter = Letter.model_validate(record.letter) if record.tried else letters.write(core, turn)
        letter.stopped = self._stopping
        send = await transport.prepare(letter, [self._post.uploads.path(id) for id in letter.attachments])
        if self._stopping and not record.tried:
            return None
        tried_before = record.tried
        with core.db.transaction():
            if isinstance(transport, RetinueTransport):
                letter.turns_left = core.requests.lent(turn) or core.requests.lend(turn)
            self.note(letter=letter.model_dump(), tried=True)
        try:
            request = await send()
        except RetinueError as error:
            if isinstance(error, NotTaken) or not isinstance(error, Away):
                self.note(tried=tried_before)
            raise
        self.note(letter=None, request=request)
        return request

    async def _follow(self, transport: Transport, request: str) -> bool:
        self.live = Live(self._core.events, self.turn, self._core.profile(MAIN).secrets)
        async with aclosing(transport.follow(self._bot, request)) as stream:
            async for news in stream:
                self._pause = FIRST_PAUSE
                if not isinstance(news, Report):
                    self.live.event(news.type, news.payload)
                elif await self._take(transport, request, news):
                    return True
        return False

    async def _lend_more(self, transport: RetinueTransport, request: str, report: Report) -> None:
        requests, self.short = self._core.requests, False
        asks = any((step.state, step.reason) == ("held", "share") for step in report.turns)
        if self.turn.kind == REMOTE or not report.share or not asks:
            return
        # A report from before the last loan arrived asks for nothing new.
        if (lent := requests.lent(self.turn)) < report.share:
            lent = requests.lend(self.turn, at_least=1)
        self.short = lent < report.share
        if not self.short:
            await transport.widen_share(request, lent + 1)

    def _cut_short(self, report: Report) -> str:
        return "\n\n".join(self.live.said) if self.live and report.turns[0].state in RETRYABLE else ""

    async def _take(self, transport: Transport, request: str, report: Report) -> bool:
        core, turn = self._core, self._core.queue.get(self.turn.id)
        # A turn has entries once it has begun, and more once it has ended.
        stage = [step.state in OPEN for step in report.turns if step.state not in ("queued", "held")]
        has_entries = stage != self._stage and turn.kind != REMOTE and turn.chat == turn.bot
        if has_entries and isinstance(transport, RetinueTransport):
            await self._post.history.keep_up(turn)
        self._stage = stage
        if isinstance(transport, RetinueTransport):
            await self._lend_more(transport, request, report)
        unfinished = [step for step in report.turns if step.state in OPEN]
        with core.db.transaction():
            used = sum(not step.outgoing and step.reason not in HOLDS for step in report.turns[1:])
            core.requests.account(turn, used, closed=not unfinished)
            core.queue.readmit(turn.request)
            if has_entries and not isinstance(transport, RetinueTransport) and self.is_open:
                self._post.history.write(turn, report.turns[0].reply or self._cut_short(report))
            self._shadows.apply(report, self.record.spent, short=self.short)
            if (spent := max((row.seq for row in report.spent), default=0)) > self.record.spent:
                self.note(spent=spent)
        place = {"machine": self.record.machine, "bot": self._bot, "request": request}
        self._post.approvals.mirror(
            turn.id, place, [(self._shadows.turns[ask.turn], ask) for ask in report.asks]
        )
        for step in unfinished:
            if step.outgoing and isinstance(transport, RetinueTransport):
                await transport.collected(request, step.id)
        return not unfinished
