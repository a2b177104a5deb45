"""Routes for rooms. Reading one, posting to it and stopping it are the chat routes, with the room's id."""

from __future__ import annotations

from dataclasses import dataclass

from fastapi import APIRouter

from ..store.events import Empty, Events
from .discussion import Discussion
from .room import Rooms, RoomView
from .service import NewRoom, RoomEdit, RoomService


@dataclass(frozen=True)
class RoomList:
    rooms: list[RoomView]
    seq: int


@dataclass(frozen=True)
class LogPosition:
    """Where to follow the event log from, to see what comes of an action."""

    seq: int


def add_routes(
    api: APIRouter, events: Events, rooms: Rooms, service: RoomService, discussion: Discussion
) -> None:
    @api.get("/rooms")
    async def list_rooms() -> RoomList:
        return RoomList(rooms.views(), events.seq)

    @api.post("/rooms", status_code=201)
    async def create_room(form: NewRoom) -> RoomView:
        return rooms.view(service.create(form))

    @api.get("/rooms/{name}")
    async def show_room(name: str) -> RoomView:
        return rooms.view(rooms.find(name))

    @api.patch("/rooms/{name}")
    async def edit_room(name: str, form: RoomEdit) -> RoomView:
        return rooms.view(await service.edit(rooms.find(name), form))

    @api.delete("/rooms/{name}")
    async def disband_room(name: str) -> Empty:
        await service.disband(rooms.find(name))
        return Empty()

    @api.post("/rooms/{name}/continue")
    async def continue_room(name: str) -> LogPosition:
        position = LogPosition(events.seq)
        discussion.lift_cap(rooms.find(name))
        return position
