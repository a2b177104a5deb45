"""What delivery needs of a transport."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Protocol

from ...hermes.rpc import Params
from ..protocol import Letter, Presence, Progress, Report


class Transport(Protocol):
    kind: str
    repeatable: bool  # A letter that is sent twice runs once.

    def watch(self, again: asyncio.Event, after: int | None) -> AsyncGenerator[Presence]:
        """The machine's bots, now and then whenever they may have changed.

        `again` asks for a fresh look. `after` is the `seq` of the last presence that was seen.
        """

    async def prepare(self, letter: Letter, files: list[Path]) -> Callable[[], Awaitable[str]]:
        """Do all that is harmless to repeat. The result sends the letter, and gives its id there."""

    def follow(self, bot: str, request: str) -> AsyncGenerator[Report | Progress]:
        """Begins with a report, and goes on until the caller has seen enough."""

    async def stop(self, bot: str, request: str) -> None: ...

    async def answer(self, bot: str, request: str, ask: str, answer: Params) -> None: ...
