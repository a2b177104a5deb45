"""All of Retinue's parts for one Hermes home, each given the ones that it needs."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from .access.service import Access
from .backups.standby import Standby
from .bots.appearances import Appearances
from .bots.directory import Directory
from .bots.roster import Roster
from .bots.service import BotService
from .bots.skills import Skills
from .channels.gateways import Gateways
from .channels.messengers import Messengers
from .channels.service import Channels
from .commands.model import ModelCommand
from .commands.service import Commands
from .commands.skills import SkillCommands
from .conversations import Conversations
from .hermes.home import Home
from .inbox.service import Inbox
from .inbox.turn_items import TurnItems
from .machines.delivery import DeliveryContext
from .machines.executor import RemoteExecutor
from .machines.fleet.parts import TeamParts
from .machines.fleet.service import Fleet
from .machines.history import History
from .machines.inbound import InboundMessages
from .machines.keys import Keys
from .machines.management import Management
from .machines.registry import Registry
from .machines.reports import Reports
from .machines.roster import RemoteRoster
from .messaging.delegation import Delegation
from .messaging.direct import DirectMessages
from .messaging.files import SharedFiles
from .messaging.owner import OwnerMessages
from .messaging.uploads import Uploads
from .messaging.voice import Voice
from .notifications.channel import ChannelSender
from .notifications.push import PushSender
from .notifications.service import Notifications
from .rooms.discussion import Discussion
from .rooms.room import Rooms
from .rooms.service import RoomService
from .routines.catalog import Catalog
from .routines.clock import Clock
from .routines.delivery import ResultDelivery
from .routines.editor import Editor
from .routines.executor import RoutineExecutor
from .routines.owner_zone import OwnerZone
from .routines.runs import Runs
from .routines.service import RoutineService
from .routines.webhooks import Webhooks
from .store.database import Database
from .teams.service import TeamFiles
from .turns.core import Core
from .turns.dispatcher import Dispatcher, Executor
from .waiting import Poller
from .workers.context import ExecutionContext
from .workers.executor import WorkerExecutor
from .workers.mirror import Mirror
from .workers.orphans import Marks
from .workers.pool import Pool
from .workers.starter import Starter

_SECONDS_BETWEEN_PRUNINGS = 3600


class Team:
    """Each part is made after those that it needs. Listeners to an event are called in that order too."""

    def __init__(
        self,
        db: Database,
        home: Home,
        *,
        scripted: bool = False,
        local_executor: Callable[[ExecutionContext], Executor] = WorkerExecutor,
    ) -> None:
        self.home, self.scripted = home, scripted  # Every screen must say so if the model is scripted.
        self.core = core = Core(db)
        self.access = Access(db, core.events)
        self.inbox = Inbox(core)
        self.standby = Standby(home.root, self.inbox)
        self.uploads = Uploads(core, home.root)
        self._make_directory()
        self._make_dispatcher(local_executor)
        self._make_bots_and_rooms()
        self._make_routines()
        self._make_team_files()
        self._make_peer_services()
        self._make_conversations()
        self._make_messengers_and_notifications()

    def _make_directory(self) -> None:
        core, home = self.core, self.home
        self._marks, self.starter, self.mirror = Marks(core.db, home.root), Starter(home.root), Mirror(core)
        self.pool = Pool(home, core.events, core.settings, self._marks, self.starter)
        self.roster = Roster(core, home, self.pool, self.mirror)
        self.registry = Registry(core, home)
        self.remote_roster = RemoteRoster(core, self.registry)
        self.directory = Directory(self.roster, self.remote_roster)

    def _make_dispatcher(self, local_executor: Callable[[ExecutionContext], Executor]) -> None:
        core, home, roster = self.core, self.home, self.roster
        self.runs = Runs(core)
        self.catalog = Catalog(core, home, roster, self.directory, self.runs)
        self._history = History(core, self.registry)
        self._remote = RemoteExecutor(DeliveryContext(core, home, self.registry, self._history, self.uploads))
        routines = RoutineExecutor(
            core, self.runs, home.root, self.pool, self.starter, self.catalog.job, roster.refresh
        )
        local = local_executor(ExecutionContext(core, home, self.pool, self.mirror, roster.refresh))
        self.dispatcher = Dispatcher(core, [self._remote, routines, local])

    def _make_bots_and_rooms(self) -> None:
        core, home, roster, directory = self.core, self.home, self.roster, self.directory
        self.bots = BotService(core, home, roster, directory, self.pool)
        self.skills = Skills(home)
        self.appearances = Appearances(core, roster)
        files = SharedFiles(core, home, self.uploads)
        self.delegation = Delegation(core, files)
        DirectMessages(core, directory, files)
        self.rooms = Rooms(core)
        self.discussion = Discussion(
            core, self.rooms, directory, self.dispatcher, self.pool, self.inbox, self.uploads
        )
        self.room_service = RoomService(core, self.rooms, roster, directory, self.discussion, self.dispatcher)
        TurnItems(core, self.inbox, self.dispatcher)

    def _make_routines(self) -> None:
        core, home = self.core, self.home
        self.editor = Editor(home, self.catalog, core.settings, lambda typed: self.rooms.find(typed).id)
        OwnerZone(core, home, self.roster)
        self.webhooks = Webhooks(core, self.catalog, self.runs)
        self.routines = RoutineService(
            core, home, self.runs, self.catalog, self.dispatcher, self.inbox, self.webhooks
        )
        self._clock = Clock(core, home, self.catalog)
        self._delivery = ResultDelivery(core, home, self.runs, self.pool, self.starter, self.mirror)

    def _make_team_files(self) -> None:
        self.team_files = TeamFiles(
            home=self.home,
            settings=self.core.settings,
            roster=self.roster,
            directory=self.directory,
            bots=self.bots,
            skills=self.skills,
            rooms=self.rooms,
            room_service=self.room_service,
            editor=self.editor,
            webhooks=self.webhooks,
        )

    def _make_peer_services(self) -> None:
        core, home, roster = self.core, self.home, self.roster
        self.management = Management(core, self.registry, self.remote_roster)
        self.keys = Keys(core.db, core.events)
        self.inbound = InboundMessages(core, roster, self.directory, self.dispatcher, self.uploads)
        self.reports = Reports(core, home, roster, self.dispatcher, self.mirror)
        self.fleet = Fleet(
            TeamParts(
                core=core,
                root=home.root,
                access=self.access,
                roster=roster,
                directory=self.directory,
                registry=self.registry,
                inbound=self.inbound,
                reports=self.reports,
                marks=self._marks,
                awaited=self._remote.awaited,
            )
        )

    def _make_conversations(self) -> None:
        core, home, directory, uploads = self.core, self.home, self.directory, self.uploads
        owner_messages = OwnerMessages(core, directory, self.dispatcher, uploads)
        commands = Commands(
            core,
            home,
            owner_messages,
            SkillCommands(self.starter),
            ModelCommand(directory, self.bots, self.registry, self.management),
            stop=lambda chat: self.conversations.stop(chat.id),
        )
        self.conversations: Conversations = Conversations(
            core=core,
            home=home,
            directory=directory,
            dispatcher=self.dispatcher,
            mirror=self.mirror,
            owner_messages=owner_messages,
            commands=commands,
            uploads=uploads,
            voice=Voice(home, self.starter, uploads),
            rooms=self.rooms,
            discussion=self.discussion,
            history=self._history,
            management=self.management,
        )

    def _make_messengers_and_notifications(self) -> None:
        core, home = self.core, self.home
        self.gateways = Gateways(home, self._marks)
        self.channels = Channels(core, home, self.roster, self.directory, self.gateways)
        self._messengers = Messengers(
            core,
            home,
            self.gateways,
            directory=self.directory,
            dispatcher=self.dispatcher,
            inbox=self.inbox,
            uploads=self.uploads,
            send_as_owner=self.conversations.send,
            menu={one.name: one.description for one in self.conversations.commands.built_in()},
        )
        self.runs.send_to_messengers = self._messengers.courier.take_result
        self.push = PushSender(core.db)
        channel = ChannelSender(home, core.settings, self._messengers)
        self.notifications = Notifications(core, self.inbox, self.runs, [self.push, channel])

    def _start(self) -> None:
        self._marks.sweep_earlier()
        self.roster.scan()
        self.standby.start()
        self.room_service.start()
        self.registry.sync()
        self.fleet.load()
        self._remote.resume()
        self.dispatcher.recover()

    def _prune(self) -> float:
        """Delete what is too old to keep, a little at a time."""
        if self.core.prune():
            return 1
        self.routines.prune()
        self.uploads.prune()
        return _SECONDS_BETWEEN_PRUNINGS

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """If one of the background tasks fails, so does this: half a server would only seem to work."""
        parts = (self.dispatcher, self.delegation, self.roster, self.registry, self._delivery)
        # These act in the world by themselves, so a restored copy must not run them beside its original.
        outward = (self._clock, self.fleet, self.channels, self._messengers, self.notifications)
        try:
            self._start()
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(part.run()) for part in (*parts, Poller(self._prune))]
                tasks += [group.create_task(self.standby.then(part.run)) for part in outward]
                yield
                for task in tasks:
                    task.cancel()
        finally:
            await self.dispatcher.close()
            await self._history.close()
            await self.fleet.close()
            await self.starter.close()
