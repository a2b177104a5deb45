"""A restored home waits on standby, because its original may still be running."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..hermes.profiles import MAIN
from ..identifiers import ChatId
from ..inbox.service import Action, Inbox, Item, ItemKind
from ..paths import standby_file

_KEY = "standby"
_EXPLANATION = (
    "It was restored from a backup. You can chat, but routines, messengers and notices are off, so that "
    "nothing happens twice. Choose Take over once the original has stopped for good. Each routine that has "
    "come due since the backup then runs once."
)


class Standby:
    def __init__(self, root: Path, inbox: Inbox) -> None:
        self._file, self._inbox, self._ended = standby_file(root), inbox, asyncio.Event()
        take_over = Action(lambda *_: self._take_over(), needs_owner=True)
        inbox.register(ItemKind.STANDBY, "This team is on standby", take_over=take_over)

    def start(self) -> None:
        if self._file.exists():
            self._inbox.add(
                Item(kind=ItemKind.STANDBY, key=_KEY, bot=MAIN, chat=ChatId(MAIN), text=_EXPLANATION)
            )
            return
        self._ended.set()
        if self._inbox.has_open(_KEY):
            self._inbox.close(_KEY)

    def _take_over(self) -> None:
        self._file.unlink(missing_ok=True)
        self._ended.set()

    async def then(self, run: Callable[[], Awaitable[None]]) -> None:
        """Run something that only one copy of a home may do, as soon as this is that copy."""
        await self._ended.wait()
        await run()
