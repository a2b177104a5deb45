"""The one primitive: a message to a bot, and what became of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from typing_extensions import TypedDict

from ..errors import TooLarge
from ..identifiers import Author, BotName, ChatId
from ..store.tables import assemble
from .payloads import Attachment, Payload
from .states import OPEN, STARTED, Kind, Reason, State

MAX_TEXT = 200_000


class Source(StrEnum):
    """Who or what caused a turn."""

    OWNER = "owner"
    BOT = "bot"
    ROOM = "room"
    ROUTINE = "routine"
    RETINUE = "retinue"
    HERMES = "hermes"
    MACHINE = "machine"
    MESSENGER = "messenger"  # A guest there.


class Trust(StrEnum):
    """How far a turn's cause is trusted."""

    # The owner wrote the text, so references such as `@file:` in it expand.
    OWNER = "owner"
    # The text stays text. The profile's own setting decides whether a dangerous command needs approval.
    TEAM = "team"
    # The text stays text, and a dangerous command always needs approval.
    NONE = "none"


@dataclass(frozen=True)
class Origin:
    """Where a turn came from. It is untrusted and supervised unless its source says otherwise."""

    source: Source
    trust: Trust = Trust.NONE
    peer: str | None = None  # The machine that began the request and follows it, if this one did not.

    @property
    def is_supervised(self) -> bool:
        return self.trust is Trust.NONE

    def caused_by(self, cause: Origin) -> Origin:
        """A turn that another turn caused is never the owner's, and is supervised if its cause was."""
        trust = Trust.NONE if cause.is_supervised or self.is_supervised else Trust.TEAM
        return replace(self, trust=trust, peer=cause.peer)


FROM_OWNER = Origin(Source.OWNER, Trust.OWNER)


@dataclass(frozen=True)
class Progress:
    """What is noted about one run of a turn. A retry starts without it."""

    position: int | None = None  # Its number in the line for a worker.
    retry: str | None = None  # The turn that ran it again.
    retry_of: str | None = None
    retried_for: Reason | None = None  # The failure after which it was tried once more by itself.
    waiting_since: float | None = None  # When it first found its model provider down.
    retry_at: float | None = None  # It does not start again before this.
    worker_replaced: bool = False  # A worker ended before Hermes had the turn.
    unreachable: bool = False  # Its machine cannot be reached.
    needs_more_turns: bool = False  # It is held on its machine until this one gives the request more turns.
    approved_command: str | None = None  # The owner has approved this exact command, to run once.
    late_answers: str | None = None  # The owner's answers to the questions of a run that was cut off.
    answer: str = ""  # What the bot sent its asker with `message_agent`. It goes when the task is finished.
    answer_files: tuple[Attachment, ...] = ()
    after_parts: int | None = None  # How much the turn that it joined had said and done by then.
    session: str = ""  # The Hermes session of a turn that has one of its own.
    # Of a task's first turn.
    waiting_for: tuple[BotName, ...] = ()  # The teammates whose answers are outstanding.
    abandoned: bool = False  # The owner has stopped this task, and not the rest of its request.


@dataclass(frozen=True)
class Ending:
    """How a turn ended."""

    state: State
    reason: Reason = Reason.NONE
    detail: str = ""
    reply: str = ""

    @classmethod
    def done(cls, reply: str = "", detail: str = "") -> Ending:
        return cls(State.DONE, Reason.NONE, detail, reply)

    @classmethod
    def failed(cls, reason: Reason, detail: str) -> Ending:
        return cls(State.FAILED, reason, detail)

    @classmethod
    def interrupted(cls, detail: str) -> Ending:
        return cls(State.INTERRUPTED, Reason.INTERRUPTED, detail)


STOPPED = Ending(State.STOPPED, Reason.STOPPED, "Stopped.")
CUT_OFF = Ending.interrupted(
    "The turn was cut off, and may have done part of its work. Choose Retry to run it again."
)
OWN_FAULT = Ending.failed(
    Reason.ERROR, "Retinue had an internal error. `retinue doctor` says where the log is."
)


@dataclass(frozen=True, kw_only=True)
class _Columns:
    seq: int
    id: str
    bot: BotName  # Empty for the owner's message in a room.
    chat: ChatId
    kind: Kind
    author: Author
    origin: Origin
    text: str
    parent: str | None  # The turn that caused it.
    request: str  # The id of the first turn in its tree.
    hops: int
    key: str | None
    state: State
    reason: Reason
    detail: str
    reply: str
    created: float
    started: float | None
    finished: float | None


class TurnData(TypedDict, total=False):
    """The parts of a turn's payload and progress that clients use."""

    attachments: tuple[Attachment, ...]
    mentions: tuple[BotName, ...]
    replaces: str
    steer: bool
    joined: str
    after_parts: int
    askers: tuple[BotName, ...]
    answered: bool
    gathered: bool
    waiting_for: tuple[BotName, ...]
    room: ChatId
    chat: ChatId
    routine: str
    position: int
    retry: str
    retry_of: str


_SHOWN = tuple(TurnData.__annotations__)


@dataclass(frozen=True, kw_only=True)
class TurnView(_Columns):
    """A turn as clients get it."""

    data: TurnData


@dataclass(frozen=True, kw_only=True)
class Turn(_Columns):
    payload: Payload
    progress: Progress

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def is_started(self) -> bool:
        return self.state in STARTED

    @property
    def shown_in(self) -> ChatId:
        return self.payload.shown_in or self.chat

    def view(self) -> TurnView:
        columns = dict(vars(self))
        noted = vars(columns.pop("payload")) | vars(columns.pop("progress"))
        columns["data"] = {name: noted[name] for name in _SHOWN if noted.get(name) is not None}
        return assemble(TurnView, columns)


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise TooLarge(f"A message holds at most {MAX_TEXT:,} characters. Send the rest as a file.")


def clip(text: str) -> str:
    """Shorten a bot's answer to fit a message."""
    note = "\n[The rest is too long to pass on. It is in the bot's own chat.]"
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - len(note)] + note
