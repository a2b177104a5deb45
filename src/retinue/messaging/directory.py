"""The bots that can be addressed."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..bots.roster import Roster
from .handles import Handles, Teammate


class Directory:
    def __init__(self, roster: Roster) -> None:
        self.sources: list[Callable[[], Iterable[Teammate]]] = [
            lambda: (Teammate(row["name"], row["title"], row["description"]) for row in roster.rows.values())
        ]
        self._teammates: list[Teammate] = []
        self._handles = Handles([])

    @property
    def handles(self) -> Handles:
        teammates = [teammate for source in self.sources for teammate in source()]
        if teammates != self._teammates:
            self._teammates, self._handles = teammates, Handles(teammates)
        return self._handles
