"""One machine: whether it answers, and the bots that it had when it last did."""

from __future__ import annotations

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from ..errors import RetinueError
from ..waiting import Backoff
from .errors import NotDelivered, SlowToAnswer, Unreachable, Unsupported
from .protocol import Bot, Event, MachineKind, Presence, WaitingRequest
from .transports.base import Transport

SHORTEST_PAUSE = 0.25


def reconnect_backoff() -> Backoff:
    return Backoff(SHORTEST_PAUSE, 20)


class MachineState(StrEnum):
    CONNECTING = "connecting"
    ONLINE = "online"
    SLOW = "slow"
    OFFLINE = "offline"
    REFUSED = "refused"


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
    in_fleet: bool
    note: str
    kind: MachineKind | None
    state: MachineState
    problem: str
    seen: float | None
    bots: int
    may: Permissions
    missing: list[str]


class Machine(ABC):
    """Each way of reaching machines has a subclass, whose `run` keeps this up to date."""

    member = ""  # Its id, if it is a member of the fleet.

    def __init__(self, name: str, known: LastKnown, on_change: Callable[[Machine], None]) -> None:
        self.name, self._on_change = name, on_change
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

    @abstractmethod
    async def run(self) -> None:
        """Follow the machine until this is cancelled."""

    @abstractmethod
    async def unlock_with(self, password: str) -> None:
        """With the password of the owner there, let the person approve commands until this server ends."""

    @property
    @abstractmethod
    def view(self) -> MachineView: ...

    @property
    @abstractmethod
    def _how_to_manage(self) -> str:
        """Why this machine may not manage that one, and what would let it."""

    @property
    def has_mailbox(self) -> bool:
        return bool(self._transport and self._transport.has_mailbox)

    @property
    def is_checked(self) -> bool:
        return self.state is not MachineState.CONNECTING

    @property
    def last_known(self) -> LastKnown:
        bots = [Bot(**bot.model_dump(exclude={"activity", "awake", "last"})) for bot in self.bots.values()]
        return LastKnown(self.kind, self.seen, self.scopes, bots)

    def _view(self, missing: list[str], url: str = "", ssh: str | None = None, note: str = "") -> MachineView:
        manage = "manage" in self.scopes
        approve = self.kind == "hermes" or (manage and bool(self.approve_key))
        return MachineView(
            name=self.name,
            url=url,
            ssh=ssh,
            in_fleet=bool(self.member),
            note=note,
            kind=self.kind,
            state=self.state,
            problem=str(self.trouble or ""),
            seen=self.last_seen,
            bots=len(self.bots),
            may=Permissions("message" in self.scopes, manage, approve),
            missing=missing,
        )

    @property
    def last_seen(self) -> float | None:
        return None if self.state is MachineState.ONLINE else self.seen

    @property
    def is_reachable(self) -> bool:
        return self.state in (MachineState.ONLINE, MachineState.SLOW)

    def reach(self) -> Transport:
        if self._transport and self.is_reachable:
            return self._transport
        trouble = self.trouble or NotDelivered(f"Connecting to {self.name}.")
        raise type(trouble)(str(trouble))

    @property
    def is_managed(self) -> bool:
        return self.state is MachineState.ONLINE and "manage" in self.scopes

    def manage(self) -> Transport:
        transport = self.reach()
        if "manage" not in self.scopes:
            raise Unsupported(self._how_to_manage)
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
