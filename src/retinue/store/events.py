"""Typed events, and the numbered log of them that clients follow."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from ..waiting import set_within
from .database import IN_LIST, Database, to_json

T = TypeVar("T")
KEPT = 20_000
_BACKLOG = 5_000


@dataclass(frozen=True, eq=False)
class Signal(Generic[T]):
    """A kind of event that only listeners in this process hear. `T` is what it carries."""


@dataclass(frozen=True, eq=False)
class EventType(Signal[T]):
    """A kind of event that clients hear too, under its `name`. `show` gives what they are sent."""

    name: str
    show: Callable[[T], object] = lambda data: data

    def event(self, data: T, seq: int | None = None) -> Event:
        return Event(self.name, to_json(self.show(data)), seq)


@dataclass(frozen=True)
class Event:
    """An event as clients get it. `data` is JSON, and `seq` is None for one that is not logged."""

    type: str
    data: str = "{}"
    seq: int | None = None


@dataclass(frozen=True)
class Empty:
    """An event, or an answer, that carries nothing."""


@dataclass(frozen=True)
class Problem:
    """What is wrong with the whole server for now. It is empty once that has passed."""

    problem: str


RESET = EventType[Empty]("reset")
STORAGE = EventType[Problem]("storage")


class Follower:
    """One client's place in the log."""

    def __init__(self) -> None:
        self.ended = False
        self._events: list[Event] = []
        self._ready = asyncio.Event()

    def send(self, event: Event) -> None:
        if len(self._events) >= _BACKLOG:
            self.end()  # A client this far behind reconnects and catches up from the database.
        elif not self.ended:
            self._events.append(event)
            self._ready.set()

    def end(self) -> None:
        self.ended, self._events = True, []
        self._ready.set()

    async def take(self, seconds: float) -> list[Event]:
        await set_within(self._ready, seconds)
        self._ready.clear()
        events, self._events = self._events, []
        return events


class Events:
    """Tells listeners and clients what has changed."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._listeners: dict[Signal[Any], list[Callable[[Any], object]]] = defaultdict(list)
        self.followers: set[Follower] = set()
        self.standing: dict[str, Event] = {}  # What each client is told as it connects.
        db.on_problem(partial(self.show_problem, STORAGE))

    @property
    def seq(self) -> int:
        """The number of the newest event."""
        return int(self._db.value("SELECT coalesce(max(seq), 0) FROM events"))

    def on(self, type: Signal[T], listener: Callable[[T], object]) -> None:
        """Call `listener` inside the transaction of each such event, so that its changes commit with it."""
        self._listeners[type].append(listener)

    def after(self, types: Collection[Signal[Any]], listener: Callable[[], object]) -> None:
        """Call `listener` once after each transaction that has had any of these events."""
        for type in types:
            self.on(type, lambda _: self._db.after_commit(listener))

    def emit(self, type: Signal[T], data: T) -> None:
        with self._db.transaction():
            if isinstance(type, EventType):
                self._log(type.event(data))
            for listener in self._listeners[type]:
                listener(data)

    def _log(self, event: Event) -> None:
        seq = self._db.insert("events", {"type": event.type, "data": event.data})
        if seq % 1000 == 0:
            self._db.run("DELETE FROM events WHERE seq <= ?", seq - KEPT)
        self._db.after_commit(partial(self._send, Event(event.type, event.data, seq)))

    def flash(self, type: EventType[T], data: T) -> None:
        """Tell the clients that are connected now something that a later event will replace."""
        if self.followers:
            self._db.after_commit(partial(self._send, type.event(data)))

    def show_problem(self, type: EventType[Problem], problem: str) -> None:
        """Tell clients of a problem, also those that connect later, until an empty one ends it."""
        if problem:
            self.standing[type.name] = type.event(Problem(problem))
        elif type.name in self.standing:
            del self.standing[type.name]
        else:
            return
        self.flash(type, Problem(problem))

    def _send(self, event: Event) -> None:
        for follower in self.followers:
            follower.send(event)

    def erase(self) -> None:
        """Empty the log, because it repeats text that has been deleted. Clients fetch everything again."""
        with self._db.transaction():
            self._db.run("DELETE FROM events")
            self.emit(RESET, Empty())
            self._db.after_commit(self._db.truncate_log)

    def since(self, seq: int) -> list[Event]:
        """The events after `seq`, or a `reset` if they are no longer all here."""
        oldest = self._db.value("SELECT coalesce(min(seq), 1) FROM events")
        if not oldest - 1 <= seq <= self.seq:
            return [RESET.event(Empty(), self.seq)]
        return self._read("seq > ?", seq)

    def of_types(self, types: Collection[EventType[Any]], after: int) -> list[Event]:
        return self._read(f"seq > ? AND type {IN_LIST}", after, to_json([type.name for type in types]))

    def _read(self, condition: str, *values: object) -> list[Event]:
        sql = f"SELECT type, data, seq FROM events WHERE {condition} ORDER BY seq"
        return [Event(*row) for row in self._db.rows(sql, *values)]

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
