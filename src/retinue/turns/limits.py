"""Budgets applied to turns: one that may not spend waits, before its start or between model calls."""

from __future__ import annotations

import asyncio

from .budgets import Spender, today
from .core import Core
from .turn import ROUTINE, USER, Turn


def spender(turn: Turn) -> Spender:
    return Spender(turn.bot, turn.request, turn.id, watched=turn.author == USER and turn.parent is None)


def release_affordable(core: Core) -> None:
    with core.db.transaction():
        for turn in core.queue.in_states(["held"], "reason = 'budget' AND kind != ?", ROUTINE):
            if not core.budgets.exceeded(spender(turn)):
                core.queue.update(turn.id, state="queued", reason="", detail="")
        for ask in core.asks.open("kind = 'budget'"):
            if not core.budgets.exceeded(spender(core.queue.get(ask["turn"]))):
                core.asks.answer(ask["id"], "continue", None)


async def release_each_day(core: Core) -> None:
    day = None
    while True:
        if day != (day := today()):
            release_affordable(core)
        await asyncio.sleep(60)
