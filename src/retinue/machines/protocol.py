"""What machines tell each other. Each side checks what it is sent against these."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, model_validator

from ..hermes.documents import as_text
from ..hermes.profiles import NAME
from ..turns.turn import MAX_TEXT, USER

MANAGE_HEADER, APPROVE_HEADER = "x-retinue-manage-key", "x-retinue-approve-key"
SECONDS_BETWEEN_PINGS = 15
HISTORY = 1000  # The most entries that one look at a chat brings over.

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
# Not `\w`, whose Unicode tables would cost pydantic 20 MB.
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
Label = Annotated[str, AfterValidator(lambda text: re.sub(r"[^a-z0-9_@-]", "-", text[:500].lower()))]
Text = Annotated[str, AfterValidator(as_text)]
Line = Annotated[Text, AfterValidator(lambda text: " ".join(text.split())[:2000])]
Count = Annotated[int, Field(ge=0, le=1 << 50)]
Number = Annotated[float, Field(ge=0, allow_inf_nan=False)]
State = Literal["queued", "held", "running", "waiting", "done", "failed", "interrupted", "stopped"]


class Letter(BaseModel):
    """A message to a bot on another machine. Sending one `id` again changes nothing."""

    id: str = Field(pattern=r"^[!-~]{1,255}$")
    bot: Name
    kind: Literal["dm", "message", "room", "compact", "peer"]
    sender: Name | None = None  # A bot's name. The machine's is that of the key.
    text: str = Field(max_length=MAX_TEXT)
    room: str | None = Field(None, pattern=r"^room:[A-Za-z0-9_]{1,40}$")
    attachments: list[str] = Field([], max_length=100)
    hops_left: Count | None = None
    turns_left: Count | None = None  # Lent for what it causes.
    stopped: bool = False  # It may have arrived before. If not, it must not run now.

    @model_validator(mode="after")
    def _whole(self) -> Letter:
        if (self.kind == "dm" and not self.sender) or (self.kind == "room") != bool(self.room):
            raise ValueError("a dm names its sender, and a room's letter its room")
        return self

    def author(self, machine: str) -> str:
        if self.sender:
            return f"@{self.sender}@{machine}"
        return f"{self.kind if self.kind in ('room', 'peer') else USER}@{machine}"


class Step(BaseModel):
    """A turn on the other machine."""

    id: Id
    state: State
    parent: Id | None = None
    bot: Label = ""
    author: Label = ""
    outgoing: bool = False  # A message for the bot that sent the letter.
    text: Text = ""
    reason: Label = ""
    detail: Line = ""
    reply: Text = ""
    answered: bool = False


class Approval(BaseModel):
    command: str
    description: str
    choices: list[Literal["once", "session", "always", "deny"]]


class Question(BaseModel):
    id: str
    question: str
    choices: list[str]


class Questions(BaseModel):
    questions: list[Question]


class Ask(BaseModel):
    id: Id
    turn: Id
    data: Approval | Questions


class Spent(BaseModel):
    seq: Count
    turn: Id
    tokens: Count
    cost: Number | None = None


class Report(BaseModel):
    """All that a request has caused on the other machine so far, its root first."""

    turns: list[Step] = Field(min_length=1, max_length=10_000)
    asks: list[Ask] = []
    spent: list[Spent] = []
    share: Count | None = None  # The turns that it may have, its root included.


class Progress(BaseModel):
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
    activity: Literal["idle", "queued", "held", "running", "waiting"] = "idle"
    awake: bool = False
    last: Last | None = None


class Call(BaseModel):
    """A request there that waits for the person. `letter` is ours, if one of ours began it."""

    request: Id
    letter: str | None = None


class Event(BaseModel):
    type: Literal["routine", "routine.removed", "routine.run"]
    data: dict[str, Any]


class Presence(BaseModel):
    bots: list[Bot] = Field(max_length=10_000)
    scopes: list[str]
    calls: list[Call] = []
    events: list[Event] = []
    seq: Count | None = None  # Where its events end in that machine's log.


class Entry(BaseModel):
    id: Count
    letter: str | None = None
    role: Literal["user", "assistant", "tool", "notice"]
    author: Label
    text: Text
    data: dict[str, Any] = {}
    at: Number


class Page(BaseModel):
    entries: list[Entry]
    more: bool  # Some between the last look and these are left out.
    kept: Count  # The newest entry up to the last look that is still there. Any after it were undone.
