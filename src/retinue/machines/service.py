"""The parts of working across machines, wired together."""

from __future__ import annotations

from ..bots.roster import Roster
from ..hermes.backend import Prompt
from ..messaging.directory import Directory
from ..messaging.uploads import Uploads
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.turn import Turn
from .approvals import Approvals
from .courier import Courier
from .guests import Guests
from .history import History
from .keys import Keys
from .management import Management
from .registry import Registry
from .reports import Reports
from .roster import RemoteRoster
from .tasks import Tasks
from .visit import Post


def _supervise(turn: Turn, prompt: Prompt) -> None:
    """Only the person approves a command in a turn that another machine caused."""
    prompt.supervised |= bool(turn.data.get("supervised"))


class Machines:
    def __init__(
        self, core: Core, roster: Roster, directory: Directory, dispatcher: Dispatcher, uploads: Uploads
    ) -> None:
        self._tasks = tasks = Tasks()
        self.registry = registry = Registry(core)
        self.roster = RemoteRoster(core, registry)
        self.management = Management(core, registry, self.roster)
        self.history = History(core, registry, tasks)
        self.approvals = Approvals(core, registry, tasks)
        self.courier = dispatcher.courier = Courier(
            Post(core, registry, self.history, self.approvals, uploads), tasks
        )
        self.keys = Keys(core)
        self.guests = Guests(core, roster, directory, uploads)
        self.reports = Reports(core, roster, dispatcher)
        core.hooks.dressers.append(_supervise)
        directory.remote = lambda: self.roster.teammates
        directory.introducers.append(self.roster.introduce)

    def start(self) -> None:
        self.approvals.start()
        self.registry.sync()
        self.courier.start()

    async def run(self) -> None:
        try:
            await self.registry.run()
        finally:
            await self._tasks.close()
