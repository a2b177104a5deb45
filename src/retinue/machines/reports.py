"""What this machine tells the others. A message key sees the bots' names and its own messages' answers."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import Protocol

from ..bots.roster import BOT_CHANGED, Bot, Roster
from ..hermes.home import Home
from ..identifiers import BotName
from ..routines.catalog import ROUTINE_CHANGED, ROUTINE_REMOVED
from ..routines.runs import RUN_CHANGED
from ..turns.asks import ASK_CHANGED, Ask, AskKind
from ..turns.core import BOT_REMOVED, BOT_RENAMED, Core
from ..turns.dispatcher import Dispatcher
from ..turns.entries import Role
from ..turns.live import TextPart, ToolPart
from ..turns.payloads import BotMessage, FromPeer
from ..turns.queue import TURN_CHANGED
from ..turns.spending import SPENT
from ..turns.states import OPEN, State
from ..turns.turn import Turn
from ..waiting import set_within
from ..workers.mirror import Mirror
from . import protocol
from .inbound import message_id, outgoing_for
from .keys import KEYS_CHANGED, PeerIdentity, Scope
from .protocol import (
    HISTORY,
    SECONDS_BETWEEN_PINGS,
    AskReport,
    EntryReport,
    FileReport,
    LiveEvent,
    Page,
    Presence,
    Report,
    Spent,
    TurnReport,
    WaitingRequest,
)

_SECONDS_BETWEEN_WORDS = 0.1
_SECONDS_BETWEEN_ROSTERS = 0.25
_PREVIEW = 200
_BEHIND_OWN = "It is in line behind an earlier message from this machine."
_ROUTINE_EVENTS = (ROUTINE_CHANGED, ROUTINE_REMOVED, RUN_CHANGED)
# Says who is calling. It is asked anew for each frame, so that a revoked key hears no more.
Caller = Callable[[], PeerIdentity | None]


class NextChange(Protocol):
    def __call__(self, seconds: float, only_in: str = "") -> Awaitable[None]:
        """`only_in` names a request, outside which changes do not count."""


@dataclass(frozen=True)
class PlaceInLine:
    queue_position: int
    running_seconds: float | None  # How long the turn before it has run.

    @classmethod
    def of(cls, core: Core, turn: Turn) -> PlaceInLine:
        ahead = [other for other in core.turns.open_in(turn.chat) if other.seq < turn.seq]
        ages = [round(time.time() - other.started, 1) for other in ahead if other.started]
        return cls(len(ahead), ages[0] if ages else None)

    def __str__(self) -> str:
        """In whole minutes, so that the words do not change with every report."""
        seconds = self.running_seconds
        age = (
            ""
            if seconds is None
            else f", behind a turn that has run for {int(seconds // 60) or 'under 1'} min"
        )
        return f"Number {self.queue_position} in line{age}." if self.queue_position else ""


def _until_ping(spoke: float) -> float:
    return spoke + SECONDS_BETWEEN_PINGS - time.monotonic()


def _live_events(
    before: Sequence[TextPart | ToolPart], now: Sequence[TextPart | ToolPart], previews: bool
) -> Iterator[LiveEvent]:
    """The events that turn one list of a running turn's parts into the other."""
    for index, part in enumerate(now):
        old = before[index] if index < len(before) else None
        if isinstance(part, TextPart):
            if text := part.text[len(old.text) if isinstance(old, TextPart) else 0 :]:
                yield LiveEvent(type="message.delta", payload={"text": text})
            continue
        if not old:
            shown = {"tool_id": part.call, "name": part.name, "context": part.preview if previews else ""}
            yield LiveEvent(type="tool.start", payload=shown)
        if part.done and not (isinstance(old, ToolPart) and old.done):
            yield LiveEvent(type="tool.complete", payload={"tool_id": part.call})


def _shown_to(peer: PeerIdentity, bot: Bot) -> protocol.Bot:
    if peer.manages:
        return protocol.Bot.model_validate(asdict(bot))
    public = {"name", "title", "description", "activity", "awake"}
    return protocol.Bot.model_validate({name: value for name, value in vars(bot).items() if name in public})


