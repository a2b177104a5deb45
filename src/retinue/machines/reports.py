"""What this machine tells the others. A message key sees the bots' names and its own messages' answers."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ..bots.roster import Roster
from ..hermes.rpc import Params
from ..store.database import Row
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.states import OPEN, STARTED
from ..turns.turn import OUTGOING, ROUTINE, Turn
from ..waiting import set_within
from .guests import GUEST, letter_of
from .keys import Guest
from .protocol import HISTORY, SECONDS_BETWEEN_PINGS

_PUBLIC = ("name", "title", "description", "activity", "awake")
_SECONDS_BETWEEN_WORDS = 0.1
_SECONDS_BETWEEN_ROSTERS = 0.25
_PREVIEW = 200
# Without a manage key: a guest's own message, and what the bot says to it in that request.
_ENTRIES = f"""
    SELECT entries.*, iif(instr(turns.key, ?1) = 1, substr(turns.key, length(?1) + 1), NULL) AS letter
    FROM entries LEFT JOIN turns ON turns.id = entries.turn LEFT JOIN turns root ON root.id = turns.request
    WHERE entries.chat = ?2 AND entries.id > ?3 AND (
        ?4 OR (letter IS NOT NULL AND role != 'tool')
        OR (instr(root.key, ?1) = 1 AND root.kind = '{GUEST}' AND role = 'assistant')
    )
    ORDER BY entries.id DESC LIMIT ?5
"""
_ROUTINE_TYPES = ("routine", "routine.removed", "routine.run")
_ROUTINE_EVENTS = (
    f"SELECT type, data FROM events WHERE seq > ? AND type IN {_ROUTINE_TYPES}"
    " AND json_extract(data, '$.bot') NOT LIKE '%@%' ORDER BY seq"
)
# Who is calling now, asked anew for each frame so that a revoked key hears no more.
Caller = Callable[[], Guest | None]


def standing(core: Core, turn: Turn) -> Row:
    """A queued turn's place in its chat, and how long the turn before it has run."""
    ahead = core.queue.in_states(OPEN, "chat = ? AND seq < ? AND kind != ?", turn.chat, turn.seq, ROUTINE)
    running = [time.time() - other.started for other in ahead if other.state in STARTED and other.started]
    return {"queue_position": len(ahead), "running_seconds": round(running[0], 1) if running else None}


def _place_in_line(core: Core, turn: Turn) -> str:
    """In whole minutes, so that the words do not change with every report."""
    ahead, seconds = standing(core, turn).values()
    age = "" if seconds is None else f", behind a turn that has run for {int(seconds // 60) or 'under 1'} min"
    return f"Number {ahead} in line{age}." if ahead else ""


def _until_ping(spoke: float) -> float:
    return spoke + SECONDS_BETWEEN_PINGS - time.monotonic()


def _progress(before: list[Params], now: list[Params], previews: bool) -> Iterator[Row]:
    """The events that turn one list of a running turn's parts into the other."""
    for index, part in enumerate(now):
        old = before[index] if index < len(before) else {}
        if part["type"] == "text":
            if text := part["text"][len(old.get("text", "")) :]:
                yield {"type": "message.delta", "payload": {"text": text}}
            continue
        tool = {"tool_id": str(part["call"])}
        if not old:
            shown = {"name": str(part["name"]), "context": part["preview"] if previews else ""}
            yield {"type": "tool.start", "payload": tool | shown}
        if part["done"] and not old.get("done"):
            yield {"type": "tool.complete", "payload": tool}


