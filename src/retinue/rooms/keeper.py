"""Making, changing and disbanding rooms."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ..checks import matching
from ..errors import Conflict, RetinueError
from ..messaging.directory import Directory
from ..store.database import Row
from ..turns.core import Core
from .discussion import Discussion
from .room import Room, Rooms

Name = Annotated[
    str,
    Field(min_length=1, max_length=100),
    matching(r"[^/]*", "A room's name cannot hold a slash. Choose another."),
]


class RoomEdit(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: Name | None = None
    members: list[str] | None = None
    max_rounds: int | None = Field(None, ge=1, le=20)
    max_messages: int | None = Field(None, ge=1, le=100)


class NewRoom(RoomEdit):
    name: Name
    members: list[str]


class Keeper:
    def __init__(self, core: Core, rooms: Rooms, directory: Directory, discussion: Discussion) -> None:
        self._rooms, self._directory, self._discussion = rooms, directory, discussion
        core.events.on("bot.removed", self._unseat)

    def create(self, form: NewRoom) -> Room:
        return self._apply(Room(form.name, []), form)

    async def edit(self, room: Room, form: RoomEdit) -> Room:
        before = room.members
        self._apply(room, form)
        await self._discussion.silence(room, [name for name in before if name not in room.members])
        return self._rooms.find(room.id)

    async def disband(self, room: Room) -> None:
        await self._discussion.stop(room)
        self._rooms.remove(room)

    def _apply(self, room: Room, form: RoomEdit) -> Room:
        if form.name:
            if (other := self._rooms.named(form.name)) and other.id != room.id:
                raise Conflict(f"There is already a room named {other.name!r}. Choose another name.")
            room.name = " ".join(form.name.split())
        if form.members is not None:
            members = list(dict.fromkeys(map(self._directory.resolve, form.members)))
            if not 2 <= len(members) <= 6:
                raise RetinueError(f"A room holds 2 to 6 bots, not {len(members)}. Name others.")
            self._seat(room, members)
        room.max_rounds = form.max_rounds or room.max_rounds
        room.max_messages = form.max_messages or room.max_messages
        self._rooms.save(room)
        return room

    def _seat(self, room: Room, members: list[str]) -> None:
        room.floor.drop(name for name in room.members if name not in members)
        room.members, room.held = members, [name for name in room.held if name in members]

    def _unseat(self, bot: Row) -> None:
        for room in self._rooms.all():
            if bot["name"] in room.members:
                self._seat(room, [name for name in room.members if name != bot["name"]])
                room.seen.pop(bot["name"], None)
                self._rooms.save(room)
