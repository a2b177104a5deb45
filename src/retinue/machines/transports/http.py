"""What the two transports over HTTP have in common."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import AsyncGenerator

from ..link import Link
from ..protocol import Presence
from .base import Transport


class HttpTransport(Transport):
    def __init__(self, link: Link) -> None:
        super().__init__(link.name)
        self._link = link

    @abstractmethod
    def watch(self, again: asyncio.Event, after: int | None) -> AsyncGenerator[Presence]:
        """The machine's bots, now and then whenever they may have changed.

        `again` asks for a fresh look. `after` is the `seq` of the last presence that was seen.
        """
