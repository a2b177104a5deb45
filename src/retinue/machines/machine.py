"""One machine: its address and keys, whether it answers, and the bots that it had when it last did."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from ..errors import RetinueError
from ..hermes.documents import dig
from ..hermes.peers import Peer, checked_key
from ..hermes.profiles import MAIN
from ..store.database import Row
from ..waiting import set_within
from . import wording
from .errors import Away, NotTaken, Slow, Unsupported
from .link import Link
from .protocol import APPROVE_HEADER, MANAGE_HEADER, Bot, Call, Event, Presence
from .transports.base import Transport
from .transports.hermes import HermesTransport
from .transports.retinue import RetinueTransport

log = logging.getLogger(__name__)
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 20.0


@dataclass(frozen=True)
class Address:
    peer: Peer
    ssh: str | None = None
    manage_key: str = field(default="", repr=False)


class Machine:
    """Its `state` is connecting, online, slow, offline or refused."""

    def __init__(self, name: str, address: Address, known: Row, on_change: Callable[[Machine], None]) -> None:
        self.name, self.address, self._on_change = name, address, on_change
        self.kind: str | None = known.get("kind")
        self.seen: float | None = known.get("seen")
        self.scopes: list[str] = known.get("scopes", [])
        self.bots = {bot["name"]: Bot(**bot) for bot in known.get("bots", [])}
        self.calls: list[Call] = []
        self.events: list[Event] = []  # Those not yet repeated here.
        self._seq: int | None = None
        self.state = "connecting"
        self.trouble: RetinueError | None = None
        # Never on disk, where a bot could read it.
        self.approve_key = ""
        self._transport: Transport | None = None
        self._again = asyncio.Event()
        self.looked = asyncio.Event()  # Set once the first look has ended, however it went.

    @property
    def known(self) -> Row:
        """What is worth keeping across a restart."""
        bots = [bot.model_dump(exclude={"activity", "awake", "last"}) for bot in self.bots.values()]
        return {"kind": self.kind, "scopes": self.scopes, "bots": bots}

    @property
    def row(self) -> Row:
        peer, repeatable = self.address.peer, not self._transport or self._transport.repeatable
        manage = "manage" in self.scopes
        approve = self.kind == "hermes" or (manage and bool(self.approve_key))
        return {
            "name": self.name,
            "url": peer.url,
            "ssh": self.address.ssh,
            "note": peer.note,
            "kind": self.kind,
            "state": self.state,
            "problem": str(self.trouble or ""),
            "seen": self.last_seen,
            "bots": len(self.bots),
            "may": {"message": "message" in self.scopes, "manage": manage, "approve": approve},
            "missing": wording.missing(self.kind, self.scopes, repeatable),
        }

    @property
    def last_seen(self) -> float | None:
        return None if self.state == "online" else self.seen

    def headers(self) -> dict[str, str]:
        peer, manage_key = self.address.peer, self.address.manage_key
        key = next(filter(None, [peer.key, manage_key, *peer.bots.values()]), "")
        headers = {"Authorization": key and f"Bearer {checked_key(key)}"}
        headers |= {MANAGE_HEADER: manage_key, APPROVE_HEADER: self.approve_key}
        return {name: value for name, value in headers.items() if value}

    def reach(self) -> Transport:
        if self._transport and self.state in ("online", "slow"):
            return self._transport
        trouble = self.trouble or NotTaken(f"Connecting to {self.name}.")
        raise type(trouble)(str(trouble))

    @property
    def is_managed(self) -> bool:
        return self.state == "online" and "manage" in self.scopes

    def manage(self) -> RetinueTransport:
        if not isinstance(transport := self.reach(), RetinueTransport):
            raise Unsupported(f"{self.name} has no Retinue, so it takes only messages. Install it there.")
        if "manage" not in self.scopes:
            raise Unsupported(
                f"The key for {self.name} is for messages only. Run `retinue key grant NAME --manage` "
                f"there, then `retinue machine add {self.name} --manage-key KEY` here."
            )
        return transport

    def look_again(self) -> None:
        self._again.set()

    def want(self, bot: str) -> None:
        """Hermes does not list its bots, so one counts as there until the next look says otherwise."""
        self.bots[bot] = Bot(name=bot, title=bot)
        self.look_again()
        self._on_change(self)

    def unlock(self, approve_key: str) -> None:
        self.approve_key = approve_key
        self._on_change(self)

    def learn(self, bot: Bot) -> None:
        self.bots[bot.name] = bot
        self._on_change(self)

    async def run(self) -> None:
        pause = FIRST_PAUSE
        link = None
        try:
            while True:
                self._again.clear()
                try:
                    link = link or Link(self.name, self.address.peer.url, self.address.ssh)
                    self._transport = await self._identify(link)
                    async with aclosing(self._transport.watch(self._again, self._seq)) as news:
                        async for presence in news:
                            pause = FIRST_PAUSE
                            self._present(presence)
                except RetinueError as error:
                    self._absent(error)
                except Exception:  # Whatever one machine sends, the others must go on.
                    log.exception("Cannot follow %s", self.name)
                    self._absent(
                        Away(f"{self.name} answers in a way that this Retinue cannot read. Update both.")
                    )
                await asyncio.sleep(FIRST_PAUSE)
                await set_within(self._again, pause - FIRST_PAUSE)
                pause = min(pause * 2, LONGEST_PAUSE)
        finally:
            self.looked.set()
            if link:
                await link.aclose()

    def _hermes_keys(self) -> dict[str, str]:
        peer = self.address.peer
        keys = {bot: peer.bots.get(bot) or peer.key for bot in (MAIN, *self.bots, *peer.bots)}
        return {bot: checked_key(key) for bot, key in keys.items() if key}

    async def _identify(self, link: Link) -> Transport:
        peer = self.address.peer
        if not self.headers():
            raise NotTaken(f"There is no key for {self.name}. Give one with `retinue peer add {self.name}`.")
        # Someone who was given one bot's key may have none for the gateway.
        bot = None if peer.key or self.address.manage_key else next(filter(peer.bots.get, peer.bots))
        path = f"/p/{bot}/v1/capabilities" if bot else "/v1/capabilities"
        offer = await link.call("GET", path, headers=self.headers())
        if dig(offer, "features", "retinue"):
            return RetinueTransport(link, self.headers)
        return HermesTransport(link, offer, self._hermes_keys)

    def _present(self, presence: Presence) -> None:
        assert self._transport
        before = (self.state, self.scopes, self.calls, self.bots)
        self.kind, self.seen, self.trouble = self._transport.kind, time.time(), None
        after = ("online", presence.scopes, presence.calls, {bot.name: bot for bot in presence.bots})
        self.state, self.scopes, self.calls, self.bots = after
        self.events += presence.events
        self._seq = presence.seq
        if after != before or self.events:
            self._on_change(self)
        self.looked.set()

    def _absent(self, trouble: RetinueError) -> None:
        self.state = (
            "slow" if isinstance(trouble, Slow) else "offline" if isinstance(trouble, Away) else "refused"
        )
        self.trouble = trouble
        self._on_change(self)
        self.looked.set()
