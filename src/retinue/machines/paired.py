"""A machine that this one dials over HTTP, with keys that its owner has granted."""

from __future__ import annotations

import asyncio
import logging
import re
import socket
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from urllib.parse import quote

from ..errors import RetinueError
from ..hermes.documents import dig
from ..hermes.peers import Peer, checked_key
from ..hermes.profiles import MAIN
from ..store.tables import parse
from ..waiting import set_within
from . import wording
from .errors import NotDelivered, Unreachable, WrongService
from .link import Link
from .machine import SHORTEST_PAUSE, LastKnown, Machine, MachineView, reconnect_backoff
from .protocol import APPROVE_HEADER, MANAGE_HEADER, PROTOCOLS, PROTOCOLS_HEADER, Json, Protocols
from .transports.hermes import HermesTransport
from .transports.http import HttpTransport
from .transports.retinue import RetinueTransport

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    peer: Peer
    ssh: str | None = None
    manage_key: str = field(default="", repr=False)


def own_name() -> str:
    return (
        re.sub(r"[^a-z0-9]+", "-", socket.gethostname().lower().partition(".")[0]).strip("-")[:50]
        or "machine"
    )


class PairedMachine(Machine):
    def __init__(
        self, name: str, address: Address, known: LastKnown, on_change: Callable[[Machine], None]
    ) -> None:
        super().__init__(name, known, on_change)
        self.address = address

    @property
    def view(self) -> MachineView:
        peer, repeatable = self.address.peer, not self._transport or self._transport.repeatable
        missing = wording.missing(self.kind, self.scopes, repeatable)
        return self._view(missing, peer.url, self.address.ssh, peer.note)

    @property
    def _how_to_manage(self) -> str:
        if self.kind == "hermes":
            return f"{self.name} has no Retinue, so it takes only messages. Install it there."
        return (
            f"The key for {self.name} is for messages only. Run `retinue key grant NAME --manage` "
            f"there, then `retinue machine add {self.name} --manage-key KEY` here."
        )

    def headers(self) -> dict[str, str]:
        peer, manage_key = self.address.peer, self.address.manage_key
        key = next(filter(None, [peer.key, manage_key, *peer.bots.values()]), "")
        headers = {"Authorization": key and f"Bearer {checked_key(key)}"}
        headers |= {MANAGE_HEADER: manage_key, APPROVE_HEADER: self.approve_key}
        keys = {name: value for name, value in headers.items() if value}
        return keys and keys | {PROTOCOLS_HEADER: str(PROTOCOLS)}

    def link(self) -> Link:
        return Link(self.name, self.address.peer.url, self.address.ssh)

    async def trade(self, password: str, body: Json) -> dict[str, str]:
        """The keys that the password buys. Those that we hold go along, so that we keep our name there."""
        headers = self.headers() | {"X-Retinue-Password": quote(password)}
        async with aclosing(self.link()) as link:
            try:
                return dict(await link.call("POST", "/api/peer/pair", headers=headers, json=body))
            except WrongService as error:
                raise RetinueError(
                    f"{error} For Hermes without Retinue, give its API_SERVER_KEY as the key."
                ) from None

    async def unlock_with(self, password: str) -> None:
        self.manage()
        keys = await self.trade(password, {"name": own_name(), "scopes": ["approve"]})
        self.unlock(checked_key(keys["approve"]))

    async def run(self) -> None:
        backoff = reconnect_backoff()
        link = None
        try:
            while True:
                self._again.clear()
                try:
                    link = link or self.link()
                    self._transport = transport = await self._identify(link)
                    async with aclosing(transport.watch(self._again, self._seq)) as news:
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
                await asyncio.sleep(SHORTEST_PAUSE)
                await set_within(self._again, backoff.next() - SHORTEST_PAUSE)
        finally:
            self.checked.set()
            if link:
                await link.aclose()

    def _hermes_keys(self) -> dict[str, str]:
        peer = self.address.peer
        keys = {bot: peer.bots.get(bot) or peer.key for bot in (MAIN, *self.bots, *peer.bots)}
        return {bot: checked_key(key) for bot, key in keys.items() if key}

    async def _identify(self, link: Link) -> HttpTransport:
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
