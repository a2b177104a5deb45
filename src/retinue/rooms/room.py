"""Rooms on disk. A room's id is that of its chat, and each member has a chat of its own for it."""

from __future__ import annotations

import secrets
from dataclasses import asdict, dataclass, field

from ..checks import comparable
from ..errors import NotFound
from ..store.database import Row
from ..turns.core import Core
from ..turns.states import OPEN
from .floor import Floor

PREFIX = "room:"


@dataclass
class Room:
    name: str
    members: list[str]
    id: str = field(default_factory=lambda: PREFIX + secrets.token_hex(4))
    max_rounds: int = 3
    max_messages: int = 10
    held: list[str] = field(default_factory=list)
    seen: dict[str, int] = field(default_factory=dict)  # The newest entry that each member has read.
    turns: dict[str, str] = field(default_factory=dict)  # Each member's newest turn.
    floor: Floor = field(default_factory=Floor)

    def seat(self, member: str) -> str:
        """The member's own chat for this room."""
        return f"{member}:{self.id}"


class Rooms:
    """Events: `room` with the whole row, and `room.removed`."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def all(self, condition: str = "1", *values: object) -> list[Room]:
        rows = self._core.db.rows(f"SELECT data FROM rooms WHERE {condition}", *values)
        return [Room(**row["data"] | {"floor": Floor(**row["data"]["floor"])}) for row in rows]

    def get(self, id: str) -> Room | None:
        return next(iter(self.all("id = ?", id)), None)

    def named(self, name: str) -> Room | None:
        names = self._core.db.rows("SELECT id, json_extract(data, '$.name') AS name FROM rooms")
        wanted = comparable(name)
        return next((self.get(row["id"]) for row in names if comparable(row["name"]) == wanted), None)

    def find(self, typed: str) -> Room:
        if room := self.get(typed) or self.named(typed):
            return room
        raise NotFound(
            f"There is no room {typed!r}. `retinue rooms` lists them; `retinue room new` makes one."
        )

    def save(self, room: Room) -> None:
        with self._core.db.transaction():
            self._core.chats.ensure(room.id, "")
            self._core.db.insert("rooms", {"id": room.id, "data": asdict(room)}, replace=True)
            self._core.events.emit("room", self.row(room))

    def remove(self, room: Room) -> None:
        core = self._core
        with core.db.transaction():
            core.db.run("DELETE FROM rooms WHERE id = ?", room.id)
            core.db.run("DELETE FROM chats WHERE id = ?1 OR id LIKE '%:' || ?1", room.id)
            core.inbox.close_where("chat = ?", room.id)
            core.events.emit("room.removed", {"id": room.id})

    def row(self, room: Room) -> Row:
        chat = self._core.chats.get(room.id)
        members = [{"name": name} | self._standing(room, name) for name in room.members]
        states = {member["state"] for member in members}
        activity = next((s for s in ("waiting", "running", "queued", "capped") if s in states), "idle")
        fields = {name: getattr(room, name) for name in ("id", "name", "max_rounds", "max_messages")}
        shown = {"members": members, "activity": activity, "request": room.floor.cause}
        return fields | shown | {"unread": chat["unread"], "last": chat["last"]}

    def _standing(self, room: Room, name: str) -> Row:
        """Why a member speaks or is silent."""
        turn = self._core.queue.get(room.turns[name]) if name in room.turns else None
        if name in room.held:
            return {"state": "held", "detail": "Held until you address it.", "turn": None}
        if name in room.floor.capped:
            return {
                "state": "capped",
                "detail": "The room reached its cap. Continue lets it speak.",
                "turn": None,
            }
        if turn and turn.state in OPEN:
            state = "over_budget" if turn.reason == "budget" else turn.state
        elif name in room.floor.owed:
            return {"state": "queued", "detail": "Waits for its turn.", "turn": None}
        elif not turn or turn.request != room.floor.cause:
            return {"state": "not_addressed", "detail": "", "turn": None}
        elif turn.state == "done":
            state = "replied" if turn.reply else "passed"
        else:
            state = "stopped" if turn.state == "stopped" else "failed"
        return {"state": state, "detail": turn.detail, "turn": turn.id}
