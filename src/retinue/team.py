"""All of Retinue's features on one Hermes home."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from .bots.roster import Roster
from .bots.workshop import Workshop
from .channels.service import Channels
from .messaging.direct import Direct
from .messaging.directory import Directory
from .messaging.person import Person
from .messaging.uploads import Uploads
from .routines.service import Routines
from .turns.core import Core
from .turns.dispatcher import Dispatcher


class Team:
    def __init__(self, root: Path, hermes: dict[str, Any], *, scripted: bool = False) -> None:
        self.scripted = scripted  # The demo's model, which every screen must say.
        self.core = core = Core(root, hermes)
        self.roster = Roster(core)
        self.dispatcher = Dispatcher(core, self.roster.update)
        self.workshop = Workshop(core, self.roster)
        self.directory = Directory(self.roster)
        self.uploads = Uploads(root)
        self.person = Person(core, self.directory, self.uploads)
        self.direct = Direct(core, self.directory)
        self.routines = Routines(core, self.roster)
        self.channels = Channels(core, self.roster)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """If one of the background tasks fails, so does this: half a server would only seem to work."""
        self.roster.scan()
        self.dispatcher.start()
        try:
            async with asyncio.TaskGroup() as group:
                jobs = (self.roster.watch, self.routines.run, self.channels.run)
                tasks = [group.create_task(job()) for job in jobs]
                yield
                for task in tasks:
                    task.cancel()
        finally:
            await self.dispatcher.close()
            self.core.db.close()
