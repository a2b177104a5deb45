"""Other machines' approvals and questions, as asks here. An answer counts once that machine has it."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..errors import Conflict
from ..hermes.rpc import Params
from ..store.database import Row
from ..turns.core import Core
from ..turns.inbox import Action
from ..turns.turn import Turn
from .errors import Locked
from .protocol import Approval, Ask
from .registry import Registry
from .tasks import Tasks

_CHOICES = {"approve": "once", "deny": "deny"}


class Approvals:
    """Such an ask has `machine` in its data, and in `there` the bot, request and ask as known there."""

    def __init__(self, core: Core, registry: Registry, tasks: Tasks) -> None:
        self._core, self._registry, self._tasks = core, registry, tasks
        self._open: dict[str, dict[str, asyncio.Task[Params]]] = {}
        for kind in ("approval", "question"):
            actions = core.inbox.kinds[kind].actions
            for name, action in actions.items():
                actions[name] = replace(action, run=partial(self._act, name, action))
        core.events.on("ask", self._on_ask)

    def start(self) -> None:
        """The next report brings back those that still wait."""
        for ask in self._core.asks.open("json_extract(data, '$.machine') IS NOT NULL"):
            self._core.asks.withdraw_for(self._core.queue.get(ask["turn"]))

    def _on_ask(self, ask: Row) -> None:
        """Only that machine could use a late answer, so the item does not outlive the ask."""
        if "machine" in ask["data"] and ask["state"] == "withdrawn":
            self._core.inbox.close(f"ask/{ask['id']}")

    def mirror(self, visit: str, place: Params, asks: list[tuple[Turn, Ask]]) -> None:
        """Make the open asks of a visit equal to these."""
        before = self._open.pop(visit, {})
        now: dict[str, asyncio.Task[Params]] = {}
        for turn, ask in asks:
            kind = "approval" if isinstance(ask.data, Approval) else "question"
            there = {"bot": place["bot"], "request": place["request"], "ask": ask.id}
            data = ask.data.model_dump() | {"machine": place["machine"], "there": there}
            known = before.pop(ask.id, None)
            now[ask.id] = known or self._tasks.start(self._core.asks.ask(turn, kind, data))
        for task in before.values():
            task.cancel()
        if now:
            self._open[visit] = now

    async def answer(self, ask: Row, choice: str | None, answers: dict[str, str] | None) -> None:
        """The caller has made sure that a yes comes from the owner."""
        asks, machine = self._core.asks, self._registry.get(ask["data"]["machine"])
        if ask["state"] != "open":
            raise Conflict("That no longer waits for an answer. `retinue status` lists what does.")
        try:
            await machine.reach().answer(**ask["data"]["there"], answer=asks.checked(ask, choice, answers))
        except Locked:
            machine.unlock("")
            raise Locked(
                f"Approving a command on {machine.name} needs its owner's password, once. "
                f"Give it with `retinue machine unlock {machine.name}`, then approve again."
            ) from None
        with suppress(Conflict):  # The machine's next report came first, and has closed it.
            asks.answer(ask["id"], choice, answers)

    def _act(self, name: str, local: Action, item: Row, form: Row) -> object:
        if "machine" not in item["data"]:
            return local.run(item, form)
        blank = {question["id"]: "" for question in item["data"].get("questions", [])}
        answers = blank if name == "dismiss" else form.get("answers")
        return self.answer(self._core.asks.get(item["data"]["ask"]), _CHOICES.get(name), answers)
