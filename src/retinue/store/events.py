"""The numbered event log that clients follow."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ..waiting import set_within
from .database import Database, Row

KEPT = 20_000
_BACKLOG = 5_000


class Follower:
    """One client's place in the log."""

    def __init__(self) -> None:
        self.ended = False
        self._events: list[Row] = []
        self._ready = asyncio.Event()

    def send(self, event: Row) -> None:
        if len(self._events) >= _BACKLOG:
            self.end()  # A client this far behind reconnects and catches up from the database.
        elif not self.ended:
            self._events.append(event)
            self._ready.set()

    def end(self) -> None:
        self.ended, self._events = True, []
        self._ready.set()

    async def take(self, seconds: float) -> list[Row]:
        await set_within(self._ready, seconds)
        self._ready.clear()
        events, self._events = self._events, []
        return events


class Events:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._listeners: dict[str, list[Callable[[Row], object]]] = defaultdict(list)
        self.followers: set[Follower] = set()

    @property
    def seq(self) -> int:
        return int(self._db.scalar("SELECT coalesce(max(seq), 0) FROM events"))

    def on(self, type: str, listener: Callable[[Row], object]) -> None:
        """Call `listener` inside the transaction of each such event."""
        self._listeners[type].append(listener)

    def emit(self, type: str, data: Row) -> None:
        with self._db.transaction():
            seq = self._db.insert("events", {"type": type, "data": data})
            if seq % 1000 == 0:
                self._db.run("DELETE FROM events WHERE seq <= ?", seq - KEPT)
            self._db.after_commit(partial(self._send, {"seq": seq, "type": type, "data": data}))
            for listener in self._listeners[type]:
                listener(data)

    def flash(self, type: str, data: Row) -> None:
        """Tell the clients that are here now something that a later event will replace."""
        self._db.after_commit(partial(self._send, {"type": type, "data": data}))

    def _send(self, event: Row) -> None:
        for follower in self.followers:
            follower.send(event)

    def since(self, seq: int) -> list[Row]:
        """The events after `seq`, or a `reset` if they are no longer all here."""
        oldest = self._db.scalar("SELECT coalesce(min(seq), 1) FROM events")
        if not oldest - 1 <= seq <= self.seq:
            return [{"seq": self.seq, "type": "reset", "data": {}}]
        return self._db.rows("SELECT * FROM events WHERE seq > ? ORDER BY seq", seq)

    @contextmanager
    def follow(self) -> Iterator[Follower]:
        follower = Follower()
        self.followers.add(follower)
        try:
            yield follower
        finally:
            self.followers.remove(follower)

    def end_streams(self) -> None:
        for follower in self.followers:
            follower.end()
