"""What members send each other. The payloads are those of `protocol.py`."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from ...errors import RetinueError, StorageUnavailable
from ...store.database import to_json
from ...turns.asks import Answer
from ...turns.states import Activity
from ..errors import REFUSALS
from ..protocol import (
    PROTOCOLS,
    Bot,
    Count,
    Id,
    Line,
    LiveEvent,
    ManagementRequest,
    Name,
    PeerMessage,
    Presence,
    Protocols,
    Report,
)
from .identity import Stamp


class Failure(BaseModel):
    status: int
    text: Line

    @classmethod
    def of(cls, error: RetinueError | StorageUnavailable) -> Failure:
        return cls(status=error.status, text=str(error))

    def error(self, machine: str) -> RetinueError:
        return REFUSALS.get(self.status, RetinueError)(f"{machine}: {self.text}")


# Notices on the board, which every member reads.


class Roster(BaseModel):
    bots: list[Bot] = Field(max_length=10_000)


class Status(BaseModel):
    """What changes often. It names the roster by its digest, so that one is fetched only when it is new."""

    online: bool
    roster: str
    busy: dict[str, Activity] = {}
    awake: list[str] = []
    managers: list[str] = []
    protocols: Protocols = PROTOCOLS


class Absence(BaseModel):
    """The hub has heard nothing from a member whose newest status was this one."""

    status: Stamp


# Mail, which waits at the hub.


class Message(BaseModel):
    type: Literal["message"] = "message"
    message: PeerMessage
    files: list[Line] = Field(max_length=100)  # The names of its attachments.


class Follow(BaseModel):
    """Asks for a request's report again. With a new `stream`, its live events start over too."""

    type: Literal["follow"] = "follow"
    request: Id
    stream: str = ""


class Stop(BaseModel):
    type: Literal["stop"] = "stop"
    request: Id


class Continue(BaseModel):
    type: Literal["continue"] = "continue"
    request: Id


class Share(BaseModel):
    type: Literal["share"] = "share"
    request: Id
    turns: Count


class Collected(BaseModel):
    type: Literal["collected"] = "collected"
    request: Id
    turn: Id


class DeleteRoom(BaseModel):
    type: Literal["delete_room"] = "delete_room"
    bot: Name
    room: str


class Leave(BaseModel):
    type: Literal["leave"] = "leave"


class Reported(BaseModel):
    """The first one for a message is its receipt."""

    type: Literal["report"] = "report"
    message: str | None
    report: Report
    lost_files: list[str] = []


class Refused(BaseModel):
    type: Literal["refused"] = "refused"
    id: str  # Of a message, or of a request that was to be followed.
    failure: Failure


# Calls, which need both members to be connected.


class Ping(BaseModel):
    type: Literal["ping"] = "ping"


class Entries(BaseModel):
    type: Literal["entries"] = "entries"
    bot: Name
    after: Count


class Wake(BaseModel):
    type: Literal["wake"] = "wake"
    bot: Name


class StopChat(BaseModel):
    type: Literal["stop_chat"] = "stop_chat"
    bot: Name


class Manage(BaseModel):
    type: Literal["manage"] = "manage"
    request: ManagementRequest


class AnswerAsk(BaseModel):
    type: Literal["answer"] = "answer"
    ask: Id
    answer: Answer
    proof: str


class BeginUnlock(BaseModel):
    type: Literal["begin_unlock"] = "begin_unlock"


class Unlock(BaseModel):
    type: Literal["unlock"] = "unlock"
    key: str
    password: str = Field(max_length=20_000)  # Sealed with that key.


Action = Ping | Entries | Wake | StopChat | Manage | AnswerAsk | BeginUnlock | Unlock


class Call(BaseModel):
    type: Literal["call"] = "call"
    id: str
    run: int  # The receiver's, so that a recorded call cannot be played to it again after a restart.
    action: Annotated[Action, Field(discriminator="type")]


class Result(BaseModel):
    type: Literal["result"] = "result"
    id: str
    value: JsonValue = None
    failure: Failure | None = None


# Other frames that nothing stores.


class Live(BaseModel):
    type: Literal["live"] = "live"
    request: Id
    stream: str
    event: LiveEvent


class Watch(BaseModel):
    """A manager asks for what the board does not show."""

    type: Literal["watch"] = "watch"
    stream: str
    after: Count | None


class Watched(BaseModel):
    type: Literal["watched"] = "watched"
    stream: str
    presence: Presence | None


class Heartbeat(BaseModel):
    type: Literal["heartbeat"] = "heartbeat"


class KnownMembers(BaseModel):
    """A list that the hub has signed, and seems to have forgotten."""

    type: Literal["members"] = "members"
    signed: str


class Large(BaseModel):
    """The frame itself is in the object store."""

    type: Literal["large"] = "large"
    name: Id


Command = Follow | Stop | Continue | Share | Collected | DeleteRoom
Frame = (
    Message
    | Command
    | Leave
    | Reported
    | Refused
    | Call
    | Result
    | Live
    | Watch
    | Watched
    | Heartbeat
    | KnownMembers
    | Large
)
FRAME: TypeAdapter[Frame] = TypeAdapter(Annotated[Frame, Field(discriminator="type")])


class Welcome(BaseModel):
    """The hub's answer to a machine that asks to join."""

    signed_members: str = ""
    refusal: Line = ""


def dump(frame: BaseModel) -> bytes:
    return to_json(frame.model_dump(mode="json", by_alias=True)).encode()
