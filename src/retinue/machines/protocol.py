"""What machines tell each other. Each side checks what it is sent against these."""

from __future__ import annotations

import re
import secrets
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, Field, model_validator

from ..hermes.documents import as_text
from ..hermes.profiles import NAME
from ..identifiers import USER, Author, BotName
from ..text import one_line
from ..turns.asks import Question
from ..turns.entries import Role
from ..turns.states import Activity, State
from ..turns.turn import MAX_TEXT

MANAGE_HEADER, APPROVE_HEADER = "x-retinue-manage-key", "x-retinue-approve-key"
PROTOCOLS_HEADER = "x-retinue-protocols"
# A server knows its own requests by this, under whatever address they come back to it.
SENDER_HEADER, THIS_SERVER = "x-retinue-sender", secrets.token_hex(8)
SECONDS_BETWEEN_PINGS = 15
SECONDS_TO_STOP = 20  # For a call that waits until the turns over there have ended.
SECONDS_TO_MANAGE = 180  # Making a bot starts Hermes several times.
HISTORY = 1000  # The most entries that one look at a chat brings over.

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
# Not `\w`, whose Unicode tables would cost pydantic 20 MB.
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
Label = Annotated[str, AfterValidator(lambda text: re.sub(r"[^a-z0-9_@-]", "-", text[:500].lower()))]
Text = Annotated[str, AfterValidator(as_text)]
Line = Annotated[Text, AfterValidator(lambda text: one_line(text)[:2000])]
Count = Annotated[int, Field(ge=0, le=1 << 50)]
Number = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# The id of our own message, if that began the turn.
MessageId = Annotated[str | None, Field(alias="letter")]
MachineKind = Literal["retinue", "hermes"]
RoutineEvent = Literal["routine", "routine.removed", "routine.run"]
ROUTINE_EVENTS = get_args(RoutineEvent)
Json = dict[str, Any]  # What only passes through this machine on its way to a client.


@dataclass(frozen=True)
class Protocols:
    """The versions of this protocol that a Retinue speaks. One that names none speaks the first."""

    oldest: int = 1
    newest: int = 1

    def __str__(self) -> str:
        return f"{self.oldest}-{self.newest}"

    @classmethod
    def parse(cls, header: str | None) -> Protocols:
        found = re.fullmatch(r"(\d{1,9})-(\d{1,9})", header or "")
        return cls(int(found[1]), int(found[2])) if found else cls()

    def mismatch(self, theirs: Protocols, here: str, there: str) -> str | None:
        """If the two have no version in common, a sentence that says which machine to upgrade."""
        if theirs.newest < self.oldest or self.newest < theirs.oldest:
            older, newer = (there, here) if theirs.newest < self.oldest else (here, there)
            return f"The Retinue on {older} is too old to talk to the one on {newer}. Upgrade it on {older}."
        return None


# Raise `newest` for a change that the other side must know of, and `oldest` when that cannot be done without.
PROTOCOLS = Protocols(oldest=1, newest=1)


class PeerMessage(BaseModel):
    """A message to a bot on another machine. Sending one `id` again changes nothing."""

    id: str = Field(pattern=r"^[!-~]{1,255}$")
    bot: Name
    kind: Literal["dm", "message", "room", "compact", "peer"]
    sender: Name | None = None  # A bot's name. The machine's is that of the key.
    text: str = Field(max_length=MAX_TEXT)
    room: str | None = Field(None, pattern=r"^room:[A-Za-z0-9_]{1,40}$")
    attachments: list[str] = Field([], max_length=100)
    hops_left: Count | None = None
    turns_left: Count | None = None  # Reserved for what it causes.
    after: str | None = None  # The message that must be accepted first, where several can be under way.
    stopped: bool = False  # It may have arrived before. If not, it must not run now.

    @model_validator(mode="after")
    def _whole(self) -> PeerMessage:
        if (self.kind == "dm" and not self.sender) or (self.kind == "room") != bool(self.room):
            raise ValueError("a dm names its sender, and a room's message its room")
        return self

    def author(self, machine: str) -> Author:
        if self.sender:
            return Author.of_bot(BotName.on(machine, self.sender))
        return Author(self.kind if self.kind in ("room", "peer") else USER).seen_from(machine)


