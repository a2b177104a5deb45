"""Another member, by way of the hub. The hub may lose anything, so all is repeated until it is answered."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue, TypeAdapter

from ...errors import NotFound, RetinueError
from ...turns.asks import Answer
from ...turns.states import OPEN
from ...waiting import set_within
from ..errors import AtHub, NotDelivered, SlowToAnswer, Unreachable
from ..link import SECONDS_TO_ANSWER
from ..protocol import (
    SECONDS_TO_MANAGE,
    SECONDS_TO_STOP,
    Json,
    LiveEvent,
    MachineKind,
    ManagementRequest,
    Page,
    PeerMessage,
    Report,
)
from ..transports.base import Transport
from . import frames
from .client import Client
from .courier import Incoming
from .membership import Member
from .unlocking import proof

_SECONDS_FOR_RECEIPT = 3
_SECONDS_TO_REPEAT, _SECONDS_TO_ASK_AGAIN, _SECONDS_TO_REPEAT_WHILE_AWAY = 10, 60, 600


def attachment_name(owner: str, file: object) -> str:
    """The name in the object store of a file of a message, or of a turn that answers one."""
    return f"{owner}/{file}"


@dataclass(frozen=True)
class _Posted:
    frame: frames.Frame
    generation: int
    at: float


@dataclass
class _Request:
    """What the member has reported of one request."""

    mail: Incoming | None = None
    reported: frames.Reported | None = None
    refusal: RetinueError | None = None
    news: list[Report | LiveEvent] = field(default_factory=list)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    taken: Report | None = None  # The last that a follower has dealt with.
    stream: str | None = None  # None until its live events are on their way.
    followers: int = 0


@dataclass
class _Receipt:
    arrived: asyncio.Event = field(default_factory=asyncio.Event)
    request: str = ""
    refusal: RetinueError | None = None
    mail: Incoming | None = None


class FleetTransport(Transport):
    kind: MachineKind = "retinue"
    repeatable = shares_limits = wakes_bots = has_mailbox = True

    def __init__(
        self, client: Client, member: Member, approve_key: Callable[[], str], on_silence: Callable[[], None]
    ) -> None:
        super().__init__(member.name)
        self._client, self._courier, self._member = client, client.courier, member
        self._approve_key, self._on_silence = approve_key, on_silence
        self.up_since: float | None = None  # None while the member is away.
        self._posted: dict[str, _Posted] = {}
        self._receipts: dict[str, _Receipt] = {}
        self._requests: dict[str, _Request] = {}

    @property
    def away(self) -> NotDelivered:
        return NotDelivered(f"{self.name} is not connected to the fleet.")

    def note_presence(self, *, is_up: bool) -> None:
        self.up_since = (self.up_since or time.monotonic()) if is_up else None
        for request in self._requests.values():
            request.has_news.set()

    def receive(self, incoming: Incoming) -> None:
        match incoming.frame:
            case frames.Live(request=id, stream=stream, event=event):
                if stream == ((request := self._request(id)).stream or ""):
                    request.news.append(event)
                    request.has_news.set()
            case frames.Reported() as reported:
                self._take_report(incoming, reported)
            case frames.Refused(id=id, failure=failure):
                receipt, request = self._receipt(id), self._request(id)
                receipt.mail = incoming
                receipt.refusal = request.refusal = failure.error(self.name)
                receipt.arrived.set()
                request.has_news.set()

    def _receipt(self, message: str) -> _Receipt:
        return self._receipts.setdefault(message, _Receipt())

    def _request(self, id: str) -> _Request:
        return self._requests.setdefault(id, _Request())

    def _take_report(self, mail: Incoming, reported: frames.Reported) -> None:
        request = self._request(id := reported.report.turns[0].id)
        if request.mail and mail.stamp < request.mail.stamp:
            return
        request.mail, request.reported, request.refusal = mail, reported, None
        request.news = [*(one for one in request.news if not isinstance(one, Report)), reported.report]
        request.has_news.set()
        if reported.message:
            (receipt := self._receipt(reported.message)).request = id
            receipt.arrived.set()

    def tidy(self, awaited: Collection[str]) -> None:
        """Forget all but these messages and requests, whose reports stay at the hub meanwhile."""
        kept = {*awaited, *(receipt.request for id, receipt in self._receipts.items() if id in awaited)}
        kept |= {id for id, request in self._requests.items() if request.followers}
        for by_id in (self._receipts, self._requests):
            for id in by_id.keys() - kept:
                if mail := by_id.pop(id).mail:
                    self._courier.discard(mail)
        self._posted = {topic: one for topic, one in self._posted.items() if topic.partition(" ")[0] in kept}

    def _is_due(self, topic: str, frame: frames.Frame, seconds: float = _SECONDS_TO_REPEAT) -> bool:
        posted, now = self._posted.get(topic), time.monotonic()
        if not posted or (posted.frame, posted.generation) != (frame, self._client.generation):
            return True
        if self.up_since:
            return now - max(posted.at, self.up_since) >= seconds
        return now - posted.at >= _SECONDS_TO_REPEAT_WHILE_AWAY

    def _note_posted(self, topic: str, frame: frames.Frame, generation: int) -> None:
        self._posted[topic] = _Posted(frame, generation, time.monotonic())

    async def _post(self, topic: str, frame: frames.Frame, seconds: float = _SECONDS_TO_REPEAT) -> None:
        """A topic begins with the id of its message or request."""
        if self._is_due(topic, frame, seconds):
            generation = self._client.generation
            await self._courier.post(self._member, topic, frame)
            self._note_posted(topic, frame, generation)

    async def prepare(self, message: PeerMessage, files: list[Path]) -> Callable[[], Awaitable[str]]:
        receipt, names = self._receipt(message.id), [file.name for file in files]

        def frame() -> frames.Message:
            return frames.Message(message=message.model_copy(update={"attachments": []}), files=names)

        if not receipt.arrived.is_set() and self._is_due(message.id, frame()):
            for index, file in enumerate(files):
                if not await self._courier.has_file(self._member, name := attachment_name(message.id, index)):
                    await self._courier.put_file(self._member, name, await asyncio.to_thread(file.read_bytes))

        async def send() -> str:
            if not receipt.arrived.is_set():
                await self._post(message.id, frame())
            if (
                not (self.up_since and await set_within(receipt.arrived, _SECONDS_FOR_RECEIPT))
                and not receipt.arrived.is_set()
            ):
                said = f"{self.name} has not confirmed it yet." if self.up_since else str(self.away)
                raise AtHub(said, receipt.arrived)
            for index in range(len(files)):  # They may have been stored again just before the receipt came.
                self._courier.withdraw_file(self._member, attachment_name(message.id, index))
            if receipt.refusal and not receipt.request:
                raise receipt.refusal
            if posted := self._posted.pop(message.id, None):  # Its reports come without being asked for.
                self._note_posted(
                    f"{receipt.request} follow", frames.Follow(request=receipt.request), posted.generation
                )
            return receipt.request

        return send

    async def follow(self, bot: str, request: str) -> AsyncGenerator[Report | LiveEvent]:
        known, topic = self._request(request), f"{request} follow"
        if known.stream is None and topic in self._posted:
            known.stream = ""
        elif self.up_since:  # The caller starts with no text, so the live events must start over.
            known.stream, known.news = secrets.token_hex(4), []
        newest = known.reported.report if known.reported else None
        known.news = [one for one in known.news if not isinstance(one, Report)]
        if newest and (self.up_since or newest is not known.taken):
            known.news.insert(0, newest)
        known.followers += 1
        generation = self._client.generation
        try:
            # After a new connection the caller starts over, and so repeats a Stop that the hub has lost.
            while generation == self._client.generation:
                known.has_news.clear()
                while known.news:
                    yield (news := known.news.pop(0))
                    known.taken = news if isinstance(news, Report) else known.taken
                if known.refusal:
                    raise known.refusal
                await self._ask_for_report(request)
                if not self.up_since:
                    raise self.away
                await set_within(known.has_news, _SECONDS_TO_ASK_AGAIN)
        finally:
            known.followers -= 1

    async def _ask_for_report(self, request: str) -> None:
        frame = frames.Follow(request=request, stream=self._request(request).stream or "")
        await self._post(f"{request} follow", frame, _SECONDS_TO_ASK_AGAIN)

    async def stop(self, bot: str, request: str) -> None:
        await self._post(f"{request} stop", frames.Stop(request=request))

    async def lift_limit(self, request: str) -> None:
        await self._courier.post(self._member, f"{request} continue", frames.Continue(request=request))

    async def widen_share(self, request: str, turns: int) -> None:
        await self._post(f"{request} share", frames.Share(request=request, turns=turns))

    async def delete_room(self, bot: str, room: str) -> None:
        await self._courier.post(self._member, f"{room} {bot}", frames.DeleteRoom(bot=bot, room=room))

    async def download(self, request: str, turn: str, file: str) -> bytes:
        if content := await self._courier.get_file(self._member, attachment_name(turn, file)):
            return content
        reported = self._request(request).reported
        waits = reported and any(one.id == turn and one.state in OPEN for one in reported.report.turns)
        if not (reported and waits) or file in reported.lost_files:
            raise NotFound(f"{self.name} no longer has that file.")
        await self._ask_for_report(request)
        raise Unreachable(f"The hub has lost a file of the answer, which {self.name} is asked to send again.")

    async def collected(self, request: str, turn: str) -> None:
        await self._post(f"{request} collected {turn}", frames.Collected(request=request, turn=turn))
        reported = self._request(request).reported
        for answer in reported.report.turns if reported else ():
            for file in answer.files if answer.id == turn else ():
                self._courier.discard_file(self._member, attachment_name(turn, file.id))

    async def call(self, action: frames.Action, seconds: float = SECONDS_TO_ANSWER) -> JsonValue:
        if not (self.up_since or isinstance(action, frames.Ping)):
            raise self.away
        run = self._client.board.about[self._member.id].status_stamp.run
        try:
            return await self._courier.call(self._member, run, action, seconds)
        except SlowToAnswer:
            self._on_silence()
            raise

    async def entries(self, bot: str, after: int) -> Page | None:
        """A member that has gone away has left its answer at the hub, but not its chat."""
        with suppress(Unreachable):
            return Page.model_validate(await self.call(frames.Entries(bot=bot, after=after)))
        return None

    async def answer(self, bot: str, request: str, ask: str, answer: Answer) -> None:
        await self.call(
            frames.AnswerAsk(ask=ask, answer=answer, proof=proof(self._approve_key(), ask, answer))
        )

    async def wake(self, bot: str) -> None:
        await self.call(frames.Wake(bot=bot))

    async def stop_chat(self, bot: str) -> list[str]:
        return TypeAdapter(list[str]).validate_python(
            await self.call(frames.StopChat(bot=bot), SECONDS_TO_STOP)
        )

    async def manage(self, request: ManagementRequest) -> Json:
        answer = await self.call(frames.Manage(request=request), SECONDS_TO_MANAGE)
        return answer if isinstance(answer, dict) else {}
