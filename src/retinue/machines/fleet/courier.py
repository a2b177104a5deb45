"""Frames between two members: mail that waits at the hub, live frames, calls and files."""

from __future__ import annotations

import asyncio
import hmac
import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from nats.aio.msg import Msg
from pydantic import JsonValue, ValidationError

from ...errors import RetinueError
from ...hermes.profiles import digest
from ...waiting import Tasks
from ..errors import NotDelivered, SlowToAnswer, Unreachable
from .connection import Connection, Stored, StoreFull
from .frames import FRAME, Action, Call, Frame, Large, Result, dump
from .identity import NEVER, Identity, Stamp, Unreadable
from .membership import Member
from .subjects import FILES_BYTES, MAILBOX_BYTES, Subjects

log = logging.getLogger(__name__)
_MAX_FRAME_BYTES = 256 << 10  # A NATS message holds 1 MB, which a slow link might not carry in time.


@dataclass
class Incoming:
    subject: str
    sender: Member
    stamp: Stamp
    frame: Frame
    seq: int | None = None  # Mail has one, and stays at the hub until it is discarded.
    large: str | None = None  # The name of the file that it came in.


class Courier:
    def __init__(
        self,
        identity: Identity,
        subjects: Subjects,
        members: Callable[[], Mapping[str, Member]],
        deliver: Callable[[Incoming], None],
    ) -> None:
        self._identity, self._subjects, self._members, self._deliver = identity, subjects, members, deliver
        self.mailbox = subjects.mailbox(identity.id)
        self.connection: Connection | None = None
        self._calls: dict[tuple[str, str], asyncio.Future[Result]] = {}
        self._newest_live: dict[str, Stamp] = {}
        self._read: dict[str, int] = {}  # By subject, the mail that is delivered and still at the hub.
        self._large: dict[str, str] = {}  # By subject, the file of our last large mail.
        self._tasks = Tasks()

    def _reach(self) -> Connection:
        if self.connection and not self.connection.closed.is_set():
            return self.connection
        raise NotDelivered("This machine is not connected to the fleet's hub.")

    async def attach(self, connection: Connection) -> None:
        self.connection = connection
        self._read.clear()
        await connection.subscribe(self._subjects.live(self._identity.id, "*"), self._on_live)

    async def detach(self) -> None:
        self.connection = None
        for call in self._calls.values():
            if not call.done():
                call.set_exception(Unreachable("The fleet's hub cannot be reached (the connection broke)."))
        await self._tasks.cancel()

    async def post(self, to: Member, topic: str, frame: Frame) -> None:
        """Store mail at the hub, in place of any earlier mail with the same topic."""
        subject = self._subjects.mail(to.id, self._identity.id, digest(topic))
        payload, large = await self._pack(to, subject, frame)
        try:
            await self._reach().store(subject, self._identity.seal(subject, payload, to.key))
        except StoreFull:
            raise StoreFull(
                f"The mailbox of {to.name} at the hub is full, with {MAILBOX_BYTES >> 20} MB unread."
            ) from None
        if (replaced := self._large.pop(subject, large)) and replaced != large:
            self.withdraw_file(to, replaced)
        if large:
            self._large[subject] = large

    async def send(self, to: Member, frame: Frame) -> None:
        """Send a frame that is lost unless the member is connected."""
        subject = self._subjects.live(to.id, self._identity.id)
        payload, _ = await self._pack(to, subject, frame)
        await self._reach().publish(subject, self._identity.seal(subject, payload, to.key))

    def send_soon(self, to: Member, frame: Frame) -> None:
        self._attempt(self.send(to, frame))

    async def _pack(self, to: Member, subject: str, frame: Frame) -> tuple[bytes, str | None]:
        """The payload for a frame, and the name of its file if it is large. A repeat gets the same file."""
        if len(payload := dump(frame)) <= _MAX_FRAME_BYTES:
            return payload, None
        name = hmac.digest(self._identity.shared_with(to.key, subject), payload, "sha256").hex()
        if not await self.has_file(to, name):
            await self.put_file(to, name, payload)
        return dump(Large(name=name)), name

    async def call(self, to: Member, run: int, action: Action, seconds: float) -> JsonValue:
        id = secrets.token_hex(8)
        self._calls[to.id, id] = answer = asyncio.Future[Result]()
        try:
            await self.send(to, Call(id=id, run=run, action=action))
            async with asyncio.timeout(seconds):
                result = await answer
        except TimeoutError:
            raise SlowToAnswer(f"{to.name} does not answer.") from None
        finally:
            del self._calls[to.id, id]
        if result.failure:
            raise result.failure.error(to.name)
        return result.value

    def _path(self, to: str, sender: str, name: str) -> str:
        return f"{to}/{sender}/{digest(name)}"

    async def has_file(self, to: Member, name: str) -> bool:
        return await self._reach().has_object(
            self._subjects.bucket, self._path(to.id, self._identity.id, name)
        )

    async def put_file(self, to: Member, name: str, content: bytes) -> None:
        path = self._path(to.id, self._identity.id, name)
        try:
            await self._reach().put_object(
                self._subjects.bucket, path, self._identity.seal(path, content, to.key)
            )
        except StoreFull:
            raise StoreFull(
                f"The hub's store for files is full ({FILES_BYTES >> 30} GB) until members fetch theirs."
            ) from None

    async def get_file(self, sender: Member, name: str) -> bytes | None:
        """None if the hub does not have it. A damaged one is deleted, so that its sender stores it again."""
        path = self._path(self._identity.id, sender.id, name)
        if sealed := await self._reach().get_object(self._subjects.bucket, path):
            with suppress(Unreadable):
                return self._identity.open(path, sealed, sender.key, private=True)[1]
        await self._reach().delete_object(self._subjects.bucket, path)
        return None

    def discard_file(self, sender: Member, name: str) -> None:
        self._delete_file(self._path(self._identity.id, sender.id, name))

    def withdraw_file(self, to: Member, name: str) -> None:
        self._delete_file(self._path(to.id, self._identity.id, name))

    def _delete_file(self, path: str) -> None:
        if self.connection:
            self._attempt(self.connection.delete_object(self._subjects.bucket, path))

    def discard(self, mail: Incoming) -> None:
        """Delete mail from the hub. If that fails it comes again, which is harmless."""
        self._delete(mail.subject, mail.seq)
        if mail.large:
            self.discard_file(mail.sender, mail.large)

    def _delete(self, subject: str, seq: int | None) -> None:
        if seq and self.connection:
            self._attempt(self.connection.delete(self.mailbox, seq))
        if self._read.get(subject) == seq:
            self._read.pop(subject, None)

    def _attempt(self, work: Awaitable[None]) -> None:
        async def attempt() -> None:
            with suppress(RetinueError):
                await work

        self._tasks.start(attempt())

    async def read_mailbox(self) -> None:
        seq = 0
        while stored := await self._reach().next_after(self.mailbox, seq):
            self.receive(stored)
            seq = stored.seq

    def receive(self, stored: Stored) -> None:
        if stored.seq == self._read.get(stored.subject):
            return
        if mail := self._open(stored.subject, stored.data):
            mail.seq = stored.seq
            self._read[stored.subject] = stored.seq
            self._unpack(mail)
        else:
            self._delete(stored.subject, stored.seq)

    def _on_live(self, message: Msg) -> None:
        incoming = self._open(message.subject, message.data)
        if incoming and incoming.stamp > self._newest_live.get(incoming.sender.id, NEVER):
            if incoming.sender.id != self._identity.id:  # Copies of one home count apart.
                self._newest_live[incoming.sender.id] = incoming.stamp
            self._unpack(incoming)

    def _open(self, subject: str, data: bytes) -> Incoming | None:
        to, sender, *_ = [*self._subjects.variables(subject), "", ""]
        if to != self._identity.id or not (member := self._members().get(sender)):
            return None
        try:
            stamp, payload = self._identity.open(subject, data, member.key, private=True)
            return Incoming(subject, member, stamp, FRAME.validate_json(payload))
        except (Unreadable, ValidationError) as error:
            log.warning("A frame in the name of %s is ignored (%s).", member.name, type(error).__name__)
            return None

    def _unpack(self, incoming: Incoming) -> None:
        frame = incoming.frame
        if isinstance(frame, Large):
            self._tasks.start(self._fetch(incoming, frame.name))
        elif not isinstance(frame, Result):
            self._deliver(incoming)
        elif (call := self._calls.get((incoming.sender.id, frame.id))) and not call.done():
            call.set_result(frame)

    async def _fetch(self, incoming: Incoming, name: str) -> None:
        """If this fails, the sender repeats what it has no answer to."""
        incoming.large = name
        with suppress(RetinueError):
            try:
                incoming.frame = FRAME.validate_json(await self.get_file(incoming.sender, name) or b"")
            except ValidationError:
                self.discard(incoming)
                return
            self._unpack(incoming)
            if not incoming.seq:
                self.discard(incoming)
