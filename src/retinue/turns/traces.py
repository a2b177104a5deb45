"""What each request caused, as a tree with its time and cost."""

from __future__ import annotations

import time
from dataclasses import dataclass

from ..errors import NotFound
from ..identifiers import Author, ChatId
from ..store.tables import assemble
from .budgets import NOTHING_SPENT, Totals
from .core import Core
from .states import OPEN, Kind, State
from .turn import Turn, TurnView

_PREVIEW = 200
_WORST_FIRST = (
    *(State.WAITING, State.RUNNING, State.QUEUED, State.HELD),
    *(State.STOPPED, State.INTERRUPTED, State.FAILED, State.DONE),
)


@dataclass(frozen=True, kw_only=True)
class RequestSummary(Totals):
    id: str
    chat: ChatId
    author: Author
    kind: Kind
    text: str
    state: State
    turn_count: int
    created: float
    seconds: float


@dataclass(frozen=True, kw_only=True)
class TracedTurn(TurnView, Totals):
    seconds: float | None
    depth: int


@dataclass(frozen=True, kw_only=True)
class Trace(RequestSummary):
    turns: list[TracedTurn]  # In the order of a tree: each is followed by those that it caused.


def _summary(core: Core, request: str) -> RequestSummary:
    first, endings = core.turns.get(request), core.turns.endings(request)
    states = {state for state, _ in endings}
    ended = time.time() if states.intersection(OPEN) else max(finished or 0 for _, finished in endings)
    return RequestSummary(
        id=request,
        chat=first.chat,
        author=first.author,
        kind=first.kind,
        text=first.text[:_PREVIEW],
        state=next(state for state in _WORST_FIRST if state in states),
        turn_count=len(endings),
        created=first.created,
        seconds=ended - first.created,
        **vars(core.budgets.of_request(request)),
    )


def recent(core: Core, limit: int) -> list[RequestSummary]:
    return [_summary(core, request) for request in core.turns.newest_requests(limit)]


def trace(core: Core, id: str) -> Trace:
    """The trace of the request that the turn belongs to."""
    if not (found := core.turns.find(id)):
        raise NotFound(f"There is no request {id!r}. `retinue trace` lists the recent ones.")
    totals = core.budgets.by_turn(found.request)
    children: dict[str | None, list[Turn]] = {}
    for turn in reversed(core.turns.of_request(found.request)):
        children.setdefault(turn.parent, []).append(turn)
    traced, stack = [], [(turn, 0) for turn in children[None]]
    while stack:
        turn, depth = stack.pop()
        seconds = turn.started and (turn.finished or time.time()) - turn.started
        spent = totals.get(turn.id, NOTHING_SPENT)
        traced.append(
            assemble(TracedTurn, vars(turn.view()) | vars(spent) | {"seconds": seconds, "depth": depth})
        )
        stack += [(child, depth + 1) for child in children.get(turn.id, [])]
    return Trace(**vars(_summary(core, found.request)), turns=traced)
