"""The bots that can be addressed."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..bots.roster import Roster
from ..errors import NotFound
from .handles import Handles, Teammate


class Directory:
    def __init__(self, roster: Roster) -> None:
        self.sources: list[Callable[[], Iterable[Teammate]]] = [
            lambda: (Teammate(row["name"], row["title"], row["description"]) for row in roster.rows.values())
        ]
        # Each may know a bot that no source lists, and lists it from then on.
        self.introducers: list[Callable[[str], str | None]] = []
        self._teammates: list[Teammate] = []
        self._handles = Handles([])

    @property
    def handles(self) -> Handles:
        teammates = [teammate for source in self.sources for teammate in source()]
        if teammates != self._teammates:
            self._teammates, self._handles = teammates, Handles(teammates)
        return self._handles

    def resolve(self, typed: str) -> str:
        try:
            return self.handles.resolve(typed)
        except NotFound:
            for introduce in self.introducers:
                if name := introduce(typed):
                    return name
            raise
