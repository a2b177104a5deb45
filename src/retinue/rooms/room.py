"""Rooms on disk. A room's id is that of its chat, and each member has a chat of its own for it."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass, field
from enum import StrEnum

from ..checks import comparable
from ..errors import NotFound
from ..identifiers import ROOM_PREFIX, ChatId
from ..store.database import to_json
from ..store.events import EventType
from ..store.tables import parse
from ..turns.chats import Chat, LastMessage
from ..turns.core import Core
from ..turns.states import Reason, State
from .speaking_order import SpeakingOrder


@dataclass
class Room:
    name: str
    members: list[str]
    id: ChatId = field(default_factory=lambda: ChatId(ROOM_PREFIX + secrets.token_hex(4)))
    max_rounds: int = 3
    max_messages: int = 10
    held: list[str] = field(default_factory=list)
    read_up_to: dict[str, int] = field(default_factory=dict)  # The newest entry that each member has read.
    turns: dict[str, str] = field(default_factory=dict)  # Each member's newest turn.
    order: SpeakingOrder = field(default_factory=SpeakingOrder)

    def chat_of(self, member: str) -> ChatId:
        """The member's own chat for this room."""
        return ChatId.of_member(member, self.id)

    def set_members(self, members: list[str]) -> None:
        self.order.drop(name for name in self.members if name not in members)
        self.members, self.held = members, [name for name in self.held if name in members]

    def rename_member(self, old: str, new: str) -> None:
        self.order.rename(old, new)
        for names in (self.members, self.held):
            names[:] = [new if name == old else name for name in names]
        if old in self.read_up_to:
            self.read_up_to[new] = self.read_up_to.pop(old)
        if old in self.turns:
            self.turns[new] = self.turns.pop(old)

    def knows(self, bot: str) -> bool:
        """Whether the bot is a member, or has been one."""
        return bot in self.members or bot in self.read_up_to or bot in self.turns


class MemberState(StrEnum):
    """Why a member speaks or is silent."""

    WAITING = "waiting"
    RUNNING = "running"
    QUEUED = "queued"
    CAPPED = "capped"
    HELD = "held"
    OVER_BUDGET = "over_budget"
    NOT_ADDRESSED = "not_addressed"
    REPLIED = "replied"
    PASSED = "passed"
    STOPPED = "stopped"
    FAILED = "failed"


_BUSIEST_FIRST = (MemberState.WAITING, MemberState.RUNNING, MemberState.QUEUED, MemberState.CAPPED)


@dataclass(frozen=True)
class Member:
    name: str
    state: MemberState
    detail: str = ""
    turn: str | None = None


@dataclass(frozen=True)
class RoomView:
    id: ChatId
    name: str
    max_rounds: int
    max_messages: int
    members: list[Member]
    activity: str  # The state of its busiest member, or idle.
    request: str
    unread: int
    last: LastMessage | None


@dataclass(frozen=True)
class RoomRemoved:
    id: ChatId


ROOM_CHANGED = EventType[RoomView]("room")
ROOM_REMOVED = EventType[RoomRemoved]("room.removed")


class Rooms:
    def __init__(self, core: Core) -> None:
        self._core, self._db = core, core.db

    def all(self) -> list[Room]:
        return [parse(Room, json.loads(data)) for data in self._db.column("SELECT data FROM rooms")]

    def get(self, id: str | None) -> Room | None:
        data = id and self._db.value("SELECT data FROM rooms WHERE id = ?", id)
        return parse(Room, json.loads(data)) if data else None

    def named(self, name: str) -> Room | None:
        names, wanted = self._db.rows("SELECT id, json_extract(data, '$.name') FROM rooms"), comparable(name)
        return next((self.get(id) for id, known in names if comparable(known) == wanted), None)

    def find(self, typed: str) -> Room:
        if room := self.get(typed) or self.named(typed):
            return room
        raise NotFound(
            f"There is no room {typed!r}. `retinue rooms` lists them; `retinue room new` makes one."
        )

    def save(self, room: Room) -> None:
        with self._db.transaction():
            self._core.chats.ensure(room.id, "")
            self._db.insert("rooms", {"id": room.id, "data": to_json(room)}, replace=True)
            self._core.events.emit(ROOM_CHANGED, self.view(room))

    def remove(self, room: Room) -> None:
        """Delete a room with all that was said in it, also in its members' sessions."""
        core = self._core
        with self._db.transaction():
            self._db.run("DELETE FROM rooms WHERE id = ?", room.id)
            core.events.emit(ROOM_REMOVED, RoomRemoved(room.id))
            core.delete_chats([room.id, *(chat.id for chat in core.chats.of_members(room.id))])

    def view(self, room: Room) -> RoomView:
        return self._view(room, self._core.chats.get(room.id))

    def views(self) -> list[RoomView]:
        rooms = self.all()
        chats = self._core.chats.by_id([room.id for room in rooms])
        return [self._view(room, chats[room.id]) for room in rooms]

    def _view(self, room: Room, chat: Chat) -> RoomView:
        members = [self._member(room, name) for name in room.members]
        states = {member.state for member in members}
        activity = next((state for state in _BUSIEST_FIRST if state in states), "idle")
        caps = room.max_rounds, room.max_messages
        return RoomView(
            room.id, room.name, *caps, members, activity, room.order.cause, chat.unread, chat.last
        )

    def _member(self, room: Room, name: str) -> Member:
        if name in room.held:
            return Member(name, MemberState.HELD, "It stays quiet until you mention it.")
        if name in room.order.capped:
            return Member(
                name, MemberState.CAPPED, "The room reached its limit. Choose Continue to let this bot speak."
            )
        turn = self._core.turns.find(room.turns[name]) if name in room.turns else None
        if turn and turn.is_open:
            state = MemberState.OVER_BUDGET if turn.reason is Reason.BUDGET else MemberState(turn.state)
        elif name in room.order.owed:
            return Member(name, MemberState.QUEUED, "Waiting for its turn.")
        elif name in room.order.stopped:
            return Member(name, MemberState.STOPPED, "Stopped before its turn.")
        elif not turn or not (name in room.order.heard or turn.request == room.order.cause):
            return Member(name, MemberState.NOT_ADDRESSED)
        elif turn.state is State.DONE:
            state = MemberState.REPLIED if turn.reply or name in room.order.replied else MemberState.PASSED
        else:
            state = MemberState.STOPPED if turn.state is State.STOPPED else MemberState.FAILED
        return Member(name, state, turn.detail, turn.id)
