"""Making, changing and disbanding rooms."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ..bots.directory import Directory
from ..bots.roster import Roster
from ..checks import matching
from ..errors import Conflict, RetinueError
from ..text import one_line
from ..turns.core import BOT_REMOVED, BOT_RENAMED, BotRemoved, BotRenamed, Core
from ..turns.dispatcher import Dispatcher
from .discussion import Discussion
from .room import Room, Rooms

Name = Annotated[
    str,
    Field(min_length=1, max_length=100),
    matching(r"[^/]*", "A room's name cannot contain a slash. Choose another."),
]


class RoomEdit(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: Name | None = None
    members: list[str] | None = None
    remove: list[str] = Field([], description="Members to take out, by their exact names")
    add: list[str] = Field([], description="Bots to put last, after `remove` is applied")
    max_rounds: int | None = Field(None, ge=1, le=20)
    max_messages: int | None = Field(None, ge=1, le=100)


class NewRoom(RoomEdit):
    name: Name
    members: list[str]


class RoomService:
    def __init__(
        self,
        core: Core,
        rooms: Rooms,
        roster: Roster,
        directory: Directory,
        discussion: Discussion,
        dispatcher: Dispatcher,
    ) -> None:
        self._rooms, self._roster, self._directory = rooms, roster, directory
        self._discussion, self._dispatcher, self._entries = discussion, dispatcher, core.entries
        core.events.on(BOT_REMOVED, self._remove_member)
        core.events.on(BOT_RENAMED, self._rename_member)

    def start(self) -> None:
        for room in self._rooms.all():
            self._mark_members(room)

    def _mark_members(self, room: Room) -> None:
        for name in room.members:
            self._roster.mark(name)

    def create(self, form: NewRoom) -> Room:
        return self._apply(Room(form.name, []), form)

    async def edit(self, room: Room, form: RoomEdit) -> Room:
        before = room.members
        self._apply(room, form)
        await self._discussion.stop_members(room, [name for name in before if name not in room.members])
        return self._rooms.find(room.id)

    async def disband(self, room: Room) -> None:
        await self._discussion.stop(room)
        self._rooms.remove(room)
        await self._dispatcher.sessions_deleted()

    def _apply(self, room: Room, form: RoomEdit) -> Room:
        if form.name:
            if (other := self._rooms.named(form.name)) and other.id != room.id:
                raise Conflict(f"There is already a room named {other.name!r}. Choose another name.")
            room.name = one_line(form.name)
        if form.members is not None or form.add or form.remove:
            named = room.members if form.members is None else map(self._directory.resolve, form.members)
            kept = [name for name in named if name not in form.remove]
            members: list[str] = list(dict.fromkeys([*kept, *map(self._directory.resolve, form.add)]))
            if not 2 <= len(members) <= 6:
                raise RetinueError(f"A room holds 2 to 6 bots, not {len(members)}. Name others.")
            room.set_members(members)
        room.max_rounds = form.max_rounds or room.max_rounds
        room.max_messages = form.max_messages or room.max_messages
        self._rooms.save(room)
        self._mark_members(room)
        return room

    def _remove_member(self, bot: BotRemoved) -> None:
        for room in self._rooms.all():
            if bot.name in room.members:
                self._entries.add_notice(
                    room.id, f"{bot.name} is no longer on the team, and has left this room."
                )
            if room.knows(bot.name):
                room.set_members([name for name in room.members if name != bot.name])
                if not bot.name.is_remote:  # What a remote member said keeps the room supervised.
                    room.read_up_to.pop(bot.name, None)
                room.turns.pop(bot.name, None)
                self._rooms.save(room)

    def _rename_member(self, bot: BotRenamed) -> None:
        for room in self._rooms.all():
            if room.knows(bot.old):
                room.rename_member(bot.old, bot.new)
                self._rooms.save(room)
