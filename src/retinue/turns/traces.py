"""What each request caused, and what the bots have spent."""

from __future__ import annotations

import time

from ..errors import NotFound
from ..store.database import Row
from .budgets import TOTALS
from .core import Core
from .states import BUSIEST_FIRST, OPEN

_PREVIEW = 200


def _summary(core: Core, request: str) -> Row:
    turns = core.db.rows("SELECT state, finished FROM turns WHERE request = ?", request)
    first, states = core.queue.get(request), {turn["state"] for turn in turns}
    ended = None if states.intersection(OPEN) else max(turn["finished"] for turn in turns)
    worst_first = (*BUSIEST_FIRST, "stopped", "interrupted", "failed", "done")
    return {
        "id": request,
        "chat": first.chat,
        "author": first.author,
        "kind": first.kind,
        "text": first.text[:_PREVIEW],
        "state": next(state for state in worst_first if state in states),
        "turn_count": len(turns),
        "created": first.created,
        "seconds": (ended or time.time()) - first.created,
    } | core.db.rows(f"SELECT {TOTALS} FROM spending WHERE request = ?", request)[0]


def recent(core: Core, limit: int) -> list[Row]:
    requests = core.db.rows("SELECT id FROM requests ORDER BY rowid DESC LIMIT ?", limit)
    return [_summary(core, request["id"]) for request in requests]


def trace(core: Core, id: str) -> Row:
    """The request that the turn belongs to, with its turns in the order of a tree, each with its `depth`."""
    if not (found := core.queue.where("id = ?", id)):
        raise NotFound(f"There is no request {id!r}. `retinue trace` lists the recent ones.")
    request = found[0].request
    spent = core.db.rows(f"SELECT turn, {TOTALS} FROM spending WHERE request = ? GROUP BY turn", request)
    totals = {row.pop("turn"): row for row in spent}
    children: dict[str | None, list[Row]] = {}
    for turn in core.queue.where("request = ? ORDER BY seq DESC", request):
        seconds = turn.started and (turn.finished or time.time()) - turn.started
        row = vars(turn) | totals.get(turn.id, {"tokens": 0, "calls": 0, "cost": None}) | {"seconds": seconds}
        children.setdefault(None if turn.id == request else turn.parent, []).append(row)
    turns: list[Row] = []
    stack: list[Row] = [row | {"depth": 0} for row in children[None]]
    while stack:
        turns.append(row := stack.pop())
        stack += [child | {"depth": row["depth"] + 1} for child in children.get(row["id"], [])]
    return _summary(core, request) | {"turns": turns}


def usage(core: Core, days: int) -> list[Row]:
    """For each bot and day."""
    since = time.strftime("%Y-%m-%d", time.localtime(time.time() - (days - 1) * 86_400))
    return core.db.rows(f"SELECT day, bot, {TOTALS} FROM spending WHERE day >= ? GROUP BY day, bot", since)
