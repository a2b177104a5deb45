"""Routines."""

from ..bots.roster import Roster
from ..turns.core import Core


class Routines:
    def __init__(self, core: Core, roster: Roster) -> None:
        self._core, self._roster = core, roster

    async def run(self) -> None:
        """Background work, cancelled when the server ends."""
