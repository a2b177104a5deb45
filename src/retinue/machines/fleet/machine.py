"""Another member as a machine here: its bots come from the board, or from itself if this one manages it."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError

from ...errors import RetinueError
from ...turns.states import Activity
from ...waiting import set_within
from ..errors import NotDelivered, SlowToAnswer
from ..link import LONGEST_SILENCE, SECONDS_TO_ANSWER
from ..machine import LastKnown, Machine, MachineState, MachineView
from ..protocol import PROTOCOLS, Bot, Presence, complete
from ..transports.base import Transport
from . import frames
from .board import Notices
from .client import Client
from .courier import Incoming
from .membership import Member
from .transport import FleetTransport
from .unlocking import sealed_password

log = logging.getLogger(__name__)
_NEEDS_MANAGER = "Whole chats, approvals, routines, and making or editing bots, which only its managers have"


class FleetMachine(Machine):
    def __init__(
        self, client: Client, member: Member, known: LastKnown, on_change: Callable[[Machine], None]
    ) -> None:
        super().__init__(member.name, known, on_change)
        self._client, self._member, self.member = client, member, member.id
        self._transport = self.transport = FleetTransport(
            client, member, lambda: self.approve_key, self._on_silence
        )
        self.kind = self.transport.kind
        self._roster_digest = ""
        self._roster = list(self.bots.values())
        self._is_silent = False  # The board says that it is connected, but it does not answer.
        self._watch = ""  # The stream of presence that was last asked for.
        self._watched: Presence | None = None
        self._watch_began: object = None
        self._watch_heard = 0.0

    @property
    def _notices(self) -> Notices:
        return self._client.board.about[self._member.id]

    @property
    def view(self) -> MachineView:
        return self._view([] if "manage" in self.scopes else [_NEEDS_MANAGER])

    @property
    def _how_to_manage(self) -> str:
        here = self._client.board.members[self._client.identity.id].name
        return f"This machine may not manage {self.name}. Run `retinue fleet allow {here}` there."

    def _obstacle(self) -> RetinueError | None:
        """What keeps even mail from leaving."""
        if not self._client.is_connected:
            return self._client.trouble or NotDelivered("Connecting to the fleet's hub.")
        status = self._notices.status
        mismatch = status and PROTOCOLS.mismatch(status.protocols, "this machine", self.name)
        return NotDelivered(mismatch) if mismatch else None

    def reach(self) -> Transport:
        if obstacle := self._obstacle():
            raise type(obstacle)(str(obstacle))
        return self.transport

    async def unlock_with(self, password: str) -> None:
        self.manage()
        call, approve_key = sealed_password(password, str(await self.transport.call(frames.BeginUnlock())))
        await self.transport.call(call)
        self.unlock(approve_key)

    def _on_silence(self) -> None:
        self._is_silent = True
        self.check_again()

    def note_news(self) -> None:
        """The board has news of it, or this machine's own connection has changed."""
        self._is_silent = False
        self._note_presence()
        self.check_again()

    def _note_presence(self) -> None:
        self.transport.note_presence(is_up=self._notices.is_online and not self._is_silent)

    def receive(self, incoming: Incoming) -> None:
        if self._is_silent:
            self.note_news()
        if not isinstance(frame := incoming.frame, frames.Watched):
            self.transport.receive(incoming)
        elif frame.stream == self._watch and self.transport.up_since:
            self._watch_heard = time.monotonic()
            if presence := complete(frame.presence, self._watched):
                self._watched = presence
                self._present(presence)

    def _read_roster(self) -> bool:
        """Returns whether it is new. One that the board lacks or that cannot be read removes no bot."""
        notices = self._notices
        if notices.roster_digest in ("", self._roster_digest):
            return False
        self._roster_digest = notices.roster_digest
        try:
            self._roster = frames.Roster.model_validate_json(notices.roster).bots
        except ValidationError:
            log.warning("The list of bots of %s cannot be read.", self.name)
        return True

    def _public_bots(self, status: frames.Status) -> list[Bot]:
        awake = set(status.awake)
        return [
            bot.model_copy(
                update={"activity": status.busy.get(bot.name, Activity.IDLE), "awake": bot.name in awake}
            )
            if bot.name in awake or bot.name in status.busy
            else bot
            for bot in self._roster
        ]

    async def run(self) -> None:
        while True:
            self._again.clear()
            if self._client.is_connected or self._client.trouble:
                with suppress(RetinueError):  # The connection has broken, and the next one brings news.
                    await self._look()
            await set_within(self._again, SECONDS_TO_ANSWER if self._watch or self._is_silent else 3600)

    async def _look(self) -> None:
        self._note_presence()
        status, is_new = self._notices.status, self._read_roster()
        if (obstacle := self._obstacle()) or not (status and self.transport.up_since):
            self._watch = ""
            if is_new:
                self.bots = {bot.name: bot for bot in self._roster}
                self._on_change(self)
            if self.state is MachineState.ONLINE:
                self.seen = time.time()
            silent = self._is_silent and self._notices.is_online
            self._absent(
                obstacle or (SlowToAnswer(f"{self.name} does not answer.") if silent else self.transport.away)
            )
            if silent and not obstacle:
                await self.transport.call(frames.Ping())
                self.note_news()
        elif self._client.identity.id in status.managers:
            await self._keep_watching()
        else:
            self._watch, self.approve_key = "", ""
            self._present(Presence(bots=self._public_bots(status), scopes=["message"]))

    async def _keep_watching(self) -> None:
        began, now = (self._client.generation, self._notices.status_stamp.run), time.monotonic()
        has_stalled = now - self._watch_heard > (LONGEST_SILENCE if self._watched else SECONDS_TO_ANSWER / 2)
        if self._watch and began == self._watch_began and not has_stalled:
            return
        if self._watch and began == self._watch_began and not self._watched:
            self._on_silence()
            return
        self._watch, self._watched, self._watch_began, self._watch_heard = (
            secrets.token_hex(4),
            None,
            began,
            now,
        )
        await self._client.courier.send(self._member, frames.Watch(stream=self._watch, after=self._seq))
