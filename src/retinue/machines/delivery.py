"""Delivery to another machine, whatever the transport: hand a message over once, and follow all it causes."""

from __future__ import annotations

import asyncio
import logging
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from ..errors import NotFound, RetinueError, StorageUnavailable
from ..hermes.home import Home
from ..messaging.files import MAX_FILES
from ..messaging.uploads import Uploads, speech_note
from ..store.tables import Table
from ..turns.core import Core
from ..turns.live import LiveTurn
from ..turns.payloads import Attachment, DirectMessage, RoomTurn
from ..turns.requests import HOLDS
from ..turns.states import OPEN, RETRYABLE, UNSTARTED, Reason, State
from ..turns.turn import STOPPED, Ending, Turn, clip
from ..waiting import set_within, until_done_or_set
from .errors import AccessDenied, AtHub, NotDelivered, SlowToAnswer, Unreachable, Unsupported
from .history import History
from .machine import reconnect_backoff
from .protocol import PeerMessage, Report, TurnReport
from .registry import Registry
from .remote_asks import RemoteAsks
from .remote_turns import RemoteTurns
from .transports.base import Transport

log = logging.getLogger(__name__)
_REASONS = {AccessDenied: Reason.AUTH, NotFound: Reason.MISSING, Unsupported: Reason.UNSUPPORTED}
_UNREADABLE = Ending(
    State.INTERRUPTED, Reason.ERROR, "The machine's answer cannot be read. `retinue doctor` shows the log."
)


@dataclass(frozen=True)
class DeliveryState:
    """What a delivery needs to go on after a restart."""

    machine: str
    message: PeerMessage | None = None  # From the first try until the machine has it.
    tried: bool = False  # The machine may have it.
    request: str | None = None  # Its id there.
    member: str = ""  # The id of the member of the fleet that had the name at the first try.
    stop: bool = False
    spent: int = 0  # The newest model call that is counted here.
    allowances: int = 1  # How often the limits there have been lifted, plus one.

    @property
    def may_have_arrived(self) -> bool:
        return bool(self.request) or self.tried


@dataclass(frozen=True)
class StoredDelivery:
    id: str  # That of its root turn.
    data: DeliveryState


@dataclass(frozen=True)
class DeliveryContext:
    """What every delivery works with."""

    core: Core
    home: Home
    registry: Registry
    history: History
    uploads: Uploads

    @property
    def table(self) -> Table[StoredDelivery]:
        return Table(self.core.db, "remote_deliveries", StoredDelivery, as_json=["data"])


def show_waiting(core: Core, turn: Turn, trouble: Exception, state: DeliveryState | None = None) -> None:
    """Say of a turn that its machine cannot be reached. Only a receipt shows that it has the message."""
    reason = Reason.SLOW if isinstance(trouble, SlowToAnswer) else Reason.OFFLINE
    if state and state.request:
        reason, detail = Reason.ACCEPTED, f"Accepted. {trouble} The answer comes when it can."
    elif isinstance(trouble, AtHub):
        reason, detail = (
            Reason.AT_HUB,
            f"{trouble} The message waits at the hub, even if this machine sleeps.",
        )
    elif state and state.tried:
        detail = f"{trouble} The message was sent, but is not confirmed, so it also waits on disk."
    else:
        detail = f"{trouble} The message waits on disk, and goes when it can."
    core.queue.set_state(
        turn.id, turn.state, reason, detail, progress=replace(turn.progress, unreachable=True)
    )


def _write_message(core: Core, turn: Turn) -> PeerMessage:
    text = turn.text
    if isinstance(turn.payload, RoomTurn):
        prompt = core.prompts.word(turn)
        text, turn = clip(f"{prompt.briefing}\n\n{prompt.text}"), core.turns.get(turn.id)
    if speech := "".join(map(speech_note, turn.payload.files)):  # Only the files themselves travel.
        text = clip(text + speech)
    return PeerMessage.model_validate(
        {
            "id": turn.id,
            "bot": turn.bot.profile,
            "kind": turn.kind.value,
            "sender": turn.author.name.partition(" ")[0] if isinstance(turn.payload, DirectMessage) else None,
            "text": text,
            "room": turn.payload.shown_in,
            "attachments": [file.id for file in turn.payload.files][-100:],
            "hops_left": max(0, core.requests.hops_left(turn.request, turn.hops)),
        }
    )