class FileReport(BaseModel):
    id: Id
    name: Line


class TurnReport(BaseModel):
    """A turn on the other machine."""

    id: Id
    state: State
    parent: Id | None = None
    bot: Label = ""
    author: Label = ""
    outgoing: bool = False  # A message for the bot that sent the message.
    text: Text = ""
    reason: Label = ""
    detail: Line = ""
    reply: Text = ""
    answered: bool = False  # Its answer is not its reply, and comes as an outgoing message.
    # Of an outgoing message.
    failure: Label = ""  # The reason why it is no answer.
    files: list[FileReport] = Field([], max_length=100)


class Approval(BaseModel):
    command: str
    description: str
    choices: list[Literal["once", "session", "always", "deny"]]


class Questions(BaseModel):
    questions: list[Question]


class AskReport(BaseModel):
    id: Id
    turn: Id
    data: Approval | Questions


class Spent(BaseModel):
    seq: Count
    turn: Id
    tokens: Count
    cost: Number | None = None
    fresh: Count = 0
    cached: Count = 0
    output: Count = 0
    estimated: Count = 0


class Report(BaseModel):
    """All that a request has caused on the other machine so far, its root first."""

    turns: list[TurnReport] = Field(min_length=1, max_length=10_000)
    asks: list[AskReport] = []
    spent: list[Spent] = []
    share: Count | None = None  # The turns that it may have, its root included.


class LiveEvent(BaseModel):
    """What the root says and does while it runs, in the words of Hermes' backend."""

    type: Literal["message.delta", "tool.start", "tool.complete"]
    payload: dict[str, str]


class Last(BaseModel):
    author: Label
    text: Text
    at: Number


class Bot(BaseModel):
    name: Name
    title: Line
    description: Line = ""
    model: Line = ""
    provider: Line = ""
    pinned_model: bool = False
    problem: Line = ""
    activity: Activity = Activity.IDLE
    awake: bool = False
    last: Last | None = None


class WaitingRequest(BaseModel):
    """A request there that waits for the owner."""

    request: Id
    message: MessageId = None


class Event(BaseModel):
    type: RoutineEvent
    data: Json


class Presence(BaseModel):
    bots: list[Bot] = Field(max_length=10_000)
    names: list[str] = []  # Of all its bots, when `bots` has only those that changed.
    scopes: list[str]
    calls: list[WaitingRequest] = []
    events: list[Event] = []
    seq: Count | None = None  # Where its events end in that machine's log.


def complete(frame: Presence | None, before: Presence | None) -> Presence | None:
    """The whole presence after a frame, which has only the bots that changed, or after a ping (None)."""
    if not frame:
        return before and before.model_copy(update={"events": []})
    known = {bot.name: bot for bot in (*(before.bots if before else ()), *frame.bots)}
    return frame.model_copy(update={"bots": [known[name] for name in frame.names]})


class ManagementRequest(BaseModel):
    """One of the owner's own actions on bots, abilities or routines, for another machine to carry out."""

    method: str
    collection: Literal["bots", "abilities"]
    bot: str | None = None
    part: str = ""  # Of that bot, such as "/routines". It is percent-encoded.
    query: dict[str, str] = {}
    body: str = ""  # JSON.

    @property
    def path(self) -> str:
        """The action's route in that machine's API."""
        about_bot = self.bot and self.collection == "bots"
        return f"/bots/{quote(self.bot or '', safe='')}{self.part}" if about_bot else f"/{self.collection}"

    def http_options(self) -> Json:
        named = {"bot": self.bot} if self.bot and self.collection == "abilities" else {}
        headers = {"Content-Type": "application/json"}
        return {"params": self.query | named, "content": self.body.encode(), "headers": headers}


class EntryReport(BaseModel):
    id: Count
    message: MessageId = None
    role: Role
    author: Label
    text: Text
    data: Json = {}
    at: Number


class Page(BaseModel):
    entries: list[EntryReport]
    more: bool  # Some between the last look and these are left out.
    kept: Count  # The newest entry up to the last look that is still there. Any after it were undone.
