"""What only the hub does: make the streams, admit and remove members, and notice who has gone quiet."""

from __future__ import annotations

import asyncio
import hmac
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nats.aio.msg import Msg
from nats.js.api import ObjectStoreConfig

from ...errors import Conflict, Forbidden, NotFound, RetinueError, StorageUnavailable
from ...store.tables import dump as dump_dataclass
from ...waiting import Tasks
from ...workers.orphans import Marks
from .client import SECONDS_BETWEEN_HEARTBEATS, Client, password_of
from .connection import Connection
from .courier import Incoming
from .frames import Absence, KnownMembers, Leave, Welcome, dump
from .identity import Stamp, Unreadable, encode
from .invitation import NO_LONGER_VALID, Token, digest_of
from .membership import Hosting, Invitation, Member, MemberList, MembershipStore
from .nats_server import NatsServer, User
from .subjects import ABSENT, FILES_BYTES, MEMBERS, SECONDS_KEPT

log = logging.getLogger(__name__)
MAX_MEMBERS = 500
_SECONDS_UNTIL_ABSENT = 2.5 * SECONDS_BETWEEN_HEARTBEATS
_SECONDS_TO_ASK_AGAIN = 60


class Hub:
    def __init__(
        self,
        client: Client,
        store: MembershipStore,
        folder: Path,
        marks: Marks,
        on_change: Callable[[], None],
    ) -> None:
        self._client, self._store, self._on_change = client, store, on_change
        self._identity, self._subjects = client.identity, client.subjects
        self.server = NatsServer(folder, store, marks, self._users) if store.now.server.is_ours else None
        self._heard: dict[str, tuple[float, Stamp]] = {}  # When each was last heard, and its status then.
        self._on_board: MemberList | None = None
        self._applying = asyncio.Lock()
        self._tasks = Tasks()

    @property
    def _hosting(self) -> Hosting:
        return self._store.now.hosting or Hosting()

    @property
    def invitations(self) -> list[Invitation]:
        """Only the hub's own clock decides when one expires."""
        return [one for one in self._hosting.invitations if one.expires > time.time()]

    def _users(self) -> list[User]:
        subjects, identity = self._subjects, self._identity
        return [
            *(
                User(
                    id,
                    password_of(identity, member.key),
                    None if id == identity.id else subjects.of_member(id),
                )
                for id, member in self._client.board.members.items()
            ),
            *(User(one.id, one.password, subjects.of_invitation(one.id)) for one in self.invitations),
        ]

    async def close(self) -> None:
        await self._tasks.cancel()

    async def on_connection(self, connection: Connection) -> None:
        """It takes nothing away, since this home may yet turn out to be a copy of the hub's."""
        self._heard.clear()
        self._on_board = None
        await self._make_streams(connection, prune=False)
        await connection.subscribe(
            self._subjects.join("*"), lambda request: self._tasks.start(self._answer(connection, request))
        )

    async def on_heartbeat(self, connection: Connection) -> None:
        self.compare(self._on_board)
        if self.invitations != self._hosting.invitations:
            self._store.save_invitations(self.invitations)
            self._on_change()
        await self._apply()
        board, now = self._client.board, time.monotonic()
        for id in board.members.keys() - {self._identity.id}:
            notices = board.about[id]
            if id not in self._heard or self._heard[id][1] != notices.status_stamp:
                self.note_heard(id)
            elif notices.is_online and now - self._heard[id][0] > _SECONDS_UNTIL_ABSENT:
                await board.publish(connection, ABSENT + id, dump(Absence(status=notices.status_stamp)))

    def note_heard(self, id: str) -> None:
        self._heard[id] = time.monotonic(), self._client.board.about[id].status_stamp

    async def _streams(self, connection: Connection) -> set[str]:
        """The names of this fleet's streams."""
        names = await connection.stream_names()
        return {name for name in names if name.removeprefix("OBJ_").startswith(self._subjects.stream_prefix)}

    async def _make_streams(self, connection: Connection, *, prune: bool) -> None:
        subjects, replicas, jetstream = self._subjects, self._hosting.replicas, connection.jetstream
        found = await self._streams(connection)
        wanted = [subjects.board, *map(subjects.mailbox, self._client.board.members)]
        async with connection.waiting():
            for stream in wanted:
                if stream.name not in found:
                    await jetstream.add_stream(stream.config(replicas))
            if subjects.files_stream not in found:
                files = ObjectStoreConfig(
                    subjects.bucket, ttl=SECONDS_KEPT, max_bytes=FILES_BYTES, replicas=replicas
                )
                await jetstream.create_object_store(subjects.bucket, files)
            unused = found - {subjects.files_stream, *(stream.name for stream in wanted)}
            for name in unused if prune else ():
                former = name.removeprefix(subjects.stream_prefix)
                for notices in (
                    subjects.notice(former, "*"),
                    subjects.notice(self._identity.id, ABSENT + former),
                ):
                    await connection.purge(subjects.board, notices)
                await jetstream.delete_stream(name)

    def _signed(self, members: MemberList) -> bytes:
        return self._identity.seal(self._subjects.notice(self._identity.id, MEMBERS), dump_dataclass(members))

    async def _publish(self, connection: Connection, members: MemberList) -> None:
        await connection.store(self._subjects.notice(self._identity.id, MEMBERS), self._signed(members))
        self._on_board = members

    async def _apply(self) -> None:
        """Bring the board, the logins and the streams in line with the list of members."""
        async with self._applying:
            connection = self._client.connection
            try:
                # The list goes first, so that a member that is removed learns why it is cut off.
                if connection and self._on_board != self._store.now.members:
                    await self._publish(connection, self._store.now.members)
            finally:
                if self.server:
                    await self.server.update_users()
            if connection:
                await self._make_streams(connection, prune=True)

    async def _try_to_apply(self) -> None:
        with suppress(RetinueError, OSError):  # The next heartbeat tries again.
            await self._apply()

    def _save_members(self, members: MemberList) -> None:
        self._store.save(replace(self._store.now, members=members))
        self._client.note_members()
        self._on_change()

    def note_board(self, theirs: MemberList | None) -> None:
        self._on_board = theirs
        if self._client.is_connected:
            self.compare(theirs)

    def compare(self, theirs: MemberList | None) -> None:
        """A list with the hub's signature that the hub does not know is from after its backup, or is forged.

        Its removals hold. Its additions do not, since only an invitation from the owner adds a member.
        """
        ours = self._store.now.members
        if theirs and theirs != ours and not ours.follows(theirs):
            unknown = {member.id for member in theirs.members} - self._client.board.members.keys()
            merged = ours.without({*theirs.removed, *unknown} - {self._identity.id})
            self._save_members(replace(merged, version=max(ours.version, theirs.version) + 1))
        if self._on_board != self._store.now.members:
            self._tasks.start(self._try_to_apply())

    async def invite(self, name: str, seconds: float) -> tuple[Token, float]:
        """A token, and when it expires. It replaces an earlier one for that name."""
        membership = self._store.now
        if membership.members.named(name):
            raise Conflict(
                f"{name} is a member already. Choose another name, or run `retinue fleet remove {name}`."
            )
        others = [one for one in self.invitations if one.name != name]
        if len(membership.members.members) + sum(not one.used_by for one in others) >= MAX_MEMBERS:
            raise Conflict(f"A fleet has at most {MAX_MEMBERS} members and invitations. Remove one first.")
        token = Token(
            f"invited-{secrets.token_hex(6)}",
            name,
            membership.hub,
            membership.server,
            secrets.token_urlsafe(),
        )
        invitation = Invitation(
            token.id, name, digest_of(token.secret.encode()), token.password, time.time() + seconds
        )
        self._store.save_invitations([*others, invitation])
        self._on_change()
        await self._try_to_apply()
        return token, invitation.expires

    async def remove(self, name: str) -> None:
        """Remove a member, or withdraw an invitation."""
        members, others = self._store.now.members, [one for one in self.invitations if one.name != name]
        if name == self._store.now.name:
            raise Conflict(f"{name} is the hub. `retinue fleet leave` here ends the whole fleet.")
        if not (member := members.named(name)) and others == self.invitations:
            raise NotFound(f"The fleet has no member {name[:80]!r}. `retinue fleet status` lists them.")
        self._store.save_invitations(others)
        self._save_members(members.without({member.id}) if member else members)
        await self._try_to_apply()

    def receive(self, incoming: Incoming) -> None:
        self.note_heard(incoming.sender.id)
        if isinstance(incoming.frame, KnownMembers):
            self.compare(self._client.members_in(incoming.frame.signed))
        elif isinstance(incoming.frame, Leave):
            self._save_members(self._store.now.members.without({incoming.sender.id}))
            self._client.courier.discard(incoming)
            self._tasks.start(self._try_to_apply())

    async def disband(self) -> None:
        """Tell the members that are connected, and delete what the fleet has stored."""
        if connection := self._client.connection:
            await self._publish(connection, self._store.now.members.without(set(self._client.board.members)))
            for name in await self._streams(connection):
                async with connection.waiting():
                    await connection.jetstream.delete_stream(name)

    async def _answer(self, connection: Connection, request: Msg) -> None:
        [id], (sender, _, sealed) = self._subjects.variables(request.subject), request.data.partition(b" ")
        # The hub may publish anywhere, so it must not be made to answer on a subject of the asker's choice.
        if not (self._client.is_connected and request.reply.startswith(f"{self._subjects.inbox(id)}.")):
            return
        key = sender.decode(errors="replace")
        with suppress(Unreadable, RetinueError, OSError):  # The machine asks again, and then gives up.
            secret = self._identity.open(request.subject, sealed, key, private=True)[1]
            try:
                self._admit(id, secret, key)
            except (RetinueError, StorageUnavailable) as error:
                welcome = Welcome(refusal=str(error))
            else:
                await self._try_to_apply()
                welcome = Welcome(signed_members=encode(self._signed(self._store.now.members)))
            await connection.publish(request.reply, self._identity.seal(request.subject, dump(welcome), key))

    def _admit(self, id: str, secret: bytes, key: str) -> None:
        found = next((one for one in self.invitations if one.id == id), None)
        if (
            not found
            or not hmac.compare_digest(found.digest, digest_of(secret))
            or found.used_by not in ("", key)
        ):
            raise Forbidden(NO_LONGER_VALID)
        members, joining = self._store.now.members, Member(found.name, key)
        if joining in members.members:
            return
        if joining.id in {*self._client.board.members, *members.removed} or members.named(found.name):
            raise Forbidden(NO_LONGER_VALID)
        used = replace(found, used_by=key, expires=time.time() + _SECONDS_TO_ASK_AGAIN)
        self._store.save_invitations([used if one is found else one for one in self.invitations])
        self._save_members(replace(members, version=members.version + 1, members=[*members.members, joining]))
