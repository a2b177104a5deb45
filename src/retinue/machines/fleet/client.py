"""A member's place in the fleet: it stays connected, keeps its notices true, and reads its mail."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from pydantic import TypeAdapter, ValidationError

from ...errors import RetinueError, StorageUnavailable
from ...store.database import to_json
from ...turns.states import Activity
from ...waiting import Backoff, Poller, set_within
from ..errors import AccessDenied, NotDelivered, Unreachable
from ..protocol import Bot
from .board import Board, roster_digest
from .connection import Connection, Login, StreamReader
from .courier import Courier, Incoming
from .frames import Heartbeat, KnownMembers, Roster, Status, dump
from .identity import Identity, Stamp, Unreadable, decode, encode
from .membership import Member, MemberList, MembershipStore, Pause, url_of
from .subjects import MEMBERS, ROSTER, STATUS, Subjects

log = logging.getLogger(__name__)
SECONDS_BETWEEN_HEARTBEATS = 10
_SECONDS_FOR_TWIN = 1.5
_MAX_ROSTER_BYTES = 900 << 10
_MEMBER_LIST = TypeAdapter(MemberList)
_REJOIN = "Run `retinue fleet leave`, and join with a new invitation."
_PAUSES: dict[Pause, RetinueError] = {
    "copy": NotDelivered(
        "This home is a copy or a backup of a fleet member's, or it was moved, so it stays disconnected. "
        "If it replaces the original, run `retinue fleet resume`. Otherwise run `retinue fleet leave`."
    ),
    "removed": AccessDenied(f"This machine is no longer a member of its fleet. {_REJOIN}"),
}


class Listener(Protocol):
    async def on_connection(self, connection: Connection) -> None:
        """Called before the board and the mailbox are read."""

    async def on_heartbeat(self, connection: Connection) -> None: ...

    def on_frame(self, incoming: Incoming) -> None: ...

    def on_member(self, id: str) -> None:
        """The board has news of that member."""

    def on_members(self, members: MemberList | None) -> None:
        """The board has this list of members, or a damaged one."""

    def on_state(self) -> None:
        """The connection, or the trouble with it, has changed."""


def open_members(identity: Identity, hub_key: str, signed: bytes) -> MemberList | None:
    subject = Subjects(hub_key).notice(Member("", hub_key).id, MEMBERS)
    with suppress(Unreadable, ValidationError):
        return _MEMBER_LIST.validate_json(identity.open(subject, signed, hub_key, private=False)[1])
    return None


def password_of(identity: Identity, other_key: str) -> str:
    """A member's login at the hub's own NATS server. Both sides compute it, so it is never sent."""
    return identity.shared_with(other_key, "login").hex()


class Client:
    def __init__(self, store: MembershipStore, listener: Listener, explain: Callable[[], str] = str) -> None:
        """`explain` may know better why the hub cannot be reached."""
        self._store, self._listener, self._explain = store, listener, explain
        membership = store.now
        self.identity, self.subjects = Identity(membership.secret), Subjects(membership.hub)
        self.hub = next(member for member in membership.members.members if member.key == membership.hub)
        self.board = Board(self.identity, self.subjects, self.hub, self._on_members, self._on_member)
        self.courier = Courier(self.identity, self.subjects, lambda: self.board.members, self._on_frame)
        self.note_members()
        self.is_connected = False
        self.trouble = _PAUSES[membership.pause] if membership.pause else None
        self.generation = 0  # It counts connections. After each, the hub may have lost what it had stored.
        self._bots: Sequence[Bot] | None = None
        self._roster = b""
        self._publisher = Poller(self._publish)
        self._twin = asyncio.Event()
        self._hub_has_forgotten = False

    @property
    def connection(self) -> Connection | None:
        """The connection, once this machine has caught up and knows that it is no copy."""
        return self.courier.connection if self.is_connected else None

    def note_members(self) -> None:
        self.board.members = {member.id: member for member in self._store.now.members.members}

    def show(self, bots: Sequence[Bot]) -> None:
        """Have the board show these as this machine's bots."""
        for fields in ({"name", "title", "description"}, {"name", "title"}):
            self._roster = to_json(
                Roster(bots=list(bots)).model_dump(include={"bots": {"__all__": fields}})
            ).encode()
            if len(self._roster) <= _MAX_ROSTER_BYTES:
                break
        self._bots = bots
        self.publish_soon()

    def publish_soon(self) -> None:
        self._publisher.poke()

    async def run(self) -> None:
        """Returns once this machine must keep away from the fleet."""
        backoff = Backoff(0.1, 5)
        while not self._store.now.pause:
            generation, trouble = self.generation, None
            try:
                await self._session()
            except AccessDenied as error:
                removed = f"{error} It has probably been removed. {_REJOIN}"
                trouble = (
                    AccessDenied(removed) if self._store.now.server.is_ours else NotDelivered(str(error))
                )
            except (RetinueError, StorageUnavailable) as error:
                trouble = NotDelivered(self._explain() or str(error))
            except Exception:  # The fleet must outlast a fault, which the log then shows.
                log.exception("The connection to the fleet has failed")
                trouble = NotDelivered(
                    "The connection to the fleet has failed. `retinue doctor` shows the log."
                )
            if self.generation != generation:
                backoff.reset()  # A short break is not worth showing every member as away.
            else:
                self._set_trouble(trouble)
            if not self._store.now.pause:
                await asyncio.sleep(backoff.next())
        self._set_trouble(_PAUSES[self._store.now.pause])

    def _set_trouble(self, trouble: RetinueError | None) -> None:
        if str(trouble) != str(self.trouble):
            log.info("No connection to the fleet: %s", trouble)
            self.trouble = trouble
            self._listener.on_state()

    async def _connect(self) -> Connection:
        membership, id = self._store.now, self.identity.id
        server, hosting = membership.server, membership.hosting
        urls = server.urls
        if hosting and hosting.listen:
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(hosting.listen, hosting.listen)
            urls = [url_of(host, hosting.port)]
        login = Login(id, password_of(self.identity, membership.hub), self.subjects.inbox(id))
        return await Connection.open(replace(server, urls=urls), login)

    async def _session(self) -> None:
        connection, courier = await self._connect(), self.courier
        board = StreamReader(
            connection, self.subjects.board, self.board.receive, lambda: self.board.catch_up(connection)
        )
        mailbox = StreamReader(connection, courier.mailbox, courier.receive, courier.read_mailbox)
        publishing = None
        try:
            self.board.forget_statuses()
            await courier.attach(connection)
            await self._listener.on_connection(connection)
            await board.start()
            if not self.identity.stamp.run:
                await self._begin_run()
            if self._store.now.pause:
                return
            await mailbox.start()
            self.is_connected, self.trouble = True, None
            self.generation += 1
            publishing = asyncio.create_task(self._publisher.run())
            self._listener.on_state()
            while True:
                await self._beat(connection)
                if await set_within(connection.closed, SECONDS_BETWEEN_HEARTBEATS):
                    return
                await board.check()
                await mailbox.check()
        finally:
            self.is_connected = False
            if publishing:
                publishing.cancel()
                await self._say_goodbye(connection)
            await courier.detach()
            await connection.close()

    async def _beat(self, connection: Connection) -> None:
        await self.courier.send(self.hub, Heartbeat())
        if self._hub_has_forgotten:
            await self.courier.send(self.hub, KnownMembers(signed=self._store.now.signed_members))
        await self._listener.on_heartbeat(connection)

    async def _begin_run(self) -> None:
        """Make sure that no other copy of this home is the member, and number this start."""
        membership, own = self._store.now, self.board.about[self.identity.id]
        if not membership.takes_over:
            if own.is_online:  # It was this home, which then crashed, or it is another that still runs.
                await self.courier.send(Member(membership.name, self.identity.key), Heartbeat())
                await set_within(self._twin, _SECONDS_FOR_TWIN)
            if self._twin.is_set() or own.status_stamp.run > membership.run:
                return self._pause("copy")
        # The clock keeps the number growing if both this home and the hub's store come from backups.
        run = max(membership.run + 1, own.status_stamp.run + 1, time.time_ns() // 1_000_000)
        self._store.save(replace(self._store.now, run=run, takes_over=False))
        self.identity.stamp = Stamp(run, 0)
        return None

    def _pause(self, pause: Pause) -> None:
        self._store.save(replace(self._store.now, pause=pause))
        if self.courier.connection:
            self.courier.connection.end()

    def _on_frame(self, incoming: Incoming) -> None:
        own_run = self.identity.stamp.run
        if incoming.sender.id != self.identity.id:
            if own_run:
                self._listener.on_frame(incoming)
        elif incoming.stamp.run and not own_run:
            self._twin.set()
        elif own_run and not incoming.stamp.run:
            self.courier.send_soon(incoming.sender, Heartbeat())

    def _on_member(self, id: str) -> None:
        if id != self.identity.id:
            self._listener.on_member(id)
        elif self.board.about[id].status_stamp.run > self.identity.stamp.run > 0:
            self._pause("copy")  # Another copy of this home has taken over.
        else:
            self.publish_soon()

    def _on_members(self, signed: bytes) -> None:
        membership, members = self._store.now, open_members(self.identity, self.hub.key, signed)
        if members and not membership.hosting:
            is_news = members.follows(membership.members)
            self._hub_has_forgotten = not is_news and members != membership.members
            if is_news and self.identity.id in members.removed:
                return self._pause("removed")
            if is_news:
                self._store.save(replace(membership, members=members, signed_members=encode(signed)))
                self.note_members()
        return self._listener.on_members(members)

    def members_in(self, signed: str) -> MemberList | None:
        return open_members(self.identity, self.hub.key, decode(signed))

    def _status(self, *, online: bool) -> Status:
        bots = self._bots if online and self._bots else ()
        return Status(
            online=online,
            roster=roster_digest(self._roster),
            busy={bot.name: bot.activity for bot in bots if bot.activity is not Activity.IDLE},
            awake=[bot.name for bot in bots if bot.awake],
            managers=self._store.now.managers,
        )

    async def _publish(self) -> float:
        """Store whichever of our notices the board lacks."""
        connection, own = self.courier.connection, self.board.about[self.identity.id]
        if connection and self._bots is not None and not self._store.now.pause:
            status = self._status(online=True)
            try:
                if own.roster_digest != status.roster:
                    await self.board.publish(connection, ROSTER, self._roster)
                if (
                    own.status != status
                    or not own.is_online
                    or own.status_stamp.run != self.identity.stamp.run
                ):
                    await self.board.publish(connection, STATUS, dump(status))
            except Unreachable as error:
                log.info("This machine's bots are not on the fleet's board yet: %s", error)
                return 1
        return 3600

    async def _say_goodbye(self, connection: Connection) -> None:
        task = asyncio.current_task()
        if task and task.cancelling() and not connection.closed.is_set():
            with suppress(RetinueError, TimeoutError):
                async with asyncio.timeout(1):
                    await self.board.publish(connection, STATUS, dump(self._status(online=False)))