class Reports:
    """Its streams are no clients of the event log: a machine that watches is not a person who does."""

    def __init__(
        self, core: Core, home: Home, roster: Roster, dispatcher: Dispatcher, mirror: Mirror
    ) -> None:
        self._core, self._home, self._roster, self._dispatcher, self._mirror = (
            core,
            home,
            roster,
            dispatcher,
            mirror,
        )
        self._watchers: dict[asyncio.Event, str] = {}  # With the only request that wakes each, if any.
        self.closed = False
        bots = BOT_CHANGED, BOT_REMOVED, BOT_RENAMED
        core.events.after(
            [TURN_CHANGED, ASK_CHANGED, SPENT, KEYS_CHANGED, *bots, *_ROUTINE_EVENTS], self._changed
        )
        core.events.on(TURN_CHANGED, lambda turn: core.db.after_commit(partial(self._wake, turn.request)))

    def close(self) -> None:
        """End the streams, which the server would otherwise wait for as it shuts down."""
        self.closed = True
        self.refresh()

    def refresh(self) -> None:
        """Have every stream look again, also at who its caller is."""
        self._wake(None)

    def _changed(self) -> None:
        self._wake("")

    def _wake(self, request: str | None) -> None:
        for watcher, only in self._watchers.items():
            if request in (None, only):
                watcher.set()

    @contextmanager
    def changes(self) -> Iterator[NextChange]:
        """Give a function that waits for the next change, for at most so many seconds."""
        self._watchers[changed := asyncio.Event()] = ""

        async def wait(seconds: float, only_in: str = "") -> None:
            self._watchers[changed] = only_in
            await set_within(changed, seconds)
            self._watchers[changed] = ""
            changed.clear()

        try:
            yield wait
        finally:
            del self._watchers[changed]

    def _asks_for(self, peer: PeerIdentity) -> list[Ask]:
        asks = self._core.asks.open() if peer.manages else []
        asks = [ask for ask in asks if ask.kind is not AskKind.BUDGET and not ask.is_remote]
        return [ask for ask in asks if peer.sees(self._core.turns.get(ask.turn).bot)]

    def _waiting_requests(self, peer: PeerIdentity) -> list[WaitingRequest]:
        turns = self._core.turns
        requests = sorted({turns.get(ask.turn).request for ask in self._asks_for(peer)})
        return [
            WaitingRequest.model_validate({"request": id, "letter": message_id(turns.get(id), peer)})
            for id in requests
        ]

    def _routine_events(self, peer: PeerIdentity, after: int) -> list[protocol.Event]:
        logged = self._core.events.of_types(_ROUTINE_EVENTS, after)
        events = [
            protocol.Event.model_validate({"type": one.type, "data": json.loads(one.data)}) for one in logged
        ]
        return [
            event for event in events if not (bot := BotName(event.data["bot"])).is_remote and peer.sees(bot)
        ]

    async def presence(self, caller: Caller, after: int | None) -> AsyncGenerator[Presence | None]:
        """The bots that have changed, or None as a ping. `after` is the `seq` of the caller's last frame."""
        sent: dict[str, Bot] = {}
        last, spoke, seq = None, 0.0, self._core.events.seq if after is None else after
        with self.changes() as next_change:
            while not self.closed and (peer := caller()):
                bots = {name: bot for name, bot in self._roster.bots.items() if peer.sees(name)}
                scopes = sorted(peer.scopes - {Scope.APPROVE})
                changed = [
                    shown
                    for name, bot in bots.items()
                    if bot is not (old := sent.get(name))
                    and (shown := _shown_to(peer, bot)) != (old and _shown_to(peer, old))
                ]
                frame = Presence(
                    bots=[], names=list(bots), scopes=list(scopes), calls=self._waiting_requests(peer)
                )
                events = self._routine_events(peer, seq) if peer.manages else []
                sent, seq, is_news = bots, self._core.events.seq, changed or events or frame != last
                if is_news or _until_ping(spoke) <= 0:
                    last, spoke = frame, time.monotonic()
                    yield (
                        frame.model_copy(update={"bots": changed, "events": events, "seq": seq})
                        if is_news
                        else None
                    )
                await next_change(_until_ping(spoke))
                await asyncio.sleep(_SECONDS_BETWEEN_ROSTERS)

    async def request(self, caller: Caller, id: str) -> AsyncGenerator[Report | LiveEvent | None]:
        """Reports and live events, or None as a ping, until nothing in the request is unfinished."""
        parts: Sequence[TextPart | ToolPart] = []
        last, spoke = None, 0.0
        with self.changes() as next_change:
            while not self.closed and (peer := caller()):
                report = self._report(peer, id)
                live = next((snapshot for snapshot in self._dispatcher.live() if snapshot.turn == id), None)
                before, parts = parts, live.parts if live else parts
                frames: list[Report | LiveEvent | None] = [report] if report != last else []
                frames += _live_events(before, parts, peer.manages)
                if frames or _until_ping(spoke) <= 0:
                    last, spoke = report, time.monotonic()
                    for frame in frames or [None]:
                        yield frame
                if all(turn.state not in OPEN for turn in report.turns):
                    return
                talking = live and report.turns[0].state is State.RUNNING
                # A backlog would otherwise be reported anew, all of it, after each turn.
                is_backlog = report.turns[0].detail == _BEHIND_OWN
                await next_change(
                    _SECONDS_BETWEEN_WORDS if talking else _until_ping(spoke), id if is_backlog else ""
                )

    def _report(self, peer: PeerIdentity, id: str) -> Report:
        core, turns = self._core, self._core.turns.of_request(id)
        ids, calls = {turn.id for turn in turns}, core.spending.calls_of(id)
        return Report(
            turns=[self._turn_report(peer, turn, turns[0]) for turn in turns],
            asks=[AskReport.model_validate(vars(ask)) for ask in self._asks_for(peer) if ask.turn in ids],
            spent=[Spent.model_validate(vars(call) | {"seq": seq}) for seq, call in calls.items()],
            share=core.requests.share(id),
        )

    def _turn_report(self, peer: PeerIdentity, turn: Turn, root: Turn) -> TurnReport:
        theirs, detail = bool(message_id(turn, peer)), turn.detail
        outgoing = outgoing_for(turn, peer)
        if turn.state is State.WAITING and not peer.manages:
            detail = "Waiting for the owner of that machine."
        elif theirs and turn.state is State.QUEUED and not detail:
            ahead = self._core.turns.ahead_of(turn) if peer.member else None
            detail = (
                _BEHIND_OWN if ahead and message_id(ahead, peer) else str(PlaceInLine.of(self._core, turn))
            )
        answers_them = theirs or (isinstance(root.payload, FromPeer) and turn.chat == root.chat)
        return TurnReport(
            id=turn.id,
            state=turn.state,
            parent=turn.parent,
            bot=turn.bot,
            author=turn.author,
            reason=turn.reason,
            detail=detail,
            outgoing=bool(outgoing),
            failure=outgoing.reason if outgoing else "",
            files=[FileReport(id=file.id, name=file.name) for file in outgoing.files] if outgoing else [],
            answered=isinstance(turn.payload, BotMessage) and turn.payload.answered,
            text=turn.text if outgoing else turn.text[:_PREVIEW] if peer.manages else "",
            reply=turn.reply if peer.manages or answers_them else "",
        )

    async def entries(self, peer: PeerIdentity, bot: str, after: int) -> Page:
        """Without a manage key: the peer's own messages, and what the bot says to it in those requests."""
        entries, turns = self._core.entries, self._core.turns
        await self._mirror.catch_up(self._home.profile(bot), bot)
        if peer.manages:
            found = entries.newest_after(bot, after, HISTORY + 1)
            ids = {entry.turn for entry in found if entry.turn}
        else:
            ids = entries.turns_after(bot, after)
        own = turns.of_peer(peer.name, ids)
        sent = {turn.id: message_id(turn, peer) for turn in own}
        if not peer.manages:
            roots = map(turns.get, {turn.request for turn in own})
            asked = {
                root.id for root in roots if isinstance(root.payload, FromPeer) and message_id(root, peer)
            }
            visible = [turn.id for turn in own if sent[turn.id] or turn.request in asked]
            found = entries.messages_of(visible, bot, after)
            found = [entry for entry in found if sent[entry.turn or ""] or entry.role is Role.ASSISTANT]
        reports = [
            EntryReport.model_validate(vars(entry) | {"letter": sent.get(entry.turn or "")})
            for entry in found[:HISTORY]
        ]
        return Page(entries=reports[::-1], more=len(found) > HISTORY, kept=entries.newest_id(bot, after))