class Reports:
    """Its streams are no clients of the event log: a machine that watches is not a person who does."""

    def __init__(self, core: Core, roster: Roster, dispatcher: Dispatcher) -> None:
        self._core, self._roster, self._dispatcher = core, roster, dispatcher
        self._watchers: set[asyncio.Event] = set()
        self.closed = False
        for type in ("turn", "ask", "spent", "bot", "bot.removed", "keys", *_ROUTINE_TYPES):
            core.events.on(type, lambda _: core.db.after_commit(self._changed))

    def close(self) -> None:
        """End the streams, which the server would otherwise wait for as it shuts down."""
        self.closed = True
        self._changed()

    def _changed(self) -> None:
        for watcher in self._watchers:
            watcher.set()

    @contextmanager
    def changes(self) -> Iterator[Callable[[float], Awaitable[None]]]:
        """Gives a function that waits for the next change, for at most so many seconds."""
        self._watchers.add(changed := asyncio.Event())
        try:
            yield partial(self._wait, changed)
        finally:
            self._watchers.remove(changed)

    @staticmethod
    async def _wait(changed: asyncio.Event, seconds: float) -> None:
        await set_within(changed, seconds)
        changed.clear()

    def _own_asks(self) -> list[Row]:
        return self._core.asks.open("kind != 'budget' AND json_extract(data, '$.machine') IS NULL")

    async def presence(self, caller: Caller, after: int | None) -> AsyncIterator[Row]:
        """`after` is the `seq` of the caller's last frame, so that a cut link loses it no event."""
        sent: dict[str, Row] = {}
        last, spoke, seq = None, 0.0, self._core.events.seq if after is None else after
        with self.changes() as next_change:
            while not self.closed and (guest := caller()):
                manages = "manage" in guest.scopes
                bots = {
                    name: row if manages else {field: row[field] for field in _PUBLIC}
                    for name, row in self._roster.rows.items()
                }
                turns = [self._core.queue.get(ask["turn"]) for ask in self._own_asks() if manages]
                roots = map(self._core.queue.get, sorted({turn.request for turn in turns}))
                calls = [{"request": root.id, "letter": letter_of(root, guest)} for root in roots]
                frame = {"names": list(bots), "scopes": sorted(guest.scopes - {"approve"}), "calls": calls}
                changed = [row for name, row in bots.items() if row != sent.get(name)]
                events = self._core.db.rows(_ROUTINE_EVENTS, seq) if manages else []
                seq = self._core.events.seq
                news = changed or events or frame != last
                if news or _until_ping(spoke) <= 0:
                    sent, last, spoke = bots, frame, time.monotonic()
                    yield frame | {"bots": changed, "events": events, "seq": seq} if news else {}
                await next_change(_until_ping(spoke))
                await asyncio.sleep(_SECONDS_BETWEEN_ROSTERS)

    async def request(self, caller: Caller, id: str) -> AsyncIterator[Row]:
        """Reports and progress, until nothing in the request is unfinished."""
        parts: list[Params] = []
        last, spoke = None, 0.0
        with self.changes() as next_change:
            while not self.closed and (guest := caller()):
                report = self._report(guest, id)
                run = next((run for run in self._dispatcher.runs if run.turn.id == id and run.started), None)
                before, parts = parts, run.live.snapshot["parts"] if run else parts
                frames = [report] if report != last else []
                frames += _progress(before, parts, "manage" in guest.scopes)
                if frames or _until_ping(spoke) <= 0:
                    last, spoke = report, time.monotonic()
                    for frame in frames or [{}]:
                        yield frame
                if all(step["state"] not in OPEN for step in report["turns"]):
                    return
                talking = run and report["turns"][0]["state"] == "running"
                await next_change(_SECONDS_BETWEEN_WORDS if talking else _until_ping(spoke))

    def _report(self, guest: Guest, id: str) -> Row:
        core, manages = self._core, "manage" in guest.scopes
        turns = core.queue.where("request = ? ORDER BY seq", id)
        ids = {turn.id for turn in turns}
        steps = [self._step(guest, turn, turns[0]) for turn in turns]
        asks = [ask for ask in self._own_asks() if manages and ask["turn"] in ids]
        spent = core.db.rows(
            "SELECT seq, turn, tokens, cost FROM spending WHERE request = ? AND turn != ''", id
        )
        return {"turns": steps, "asks": asks, "spent": spent, "share": core.requests.share(id)}

    def _step(self, guest: Guest, turn: Turn, root: Turn) -> Row:
        ours, manages = bool(letter_of(turn, guest)), "manage" in guest.scopes
        outgoing = turn.kind == OUTGOING and turn.data["guest"] == guest.name
        step: Row = {
            name: getattr(turn, name)
            for name in ("id", "state", "parent", "bot", "author", "reason", "detail")
        }
        if turn.state == "waiting" and not manages:
            step["detail"] = "Waiting for the owner of that machine."
        elif ours and turn.state == "queued" and not turn.detail:
            step["detail"] = _place_in_line(self._core, turn)
        return step | {
            "outgoing": outgoing,
            "answered": bool(turn.data.get("answered")),
            "text": turn.text if outgoing else turn.text[:_PREVIEW] if manages else "",
            "reply": turn.reply if manages or ours or (root.kind == GUEST and turn.chat == root.chat) else "",
        }

    async def entries(self, guest: Guest, bot: str, after: int) -> Row:
        core, prefix = self._core, f"guest/{guest.name}/"
        await core.mirror.catch_up(core.profile(bot), bot)
        rows = core.db.rows(_ENTRIES, prefix, bot, after, "manage" in guest.scopes, HISTORY + 1)
        kept = core.db.scalar(
            "SELECT coalesce(max(id), 0) FROM entries WHERE chat = ? AND id <= ?", bot, after
        )
        return {"entries": list(reversed(rows[:HISTORY])), "more": len(rows) > HISTORY, "kept": kept}
