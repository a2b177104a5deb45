"""All of Retinue's features on one Hermes home."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from .attention.items import Items
from .attention.notices import Notices
from .bots.roster import Roster
from .bots.workshop import Workshop
from .channels.service import Channels
from .errors import NotFound
from .machines.service import Machines
from .messaging.direct import Direct
from .messaging.directory import Directory
from .messaging.person import Person
from .messaging.uploads import Uploads
from .rooms.discussion import Discussion
from .rooms.keeper import Keeper
from .rooms.room import Rooms
from .routines.service import Routines
from .store.database import Row
from .turns.core import Core
from .turns.dispatcher import Dispatcher
from .turns.limits import release_each_day
from .turns.turn import is_remote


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
        self.rooms = Rooms(core)
        self.discussion = Discussion(core, self.rooms, self.directory, self.dispatcher, self.uploads)
        self.keeper = Keeper(core, self.rooms, self.directory, self.discussion)
        self.items = Items(core, self.dispatcher)
        self.notices = Notices(core)
        self.routines = Routines(core, self.roster)
        self.channels = Channels(core, self.roster)
        # After `items`, whose actions it extends to other machines' asks.
        self.machines = Machines(core, self.roster, self.directory, self.dispatcher, self.uploads)

    def bots(self) -> list[Row]:
        """The rows of the bots here, then of those on other machines."""
        self.machines.registry.sync()
        return [*self.roster.rows.values(), *self.machines.roster.rows.values()]

    def find(self, typed: str) -> str:
        """The name of a bot on any machine. One here comes first."""
        try:
            return self.roster.find(typed)
        except NotFound:
            self.machines.registry.sync()
            with suppress(NotFound):
                if is_remote(name := self.directory.resolve(typed)):
                    return name
            raise

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """If one of the background tasks fails, so does this: half a server would only seem to work."""
        self.roster.scan()
        self.machines.start()
        self.dispatcher.start()
        try:
            async with asyncio.TaskGroup() as group:
                jobs = (
                    self.roster.run,
                    self.notices.run,
                    self.routines.run,
                    self.channels.run,
                    self.machines.run,
                )
                tasks = [group.create_task(job()) for job in jobs]
                tasks.append(group.create_task(release_each_day(self.core)))
                yield
                for task in tasks:
                    task.cancel()
        finally:
            await self.dispatcher.close()
            self.core.db.close()
