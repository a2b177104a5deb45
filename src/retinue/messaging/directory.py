"""The bots that can be addressed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..bots.roster import Roster
from ..errors import NotFound
from .handles import Handles, Teammate


class Directory:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        # Gives the same list for as long as the bots on other machines stay as they are.
        self.remote: Callable[[], Sequence[Teammate]] = tuple
        # Each may know a bot that is not listed, and lists it from then on.
        self.introducers: list[Callable[[str], str | None]] = []
        self._made_from: object = None
        self._handles = Handles([])

    @property
    def handles(self) -> Handles:
        rows, remote = self._roster.rows, self.remote()
        if self._made_from != (self._roster.edition, remote):
            local = [Teammate(row["name"], row["title"], row["description"]) for row in rows.values()]
            self._made_from, self._handles = (self._roster.edition, remote), Handles([*local, *remote])
        return self._handles

    def resolve(self, typed: str) -> str:
        try:
            return self.handles.resolve(typed)
        except NotFound:
            for introduce in self.introducers:
                if name := introduce(typed):
                    return name
            raise
