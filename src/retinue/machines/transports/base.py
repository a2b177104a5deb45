"""What delivery needs of a transport."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Protocol

from ...turns.asks import Answer
from ..protocol import LiveEvent, MachineKind, PeerMessage, Presence, Report


class Transport(Protocol):
    kind: MachineKind
    repeatable: bool  # A message that is sent twice runs once.

    def watch(self, again: asyncio.Event, after: int | None) -> AsyncGenerator[Presence]:
        """The machine's bots, now and then whenever they may have changed.

        `again` asks for a fresh look. `after` is the `seq` of the last presence that was seen.
        """

    async def prepare(self, message: PeerMessage, files: list[Path]) -> Callable[[], Awaitable[str]]:
        """Do all that is harmless to repeat. The result sends the message, and gives its id there."""

    def follow(self, bot: str, request: str) -> AsyncGenerator[Report | LiveEvent]:
        """Begins with a report, and goes on until the caller has seen enough."""

    async def stop(self, bot: str, request: str) -> None: ...

    async def answer(self, bot: str, request: str, ask: str, answer: Answer) -> None: ...

    async def delete_room(self, bot: str, room: str) -> None:
        """Delete the bot's session for a room that has been disbanded."""
