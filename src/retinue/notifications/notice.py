"""A notice, and where one can be sent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Notice:
    title: str  # Retinue's own words.
    place: str  # The part of the web app's address that leads there.
    body: str = ""  # It may hold a bot's words.
    bot: str = ""
    items: tuple[str | None, ...] = ()  # For each thing that it tells of, the inbox item if there is one.


class Sender(Protocol):
    """One way to reach the person."""

    def targets(self) -> list[str]:
        """Its own names for the places that get notices now. No other sender uses them."""

    async def send(self, target: str, notice: Notice) -> None:
        """Raises a `RetinueError` if the notice should be tried again."""
