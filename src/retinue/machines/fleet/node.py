"""This machine at work in its fleet: joins the client to the registry, the queue and, on the hub, the hub."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ...errors import RetinueError
from ...waiting import Tasks
from ..keys import PeerIdentity, Scope
from ..machine import LastKnown, Machine
from ..protocol import complete
from . import frames
from .client import Client
from .connection import Connection
from .courier import Incoming
from .hub import Hub
from .machine import FleetMachine
from .mailroom import Mailroom
from .membership import Member, MemberList, MembershipStore
from .parts import TeamParts
from .reporter import Reporter
from .responder import Responder
from .unlocking import Unlocked


class Node:
    def __init__(self, parts: TeamParts, store: MembershipStore, on_change: Callable[[], None]) -> None:
        self._parts, self._store, self._on_change = parts, store, on_change
        db, inbound, reports = parts.core.db, parts.inbound, parts.reports
        self.client = client = Client(store, self, lambda: self.server_problem)
        self.hub = (
            Hub(client, store, parts.folder, parts.marks, self._note_members) if store.now.hosting else None
        )
        self.unlocked = Unlocked(parts.access)
        self._reporter = Reporter(db, client, inbound, reports, self._identify)
        self._mailroom = Mailroom(db, client, inbound, self._reporter, self._identify)
        self._responder = Responder(
            client, inbound, reports, self.unlocked, self._identify, parts.api, self._share_too
        )
        self._members: dict[str, Member] = {}
        self._tasks = Tasks()
        self._note_members()

    @property
    def server_problem(self) -> str:
        return self.hub.server.problem if self.hub and self.hub.server else ""

    def start(self) -> None:
        self._tasks.start(self._run())

    async def _run(self) -> None:
        helpers = Tasks()
        try:
            if not self._store.now.pause:
                helpers.start(self._show_bots())
                if self.hub and self.hub.server:
                    helpers.start(self.hub.server.run())
            await self.client.run()
            await self._mailroom.reset()
            await self._reporter.close()
            if self._store.now.pause == "removed":
                await self.stop_members_work()
        finally:
            await helpers.cancel()

    async def close(self) -> None:
        await self._mailroom.reset()
        for part in filter(None, [self._reporter, self._responder, self.hub]):
            await part.close()
        await self._tasks.cancel()

    async def stop_members_work(self) -> None:
        for member in list(self._members.values()):
            await self._parts.inbound.stop_all(member.name, member.id)

    async def leave(self) -> bool:
        """Tell the fleet, and return whether it could be told."""
        with suppress(RetinueError):
            if self.hub and self.client.is_connected:
                await self.hub.disband()
            elif self.client.is_connected:
                await self.client.courier.post(self.client.hub, "leave", frames.Leave())
            return self.client.is_connected or bool(self.hub) or bool(self._store.now.pause)
        return False

    def _shared(self) -> frozenset[str] | None:
        return None if (shared := self._store.now.shared) is None else frozenset(shared)

    def _identify(self, id: str) -> PeerIdentity | None:
        membership = self._store.found
        if not membership or membership.pause or not (member := self._members.get(id)):
            return None
        scopes = {Scope.MESSAGE, *([Scope.MANAGE] if id in membership.managers else [])}
        return PeerIdentity(member.name, frozenset(scopes), self._shared(), id)

    def _share_too(self, bot: str) -> None:
        """A manager must be able to see the bot that it has made."""
        if (shared := self._store.now.shared) is not None:
            self._parts.roster.mark(bot)
            self._store.save(replace(self._store.now, shared=sorted({*shared, bot})))
            self._on_change()

    async def _show_bots(self) -> None:
        def anyone() -> PeerIdentity:
            return PeerIdentity("", frozenset([Scope.MESSAGE]), self._shared())

        presence = None
        async for frame in self._parts.reports.presence(anyone, None):
            if frame and (presence := complete(frame, presence)):
                self.client.show(presence.bots)

    def _machine(self, id: str) -> FleetMachine | None:
        """None also for a member whose name a paired machine has."""
        found = self._parts.registry.machines.get(member.name) if (member := self._members.get(id)) else None
        return found if isinstance(found, FleetMachine) and found.member == id else None

    def _machines(self) -> list[FleetMachine]:
        return list(filter(None, map(self._machine, self._members)))

    def _make_machine(self, id: str, known: LastKnown, on_change: Callable[[Machine], None]) -> Machine:
        return FleetMachine(self.client, self._members[id], known, on_change)

    def _note_members(self) -> None:
        before = self._members
        self._members = {
            id: one for id, one in self.client.board.members.items() if id != self.client.identity.id
        }
        for id in before.keys() - self._members.keys():
            self._tasks.start(self._parts.inbound.stop_all(before[id].name, id))
        self._parts.registry.set_members(
            {one.name: id for id, one in self._members.items()}, self._make_machine
        )
        self._on_change()

    async def on_connection(self, connection: Connection) -> None:
        await self._mailroom.reset()
        if self.hub:
            await self.hub.on_connection(connection)

    async def on_heartbeat(self, connection: Connection) -> None:
        awaited = self._parts.awaited()
        for machine in self._machines():
            machine.transport.tidy(awaited)
        if self.hub:
            await self.hub.on_heartbeat(connection)

    def on_state(self) -> None:
        if self.client.is_connected:
            self._reporter.resume()
        for machine in self._machines():
            machine.note_news()
        self._on_change()

    def on_member(self, id: str) -> None:
        if self.client.is_connected and (machine := self._machine(id)):
            machine.note_news()

    def on_members(self, members: MemberList | None) -> None:
        if self.hub:
            self.hub.note_board(members)
        elif self.client.board.members.keys() - {self.client.identity.id} != self._members.keys():
            self._note_members()

    def on_frame(self, incoming: Incoming) -> None:
        frame, sender = incoming.frame, incoming.sender
        if machine := self._machine(sender.id):
            machine.receive(incoming)
        elif isinstance(frame, frames.Reported | frames.Refused):
            self.client.courier.discard(incoming)
        if isinstance(frame, frames.Message):
            self._mailroom.receive_message(incoming, frame)
        elif isinstance(frame, frames.Command):
            self._mailroom.receive_command(incoming, frame)
        elif isinstance(frame, frames.Call):
            self._responder.receive_call(sender, frame)
        elif isinstance(frame, frames.Watch):
            self._responder.receive_watch(sender, frame)
        elif self.hub:
            self.hub.receive(incoming)
