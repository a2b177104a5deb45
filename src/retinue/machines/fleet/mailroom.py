"""Acts on other members' mail, and deletes each piece from the hub only once its effect is on disk."""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from ...errors import RetinueError, RetryLater, StorageUnavailable
from ...store.database import Database
from ...waiting import Backoff, Tasks, set_within
from ..errors import Unreachable
from ..inbound import InboundMessages
from ..keys import PeerIdentity
from . import frames
from .client import Client
from .courier import Incoming
from .membership import Member
from .reporter import Identify, Reporter
from .transport import attachment_name

log = logging.getLogger(__name__)
_SECONDS_TO_RETRY = 2


@dataclass
class _Waiting:
    mail: Incoming
    frame: frames.Message
    files: list[str] = field(default_factory=list)  # The ids here of those that have been fetched.


class Mailroom:
    def __init__(
        self, db: Database, client: Client, inbound: InboundMessages, reporter: Reporter, identify: Identify
    ) -> None:
        self._db, self._courier, self._inbound = db, client.courier, inbound
        self._reporter, self._identify = reporter, identify
        self._waiting: dict[str, dict[str, _Waiting]] = defaultdict(dict)
        self._arrivals: dict[str, asyncio.Event] = {}  # For each member whose messages are being accepted.
        self._tasks = Tasks()

    async def reset(self) -> None:
        """Drop all that is in hand. It is still at the hub, or its sender repeats it."""
        await self._tasks.cancel()
        self._waiting.clear()
        self._arrivals.clear()

    def receive_message(self, mail: Incoming, frame: frames.Message) -> None:
        sender, waiting = mail.sender, self._waiting[mail.sender.id]
        earlier = waiting.get(frame.message.id)
        if not earlier or earlier.mail.stamp <= mail.stamp:
            waiting[frame.message.id] = _Waiting(mail, frame)
        if sender.id not in self._arrivals:
            self._arrivals[sender.id] = asyncio.Event()
            self._tasks.start(self._accept_all(sender))
        self._arrivals[sender.id].set()

    async def _accept_all(self, sender: Member) -> None:
        """A message waits for the one that it names, so no loss or repeat at the hub changes their order."""
        waiting, arrived = self._waiting[sender.id], self._arrivals[sender.id]
        backoff = Backoff(_SECONDS_TO_RETRY, 60)
        try:
            while waiting and (peer := self._identify(sender.id)):
                arrived.clear()
                for id in list(waiting):
                    entry = waiting[id]
                    if self._is_next(peer, entry.frame) and await self._try(peer, entry):
                        self._courier.discard(entry.mail)
                        backoff.reset()
                        if waiting[id] is entry:
                            del waiting[id]
                        arrived.set()
                        await asyncio.sleep(0)  # A long backlog must not keep the bots from starting.
                await set_within(arrived, backoff.next())
        finally:
            self._arrivals.pop(sender.id, None)

    def _is_next(self, peer: PeerIdentity, frame: frames.Message) -> bool:
        message, has = frame.message, self._inbound.has_received
        return not message.after or message.stopped or has(peer, message.after) or has(peer, message.id)

    async def _try(self, peer: PeerIdentity, entry: _Waiting) -> bool:
        """Returns whether the mail is dealt with."""
        mail, frame, id = entry.mail, entry.frame, entry.frame.message.id
        try:
            await self._accept(peer, entry)
        except (Unreachable, RetryLater, StorageUnavailable, OSError) as error:
            log.debug("A message from %s waits: %s", peer.name, error)
            return False
        except RetinueError as error:
            if not await self._refuse(mail.sender, id, error):
                return False
        for index in range(len(frame.files)):
            self._courier.discard_file(mail.sender, attachment_name(id, index))
        return True

    async def _accept(self, peer: PeerIdentity, entry: _Waiting) -> None:
        sender, message, fetched = entry.mail.sender, entry.frame.message, entry.files
        if not self._inbound.has_received(peer, message.id):
            self._inbound.bot(peer, message.bot)
            for index, name in list(enumerate(entry.frame.files))[len(fetched) :]:
                if not (content := await self._courier.get_file(sender, attachment_name(message.id, index))):
                    raise Unreachable("The hub has lost a file, which its sender will store again.")
                fetched.append(self._inbound.save_file(peer, name, content).id)
        if not self._identify(sender.id):  # It was removed while its files were fetched.
            return
        with self._db.transaction():
            turn, is_repeat = self._inbound.receive(peer, message.model_copy(update={"attachments": fetched}))
            self._reporter.follow(sender, turn.id)
        if is_repeat and message.stopped:
            await self._inbound.stop(peer, turn.id)

    async def _refuse(self, sender: Member, id: str, error: RetinueError) -> bool:
        with suppress(Unreachable):
            await self._courier.post(
                sender, f"{id} report", frames.Refused(id=id, failure=frames.Failure.of(error))
            )
            return True
        return False

    def receive_command(self, mail: Incoming, command: frames.Command) -> None:
        self._tasks.start(self._carry_out(mail, command))

    async def _carry_out(self, mail: Incoming, command: frames.Command) -> None:
        while peer := self._identify(mail.sender.id):
            try:
                await self._apply(peer, mail.sender, command)
            except StorageUnavailable:
                await asyncio.sleep(_SECONDS_TO_RETRY)
                continue
            except RetinueError as error:  # Whatever was asked about a request, its sender also follows it.
                if isinstance(command, frames.Follow):
                    await self._refuse(mail.sender, command.request, error)
            break
        self._courier.discard(mail)

    async def _apply(self, peer: PeerIdentity, sender: Member, command: frames.Command) -> None:
        inbound = self._inbound
        match command:
            case frames.Follow(request=request, stream=stream):
                self._reporter.follow(sender, inbound.root(peer, request).id, stream)
            case frames.Stop(request=request):
                await inbound.stop(peer, request)
            case frames.Continue(request=request):
                inbound.lift_limit(peer, request)
            case frames.Share(request=request, turns=turns):
                inbound.widen_share(peer, request, turns)
            case frames.Collected(request=request, turn=turn):
                inbound.note_collected(peer, request, turn)
            case frames.DeleteRoom(bot=bot, room=room):
                await inbound.delete_room(peer, bot, room)
