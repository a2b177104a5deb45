"""What each kind of turn carries besides its text, and which of the queue's rules apply to it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from ..identifiers import BotName, ChatId
from .states import Kind

PAYLOADS: dict[Kind, type[Payload]] = {}


def is_image(path: Path) -> bool:
    """Whether a file is an image that is safe to show inline, which an SVG is not."""
    return path.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp")


def is_audio(name: str) -> bool:
    """`.webm` is what browsers record. An `.mp4` is more often a film, and is left alone."""
    return name.lower().endswith(
        (".mp3", ".mpga", ".m4a", ".wav", ".webm", ".ogg", ".oga", ".opus", ".aac", ".flac")
    )


@dataclass(frozen=True)
class Attachment:
    """An uploaded file."""

    id: str
    name: str
    image: bool
    transcript: str | None = None  # What is said in an audio file.
    problem: str | None = None  # Why an audio file has no transcript.


@dataclass(frozen=True)
class Payload:
    """The base of all payloads. The core reads only what is declared here."""

    kind: ClassVar[Kind]
    is_limited: ClassVar[bool] = True  # The limits on hops and turns can hold it.
    is_counted: ClassVar[bool] = True  # It uses up one of its request's turns on this machine.
    is_retryable: ClassVar[bool] = True
    is_shown: ClassVar[bool] = True  # Its chat shows its text, and how it ended.
    is_echoed: ClassVar[bool] = True  # Otherwise its chat shows only how it ended.
    calls_model: ClassVar[bool] = True  # So a spent budget holds it.
    is_reported: ClassVar[bool] = False  # Another machine runs it, and reports its state.
    retry_advice: ClassVar[str] = "Send a new message"

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            PAYLOADS[cls.kind] = cls

    @property
    def lane(self) -> str | None:
        """The turns of one chat and lane run one at a time, in order. None is never dispatched."""
        return ""

    @property
    def files(self) -> tuple[Attachment, ...]:
        return ()

    @property
    def shown_in(self) -> ChatId | None:
        """The chat in which the owner follows the turn, if that is not the one that it runs in."""
        return None

    @property
    def subject(self) -> str:
        """What to call the turn where its chat does not show it."""
        return ""

    @property
    def is_for_teammate(self) -> bool:
        """Whether what the turn says is for another bot, and not for the person."""
        return False

    def for_retry(self) -> Self:
        """The payload without what was noted during the last run."""
        return self

    def renamed(self, old: BotName, new: BotName) -> Self:
        """The payload once the bot `old` is called `new`."""
        return self


@dataclass(frozen=True)
class _WithFiles(Payload):
    attachments: tuple[Attachment, ...] = ()

    @property
    def files(self) -> tuple[Attachment, ...]:
        return self.attachments


def _renamed(names: tuple[BotName, ...], old: BotName, new: BotName) -> tuple[BotName, ...]:
    return tuple(new if name == old else name for name in names)


@dataclass(frozen=True)
class Message(_WithFiles):
    """The owner's message to a bot."""

    kind = Kind.MESSAGE
    mentions: tuple[BotName, ...] = ()
    literal: bool = False  # Someone else wrote the text, so references in it stay text.
    skill: str | None = None  # The command of the skill that the text begins with.
    replaces: str | None = None  # The turn of the message that is taken back before this one runs.
    steer: bool = False  # It joins the turn that is running in its chat, if that takes another step.
    joined: str | None = None  # The turn that it has joined, and that answers it.

    @property
    def lane(self) -> str | None:
        return None if self.joined else ""

    def for_retry(self) -> Self:
        return replace(self, steer=False, joined=None)

    def renamed(self, old: BotName, new: BotName) -> Self:
        return replace(self, mentions=_renamed(self.mentions, old, new))


@dataclass(frozen=True)
class Compact(Payload):
    """A command to summarise the chat. What follows the command in the text is the topic to keep."""

    kind = Kind.COMPACT


@dataclass(frozen=True)
class NewSession(Payload):
    """The command `/new` outside a Bot Chat. `chat` is the one that it opened."""

    kind = Kind.NEW_SESSION
    is_retryable = False
    chat: ChatId | None = None


@dataclass(frozen=True)
class Command(Payload):
    """A command that needs no bot, such as `/help`. It has ended by the time it is on record."""

    kind = Kind.COMMAND
    is_retryable = is_echoed = calls_model = False

    @property
    def lane(self) -> None:
        return None


@dataclass(frozen=True)
class Undo(Payload):
    """The command `/undo`. It takes back the message of the turn `replaces`, and what the bot made of it."""

    kind = Kind.UNDO
    is_retryable = is_echoed = calls_model = False
    replaces: str | None = None


