"""Turns on disk. Every change of a turn commits with its event."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ..errors import Conflict, NotFound, TooLarge
from ..store.database import Database
from ..store.events import Events
from ..store.settings import Settings
from .hooks import Hooks
from .turn import MAX_TEXT, OPEN, OUTGOING, REMOTE, RETRYABLE, STARTED, Turn, is_remote

_LIMIT = "This request has reached its limit on bot messages. Continue lets it go on."
_OF_ONE_RUN = (
    "retried",
    "retry",
    "answered",
    "approved",
    "late_answers",
    "position",
    "guest",
    "away",
    "rewoken",
)
# What a turn passes on to those that it causes.
_INHERITED = ("guest", "supervised")


class Queue:
    def __init__(self, db: Database, events: Events, settings: Settings, hooks: Hooks) -> None:
        self._db, self._events, self._settings, self._hooks = db, events, settings, hooks

    def where(self, condition: str, *values: Any) -> list[Turn]:
        return [Turn(**row) for row in self._db.rows(f"SELECT * FROM turns WHERE {condition}", *values)]

    def get(self, id: str) -> Turn:
        for turn in self.where("id = ?", id):
            return turn
        raise NotFound(f"There is no turn {id!r}. `retinue status` lists the unfinished ones.")

    def in_states(self, states: Collection[str], condition: str = "1", *values: Any) -> list[Turn]:
        among = "state IN (SELECT value FROM json_each(?))"
        return self.where(f"{among} AND {condition} ORDER BY +seq", json.dumps(list(states)), *values)

    def related(self, ids: Collection[str | None]) -> list[Turn]:
        """Those turns, and the ones that they caused."""
        among = "IN (SELECT value FROM json_each(?1))"
        return self.where(f"id {among} OR parent {among}", json.dumps(list(ids)))

    def heads(self) -> list[Turn]:
        """The next queued turn of each chat, oldest first."""
        queued = "FROM turns WHERE state = 'queued' AND kind NOT IN (?, ?)"
        return self.where(f"seq IN (SELECT min(seq) {queued} GROUP BY chat) ORDER BY 1", REMOTE, OUTGOING)

    def last_started(self, chat: str) -> Turn | None:
        found = self.where("chat = ? AND started IS NOT NULL ORDER BY seq DESC LIMIT 1", chat)
        return found[0] if found else None

    def add(
        self,
        bot: str,
        chat: str,
        kind: str,
        author: str,
        text: str,
        *,
        cause: Turn | None = None,
        key: str | None = None,
        data: dict[str, Any] | None = None,
        limited: bool = True,
        left: tuple[int | None, int | None] = (None, None),
    ) -> Turn:
        """Queue a turn, as part of the request of its `cause`. A `key` seen before returns its turn.

        `left` is what a request from another machine has left of its limits on hops and turns.
        """
        if len(text) > MAX_TEXT:
            raise TooLarge(f"A message holds at most {MAX_TEXT:,} characters. Send the rest as a file.")
        with self._db.transaction():
            if key and (known := self.where("key = ?", key)):
                return known[0]
            id, now = secrets.token_hex(6), time.time()
            request, hops = (cause.request, cause.hops + 1) if cause else (id, self._begin(id, now, *left))
            inherited = {name: cause.data[name] for name in _INHERITED if cause and name in cause.data}
            if is_remote(author):
                inherited["supervised"] = True
            row = {
                "id": id,
                "bot": bot,
                "chat": chat,
                "kind": kind,
                "author": author,
                # JSON can carry half a surrogate pair, which is not text.
                "text": text.encode(errors="replace").decode(),
                "parent": cause and cause.id,
                "request": request,
                "hops": hops,
                "key": key,
                "data": (data or {}) | inherited,
                "created": now,
            }
            self._db.insert("turns", row | self._admission(request, hops, limited))
            self._events.emit("turn", vars(self.get(id)))
            return self.get(id)  # A listener may have said why it waits.

    def _begin(self, request: str, now: float, hops_left: int | None, turns_left: int | None) -> int:
        """Returns the hops of the request's first turn. The stricter machine's limits hold."""
        limits = self._settings.now
        before = 0 if turns_left is None else max(0, limits.max_turns - turns_left - 1)
        self._db.insert("requests", {"id": request, "created": now, "turns_before": before})
        return 0 if hops_left is None else max(0, limits.max_hops - hops_left)

    def allowances(self, request: str) -> int:
        return int(self._db.scalar("SELECT allowances FROM requests WHERE id = ?", request))

    def left(self, request: str, hops: int) -> tuple[int, int]:
        """How many more hops, and how many more turns, the request may have. Negative if it is past that."""
        row = self._db.rows("SELECT allowances, turns_before FROM requests WHERE id = ?", request)[0]
        turns = row["turns_before"] + self._db.scalar("SELECT count(*) FROM turns WHERE request = ?", request)
        limits = self._settings.now
        return limits.max_hops * row["allowances"] - hops, limits.max_turns * row["allowances"] - turns

    def _admission(self, request: str, hops: int, limited: bool) -> dict[str, Any]:
        if self.is_stopped(request):
            return {"state": "stopped", "reason": "stopped", "detail": "Stopped.", "finished": time.time()}
        if limited:
            hops_left, turns_left = self.left(request, hops)
            if hops_left < 0 or turns_left <= 0:
                return {"state": "held", "reason": "limit", "detail": _LIMIT}
        return {"state": "queued"}

    def is_stopped(self, request: str) -> bool:
        return bool(self._db.scalar("SELECT stopped FROM requests WHERE id = ?", request))

    def update(self, id: str, *, note: dict[str, Any] | None = None, **changes: Any) -> Turn:
        """Change a turn's columns, and merge `note` into its data."""
        turn = self.get(id)
        if note:
            changes["data"] = turn.data | note
        if (changed := replace(turn, **changes)) != turn:
            with self._db.transaction():
                self._db.update("turns", id, changes)
                self._events.emit("turn", vars(changed))
        return changed

    def finish(self, id: str, state: str, reason: str = "", detail: str = "", reply: str = "") -> None:
        """End a turn, unless it has ended."""
        with self._db.transaction():
            if self.get(id).state in OPEN:
                turn = self.update(
                    id, state=state, reason=reason, detail=detail, reply=reply, finished=time.time()
                )
                for hook in self._hooks.finished:
                    hook(turn)

    def retry(self, id: str, **notes: Any) -> Turn:
        """Run an ended turn again, as a request of its own. Asking twice runs it once."""
        turn = self.get(id)
        if turn.state not in RETRYABLE or turn.kind not in (*self._hooks.prompts, "compact"):
            raise Conflict(f"That turn is {turn.state} and cannot be retried. Send a new message.")
        with self._db.transaction():
            data = {name: value for name, value in turn.data.items() if name not in _OF_ONE_RUN}
            data |= notes | {"retry_of": id}
            again = self.add(
                turn.bot, turn.chat, turn.kind, turn.author, turn.text, key=f"retry/{id}", data=data
            )
            self.update(id, note={"retry": again.id})
            return again

    def carry_on(self, request: str) -> list[Turn]:
        """Give a request that reached its limit as much again, and queue what it held."""
        with self._db.transaction():
            if not (held := self.in_states(["held"], "request = ? AND reason = 'limit'", request)):
                raise Conflict("Nothing in that request is held at its limit. See `retinue status`.")
            self._db.run("UPDATE requests SET allowances = allowances + 1 WHERE id = ?", request)
            return [self.update(turn.id, state="queued", reason="", detail="") for turn in held]

    def cancel(self, request: str) -> None:
        """Nothing more of this request will start. The dispatcher ends what has."""
        with self._db.transaction():
            self._db.update("requests", request, {"stopped": 1})
            self.skip(self.in_states(OPEN, "request = ?", request))

    def skip(self, turns: Collection[Turn]) -> None:
        """Stop those of the turns that have not started."""
        with self._db.transaction():
            for turn in turns:
                if turn.state not in STARTED and turn.kind != REMOTE:
                    self.finish(turn.id, "stopped", "stopped", "Stopped.")
