"""What this machine can ask of another, whatever carries it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path

from ...turns.asks import Answer
from ..errors import Unsupported
from ..protocol import Json, LiveEvent, MachineKind, ManagementRequest, Page, PeerMessage, Report


class Transport(ABC):
    """The defaults are those of a machine that only takes messages and reports their answers."""

    kind: MachineKind
    repeatable = False  # A message that is sent twice runs once.
    shares_limits = False  # The machine keeps to a share of a request's turns, and reports their use.
    wakes_bots = False
    has_mailbox = False  # Messages wait for the machine elsewhere, so a chat sends them all without delay.

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    async def prepare(self, message: PeerMessage, files: list[Path]) -> Callable[[], Awaitable[str]]:
        """Do all that is harmless to repeat. The result sends the message, and gives its id there."""

    @abstractmethod
    def follow(self, bot: str, request: str) -> AsyncGenerator[Report | LiveEvent]:
        """Begins with a report, and goes on until the caller has seen enough."""

    @abstractmethod
    async def stop(self, bot: str, request: str) -> None:
        """Stop a request and all that it has caused."""

    @abstractmethod
    async def answer(self, bot: str, request: str, ask: str, answer: Answer) -> None:
        """Answer an approval or a question for the owner there."""

    @abstractmethod
    async def delete_room(self, bot: str, room: str) -> None:
        """Delete the bot's session for a room that has been disbanded."""

    async def entries(self, bot: str, after: int) -> Page | None:
        """The newer entries of a bot's chat, or None if the machine gives none."""
        return None

    async def lift_limit(self, request: str) -> None:
        """Pass on the owner's Continue."""
        raise self._unsupported()

    async def widen_share(self, request: str, turns: int) -> None:
        """Let a request have this many turns there in all."""
        raise self._unsupported()

    async def download(self, request: str, turn: str, file: str) -> bytes:
        """A file of a message that a bot there has left for this machine."""
        raise self._unsupported()

    async def collected(self, request: str, turn: str) -> None:
        """Confirm that such a message is stored here."""
        raise self._unsupported()

    async def wake(self, bot: str) -> None:
        """Have a bot get ready ahead of its turn."""
        raise self._unsupported()

    async def stop_chat(self, bot: str) -> list[str]:
        """Stop all that a bot does for anyone, and return those requests."""
        raise self._unsupported()

    async def manage(self, request: ManagementRequest) -> Json:
        """Read or change the machine's bots or their routines."""
        raise self._unsupported()

    def _unsupported(self) -> Unsupported:
        return Unsupported(f"{self.name} has no Retinue, so it takes only messages. Install it there.")