@dataclass(frozen=True)
class Introduction(Payload):
    """A new bot's first turn."""

    kind = Kind.INTRODUCTION


@dataclass(frozen=True)
class Background(Payload):
    """A turn that Hermes began by itself, such as when a background job ends."""

    kind = Kind.BACKGROUND
    is_retryable = False


@dataclass(frozen=True)
class BotMessage(_WithFiles):
    """The base of the messages between bots."""

    askers: tuple[BotName, ...] = ()  # The bots that wait for a result, the nearest one last.
    answered: bool = False  # The answer is not this turn's reply, and travels on its own.

    @property
    def is_for_teammate(self) -> bool:
        return bool(self.askers)

    def for_retry(self) -> Self:
        return replace(self, answered=False)

    def renamed(self, old: BotName, new: BotName) -> Self:
        return replace(self, askers=_renamed(self.askers, old, new))


@dataclass(frozen=True)
class DirectMessage(BotMessage):
    """One bot's request to another."""

    kind = Kind.DIRECT_MESSAGE


@dataclass(frozen=True)
class Result(BotMessage):
    """The base of the outcomes of direct messages. With no text, files or reason, the bot stayed silent."""

    reason: str = ""  # Why there is no answer.
    gathered: bool = False  # It waits for the other answers, and runs in one turn with them.
    together: tuple[str, ...] = ()  # The other results that this turn gives the bot.

    @property
    def lane(self) -> str | None:
        return None if self.gathered else ""

    def for_retry(self) -> Self:
        return replace(super().for_retry(), gathered=False)


@dataclass(frozen=True)
class Reply(Result):
    """The answer to a direct message."""

    kind = Kind.REPLY


@dataclass(frozen=True)
class Failure(Result):
    """The news that a direct message got no answer."""

    kind = Kind.FAILURE


@dataclass(frozen=True, kw_only=True)
class RoutineReply(Result):
    """The outcome of a message that a routine's run sent. The run goes on with it, in the routine's lane."""

    kind = Kind.ROUTINE_REPLY
    is_retryable = is_shown = False
    retry_advice = "Use `retinue routine run`"
    routine: str
    name: str = ""

    @property
    def lane(self) -> str | None:
        return None if self.gathered else self.routine

    @property
    def subject(self) -> str:
        return self.name


@dataclass(frozen=True)
class Outgoing(Result):
    """An outcome for a bot on another machine, which waits here until that machine collects it."""

    kind = Kind.OUTGOING
    is_limited = is_counted = is_retryable = False

    @property
    def lane(self) -> None:
        return None


@dataclass(frozen=True)
class RoomPost(_WithFiles):
    """The owner's message in a room. It ends at once, and is the root of the discussion that follows."""

    kind = Kind.ROOM_POST
    is_retryable = False


@dataclass(frozen=True, kw_only=True)
class RoomTurn(_WithFiles):
    """A member's turn to speak. The room's own caps bound it, and the limits on bot messages do not."""

    kind = Kind.ROOM_TURN
    is_limited = False
    room: ChatId
    read_up_to: int = 0  # The newest entry of the room that the member was shown.

    @property
    def shown_in(self) -> ChatId:
        return self.room

    def for_retry(self) -> Self:
        return replace(self, read_up_to=0, attachments=())


@dataclass(frozen=True)
class RoutineRun(Payload):
    """One run of a routine. It has a process and a lane of its own, so it does not hold up the chat."""

    kind = Kind.ROUTINE_RUN
    is_limited = is_retryable = is_shown = False
    retry_advice = "Use `retinue routine run`"
    routine: str
    name: str = ""
    event: str = ""  # What started it, if the clock did not: a webhook's payload, or a page's change.
    room: ChatId | None = None  # Nothing runs it: its text is posted in this room, and begins a discussion.

    @property
    def lane(self) -> str | None:
        return None if self.room else self.routine

    @property
    def subject(self) -> str:
        return self.name


@dataclass(frozen=True)
class RoutineApproval(Payload):
    """The turn in which a bot runs a command that its routine was denied, and the owner has approved."""

    kind = Kind.ROUTINE_APPROVAL
    routine: str = ""
    task: str = ""
    command: str = ""
    earlier: tuple[str, ...] = ()  # The commands that the run had made before it.


@dataclass(frozen=True)
class FromPeer(_WithFiles):
    """A message from a person, a room or a Hermes peer on another machine."""

    kind = Kind.PEER_MESSAGE


@dataclass(frozen=True)
class Remote(Payload):
    """The copy of a turn on another machine, which puts that turn in the traces here."""

    kind = Kind.REMOTE
    is_limited = is_counted = is_retryable = is_shown = False
    is_reported = True

    @property
    def lane(self) -> None:
        return None
