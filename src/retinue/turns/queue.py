"""Turns on disk. Every change of a turn commits with its event."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

from ..errors import Conflict, NotFound
from ..hermes.documents import as_text
from ..store.database import Database
from ..store.events import Events
from .hooks import Hooks
from .requests import HOLDS, Requests
from .states import OPEN, RETRYABLE, STARTED
from .turn import OUTGOING, REMOTE, ROUTINE, UNQUEUED, Turn, check_length, is_remote

_COLUMNS = ", ".join(field.name for field in fields(Turn))


class Queue:
    def __init__(self, db: Database, events: Events, requests: Requests, hooks: Hooks) -> None:
        self._db, self._events, self._requests, self._hooks = db, events, requests, hooks

    def where(self, condition: str, *values: Any) -> list[Turn]:
        rows = self._db.rows(f"SELECT {_COLUMNS} FROM turns WHERE {condition}", *values)
        return [Turn(**row) for row in rows]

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
        queued = f"FROM turns WHERE state = 'queued' AND kind NOT IN {UNQUEUED}"
        return self.where(f"seq IN (SELECT min(seq) {queued} GROUP BY chat) ORDER BY 1")

    def last_started(self, chat: str) -> Turn | None:
        newest = "chat = ? AND started IS NOT NULL AND kind != ? ORDER BY seq DESC LIMIT 1"
        found = self.where(newest, chat, ROUTINE)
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
        id: str | None = None,
        data: dict[str, Any] | None = None,
        notes: dict[str, Any] | None = None,
        limited: bool = True,
        left: tuple[int | None, int | None] = (None, None),
    ) -> Turn:
        """Queue a turn, as part of the request of its `cause`. A `key` seen before returns its turn.

        `notes` join its `data`, but not that of a retry.
        `left` is what a request from another machine has left of its limits on hops and turns.
        """
        check_length(text)
        with self._db.transaction():
            if key and (known := self.where("key = ?", key)):
                return known[0]
            id, now = id or secrets.token_hex(6), time.time()
            request = cause.request if cause else id
            hops = cause.hops + 1 if cause else self._requests.begin(id, now, *left)
            given, notes = dict(data or {}), dict(notes or {})
            if is_remote(author) or (cause and cause.data.get("supervised")):
                given["supervised"] = True
            if cause and "guest" in cause.data:  # The machine that follows this request.
                notes["guest"] = cause.data["guest"]
            row = {
                "id": id,
                "bot": bot,
                "chat": chat,
                "kind": kind,
                "author": author,
                "text": as_text(text),
                "parent": cause and cause.id,
                "request": request,
                "hops": hops,
                "key": key,
                "data": given | notes,
                "given": given,
                "created": now,
            }
            self._db.insert("turns", row | self._admission(request, hops, limited and kind != OUTGOING))
            self._events.emit("turn", vars(self.get(id)))
            return self.get(id)  # A listener may have said why it waits.

    def _admission(self, request: str, hops: int, limited: bool) -> dict[str, Any]:
        if self._requests.is_stopped(request):
            return {"state": "stopped", "reason": "stopped", "detail": "Stopped.", "finished": time.time()}
        if limited and (hold := self._requests.hold(request, hops)):
            return {"state": "held", "reason": hold, "detail": HOLDS[hold]}
        return {"state": "queued", "reason": "", "detail": ""}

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
            remedy = "Use `retinue routine run`" if turn.kind == ROUTINE else "Send a new message"
            raise Conflict(f"That turn is {turn.state} and cannot be retried. {remedy}.")
        with self._db.transaction():
            given = self._db.scalar("SELECT given FROM turns WHERE id = ?", id)
            message = turn.bot, turn.chat, turn.kind, turn.author, turn.text
            again = self.add(*message, key=f"retry/{id}", data=given, notes=notes | {"retry_of": id})
            self.update(id, note={"retry": again.id})
            return again

    def _held(self, request: str) -> list[Turn]:
        return self.in_states(["held"], f"request = ? AND reason IN {tuple(HOLDS)}", request)

    def carry_on(self, request: str, *, past_share: bool = True) -> None:
        """Give a request that reached its limit as much again, and queue what it held."""
        with self._db.transaction():
            if not (held := self._held(request)):
                raise Conflict("Nothing in that request is held at its limit. See `retinue status`.")
            self._requests.allow_again(request, past_share=past_share)
            for turn in held:
                if turn.kind == REMOTE:
                    self.update(turn.id, state="queued", reason="", detail="")
            self.readmit(request)

    def readmit(self, request: str) -> None:
        """Queue the held turns that fit the request's limits now. Another machine judges by its own."""
        with self._db.transaction():
            for turn in self._held(request):
                if turn.kind != REMOTE:
                    self.update(turn.id, **self._admission(request, turn.hops, True))
                elif turn.data.get("short"):
                    self.update(turn.id, **self._admission(request, 0, True))

    def cancel(self, request: str) -> None:
        """Nothing more of this request will start. The dispatcher ends what has."""
        with self._db.transaction():
            self._requests.stop(request)
            self.skip(self.in_states(OPEN, "request = ?", request))

    def skip(self, turns: Collection[Turn]) -> None:
        """Stop those of the turns that have not started."""
        with self._db.transaction():
            for turn in turns:
                if turn.state not in STARTED and turn.kind not in (REMOTE, ROUTINE):
                    self.finish(turn.id, "stopped", "stopped", "Stopped.")
