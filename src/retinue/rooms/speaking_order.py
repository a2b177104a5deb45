"""Who speaks next in a room. Pure rules over plain data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field


@dataclass
class SpeakingOrder:
    """The discussion that the person's last message began."""

    cause: str = ""  # That message's turn.
    participants: list[str] = field(default_factory=list)  # Addressed or pulled in, in speaking order.
    asked: list[str] = field(default_factory=list)  # Those who have been asked in this round.
    owed: list[str] = field(default_factory=list)  # Called by name, and not yet asked.
    round: int = 1
    messages: int = 0
    capped: list[str] = field(default_factory=list)  # Who would speak next but for a cap.
    heard: list[str] = field(default_factory=list)  # Their newest turn is part of this discussion.
    replied: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)  # Were still owed a turn when it was stopped.
    holds: list[str] = field(default_factory=list)  # The person's messages since, which only held members.

    def call(self, names: Iterable[str]) -> None:
        for name in names:
            for group in (self.participants, self.owed):
                if name not in group:
                    group.append(name)

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            for group in (self.participants, self.owed, self.capped):
                if name in group:
                    group.remove(name)

    def stop(self) -> None:
        self.stopped += self.owed
        self.drop(list(self.participants))

    def hear(self, name: str) -> None:
        """Count the member's newest turn as its answer to all that has called it."""
        self.owed = [other for other in self.owed if other != name]
        self.stopped = [other for other in self.stopped if other != name]
        if name not in self.heard:
            self.heard.append(name)

    def rename(self, old: str, new: str) -> None:
        groups = self.participants, self.asked, self.owed, self.capped, self.heard, self.replied, self.stopped
        for names in groups:
            names[:] = [new if name == old else name for name in names]

    def start_over(self) -> None:
        self.round, self.messages, self.asked, self.capped = 1, 0, [], []

    def next(self, has_news: Callable[[str], bool], max_rounds: int, max_messages: int) -> str | None:
        """Choose a member who has not read everything, or None if the room is settled or capped."""
        due = [name for name in self.participants if has_news(name)]
        waiting = [name for name in due if name not in self.asked]
        if not due or self.messages >= max_messages or (not waiting and self.round >= max_rounds):
            self.capped = due
            return None
        if not waiting:
            self.round, self.asked, waiting = self.round + 1, [], due
        speaker = next((name for name in self.owed if name in waiting), waiting[0])
        self.asked.append(speaker)
        self.hear(speaker)
        return speaker
