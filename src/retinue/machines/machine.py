"""One machine: its address and keys, whether it answers, and the bots that it had when it last did."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import StrEnum

from ..errors import RetinueError
from ..hermes.documents import dig
from ..hermes.peers import Peer, checked_key
from ..hermes.profiles import MAIN
from ..store.tables import parse
from ..waiting import Backoff, set_within
from . import wording
from .errors import NotDelivered, SlowToAnswer, Unreachable, Unsupported
from .link import Link
from .protocol import (
    APPROVE_HEADER,
    MANAGE_HEADER,
    PROTOCOLS,
    PROTOCOLS_HEADER,
    Bot,
    Event,
    MachineKind,
    Presence,
    Protocols,
    WaitingRequest,
)
from .transports.base import Transport
from .transports.hermes import HermesTransport
from .transports.retinue import RetinueTransport

log = logging.getLogger(__name__)
_SHORTEST_PAUSE = 0.25


def reconnect_backoff() -> Backoff:
    return Backoff(_SHORTEST_PAUSE, 20)


class MachineState(StrEnum):
    CONNECTING = "connecting"
    ONLINE = "online"
    SLOW = "slow"
    OFFLINE = "offline"
    REFUSED = "refused"


@dataclass(frozen=True)
class Address:
    peer: Peer
    ssh: str | None = None
    manage_key: str = field(default="", repr=False)


@dataclass(frozen=True)
class LastKnown:
    """What is worth keeping of a machine across a restart."""

    kind: MachineKind | None = None
    seen: float | None = None
    scopes: list[str] = field(default_factory=list)
    bots: list[Bot] = field(default_factory=list)


@dataclass(frozen=True)
class Permissions:
    message: bool
    manage: bool
    approve: bool


@dataclass(frozen=True)
class MachineView:
    name: str
    url: str
    ssh: str | None
    note: str
    kind: MachineKind | None
    state: MachineState
    problem: str
    seen: float | None
    bots: int
    may: Permissions
    missing: list[str]


class Machine:
    def __init__(
        self, name: str, address: Address, known: LastKnown, on_change: Callable[[Machine], None]
    ) -> None:
        self.name, self.address, self._on_change = name, address, on_change
        self.kind, self.seen, self.scopes = known.kind, known.seen, known.scopes
        self.bots = {bot.name: bot for bot in known.bots}
        self.waiting: list[WaitingRequest] = []
        self.events: list[Event] = []  # Those not yet repeated here.
        self._seq: int | None = None
        self.state = MachineState.CONNECTING
        self.trouble: RetinueError | None = None
        # Never on disk, where a bot could read it.
        self.approve_key = ""
        self._transport: Transport | None = None
        self._again = asyncio.Event()
        self.checked = asyncio.Event()  # Set once the first check has ended, however it went.

    @property
    def is_checked(self) -> bool:
        return self.state is not MachineState.CONNECTING

    @property
    def last_known(self) -> LastKnown:
        bots = [Bot(**bot.model_dump(exclude={"activity", "awake", "last"})) for bot in self.bots.values()]
        return LastKnown(self.kind, self.seen, self.scopes, bots)

    @property
    def view(self) -> MachineView:
        peer, repeatable = self.address.peer, not self._transport or self._transport.repeatable
        manage = "manage" in self.scopes
        approve = self.kind == "hermes" or (manage and bool(self.approve_key))
        return MachineView(
            name=self.name,
            url=peer.url,
            ssh=self.address.ssh,
            note=peer.note,
            kind=self.kind,
            state=self.state,
            problem=str(self.trouble or ""),
            seen=self.last_seen,
            bots=len(self.bots),
            may=Permissions("message" in self.scopes, manage, approve),
            missing=wording.missing(self.kind, self.scopes, repeatable),
        )

    @property
    def last_seen(self) -> float | None:
        return None if self.state is MachineState.ONLINE else self.seen

    def headers(self) -> dict[str, str]:
        peer, manage_key = self.address.peer, self.address.manage_key
        key = next(filter(None, [peer.key, manage_key, *peer.bots.values()]), "")
        headers = {"Authorization": key and f"Bearer {checked_key(key)}"}
        headers |= {MANAGE_HEADER: manage_key, APPROVE_HEADER: self.approve_key}
        keys = {name: value for name, value in headers.items() if value}
        return keys and keys | {PROTOCOLS_HEADER: str(PROTOCOLS)}

    def reach(self) -> Transport:
        if self._transport and self.state in (MachineState.ONLINE, MachineState.SLOW):
            return self._transport
        trouble = self.trouble or NotDelivered(f"Connecting to {self.name}.")
        raise type(trouble)(str(trouble))

    @property
    def is_managed(self) -> bool:
        return self.state is MachineState.ONLINE and "manage" in self.scopes

    def manage(self) -> RetinueTransport:
        if not isinstance(transport := self.reach(), RetinueTransport):
            raise Unsupported(f"{self.name} has no Retinue, so it takes only messages. Install it there.")
        if "manage" not in self.scopes:
            raise Unsupported(
                f"The key for {self.name} is for messages only. Run `retinue key grant NAME --manage` "
                f"there, then `retinue machine add {self.name} --manage-key KEY` here."
            )
        return transport

    def check_again(self) -> None:
        self._again.set()

    def want(self, bot: str) -> None:
        """Hermes does not list its bots, so one counts as there until the next check says otherwise."""
        self.bots[bot] = Bot(name=bot, title=bot)
        self.check_again()
        self._on_change(self)

    def unlock(self, approve_key: str) -> None:
        self.approve_key = approve_key
        self._on_change(self)

    def learn(self, bot: Bot) -> None:
        self.bots[bot.name] = bot
        self._on_change(self)

    async def run(self) -> None:
        backoff = reconnect_backoff()
        link = None
        try:
            while True:
                self._again.clear()
                try:
                    link = link or Link(self.name, self.address.peer.url, self.address.ssh)
                    self._transport = await self._identify(link)
                    async with aclosing(self._transport.watch(self._again, self._seq)) as news:
                        async for presence in news:
                            backoff.reset()
                            self._present(presence)
                except RetinueError as error:
                    self._absent(error)
                except Exception:  # Whatever one machine sends, the others must go on.
                    log.exception("Cannot follow %s", self.name)
                    self._absent(
                        Unreachable(
                            f"{self.name} answers in a way that this Retinue cannot read. Update both."
                        )
                    )
                await asyncio.sleep(_SHORTEST_PAUSE)
                await set_within(self._again, backoff.next() - _SHORTEST_PAUSE)
        finally:
            self.checked.set()
            if link:
                await link.aclose()

    def _hermes_keys(self) -> dict[str, str]:
        peer = self.address.peer
        keys = {bot: peer.bots.get(bot) or peer.key for bot in (MAIN, *self.bots, *peer.bots)}
        return {bot: checked_key(key) for bot, key in keys.items() if key}

    async def _identify(self, link: Link) -> Transport:
        peer = self.address.peer
        if not self.headers():
            raise NotDelivered(
                f"There is no key for {self.name}. Give one with `retinue peer add {self.name}`."
            )
        # Someone who was given one bot's key may have none for the gateway.
        bot = None if peer.key or self.address.manage_key else next(filter(peer.bots.get, peer.bots))
        path = f"/p/{bot}/v1/capabilities" if bot else "/v1/capabilities"
        offer = await link.call("GET", path, headers=self.headers())
        if dig(offer, "features", "retinue"):
            theirs = parse(Protocols, dig(offer, "features", "retinue_protocols") or {})
            if mismatch := PROTOCOLS.mismatch(theirs, "this machine", self.name):
                raise NotDelivered(mismatch)
            return RetinueTransport(link, self.headers)
        return HermesTransport(link, offer, self._hermes_keys)

    def _present(self, presence: Presence) -> None:
        assert self._transport
        before = (self.state, self.scopes, self.waiting, self.bots)
        self.kind, self.seen, self.trouble = self._transport.kind, time.time(), None
        after = (
            MachineState.ONLINE,
            presence.scopes,
            presence.calls,
            {bot.name: bot for bot in presence.bots},
        )
        self.state, self.scopes, self.waiting, self.bots = after
        self.events += presence.events
        self._seq = presence.seq
        if after != before or self.events:
            self._on_change(self)
        self.checked.set()

    def _absent(self, trouble: RetinueError) -> None:
        before = self.state, str(self.trouble)
        if isinstance(trouble, Unreachable):
            self.state = MachineState.SLOW if isinstance(trouble, SlowToAnswer) else MachineState.OFFLINE
        else:
            self.state = MachineState.REFUSED
        self.trouble = trouble
        if before != (self.state, str(trouble)):
            self._on_change(self)
        self.checked.set()
