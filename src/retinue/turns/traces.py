"""What each request caused, as a tree with its time and cost."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import NotFound
from ..identifiers import Author, BotName, ChatId
from ..store.tables import assemble
from .core import Core
from .spending import NOTHING_SPENT, Totals
from .states import OPEN, Kind, State
from .turn import Turn, TurnView

_PREVIEW = 200
_WORST_FIRST = (
    *(State.WAITING, State.RUNNING, State.QUEUED, State.HELD),
    *(State.STOPPED, State.INTERRUPTED, State.FAILED, State.DONE),
)


@dataclass(frozen=True)
class Wait:
    bot: BotName
    teammates: tuple[BotName, ...]  # Whose answers it waits for.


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
    working: list[BotName]
    waits: list[Wait]


@dataclass(frozen=True, kw_only=True)
class TracedTurn(TurnView, Totals):
    seconds: float | None
    depth: int


@dataclass(frozen=True, kw_only=True)
class Trace(RequestSummary):
    turns: list[TracedTurn]  # In the order of a tree: each is followed by those that it caused.


def _summaries(core: Core, requests: Sequence[str]) -> list[RequestSummary]:
    firsts, endings = core.turns.by_id(requests), core.turns.endings(requests)
    spent, summaries = core.spending.by_request(requests), []
    for id in requests:
        first, states = firsts[id], {state for state, _ in endings[id]}
        unfinished = core.turns.of_request(id) if states.intersection(OPEN) else []
        ended = time.time() if unfinished else max(finished or 0 for _, finished in endings[id])
        summary = RequestSummary(
            id=id,
            chat=first.chat,
            author=first.author,
            kind=first.kind,
            text=first.text[:_PREVIEW],
            state=next(state for state in _WORST_FIRST if state in states),
            turn_count=len(endings[id]),
            created=first.created,
            seconds=ended - first.created,
            working=list(dict.fromkeys(turn.bot for turn in unfinished if turn.state is State.RUNNING)),
            waits=[Wait(turn.bot, bots) for turn in unfinished if (bots := turn.progress.waiting_for)],
            **vars(spent.get(id, NOTHING_SPENT)),
        )
        summaries.append(summary)
    return summaries


def recent(core: Core, limit: int) -> list[RequestSummary]:
    """The unfinished requests, however old, and then the newest."""
    requests = dict.fromkeys([*core.turns.open_requests(), *core.turns.newest_requests(limit)])
    return _summaries(core, list(requests)[:limit])


def trace(core: Core, id: str) -> Trace:
    """The trace of the request that the turn belongs to."""
    if not (found := core.turns.find(id)):
        raise NotFound(f"There is no request {id!r}. `retinue trace` lists the recent ones.")
    totals = core.spending.by_turn(found.request)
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
    return Trace(**vars(_summaries(core, [found.request])[0]), turns=traced)