class RemoteDelivery:
    def __init__(self, context: DeliveryContext, id: str, state: DeliveryState) -> None:
        self._context, self._core = context, context.core
        self.root = context.core.turns.get(id)  # As it was at the start.
        self.state = state
        self.live: LiveTurn | None = None
        self.out_of_turns = False  # Some of it waits for turns that the request does not have.
        self.ended = asyncio.Event()  # None of it runs over there any more.
        self._bot = self.root.bot.profile
        self._turns = RemoteTurns(context.core, state.machine, id)
        self._asks = RemoteAsks(context.core.asks, context.registry, state.machine, self._bot)
        self._news = asyncio.Event()
        self._backoff = reconnect_backoff()
        self._stage: list[bool] = []

    def poke(self) -> None:
        """Have it look again at what is to be done, because the machine or the request has changed."""
        self._news.set()

    def save(self, state: DeliveryState) -> None:
        with self._core.db.transaction():
            self._core.db.on_rollback(partial(setattr, self, "state", self.state))
            self.state = state
            self._context.table.insert(StoredDelivery(self.root.id, state), replace=True)

    @property
    def is_open(self) -> bool:
        """Whether its own turn is. What that caused may go on for longer."""
        return bool((turn := self._core.turns.find(self.root.id)) and turn.is_open)

    def is_sent_after(self, turn: Turn) -> bool:
        """Whether its machine holds it back until it has that turn's message."""
        return bool(self.state.message and self.state.message.after == turn.id)

    @property
    def _stopping(self) -> bool:
        ended_here = not self.state.request and not self.is_open
        return self.state.stop or ended_here or self._core.requests.is_stopped(self.root.request)

    def end(self, ending: Ending) -> None:
        self._turns.end(ending)
        self._asks.close()

    async def run(self) -> None:
        try:
            ending = await self._persist()
        except RetinueError as error:
            ending = Ending.failed(_REASONS.get(type(error), Reason.ERROR), str(error))
            if self.state.may_have_arrived:
                ending = Ending.interrupted(f"It may have run, and its end is unknown. {error}")
        except Exception:
            log.exception("Turn %s failed on %s", self.root.id, self.state.machine)
            ending = _UNREADABLE
        finally:
            self._asks.close()
        await self._core.db.retry(partial(self._close, ending))
        self.ended.set()

    def _close(self, ending: Ending | None) -> None:
        requests = self._core.requests
        if ending:
            self.end(ending)
        self._context.table.delete("id = ?", self.root.id)
        # A machine that had the message, and whose last report is missing, may have used all its turns.
        requests.note_used(self.root, requests.reserved(self.root) * self.state.may_have_arrived, final=True)
        self._core.queue.readmit(self.root.request)

    async def _persist(self) -> Ending | None:
        """Returns None once the machine has reported the end of all that the message caused."""
        while self.state.may_have_arrived or not self._stopping:
            self._news.clear()
            try:
                if await self._try():
                    return None
            except StorageUnavailable:
                await asyncio.sleep(1)  # The next report says it all again.
        return STOPPED

    async def _try(self) -> bool:
        machine = self._context.registry.get(self.state.machine)
        if self.state.may_have_arrived and self.state.member != machine.member:
            raise NotFound(f"The name {machine.name} has passed to another machine.")
        try:
            return await self._exchange(machine.reach(), machine.member)
        except Unreachable as trouble:
            if machine.is_checked:
                show_waiting(self._core, self._core.turns.get(self.root.id), trouble, self.state)
            machine.check_again()
            await self._pause(trouble)
            return False

    async def _pause(self, trouble: Unreachable) -> None:
        if not isinstance(trouble, AtHub):
            await set_within(self._news, self._backoff.next())
            return
        receipt = asyncio.create_task(set_within(trouble.receipt, self._backoff.next()))
        try:
            await until_done_or_set(receipt, self._news)
        finally:
            receipt.cancel()

    async def _exchange(self, transport: Transport, member: str) -> bool:
        """Returns whether all that the message caused has ended."""
        request = self.state.request or await self._hand_over(transport, member)
        if not request:
            return False
        allowances = self._core.requests.allowances(self.root.request)
        self._news.clear()
        if self._stopping:
            await transport.stop(self._bot, request)
        elif allowances > self.state.allowances and transport.shares_limits:
            await transport.lift_limit(request)
            await self._core.db.retry(lambda: self.save(replace(self.state, allowances=allowances)))
        following = asyncio.create_task(self._follow(transport, request))
        try:
            return await until_done_or_set(following, self._news) and following.result()
        finally:
            following.cancel()

    async def _hand_over(self, transport: Transport, member: str) -> str | None:
        core, tried_before = self._core, self.state.tried
        if tried_before and not transport.repeatable:
            raise Unsupported(
                f"{self.state.machine} did not confirm it. Look in its chat there before you retry."
            )
        if not core.chats.find(self.root.chat) and not (tried_before and transport.has_mailbox):
            raise NotFound(f"{self.state.machine} has no bot {self._bot!r}. `retinue bots` lists the bots.")
        turn = core.turns.get(self.root.id)
        message = (tried_before and self.state.message) or _write_message(core, turn)
        message.stopped = self._stopping
        if transport.has_mailbox:
            message.after = ahead.id if (ahead := core.turns.ahead_of(turn)) else None
        files = [] if message.stopped else [self._context.uploads.path(id) for id in message.attachments]
        send = await transport.prepare(message, files)
        if self._stopping and not tried_before:
            return None
        if not tried_before:
            with core.db.transaction():
                if transport.shares_limits:
                    message.turns_left = core.requests.reserved(turn) or core.requests.reserve(turn)
                self.save(replace(self.state, message=message, tried=True, member=member))
        try:
            request = await send()
        except RetinueError as error:
            is_refusal = not isinstance(error, Unreachable)
            # A refusal from a mailbox's owner answers every try, since it looks for a repeat first.
            tried = tried_before and not (is_refusal and transport.has_mailbox)
            if (is_refusal or isinstance(error, NotDelivered)) and not tried:
                await core.db.retry(lambda: self.save(replace(self.state, tried=False)))
            raise
        await core.db.retry(lambda: self.save(replace(self.state, message=None, request=request)))
        return request

    async def _follow(self, transport: Transport, request: str) -> bool:
        self.live = LiveTurn(self._core.events, self.root, self._context.home.main.secrets)
        async with aclosing(transport.follow(self._bot, request)) as stream:
            async for news in stream:
                self._backoff.reset()
                if not isinstance(news, Report):
                    self.live.event(news.type, news.payload)
                elif await self._take(transport, request, news):
                    return True
        return False

    async def _give_more_turns(self, transport: Transport, request: str, report: Report) -> None:
        requests, self.out_of_turns = self._core.requests, False
        asks = any((turn.state, turn.reason) == (State.HELD, Reason.SHARE) for turn in report.turns)
        if self.root.payload.is_reported or not report.share or not asks:
            return
        # A report from before the last turns arrived asks for nothing new.
        if (reserved := requests.reserved(self.root)) < report.share:
            reserved = requests.reserve(self.root, at_least=1)
        self.out_of_turns = reserved < report.share
        if not self.out_of_turns:
            await transport.widen_share(request, reserved + 1)

    def _said(self, report: Report) -> str:
        cut_short = self.live and report.turns[0].state in RETRYABLE
        return report.turns[0].reply or ("\n\n".join(self.live.texts) if self.live and cut_short else "")

    async def _download(
        self, transport: Transport, request: str, answer: TurnReport
    ) -> tuple[Attachment, ...]:
        files = []
        for file in answer.files[:MAX_FILES] if isinstance(self.root.payload, DirectMessage) else ():
            try:
                content = await transport.download(request, answer.id, file.id)
                files.append(self._context.uploads.save(file.name, content))
            except (NotFound, OSError):
                answer.text += f"\n[The file {file.name} could not be fetched.]"
        return tuple(files)

    async def _take(self, transport: Transport, request: str, report: Report) -> bool:
        core, root, history = self._core, self.root, self._context.history
        # A turn has entries once it has begun, and more once it has ended.
        stage = [turn.state in OPEN for turn in report.turns if turn.state not in UNSTARTED]
        has_entries = stage != self._stage and not root.payload.is_reported and not root.chat.room
        lacks_entries = has_entries and not await history.keep_up(root)
        answers = self._turns.new_answers(report)
        files = {answer.id: await self._download(transport, request, answer) for answer in answers}
        await self._give_more_turns(transport, request, report)
        unfinished = [turn for turn in report.turns if turn.state in OPEN]

        def apply() -> dict[str, str]:
            used = sum(not turn.outgoing and turn.reason not in HOLDS for turn in report.turns[1:])
            core.requests.note_used(root, used, final=not unfinished)
            core.queue.readmit(root.request)
            if lacks_entries and self.is_open:
                history.write(root, self._said(report))
            ids = self._turns.apply(report, self.state.spent, files, out_of_turns=self.out_of_turns)
            if (spent := max((call.seq for call in report.spent), default=0)) > self.state.spent:
                self.save(replace(self.state, spent=spent))
            return ids

        self._asks.update(request, report.asks, await core.db.retry(apply))
        self._stage = stage
        for turn in unfinished:
            if turn.outgoing:
                await transport.collected(request, turn.id)
        return not unfinished
