"""The owner's actions on this machine's fleet. NATS and cryptography load only once there is one."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from ...access.service import PASSWORD_CHANGED
from ...errors import Conflict, NotFound
from ...hermes.peers import checked_name
from ...hermes.profiles import digest
from ...paths import standby_file
from ...store.events import Empty, EventType
from ...turns.core import BOT_REMOVED, BOT_RENAMED
from ...waiting import set_within
from ..errors import NotDelivered
from ..paired import own_name
from .membership import Membership, MembershipStore, shown
from .parts import TeamParts

if TYPE_CHECKING:
    from .hub import Hub
    from .node import Node

FLEET_CHANGED = EventType[Empty]("fleet")
_SECONDS_TO_CONNECT = 20
_ON_STANDBY = "This home is on standby, and stays out of fleets until you choose Take over in the inbox."
FleetState = Literal["connecting", "connected", "offline", "standby", "copy", "removed"]


@dataclass(frozen=True)
class MemberView:
    name: str
    online: bool
    manages: bool  # Whether it may manage this machine.
    problem: str


@dataclass(frozen=True)
class InvitationView:
    name: str
    expires: float


@dataclass(frozen=True)
class NewInvitation(InvitationView):
    token: str


@dataclass(frozen=True)
class FleetView:
    name: str  # This machine's.
    hub: str
    addresses: list[str]
    state: FleetState
    problem: str
    shared: list[str] | None  # None is all bots.
    members: list[MemberView]  # The others.
    invitations: list[InvitationView]


class Fleet:
    def __init__(self, parts: TeamParts) -> None:
        self.parts, self._core = parts, parts.core
        self._store = MembershipStore(parts.core.db)
        self._home = digest(parts.root.resolve())
        self.node: Node | None = None
        self._changing, self._changed = asyncio.Lock(), asyncio.Event()
        events = parts.core.events
        events.on(BOT_RENAMED, lambda bot: self._rename_shared(bot.old, [bot.new]))
        events.on(BOT_REMOVED, lambda bot: self._rename_shared(bot.name, []))
        events.on(PASSWORD_CHANGED, lambda _: self._lock())

    def load(self) -> None:
        """Put the members in the registry, before anything is delivered to them."""
        if not (membership := self._store.found):
            return self.parts.registry.set_members({}, None)
        from .node import Node

        if membership.home != self._home and membership.takes_over:
            self._store.save(replace(membership, home=self._home))
        elif membership.home != self._home and not membership.pause:
            self._store.save(replace(membership, pause="copy"))
        self.node = Node(self.parts, self._store, self._announce)
        if self._is_on_standby:
            self.node.client.trouble = NotDelivered(_ON_STANDBY)
        return None

    async def run(self) -> None:
        """Connect. A restored home that is on standby does not get here until its owner has it take over."""
        if self.node:
            self.node.start()

    async def close(self) -> None:
        if node := self.node:
            self.node = None
            await node.close()

    def _lock(self) -> None:
        if self.node:
            self.node.unlocked.approve_keys.clear()

    def _announce(self) -> None:
        self._changed.set()
        self.parts.reports.refresh()
        self._core.db.eventually(lambda: self._core.events.emit(FLEET_CHANGED, Empty()))

    def _joined(self) -> Node:
        if self.node:
            return self.node
        raise NotFound("This machine is in no fleet. Start one with `retinue fleet host`, or join one.")

    def _hub(self) -> Hub:
        node = self._joined()
        if not node.hub:
            raise Conflict(f"Only the hub can do that. Run it on {node.client.hub.name}.")
        if self._store.now.pause:
            raise Conflict(str(node.client.trouble))
        self._require_active()
        return node.hub

    def _require_active(self) -> None:
        if self._is_on_standby:
            raise Conflict(_ON_STANDBY)

    @property
    def _is_on_standby(self) -> bool:
        return standby_file(self.parts.root).exists()

    def view(self) -> FleetView | None:
        if not (node := self.node):
            return None
        membership, client = self._store.now, node.client
        state: FleetState = (
            "connected" if client.is_connected else "offline" if client.trouble else "connecting"
        )
        clash = "A paired machine has this name, and hides it. `retinue machine remove {}` lets it in."
        return FleetView(
            name=membership.name,
            hub=client.hub.name,
            addresses=[shown(url) for url in membership.server.urls],
            state=membership.pause or ("standby" if self._is_on_standby else state),
            problem=str(client.trouble or ""),
            shared=membership.shared,
            members=[
                MemberView(
                    member.name,
                    client.is_connected and client.board.about[member.id].is_online,
                    member.id in membership.managers,
                    clash.format(member.name) if self.parts.registry.address(member.name) else "",
                )
                for member in sorted(membership.members.members, key=lambda member: member.name)
                if member.name != membership.name
            ],
            invitations=[
                InvitationView(one.name, one.expires)
                for one in (node.hub.invitations if node.hub else ())
                if not one.used_by
            ],
        )

    @asynccontextmanager
    async def _entering(self, shared: Sequence[str] | None) -> AsyncIterator[Callable[[Membership], None]]:
        async with self._changing:
            if self._store.found:
                raise Conflict("This machine is in a fleet already. `retinue fleet leave` takes it out.")
            self._require_active()
            self._core.db.check_writable()
            bots = self._checked_bots(shared)
            yield lambda membership: self._store.save(replace(membership, shared=bots))
            await self._start()

    async def _start(self) -> None:
        """Start with the stored membership, and wait until it is connected or has had its time."""
        self.load()
        node = self._joined()
        node.start()
        deadline = asyncio.get_running_loop().time() + _SECONDS_TO_CONNECT
        while not (node.client.is_connected or node.server_problem or self._store.now.pause):
            self._changed.clear()
            if not await set_within(self._changed, deadline - asyncio.get_running_loop().time()):
                return

    async def host(
        self, name: str, address: str, url: str, authority: str, shared: Sequence[str] | None
    ) -> None:
        from . import founding

        name = checked_name(name or own_name())
        if (address and url) or (authority and not url):
            raise Conflict("Give either an address, or an existing server's URL and its certificate.")
        async with self._entering(shared) as save:
            if url:
                save(await founding.with_existing_server(name, self._home, url, authority))
            else:
                save(founding.with_own_server(name, self._home, address))

    async def join(self, token: str, shared: Sequence[str] | None) -> None:
        from . import founding

        async with self._entering(shared) as save:
            save(await founding.by_invitation(token, self._home))

    async def resume(self, address: str) -> None:
        """Make this home the member, in place of any other copy, and optionally use another address."""
        from . import founding

        async with self._changing:
            node = self._joined()
            self._require_active()
            if self._store.now.pause == "removed":
                raise Conflict(str(node.client.trouble))
            await self.close()  # On the hub this frees the port.
            try:
                membership = replace(self._store.now, pause=None, takes_over=True)
                self._store.save(
                    await asyncio.to_thread(founding.at_address, membership, address)
                    if address
                    else membership
                )
            finally:
                await self._start()

    async def leave(self) -> bool:
        """Returns whether the hub could be told."""
        async with self._changing:
            node = self._joined()
            self._core.db.check_writable()
            is_told = self._is_on_standby or await node.leave()
            await self.close()
            with self._core.db.transaction():
                self._store.save(None)
                self.parts.registry.set_members({}, None)
                self._announce()
            await node.stop_members_work()
            shutil.rmtree(self.parts.folder, ignore_errors=True)
            return is_told

    async def invite(self, name: str, hours: float) -> NewInvitation:
        token, expires = await self._hub().invite(checked_name(name), hours * 3600)
        return NewInvitation(token.name, expires, str(token))

    async def remove(self, name: str) -> None:
        await self._hub().remove(name.strip().lower())

    def _checked_bots(self, typed: Sequence[str] | None) -> list[str] | None:
        if typed is None:
            return None
        names = sorted({self.parts.directory.resolve_local(name) for name in typed})
        for name in names:
            self.parts.roster.mark(name)
        return list(names)

    def _change(self, membership: Membership) -> None:
        self._store.save(membership)
        self._announce()
        self._joined().client.publish_soon()

    def share(self, bots: Sequence[str] | None) -> None:
        self._joined()
        self._change(replace(self._store.now, shared=self._checked_bots(bots)))

    def _rename_shared(self, old: str, new: list[str]) -> None:
        membership = self._store.found
        if self.node and membership and membership.shared and old in membership.shared:
            self._change(replace(membership, shared=sorted({*membership.shared, *new} - {old})))

    def set_manager(self, name: str, *, manages: bool) -> None:
        node, membership = self._joined(), self._store.now
        member = membership.members.named(name.strip().lower())
        if not member or member.name == membership.name:
            raise NotFound(f"The fleet has no other member {name[:80]!r}. `retinue fleet status` lists them.")
        managers = {*membership.managers, member.id} if manages else set(membership.managers) - {member.id}
        self._change(replace(membership, managers=sorted(managers & node.client.board.members.keys())))
        if not manages:
            node.unlocked.approve_keys.pop(member.id, None)
